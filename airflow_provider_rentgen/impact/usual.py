"""Rule 3: an attempt that did not report its datasets is judged by what its task usually reads and writes."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import TypeVar

from airflow_provider_rentgen.events.facets import Declaration
from airflow_provider_rentgen.events.slices import WHOLE, Slice, union
from airflow_provider_rentgen.impact.history import Attempt, TaskRun
from airflow_provider_rentgen.impact.operations import Operation, Read, Write
from airflow_provider_rentgen.store.catalog import KnownDataset

SAMPLES = 3
DAY = 86_400

Sampled = TypeVar("Sampled", Read, Write)


@dataclass(eq=False)
class UsualRead(Read):
    samples: list[Read] = field(default_factory=list)

    @cached_property
    def slice(self) -> Slice:
        return _usual_slice(self.attempt.task_run, self.samples)


@dataclass(eq=False)
class UsualWrite(Write):
    samples: list[Write] = field(default_factory=list)

    @cached_property
    def slice(self) -> Slice:
        return _usual_slice(self.attempt.task_run, self.samples)

    @cached_property
    def replaced(self) -> Slice | None:
        return WHOLE if all(sample.replaces_whole for sample in self.samples) else None

    @cached_property
    def appends(self) -> bool:
        return any(sample.appends for sample in self.samples)


def assume_usual(task_runs: list[TaskRun]) -> None:
    """Fills in the attempts of one task's runs, which are given oldest first."""
    good: dict[int, list[Attempt]] = defaultdict(list)
    lacking = []
    for attempt in (attempt for task_run in task_runs for attempt in task_run.attempts):
        if attempt.state == "success" and attempt.operations:
            good[attempt.task_run.map_index].append(attempt)
        if attempt.state != "success" or not _reported(attempt, "reads") or not _reported(attempt, "writes"):
            lacking.append(attempt)
    # A task that never reports outputs lacks nothing, and must not hide the runs that do report them.
    pools = {
        side: {index: [each for each in attempts if _reported(each, side)] for index, attempts in good.items()}
        for side in ("reads", "writes")
    }
    assumed = [(attempt, _assume(attempt, pools)) for attempt in lacking] if good else []
    for attempt, operation in assumed:
        attempt.declaration = attempt.declaration or _usual_ban(attempt, good)
        if operation.reads or operation.writes:
            attempt.operations.append(operation)


def repeat(attempt: Attempt, earlier: Attempt) -> None:
    """Gives a rerun that a person vouches for the reads and writes of the try that it repeats."""
    operation = Operation(attempt, attempt.start, attempt.end, succeeded=True)
    operation.reads = [UsualRead(operation, key, [], samples=same) for key, same in _by_dataset(_reads([earlier]))]
    operation.writes = [UsualWrite(operation, key, [], samples=same) for key, same in _by_dataset(_writes([earlier]))]
    attempt.operations.append(operation)
    attempt.declaration = earlier.declaration


def _assume(attempt: Attempt, pools: dict[str, dict[int, list[Attempt]]]) -> Operation:
    operation = Operation(attempt, attempt.start, attempt.end, attempt.state == "success", encloses_others=True)
    stopped_short = attempt.state != "success"
    # A task that was skipped for it never looked at its inputs.
    was_passed_over = attempt.state == "skipped" and attempt.run_id is None
    if (stopped_short or not _reported(attempt, "reads")) and not was_passed_over:
        known = {read.dataset for read in _reads([attempt])}
        usual = _by_dataset(_reads(_nearest(attempt, pools["reads"])))
        operation.reads = [UsualRead(operation, key, [], samples=same) for key, same in usual if key not in known]
    if stopped_short or not _reported(attempt, "writes"):
        known = {write.dataset for write in _writes([attempt])}
        usual_writes = _by_dataset(_writes(_nearest(attempt, pools["writes"])))
        operation.writes = [
            UsualWrite(operation, key, [], is_view=same[0].is_view, samples=same)
            for key, same in usual_writes
            if key not in known
        ]
    return operation


def _usual_ban(attempt: Attempt, good: dict[int, list[Attempt]]) -> Declaration | None:
    """An author's ban on reruns holds also for an instance that never ran, and so never sent it."""
    declarations = (sample.declaration for sample in _nearest(attempt, good)) if attempt.run_id is None else ()
    return next((Declaration((), (), True, each.reason) for each in declarations if each and each.never_rerun), None)


def _nearest(attempt: Attempt, pools: dict[int, list[Attempt]]) -> list[Attempt]:
    """Of the same map index or, for a mapped task that never expanded, of every index."""
    own = pools.get(attempt.task_run.map_index)
    found = []
    for pool in [own] if own else pools.values():
        position = bisect.bisect_left(pool, attempt.task_run.rank, key=lambda each: each.task_run.rank)
        start = max(0, min(position - SAMPLES + 1, len(pool) - SAMPLES))
        found += pool[start : start + SAMPLES]
    return found


def _usual_slice(task_run: TaskRun, samples: Sequence[Read | Write]) -> Slice:
    """The slice that the other runs' slices, moved to this run's date, all agree on. Otherwise the whole dataset."""
    by_run: dict[float, list[Slice]] = defaultdict(list)
    for sample in samples:
        by_run[_date_of(sample.attempt.task_run)].append(sample.slice)
    own_date = _date_of(task_run)
    if any(sample.attempt.task_run is task_run for sample in samples):
        return union(by_run[own_date])
    seen = {date: union(slices) for date, slices in by_run.items()}
    moved = {part.shifted(timedelta(seconds=own_date - date)) for date, part in seen.items()}
    # A slice that never moved may yet do so, as a month does, unless runs on both sides of this one have it.
    is_settled = len(set(seen.values())) > 1 or min(seen) < own_date < max(seen)
    return moved.pop() if len(moved) == 1 and is_settled else WHOLE


def _date_of(task_run: TaskRun) -> float:
    return task_run.rank[0] if task_run.dag_run else task_run.rank[0] // DAY * DAY


def _reported(attempt: Attempt, side: str) -> bool:
    return any(getattr(operation, side) for operation in attempt.operations)


def _reads(attempts: list[Attempt]) -> list[Read]:
    return [read for attempt in attempts for operation in attempt.operations for read in operation.reads]


def _writes(attempts: list[Attempt]) -> list[Write]:
    return [write for attempt in attempts for operation in attempt.operations for write in operation.writes]


def _by_dataset(accesses: list[Sampled]) -> list[tuple[KnownDataset, list[Sampled]]]:
    groups: dict[KnownDataset, list[Sampled]] = defaultdict(list)
    for access in accesses:
        if not access.is_scratch:
            groups[access.dataset].append(access)
    return list(groups.items())
