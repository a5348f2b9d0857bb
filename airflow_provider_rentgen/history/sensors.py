"""Rule 4: which sensor waited for which tasks of another DAG run."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterable

from airflow_provider_rentgen.events.facets import AwaitedDates, Task, facets_of
from airflow_provider_rentgen.history.model import DagRun, History, TaskRun, Wait
from airflow_provider_rentgen.history.producers.airflow import EMPTY_OPERATORS
from airflow_provider_rentgen.history.records import Records


def link(history: History, dag_runs: Iterable[DagRun], records: Records) -> None:
    by_dag: dict[str, list[DagRun]] = defaultdict(list)
    for dag_run in dag_runs:
        by_dag[dag_run.dag_id].append(dag_run)
    for task_runs in history.by_task.values():
        # An instance that never ran sent no event, and waits for what the task's other runs wait for.
        usual = next((each.task for each in reversed(task_runs) if each.task), None)
        if usual is None or not usual.waits_for_dag or usual.operator in EMPTY_OPERATORS:
            continue
        finder = _Finder(by_dag[usual.waits_for_dag])
        for sensor in task_runs:
            awaited = finder.awaited(sensor, records)
            sensor.waits = [Wait(sensor, dag_run, _task_ids(sensor.task or usual, dag_run)) for dag_run in awaited]
            for wait in sensor.waits:
                history.waits[wait.dag_run].append(wait)


class _Finder:
    """Over the runs of the DAG that one sensor waits for."""

    def __init__(self, dag_runs: list[DagRun]) -> None:
        self._oldest_first = sorted(dag_runs, key=_started_at)
        self._by_date: dict[float | None, list[DagRun]] = defaultdict(list)
        for dag_run in dag_runs:
            self._by_date[dag_run.logical_at].append(dag_run)

    def awaited(self, sensor: TaskRun, records: Records) -> list[DagRun]:
        assert sensor.dag_run
        runs = (records.runs[attempt.run_id] for attempt in sensor.attempts if attempt.run_id)
        dates = {date for run in runs for listed in facets_of(run.facets, AwaitedDates) for date in listed.dates}
        if dates:
            found = [dag_run for date in sorted(dates) for dag_run in self._by_date.get(date, ())]
        else:
            # Older providers do not give the dates. With `execution_delta` it is not the run of the same date, and
            # then as a rule the last one that had started.
            started = bisect.bisect_right(self._oldest_first, sensor.attempts[0].end, key=_started_at)
            same_date = self._by_date.get(sensor.dag_run.logical_at, []) if sensor.dag_run.logical_at else []
            found = [*same_date, *self._oldest_first[max(started - 1, 0) : started]]
        return [dag_run for dag_run in dict.fromkeys(found) if dag_run is not sensor.dag_run]


def _task_ids(sensor: Task, dag_run: DagRun) -> set[str]:
    graph = dag_run.graph
    every = {*dag_run.tasks, *graph.operators, *graph.upstream, *graph.downstream}
    # A group may leave its name out of its tasks' ids, and then any task may be one of them.
    in_group = {each for each in every if each.startswith(f"{sensor.waits_for_group}.")}
    awaited = set(sensor.waits_for_tasks) or in_group or every
    return awaited.union(*map(graph.ancestors, awaited))


def _started_at(dag_run: DagRun) -> float:
    return dag_run.rank[1]
