"""Rules 8 to 10: which steps each step must wait for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from airflow_provider_rentgen.events.slices import WHOLE, Slice, SliceIndex
from airflow_provider_rentgen.impact.history import DagRun, TaskRun, first_reached, next_run
from airflow_provider_rentgen.impact.records import TaskKey
from airflow_provider_rentgen.impact.replacements import stagers
from airflow_provider_rentgen.store.catalog import KnownDataset

Edges = dict[TaskRun, set[TaskRun]]  # each step, and those that it follows
Accept = Callable[[TaskRun], bool]


@dataclass
class Order:
    after: Edges
    waves: dict[TaskRun, int]  # in an order that respects `after`
    staged_by: Edges


def order(steps: Collection[TaskRun]) -> Order:
    graph = _Graph(steps)
    after = {step: graph.fixed[step] | graph.by_data(step) for step in steps}
    waves = _waves(after)
    # In a cycle, the original order of execution decides: first about data, and then, if need be, about everything.
    for keep_fixed in (True, False):
        if len(waves) < len(after):
            for cycle in _cycles({step: after[step] for step in after if step not in waves}):
                for step in cycle:
                    in_order = _executed_before(step, cycle)
                    kept = graph.fixed[step] | graph.by_data(step, in_order) if keep_fixed else after[step]
                    after[step] = kept if keep_fixed else set(filter(in_order, kept))
            waves = _waves(after)
    return Order(after, waves, graph.staged_by)


def _executed_before(step: TaskRun, cycle: set[TaskRun]) -> Accept:
    return lambda other: other not in cycle or _first_start(other) < _first_start(step)


def _first_start(step: TaskRun) -> tuple[float, int, str]:
    # Tasks that never ran share a time, so their depth in the DAG parts them.
    depth = len(step.dag_run.graph.ancestors(step.task_id)) if step.dag_run else 0
    return step.attempts[0].start, depth, step.key


class _Writers:
    """The steps of one task that write one dataset. Those of a slice follow each other, so the last stands for all."""

    def __init__(self) -> None:
        self.only_append = True
        self._by_slice: dict[Slice, list[TaskRun]] = {}
        self._index: SliceIndex[list[TaskRun]] = SliceIndex()

    def add(self, part: Slice, step: TaskRun) -> None:
        if part not in self._by_slice:
            self._index.add(part, self._by_slice.setdefault(part, []))
        self._by_slice[part].append(step)

    def last(self, part: Slice, accept: Accept | None = None) -> Iterator[TaskRun]:
        for steps in self._index.overlapping(part):
            rank = None
            for step in reversed(steps):
                if rank is not None and step.rank != rank:
                    break
                if accept is None or accept(step):
                    rank = step.rank
                    yield step


class _Graph:
    def __init__(self, steps: Collection[TaskRun]) -> None:
        self._steps = steps
        self.fixed: Edges = {step: set() for step in steps}
        self.staged_by: Edges = defaultdict(set)
        self._writers: dict[KnownDataset | None, dict[TaskKey, _Writers]] = defaultdict(lambda: defaultdict(_Writers))
        self._staged: dict[TaskRun, set[KnownDataset]] = defaultdict(set)
        self._by_task: dict[TaskKey, list[TaskRun]] = defaultdict(list)
        self._planned_tasks: dict[DagRun | None, set[str]] = defaultdict(set)
        for step in sorted(steps, key=lambda step: (step.rank, step.key)):
            self._by_task[step.task_key].append(step)
            self._planned_tasks[step.dag_run].add(step.task_id)
        for task_steps in self._by_task.values():
            self._put_oldest_first(task_steps)
        for step in steps:
            self._follow_airflow(step)
            self._keep_staging_together(step)

    def by_data(self, step: TaskRun, accept: Accept | None = None) -> set[TaskRun]:
        """The steps that write what this one reads, and other tasks' that wrote the same rows before it did."""

        def is_older_run(other: TaskRun) -> bool:
            return other.rank < step.rank and (accept is None or accept(other))

        def wrote_earlier(other: TaskRun) -> bool:
            return _first_start(other) < _first_start(step)

        found: set[TaskRun] = set()
        staged = self._staged.get(step, ())
        for dataset, part in {(read.dataset, read.slice) for read in step.reads if read.dataset not in staged}:
            for task_key, writers in self._writers.get(dataset, {}).items():
                found.update(writers.last(part, is_older_run if task_key == step.task_key else accept))
        for write in step.writes:
            for task_key, writers in self._writers[write.dataset].items():
                if task_key != step.task_key and not (write.appends and writers.only_append):
                    found.update(writers.last(write.slice, wrote_earlier))
        return found

    def _put_oldest_first(self, task_steps: list[TaskRun]) -> None:
        for _, run in groupby(task_steps, key=lambda step: step.rank):
            # With no known outputs, it may yet write the same file on every run.
            written: list[tuple[TaskRun, KnownDataset | None, Slice]] = []
            for step in run:
                written += {(step, write.dataset, write.slice) for write in step.writes} or [(step, None, WHOLE)]
            for step, dataset, part in written:
                self.fixed[step].update(self._writers[dataset][step.task_key].last(part))
            for step, dataset, part in written:
                writers = self._writers[dataset][step.task_key]
                writers.add(part, step)
                writers.only_append &= all(write.appends for write in step.writes if write.dataset is dataset)

    def _follow_airflow(self, step: TaskRun) -> None:
        dag_run = step.dag_run
        if dag_run is None:
            return
        above = first_reached(step.task_id, dag_run.graph.upstream, stops=self._planned_tasks[dag_run])
        self._follow(step, (each for task_id in above for each in dag_run.tasks.get(task_id, ())))
        self._follow(step, dag_run.triggered_by)
        if step.task and step.task.waits_for_dag:
            for (_, dag_id, task_id), others in self._by_task.items():
                if dag_id == step.task.waits_for_dag and task_id in (step.task.waits_for_tasks or (task_id,)):
                    self._follow(step, (o for o in others if o.dag_run and o.dag_run.logical_at == dag_run.logical_at))

    def _follow(self, step: TaskRun, others: Iterable[TaskRun]) -> None:
        self.fixed[step].update(other for other in others if other in self._steps and other is not step)

    def _keep_staging_together(self, reader: TaskRun) -> None:
        """The next run may refill the table only once this one has been read."""
        for dataset in {read.dataset for read in reader.reads}:
            own = stagers(reader, dataset)
            if own:
                self._staged[reader].add(dataset)
            for stager in own:
                if stager in self._steps:
                    self.staged_by[reader].add(stager)
                runs = self._by_task.get(stager.task_key, [])
                for refill in next_run(runs, reader.rank, lambda step: step.rank):
                    self.fixed[refill].add(reader)


