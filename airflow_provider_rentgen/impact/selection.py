"""Rules 5, 9, 10 and 12: which task runs must rerun, given the damage."""

from __future__ import annotations

import bisect
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from airflow_provider_rentgen.events.slices import Slice, SliceIndex
from airflow_provider_rentgen.impact.history import STILL, History, Rank, TaskRun, next_run
from airflow_provider_rentgen.impact.operations import Write
from airflow_provider_rentgen.impact.records import TaskKey
from airflow_provider_rentgen.impact.replacements import Replacements, is_done, later_attempts, repeats, stagers
from airflow_provider_rentgen.impact.spread import Cause, Damage, Stain
from airflow_provider_rentgen.store.catalog import KnownDataset

BLOCKING = ("failed", "upstream_failed")


@dataclass
class Selection:
    steps: dict[TaskRun, Cause] = field(default_factory=dict)
    repaired: dict[TaskRun, Cause] = field(default_factory=dict)
    superseded: dict[TaskRun, Cause] = field(default_factory=dict)
    cleared_for: set[Write] = field(default_factory=set)  # appends whose earlier rows a preceding step removes


def select(history: History, damage: Damage, replacements: Replacements, suspects: Iterable[Write]) -> Selection:
    return _Selector(history, damage, replacements).run(suspects)


class _TaskWrites:
    """One task's writes of one dataset, by slice, each list oldest first."""

    def __init__(self) -> None:
        self.count = 0  # with those that are not listed
        self.by_slice: dict[Slice, list[Write]] = {}
        self.index: SliceIndex[list[Write]] = SliceIndex()

    def add(self, write: Write) -> None:
        if write.slice not in self.by_slice:
            self.index.add(write.slice, self.by_slice.setdefault(write.slice, []))
        self.by_slice[write.slice].append(write)


