"""Rules 5, 9, 10 and 12: which task runs must rerun, given the damage."""

from __future__ import annotations

import bisect
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain

from airflow_provider_rentgen.events.model import KnownDataset
from airflow_provider_rentgen.events.slices import Slice, SliceIndex
from airflow_provider_rentgen.history.model import STILL, Attempt, DagRun, History, TaskRun, next_run
from airflow_provider_rentgen.history.operations import Write
from airflow_provider_rentgen.history.records import TaskKey
from airflow_provider_rentgen.impact.plan import ReasonKind
from airflow_provider_rentgen.impact.rules.kinds import unseen_writes
from airflow_provider_rentgen.impact.rules.replacements import (
    Replacements,
    are_alike,
    began,
    failed_to_write,
    is_done,
    later_attempts,
    rank_of,
    repeats,
    stagers,
    took_place,
)
from airflow_provider_rentgen.impact.rules.said import Said
from airflow_provider_rentgen.impact.rules.spread import Cause, Damage, Stain

BLOCKING = ("failed", "upstream_failed")

Group = tuple[TaskKey, DagRun | TaskRun]  # the instances of one task in one DAG run, or one run outside Airflow


@dataclass
class Selection:
    steps: dict[TaskRun, Cause] = field(default_factory=dict)
    repaired: dict[TaskRun, Cause] = field(default_factory=dict)
    superseded: dict[TaskRun, Cause] = field(default_factory=dict)
    cleared_for: set[Write] = field(default_factory=set)  # appends whose earlier rows a preceding step removes
    needs: dict[Group, set[Group]] = field(default_factory=lambda: defaultdict(set))  # without which it would do harm
    # Clean runs whose rows in these datasets an earlier rerun has removed.
    displaced: dict[TaskRun, set[KnownDataset]] = field(default_factory=lambda: defaultdict(set))
    protectors: set[TaskRun] = field(default_factory=set)  # the steps that read nothing bad


def group_of(task_run: TaskRun) -> Group:
    return task_run.task_key, task_run.dag_run or task_run


def select(
    history: History, damage: Damage, replacements: Replacements, said: Said, suspects: Iterable[Write]
) -> Selection:
    return _Selector(history, damage, replacements, said).run(suspects)


