"""Rule 4: which task triggered which DAG run."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping

from airflow_provider_rentgen.history.model import Attempt, DagRun, History
from airflow_provider_rentgen.history.records import Records, RunRecord

NOT_TRIGGERED = ("scheduled__", "backfill__", "asset_triggered__", "dataset_triggered__")

Link = tuple[Attempt, DagRun]


def link(
    history: History, dag_runs: Mapping[DagRun, list[RunRecord]], attempts: Mapping[str, Attempt], records: Records
) -> None:
    """`dag_runs` has the runs of each and of its tasks. `attempts` is by run id."""
    links: list[Link] = []
    unclaimed: dict[str, dict[str, DagRun]] = defaultdict(dict)
    for dag_run, runs in dag_runs.items():
        parent_ids = dict.fromkeys([run.parent_id for run in runs])
        parents = [records.top(records.runs[each]).id for each in parent_ids if each in records.runs]
        named = [attempts[top] for top in parents if top in attempts and attempts[top].task_run.dag_run is not dag_run]
        # A task's parent is as a rule its DAG run, which looks like any outside run if its events have no facets.
        if not any(run.parent_id for run in runs if not run.task):
            named = [attempt for attempt in named if attempt.task_run.dag_run]
            if not named:
                unclaimed[dag_run.dag_id][dag_run.run_id] = dag_run
        links += ((attempt, dag_run) for attempt in named)

    # On Airflow 2 a triggered run names no parent, so the trigger's own settings and time must find it.
    claimed = {attempt.task_run for attempt, _ in links}
    by_time: dict[str, list[Attempt]] = defaultdict(list)
    for run_id, attempt in attempts.items():
        task = records.runs[run_id].task
        if task and task.triggers_dag and attempt.task_run not in claimed:
            if not task.triggers_run or "{{" in task.triggers_run:
                by_time[task.triggers_dag].append(attempt)
            elif found := unclaimed[task.triggers_dag].get(task.triggers_run):
                links.append((attempt, found))
    for dag_id, triggers in by_time.items():
        candidates = [each for each in unclaimed[dag_id].values() if not each.run_id.startswith(NOT_TRIGGERED)]
        dated = list(_dated_while_running(triggers, candidates))
        taken = {each for pair in dated for each in pair}
        links += dated
        links += _next_to_start(
            [each for each in triggers if each not in taken], [each for each in candidates if each not in taken]
        )

    for attempt, dag_run in dict.fromkeys(links):
        tries = history.triggered[attempt.task_run].setdefault(dag_run, [])
        if not tries:
            dag_run.triggered_by.append(attempt.task_run)
        tries.append(attempt)


def _dated_while_running(triggers: list[Attempt], candidates: list[DagRun]) -> Iterator[Link]:
    """Unless it is given one, a triggered run's logical date is the moment of the trigger."""
    dated = sorted(candidates, key=_date)
    for trigger in triggers:
        first, last = (
            bisect.bisect_left(dated, trigger.start, key=_date),
            bisect.bisect_right(dated, trigger.end, key=_date),
        )
        yield from ((trigger, dag_run) for dag_run in dated[first:last] if dag_run.rank[1] >= trigger.start)


def _next_to_start(triggers: list[Attempt], candidates: list[DagRun]) -> Iterator[Link]:
    """Runs queue up as they are triggered. Those that were waiting together may have started in any order."""
    triggers.sort(key=lambda trigger: trigger.start)
    candidates.sort(key=_start)
    firsts = [bisect.bisect_left(candidates, trigger.start, key=_start) for trigger in triggers]
    turns, queued = [], 0
    for trigger, first in zip(triggers, firsts, strict=True):
        turns.append(min(max(queued, first), len(candidates) - 1))
        queued = turns[-1] + (trigger.state in ("success", "running"))
    for trigger, first, turn in zip(triggers, firsts, turns, strict=True):
        if first < len(candidates):
            waiting = bisect.bisect_right(triggers, _start(candidates[turn]), key=lambda each: each.start)
            yield from ((trigger, dag_run) for dag_run in candidates[first : turns[waiting - 1] + 1])


def _date(dag_run: DagRun) -> float:
    return dag_run.logical_at or 0


def _start(dag_run: DagRun) -> float:
    return dag_run.rank[1]