class _Selector:
    def __init__(self, history: History, damage: Damage, replacements: Replacements) -> None:
        self._history = history
        self._damage = damage
        self._replacements = replacements
        self._selection = Selection()
        self._wrong: dict[TaskRun, Cause] = {}
        self._todo: deque[TaskRun] = deque()
        self._task_writes: dict[tuple[TaskKey, KnownDataset], _TaskWrites] = {}

    def run(self, suspects: Iterable[Write]) -> Selection:
        stains: dict[TaskRun, list[Stain]] = defaultdict(list)
        for write, stain in self._damage.stains.items():
            if not write.is_scratch:
                stains[write.attempt.task_run].append(stain)
        for task_run in dict.fromkeys(attempt.task_run for attempt in self._damage.causes):
            self._judge(task_run, stains[task_run])
        for write in suspects:
            self._add(write.attempt.task_run, Cause("suspect", None, True, write.dataset))
        for task_run, cause in self._wrong.items():
            if self._still_matters(task_run, stains[task_run]):
                self._add(task_run, cause)
        for task_run in [*self._selection.repaired, *self._wrong]:
            self._undo_reruns_by_hand(task_run)
        while self._todo:
            self._add_what_it_needs(self._todo.popleft())

        selection = self._selection
        selection.superseded = {key: cause for key, cause in self._wrong.items() if key not in selection.steps}
        selection.repaired = {key: cause for key, cause in selection.repaired.items() if key not in selection.steps}
        return selection

    def _judge(self, task_run: TaskRun, stains: list[Stain]) -> None:
        causes = self._damage.causes
        affected = [attempt for attempt in task_run.attempts if attempt in causes]
        made_up = any(repeats(later, affected[-1]) for later in later_attempts(affected[-1]))
        # A rerun can still mend an append, once its rows are gone, or a write that failed under a task that did not.
        mendable = [
            stain.write.attempt
            for stain in stains
            if stain.end == STILL
            and stain.write
            and (self._replacements.lingers(stain.write) or _failed_again(stain.write))
        ]
        if made_up and not mendable:
            self._selection.repaired[task_run] = causes[affected[-1]]
        else:
            self._wrong[task_run] = causes[mendable[-1] if made_up else affected[-1]]

    def _still_matters(self, task_run: TaskRun, stains: list[Stain]) -> bool:
        """False if all that it wrote has been replaced, or will be by the newest run of its task."""
        matters = not stains
        for stain in stains:
            assert stain.write
            if stain.end != STILL:
                # A task that only clears the way, in the same DAG run, leaves a hole where these rows belong.
                ender = stain.ended_by.attempt.task_run if stain.ended_by else task_run
                matters |= ender is not task_run and ender.dag_run is task_run.dag_run is not None
            elif stain.write.replaces_whole and (newest := self._newer(stain.write)) and newest[0].replaces_whole:
                self._add_on_top(task_run, newest)
            else:
                matters = True
        return matters or all(stain.ended_by and stain.ended_by.attempt.task_run is task_run for stain in stains)

    def _undo_reruns_by_hand(self, task_run: TaskRun) -> None:
        """Someone may have rerun an old run, or its staging, and left its data on top of a newer run's."""
        staging = (stager for read in task_run.reads for stager in stagers(task_run, read.dataset))
        for each in dict.fromkeys((task_run, *staging)):
            last = each.attempts[-1]
            for write in last.writes if len(each.attempts) > 1 else ():
                if is_done(write) and not write.is_scratch and not write.appends:
                    newer = [
                        other for other in self._newer(write) if other.attempt.task_run.attempts[-1].start < last.start
                    ]
                    self._add_on_top(task_run, newer)

    def _add(self, task_run: TaskRun, cause: Cause) -> None:
        if task_run not in self._selection.steps:
            self._selection.steps[task_run] = self._wrong.get(task_run, cause)
            self._todo.append(task_run)

    def _add_on_top(self, older: TaskRun, writes: list[Write]) -> None:
        for write in writes:
            self._add(write.attempt.task_run, Cause("newest_run", older, dataset=write.dataset))

    def _add_what_it_needs(self, step: TaskRun) -> None:
        dag_run = step.dag_run
        for above in (*step.upstream(), *(dag_run.triggered_by if dag_run and not step.upstream() else ())):
            # Airflow would not start it behind a task that is still failed, whatever the cause of that was.
            if above in self._wrong or (step.state == "upstream_failed" and above.state in BLOCKING):
                self._add(above, Cause("prepares", step))
        if dag_run and dag_run.graph.setups:
            for above in step.ancestors():
                if above.task_id in dag_run.graph.setups:
                    self._add(above, Cause("prepares", step))
        for dataset in dict.fromkeys(read.dataset for read in step.reads):
            self._add_staging(step, dataset)
        for write in step.writes:
            if write.appends:
                self._add_clearing(step, write)
            elif not write.is_view:
                self._add_on_top(step, self._newer(write))
            if write.replaced is not None:
                self._add_wiped(step, write, write.replaced)

    def _add_staging(self, step: TaskRun, dataset: KnownDataset) -> None:
        own = stagers(step, dataset)
        writes = [write for stager in own for write in stager.writes if write.dataset is dataset]
        if own and (self._replacements.holder(dataset) not in own or any(map(self._newer, writes))):
            for stager in own:
                self._add(stager, Cause("stages", step, dataset=dataset))

    def _add_clearing(self, step: TaskRun, append: Write) -> None:
        """With the task that deletes before it, an append is safe to repeat."""
        for above in step.ancestors():
            for write in above.writes:
                if (
                    write.dataset is append.dataset
                    and write.replaced is not None
                    and write.replaced.covers(append.slice)
                ):
                    self._selection.cleared_for.add(append)
                    self._add(above, Cause("prepares", step, dataset=append.dataset))

    def _add_wiped(self, step: TaskRun, write: Write, replaced: Slice) -> None:
        """What other tasks wrote there afterwards would be lost by this rerun."""
        is_last = None
        for other in self._writes_of_other_tasks(write):
            task_run = other.attempt.task_run
            if other.attempt.start < step.attempts[0].start or not (
                replaced.is_whole or replaced.proves_overlap(other.slice)
            ):
                continue
            if task_run.dag_run is None or task_run.dag_run is not step.dag_run:
                is_last = not self._newer(write) if is_last is None else is_last
                if not is_last or not is_done(other) or other.attempt.start < write.attempt.start:
                    continue
                if self._replacements.replaced_by(other):
                    continue
            if replaced.covers(other.slice):
                self._selection.cleared_for.add(other)
            self._add(task_run, Cause("restores", step, dataset=write.dataset))

    def _writes_of_other_tasks(self, write: Write) -> list[Write]:
        own = self._writes_of(write)
        every = self._history.writes[write.dataset]
        if own.count == len(every):
            return []
        task_key = write.attempt.task_run.task_key
        return [other for other in every if other.attempt.task_run.task_key != task_key and not other.is_view]

    def _newer(self, write: Write) -> list[Write]:
        """Rule 9: the writes of newer runs of its task that must follow this one, lest old data stay on top."""
        rank = write.attempt.task_run.rank
        lists = [writes for writes in self._writes_of(write).index.overlapping(write.slice) if _rank(writes[-1]) > rank]
        if not lists:
            return []
        newest_rank = max(_rank(writes[-1]) for writes in lists)
        newest = [each for writes in lists for each in _last_run(writes) if _rank(each) == newest_rank]
        # A merge of a slice of its input overwrites rows that only some later run, not the newest, would bring back.
        is_incremental = write.merges and any(not read.slice.is_whole for read in write.operation.reads)
        if not is_incremental and any(each.slice.covers(write.slice) for each in newest):
            return newest
        if is_incremental:  # the next run brings the one after it, and so on
            return [each for writes in lists for each in next_run(writes, rank, _rank)]
        return [each for writes in lists for each in _last_run(writes)]

    def _writes_of(self, write: Write) -> _TaskWrites:
        key = (write.attempt.task_run.task_key, write.dataset)
        if key not in self._task_writes:
            found = self._task_writes[key] = _TaskWrites()
            for task_run in self._history.by_task[key[0]]:
                for each in task_run.writes:
                    if each.dataset is write.dataset:
                        found.count += 1
                        # A run that wrote nothing has nothing to restore, unless it must rerun for its own sake.
                        if each.operation.succeeded or each.attempt.state == "running" or task_run in self._wrong:
                            found.add(each)
        return self._task_writes[key]


def _failed_again(write: Write) -> bool:
    again = [each for each in write.attempt.task_run.attempts[-1].writes if each.dataset is write.dataset]
    return write.attempt.task_run.attempts[-1].state == "success" and not all(
        each.operation.succeeded for each in again
    )


def _rank(write: Write) -> Rank:
    return write.attempt.task_run.rank


def _last_run(writes: list[Write]) -> list[Write]:
    return writes[bisect.bisect_left(writes, _rank(writes[-1]), key=_rank) :]