def _waves(after: Edges) -> dict[TaskRun, int]:
    """Steps in or behind a cycle are left out."""
    followers = _reversed(after)
    waiting = {step: len(before) for step, before in after.items()}
    waves = {step: 1 for step, count in waiting.items() if not count}
    todo = list(waves)
    for step in todo:
        for follower in followers[step]:
            waiting[follower] -= 1
            if not waiting[follower]:
                waves[follower] = waves[step] + 1  # steps are taken wave by wave, so this one is of the latest
                todo.append(follower)
    return waves


def _cycles(after: Edges) -> Iterator[set[TaskRun]]:
    """The strongly connected components of more than one step, by Kosaraju's method."""
    finished: list[TaskRun] = []
    seen: set[TaskRun] = set()
    stack: list[tuple[TaskRun | None, Iterator[TaskRun]]] = [(None, iter(after))]
    while stack:
        step, rest = stack[-1]
        if (before := next((each for each in rest if each in after and each not in seen), None)) is not None:
            seen.add(before)
            stack.append((before, iter(after[before])))
        else:
            stack.pop()
            finished += [step] if step else []
    followers = _reversed(after)
    for root in reversed(finished):
        if root in seen:
            seen.remove(root)
            component = [root]
            for member in component:
                reached = followers[member] & seen
                seen -= reached
                component += reached
            if len(component) > 1:
                yield set(component)


def _reversed(after: Edges) -> Edges:
    followers: Edges = defaultdict(set)
    for step, before in after.items():
        for other in before:
            followers[other].add(step)
    return followers