class _Selector:
    def __init__(self, history: History, damage: Damage, replacements: Replacements, said: Said) -> None:
        self._history = history
        self._said = said
        self._damage = damage
        self._replacements = replacements
        self._selection = Selection()
        self._wrong: dict[TaskRun, Cause] = {}
        self._todo: deque[TaskRun] = deque()
        self._task_writes: dict[tuple[TaskKey, KnownDataset], SliceIndex[Write]] = {}
        self._lasting: dict[KnownDataset, SliceIndex[int]] = {}
        self._writers: dict[KnownDataset, set[TaskKey]] = {}
        self._newer_writes: dict[Hashable, list[Write]] = {}
        self._asked: set[Hashable] = set()
        self._wiped: dict[KnownDataset, dict[Attempt, list[Write]]] = {}

    def run(self, suspects: Iterable[Write]) -> Selection:
        stains: dict[TaskRun, list[Stain]] = defaultdict(list)
        for write, stain in self._damage.stains.items():
            if not write.is_scratch:
                stains[write.attempt.task_run].append(stain)
        for task_run in dict.fromkeys(attempt.task_run for attempt in self._damage.causes):
            self._judge(task_run, stains[task_run])
        for write in suspects:
            is_named = any(stain.dataset is write.dataset for stain in self._damage.incident)  # or else it is a twin
            self._add(write.attempt.task_run, Cause("suspect", None, is_named, write.dataset))
        suspected = set(self._selection.steps)
        for task_run, cause in self._wrong.items():
            if not self._is_settled(task_run) and self._still_matters(task_run, stains[task_run]):
                self._add(task_run, cause)
        for task_run in sorted([*self._selection.repaired, *self._wrong], key=lambda each: -each.attempts[-1].start):
            self._mend_earlier_reruns(task_run)
        while self._todo:
            self._add_what_it_needs(self._todo.popleft())

        selection = self._selection
        selection.protectors = selection.steps.keys() - self._wrong.keys() - suspected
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

    def _is_settled(self, task_run: TaskRun) -> bool:
        return self._said.settled_at(task_run, task_run.attempts[-1].start) != STILL

    def _still_matters(self, task_run: TaskRun, stains: list[Stain]) -> bool:
        """False if all that it wrote has been replaced, or will be by the newest run of its task."""
        matters = not stains or any(map(unseen_writes, task_run.attempts))
        for stain in stains:
            assert stain.write
            if stain.end != STILL:
                # A task that only clears the way, in the same DAG run, leaves a hole where these rows belong.
                ender = stain.ended_by.attempt.task_run if stain.ended_by else task_run
                if ender is not task_run and task_run.dag_run is not None and ender.dag_run is task_run.dag_run:
                    matters = True
            elif self._will_be_replaced(stain.write):
                self._add_on_top(task_run, stain.write)
            else:
                matters = True
        return matters or all(stain.ended_by and stain.ended_by.attempt.task_run is task_run for stain in stains)

    def _will_be_replaced(self, write: Write) -> bool:
        """By the newest run of its task. A write under a name that only may be the same table proves nothing."""
        newest = self._newer(write) if write.replaces_whole else []
        return bool(newest) and newest[0].replaces_whole and newest[0].dataset is write.dataset

    def _mend_earlier_reruns(self, task_run: TaskRun) -> None:
        """A rerun of it, or of its staging, may have removed rows of clean runs that nobody has rerun since.

        Day 2 is restaged and published, and then the restaging of day 5 fails. The staging table holds day 2, so
        day 5 is still a step.
        """
        todo = [task_run, *(stager for read in task_run.reads for stager in stagers(task_run, read.dataset))]
        for each in todo:
            for write in (write for attempt in reversed(each.attempts[1:]) for write in attempt.writes):
                if not took_place(write) or write.is_scratch or write.appends or write.is_view:
                    continue
                if not self._is_new("mend", _place(write)):
                    continue
                covered = [other for other in self._newer(write) if not are_alike(write, other)]
                in_twins = self._wiped_in_twins(write, each.attempts[0].start, until=write.attempt.start)
                for other in (*covered, *self._wiped_by(write), *in_twins):
                    owner = other.attempt.task_run
                    if self._is_settled(owner):
                        continue
                    if not _has_written_since(owner, write):
                        self._selection.displaced[owner].add(write.dataset)
                        kind: ReasonKind = "newest_run" if owner.task_key == each.task_key else "restores"
                        self._add(owner, Cause(kind, task_run, dataset=write.dataset))
                    elif self._is_new("follow", owner):  # its own rerun may have covered a newer run's rows in turn
                        todo.append(owner)

    def _wiped_by(self, rerun: Write) -> list[Write]:
        """What other tasks wrote between the first try and this one, such as a correction, and this one removed."""
        if rerun.replaced is None or len(self._writing_tasks(rerun.dataset)) == 1:
            return []
        if rerun.dataset not in self._wiped:
            wiped = self._wiped[rerun.dataset] = defaultdict(list)
            for write in self._history.writes[rerun.dataset]:
                if is_done(write) and not write.is_view and (remover := self._replacements.replaced_by(write)):
                    wiped[remover.attempt].append(write)
        own = rerun.attempt.task_run
        return [
            write
            for write in self._wiped[rerun.dataset].get(rerun.attempt, ())
            if write.attempt.task_run.task_key != own.task_key and _first_ran_after(write, own)
        ]

    def _wiped_in_twins(self, write: Write, since: float, until: float = STILL) -> list[Write]:
        """What other tasks wrote in that time under a name that may be the same table, and this write removes."""
        if (replaced := write.replaced) is None:
            return []
        return [
            other
            for twin in write.twins
            for other in self._lasting_writes(twin, write.attempt.task_run.task_key, replaced)
            if since <= other.attempt.start < until and (replaced.is_whole or replaced.proves_overlap(other.slice))
        ]

    def _is_new(self, *question: Hashable) -> bool:
        """The instances of a mapped task all ask the same, and the answer may be thousands long."""
        is_new = question not in self._asked
        self._asked.add(question)
        return is_new

    def _add(self, task_run: TaskRun, cause: Cause) -> None:
        if task_run not in self._selection.steps:
            self._selection.steps[task_run] = self._wrong.get(task_run, cause)
            self._todo.append(task_run)

    def _add_for(self, step: TaskRun, needed: TaskRun, cause: Cause) -> None:
        """Adds a run without which the step's rerun would break good data."""
        self._selection.needs[group_of(step)].add(group_of(needed))
        self._add(needed, cause)

    def _add_on_top(self, older: TaskRun, write: Write) -> None:
        for newer in self._newer(write) if self._is_new("on top", _place(write), group_of(older)) else ():
            self._add_for(older, newer.attempt.task_run, Cause("newest_run", older, dataset=write.dataset))

    def _add_what_it_needs(self, step: TaskRun) -> None:
        dag_run, is_blocked = step.dag_run, step.state == "upstream_failed"
        if dag_run and self._is_new("above", dag_run, step.task_id, is_blocked):
            for above in step.upstream() or dag_run.triggered_by:
                # Airflow would not start it behind a task that is still failed, whatever the cause of that was.
                if above in self._wrong and not self._is_settled(above):
                    self._add(above, Cause("prepares", step))
                elif is_blocked and above.state in BLOCKING:
                    self._add_for(step, above, Cause("prepares", step))
            if setups := dag_run.graph.setups:
                for above in dag_run.instances(setups & dag_run.graph.ancestors(step.task_id)):
                    self._add_for(step, above, Cause("prepares", step))
        for dataset in dict.fromkeys(read.dataset for read in step.reads):
            if (own := stagers(step, dataset)) and self._is_new("staging", dag_run, step.task_id, dataset):
                self._add_staging(step, dataset, own)
        for write in step.writes:
            if write.shown_manner in ("append", "unknown"):
                self._add_clearing(step, write)
            if not write.appends and not write.is_view:
                self._add_on_top(step, write)
            if write.replaced is not None:
                self._add_wiped(step, write, write.replaced)
                for other in self._wiped_in_twins(write, write.attempt.start) if not self._newer(write) else ():
                    self._add_for(step, other.attempt.task_run, Cause("restores", step, dataset=write.dataset))

    def _add_staging(self, step: TaskRun, dataset: KnownDataset, own: list[TaskRun]) -> None:
        writes = [write for stager in own for write in stager.writes if write.dataset is dataset]
        if self._replacements.holder(dataset) not in own or any(map(self._newer, writes)):
            for stager in own:
                self._add(stager, Cause("stages", step, dataset=dataset))

    def _add_clearing(self, step: TaskRun, append: Write) -> None:
        """With the task that deletes before it, an append is safe to repeat."""
        for write in step.writes_above(append.dataset):
            if write.replaced is not None and append.lies_within(write.replaced):
                self._selection.cleared_for.add(append)
                self._add_for(step, write.attempt.task_run, Cause("prepares", step, dataset=append.dataset))
                # The DELETE alone would leave a hole.
                self._selection.needs[group_of(write.attempt.task_run)].add(group_of(step))

    def _add_wiped(self, step: TaskRun, write: Write, replaced: Slice) -> None:
        """What other tasks wrote there afterwards would be lost by this rerun."""
        if len(self._writing_tasks(write.dataset)) == 1:
            return
        by_task = step.dag_run.writes[write.dataset] if step.dag_run else {}
        others = [other for task_id, writes in by_task.items() if task_id != step.task_id for other in writes]
        others = [other for other in others if other.attempt.start >= step.attempts[0].start and not other.is_view]
        if not self._newer(write):  # or else the newer run has removed it already
            lasting = self._lasting_writes(write.dataset, step.task_key, replaced)
            # A correction that is put back goes over the rerun that removed it, or the two would take turns for ever.
            if write.dataset in self._selection.displaced.get(step, ()):
                lasting = [other for other in lasting if _first_ran_after(other, step)]
            others += [other for other in lasting if other.attempt.start >= write.attempt.start]
        for other in others:
            if replaced.is_whole or replaced.proves_overlap(other.slice):
                if replaced.covers(other.slice):
                    self._selection.cleared_for.add(other)
                self._add_for(step, other.attempt.task_run, Cause("restores", step, dataset=write.dataset))

    def _writing_tasks(self, dataset: KnownDataset) -> set[TaskKey]:
        if dataset not in self._writers:
            self._writers[dataset] = {write.attempt.task_run.task_key for write in self._history.writes[dataset]}
        return self._writers[dataset]

    def _lasting_writes(self, dataset: KnownDataset, but: TaskKey, part: Slice) -> list[Write]:
        """Other tasks' writes that nothing has replaced."""
        writes = self._history.writes[dataset]
        if dataset not in self._lasting:
            index = self._lasting[dataset] = SliceIndex()
            for position, write in enumerate(writes):
                if is_done(write) and not write.is_view and not self._replacements.replaced_by(write):
                    index.add(write.slice, position)
        positions = sorted(chain.from_iterable(self._lasting[dataset].overlapping(part)))
        return [writes[position] for position in positions if writes[position].attempt.task_run.task_key != but]

    def _newer(self, write: Write) -> list[Write]:
        """Rule 9: the writes of newer runs of its task that must follow this one, lest old data stay on top."""
        place = _place(write)
        if place not in self._newer_writes:
            self._newer_writes[place] = self._find_newer(write)
        return self._newer_writes[place]

    def _find_newer(self, write: Write) -> list[Write]:
        rank = rank_of(write)
        lists = [writes for writes in self._writes_of(write).overlapping(write.slice) if rank_of(writes[-1]) > rank]
        if not lists:
            return []
        newest_rank = max(rank_of(writes[-1]) for writes in lists)
        newest = [each for writes in lists for each in _last_run(writes) if rank_of(each) == newest_rank]
        if _is_incremental(write):  # the next run brings the one after it, and so on
            return [each for writes in lists for each in next_run(writes, rank, rank_of)]
        if not any(each.slice.covers(write.slice) for each in newest):
            newest = [each for writes in lists for each in _last_run(writes)]
        if all(each.is_assumed and each.attempt.state == "success" for each in newest):
            # That run may have written nothing, and then the last one that said it did must be on top.
            known = [each for writes in lists for each in writes if not each.is_assumed and rank_of(each) > rank]
            newest += _last_run(sorted(known, key=rank_of)) if known else []
        return newest

    def _writes_of(self, write: Write) -> SliceIndex[Write]:
        """Those of its task to its dataset, oldest first."""
        key = (write.attempt.task_run.task_key, write.dataset)
        if key not in self._task_writes:
            found = self._task_writes[key] = SliceIndex()
            for task_run in self._history.by_task[key[0]]:
                for each in task_run.writes:
                    # A run that wrote nothing has nothing to restore, unless it must rerun for its own sake.
                    counts = each.operation.succeeded or each.attempt.state == "running" or task_run in self._wrong
                    if counts and (each.dataset is write.dataset or each.dataset in write.twins):
                        found.add(each.slice, each)
        return self._task_writes[key]


def _has_written_since(task_run: TaskRun, other: Write) -> bool:
    """A try that failed has put nothing back."""
    own = (write for write in task_run.writes if other.dataset in write.datasets and took_place(write))
    return any(began(write.attempt) >= began(other.attempt) for write in own)


def _first_ran_after(write: Write, task_run: TaskRun) -> bool:
    return write.attempt.task_run.attempts[0].start >= task_run.attempts[0].start


def _failed_again(write: Write) -> bool:
    last = write.attempt.task_run.attempts[-1]
    return last.state == "success" and failed_to_write(last, write.dataset)


def _is_incremental(write: Write) -> bool:
    """A merge of a slice of its input overwrites rows that only some later run, not the newest, would bring back."""
    return write.merges and any(not read.slice.is_whole for read in write.operation.reads)


def _place(write: Write) -> Hashable:
    """All that decides which writes are newer."""
    return write.attempt.task_run.task_key, rank_of(write), write.dataset, write.slice, _is_incremental(write)


def _last_run(writes: list[Write]) -> list[Write]:
    return writes[bisect.bisect_left(writes, rank_of(writes[-1]), key=rank_of) :]
