"""Turns loaded records into a history."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from airflow_provider_rentgen.impact import attempts, usual
from airflow_provider_rentgen.impact.dag_runs import DagRunBuilder
from airflow_provider_rentgen.impact.history import STILL, Attempt, DagRun, History, TaskRun
from airflow_provider_rentgen.impact.operations import Access, Operation, Read
from airflow_provider_rentgen.impact.plan import Confirmation, external_key
from airflow_provider_rentgen.impact.records import Records, RunRecord
from airflow_provider_rentgen.impact.statements import have_constant_sql
from airflow_provider_rentgen.store.catalog import KnownDataset

NOT_TRIGGERED = ("scheduled__", "backfill__", "asset_triggered__", "dataset_triggered__")


def assemble(records: Records, confirmations: Iterable[Confirmation] = ()) -> History:
    below: dict[str, list[RunRecord]] = defaultdict(list)
    grouped: dict[int, tuple[list[RunRecord], list[RunRecord]]] = defaultdict(lambda: ([], []))
    outside = []
    for run in sorted(records.runs.values(), key=lambda run: (run.first_at, run.id)):
        if run.dag_run_key is not None and (run.task or run.is_dag_run):
            grouped[run.dag_run_key][bool(run.task)].append(run)
        elif (top := records.top(run)) is not run:
            below[top.id].append(run)
        elif not run.is_dag_run or run.accesses:
            outside.append(run)

    builder = DagRunBuilder()
    dag_runs = {builder.build(passes, tries): passes for passes, tries in grouped.values()}
    task_runs = [task_run for dag_run in dag_runs for instances in dag_run.tasks.values() for task_run in instances]
    task_runs += (_outside_airflow(top, below[top.id]) for top in outside)
    history = History()
    by_run_id: dict[str, Attempt] = {}
    for task_run in task_runs:
        if task_run.key in history.task_runs:  # two Airflows that share the topic can have the same DAG
            task_run.key += f"#{task_run.job.namespace}"
        history.task_runs[task_run.key] = task_run
        history.by_task[task_run.task_key].append(task_run)
        for attempt in task_run.attempts:
            if attempt.run_id:
                by_run_id[attempt.run_id] = attempt
                attempts.fill(attempt, records.runs[attempt.run_id], below.get(attempt.run_id, []), records)

    _complete_operations(history, records)
    _link_triggers(history, dag_runs, by_run_id, records)
    for dag_run, passes in dag_runs.items():
        _assume_asset_reads(dag_run, passes)
    _add_confirmed_reruns(history, confirmations)
    _index(history, records)
    return history


def _outside_airflow(top: RunRecord, below: list[RunRecord]) -> TaskRun:
    task_run = TaskRun(external_key(top.id), top.task_key, top.job, unreported=top.absent)
    if top.absent:
        children = [run for run in below if run.parent_id == top.id] or [top]
        states = set(map(attempts.state_of, children))
        state: str = next(each for each in ("running", "failed", "success") if each in states)
        start, end = min(run.first_at for run in children), max(map(attempts.end_of, children))
    else:
        start, end, state = top.first_at, attempts.end_of(top), attempts.state_of(top)
    task_run.attempts.append(Attempt(task_run, start, end, state, top.id))
    task_run.state = state
    return task_run


def _operations(history: History) -> Iterator[Operation]:
    for task_run in history.task_runs.values():
        for attempt in task_run.attempts:
            yield from attempt.operations


def _complete_operations(history: History, records: Records) -> None:
    known = {
        each: access.dataset for run in records.runs.values() for access in run.accesses for each in access.dataset.ids
    }
    uses: dict[KnownDataset, list[Access]] = defaultdict(list)
    for operation in _operations(history):
        attempts.add_unlisted_reads(operation, known)
        for access in (*operation.reads, *operation.writes):
            uses[access.dataset].append(access)
    for accesses in uses.values():
        first = accesses[0]
        # Written by one operation for another of the same attempt, and of use to nobody else.
        if not isinstance(first, Read) and all(access.attempt is first.attempt for access in accesses):
            is_scratch = any(isinstance(access, Read) and access.operation.writes for access in accesses[1:])
            for access in accesses:
                access.is_scratch = is_scratch
    for task_runs in history.by_task.values():
        task_runs.sort(key=lambda task_run: (task_run.rank, task_run.map_index, task_run.key))
        usual.assume_usual(task_runs)
        tries = [records.runs[each.run_id] for task_run in task_runs for each in task_run.attempts if each.run_id]
        if len(task_runs) > 1 and have_constant_sql(tries):
            for task_run in task_runs:
                task_run.has_constant_sql = True


def _link_triggers(
    history: History, dag_runs: dict[DagRun, list[RunRecord]], by_run_id: dict[str, Attempt], records: Records
) -> None:
    unclaimed: dict[str, list[DagRun]] = defaultdict(list)
    for dag_run, passes in dag_runs.items():
        parents = [records.top(records.runs[run.parent_id]).id for run in passes if run.parent_id in records.runs]
        dag_run.triggered_by = list(dict.fromkeys(by_run_id[top].task_run for top in parents if top in by_run_id))
        if not any(run.parent_id for run in passes):
            unclaimed[dag_run.dag_id].append(dag_run)
    # On Airflow 2 a triggered run names no parent, so the trigger's own settings and time must find it.
    for attempt in by_run_id.values():
        task = records.runs[attempt.run_id or ""].task
        if task and task.triggers_dag:
            for dag_run in _started_by(attempt, task.triggers_run, unclaimed[task.triggers_dag]):
                if attempt.task_run not in dag_run.triggered_by:
                    dag_run.triggered_by.append(attempt.task_run)
    for dag_run in dag_runs:
        for trigger in dag_run.triggered_by:
            history.triggered[trigger].append(dag_run)


def _started_by(trigger: Attempt, run_id: str | None, candidates: list[DagRun]) -> list[DagRun]:
    if run_id and "{{" not in run_id:
        return [dag_run for dag_run in candidates if dag_run.run_id == run_id]
    later = [each for each in candidates if each.rank[1] >= trigger.start and not each.run_id.startswith(NOT_TRIGGERED)]
    dated_then = [each for each in later if each.logical_at and trigger.start <= each.logical_at <= trigger.end]
    return dated_then or later[:1]


def _assume_asset_reads(dag_run: DagRun, passes: list[RunRecord]) -> None:
    """A run that an asset started reads that asset. If none of its tasks says so, its first tasks are taken to."""
    assets = {access.dataset for run in passes for access in run.accesses if not access.is_write}
    if not assets:
        return
    task_runs = [task_run for instances in dag_run.tasks.values() for task_run in instances]
    operations = (each for task_run in task_runs for attempt in task_run.attempts for each in attempt.operations)
    assets -= {read.dataset for operation in operations for read in operation.reads}
    for task_run in task_runs:
        for attempt in task_run.attempts if assets and not task_run.upstream() else ():
            operation = Operation(attempt, attempt.start, attempt.end, attempt.state == "success", encloses_others=True)
            operation.reads = [Read(operation, asset, []) for asset in sorted(assets, key=lambda asset: asset.id)]
            attempt.operations.append(operation)


def _add_confirmed_reruns(history: History, confirmations: Iterable[Confirmation]) -> None:
    """A person's word stands in only where no event can: outside Airflow, and for tasks that send none."""
    for confirmation in sorted(confirmations, key=lambda each: each.at):
        task_run, at = history.task_runs.get(confirmation.step), confirmation.at.timestamp()
        if confirmation.kind != "rerun_by_hand" or task_run is None:
            continue
        last = task_run.attempts[-1]
        if (task_run.dag_run is None or last.run_id is None) and last.start <= at:
            if last.end == STILL:
                last.end = at
            task_run.attempts.append(Attempt(task_run, at, at, "success"))
            usual.repeat(task_run.attempts[-1], last)


def _index(history: History, records: Records) -> None:
    for operation in _operations(history):
        operation.reads += [
            Read(operation, other, [], through=read.dataset, is_check=read.is_check)
            for read in operation.reads
            for other in records.also_read(read.dataset)
        ]
        for read in operation.reads:
            history.reads[read.dataset].append(read)
        for write in operation.writes:
            history.writes[write.dataset].append(write)
