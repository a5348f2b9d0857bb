"""Rule 13: what stands between the rerun of a step and its repair, by the kinds of its writes."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from datetime import timedelta
from typing import Literal

from airflow_provider_rentgen.events.slices import WHOLE, Slice
from airflow_provider_rentgen.history.manners import RISKIEST_FIRST, Manner, WriteKind, pick_of
from airflow_provider_rentgen.history.model import Attempt, History, TaskRun
from airflow_provider_rentgen.history.operations import Access, Read, Write
from airflow_provider_rentgen.history.tracing import provably_writes_nothing
from airflow_provider_rentgen.impact.plan import Hazard
from airflow_provider_rentgen.impact.rules.replacements import (
    Replacements,
    may_have_written,
    misses_its_day,
    stagers,
)
from airflow_provider_rentgen.impact.rules.spread import Stain

# Why a rerun cannot repair the write, and what a person must do first.
OBSTACLES: dict[Manner, str] = {
    "append": "It adds to {}, which a rerun would double or leave bad. First delete the rows that its tries added, "
    "and undo their updates.",
    "merge": "It never updates the bad column in the rows that it has added to {}. Delete those rows first.",
    "watermark": "It loads {} past a watermark, so a rerun skips the bad rows. First delete them and all later rows, "
    "and set back any watermark that is kept elsewhere.",
    "not_yet_loaded": "It loads into {} only what is not yet loaded, so a rerun skips the bad rows. First delete "
    "them, and mark their source rows as not loaded.",
    "newest": "It loads the newest rows into {}, so a rerun takes other rows than this run did. "
    "First repair this run's rows by hand.",
    "clock": "It picks its rows for {} by the wall clock, so a rerun takes today's. "
    "First repair this run's rows by hand.",
    "snapshot": "{} is a snapshot, and a rerun keeps its bad versions. First delete those, and make the versions "
    "before them current again.",
    "delete_by_match": "It deletes the rows of {} that other data names, and a rerun brings none back. "
    "First restore those that it should have left.",
}


def names(accesses: Iterable[Access]) -> str:
    return ", ".join(sorted({access.dataset.name for access in accesses}))


def write_kind(step: TaskRun, history: History) -> WriteKind | Literal["none"]:
    kinds = {write.kind for write in step.writes if not write.is_signal}
    if has_unknown_outputs(step, history) or any(map(unseen_writes, step.attempts)):
        kinds.add("replaces" if step.answers.is_safe else "unknown")
    return next((kind for kind in RISKIEST_FIRST if kind in kinds), "none")


def has_unknown_outputs(step: TaskRun, history: History) -> bool:
    """Silence is no evidence: a task that lists no output may still write, unless it provably does not."""
    if not all(write.is_signal for write in step.writes):
        return False
    return not provably_writes_nothing(step, history.by_task[step.task_key])


def obstacles(step: TaskRun, replacements: Replacements, cleared_for: Container[Write]) -> Iterator[Hazard]:
    """For the writes that a rerun cannot repair."""
    by_manner: dict[Manner, list[Write]] = {}
    for write in step.writes:
        # One that never ran has no rows to double.
        has_run = write.attempt.state not in ("upstream_failed", "skipped")
        is_cleared = write.manner == "append" and write in cleared_for
        if replacements.outlasts_rerun(write) and (has_run or misses_its_day(write)) and not is_cleared:
            by_manner.setdefault(write.manner, []).append(write)
    for manner, writes in by_manner.items():
        message = OBSTACLES.get(manner, OBSTACLES["merge"]).format(names(writes))
        appends = any(write.appends for write in writes)
        if appends and misses_its_day(writes[0]):
            message += " A rerun would also add its rows a second time, so skip it unless you have deleted those too."
        if manner == "append" and not appends:
            message = f"Nothing shows that a rerun replaces its rows in {names(writes)}. Remove them first."
        yield Hazard(
            "appends" if appends or manner in ("append", "merge") else "cannot_repair", message, needs_person=True
        )


def unknowns(step: TaskRun, history: History, writes: Iterable[Write]) -> Iterator[Hazard]:
    """For what nothing shows to be safe to repeat, among these writes and those that no event lists."""
    answers = step.answers
    if step.is_presumed:
        message = f"It sends no events, so {names(step.writes)} may hold bad rows. Refresh it, or run its job again."
        yield Hazard("unknown_write", message, needs_person=True)
    elif unknown := [write for write in writes if write.kind == "unknown"]:
        message = f"Nothing shows how it writes {names(unknown)}. If it adds rows, delete them first."
        yield Hazard("unknown_write", message, needs_person=True)
    if unseen := next(filter(None, map(unseen_writes, step.attempts)), None):
        message = f"{unseen}, so a rerun may double rows. Delete any that it added first."
        yield Hazard("unseen_writes", message, needs_person=not answers.is_safe)
    if has_unknown_outputs(step, history):
        message = "It has no known outputs. It may send mail or money, add rows, or write what other tasks read."
        if answers.writes is not None:
            message = "It has no known outputs. It may send mail or money, or add rows where no event shows."
        yield Hazard("no_outputs", message, needs_person=not answers.is_safe)


def unseen_writes(attempt: Attempt) -> str | None:
    """What its SQL shows that its outputs do not account for, unless its author has said how it writes."""
    declared = attempt.declaration.writes if attempt.declaration else ()
    if declared and all(entry.mode for entry in declared):
        return None
    if attempt.has_unreported_queries:
        return "Its hooks ran more queries than Airflow reports"
    for statements in attempt.scripts():
        if statements.runs_unseen_code():
            return "It runs a procedure or dynamic SQL, whose writes no event shows"
        if tables := statements.unreported_appends():
            return f"Its SQL adds rows to {', '.join(sorted(tables))}, which no event lists as an output"
    return f"It also {attempt.unseen[0]}, and no event shows what that wrote" if attempt.unseen else None


def may_leave_extra_rows(stain: Stain, replacements: Replacements) -> bool:
    """A merge corrects the rows that it meets again. An order that should never have existed is not among them.

    Where only some columns are bad they decided no key and no filter, or else all columns would be (rule 7).
    """
    write = stain.write
    return (
        write is not None
        and stain.columns is None
        and write.kind == "merges"
        and may_have_written(write)
        and not (write.in_sql and write.in_sql.deletes_missing)
        and replacements.replaced_by(write) is None
    )


def replaced_inputs(step: TaskRun, after: Attempt, replacements: Replacements) -> dict[Read, Write]:
    """Its reads of tables that another task has replaced whole since that attempt, each with the first such write."""
    written = {write.dataset for write in step.writes}
    return {
        read: write
        for read in step.reads
        if read.dataset not in written
        and (write := replacements.first_covering(read.dataset, WHOLE, after))
        and write.attempt.task_run is not step
        and not stagers(step, read.dataset)
    }


def lacks_its_rows(step: TaskRun, read: Read, replacement: Write) -> bool:
    """Whether the replaced input no longer holds what the step needs, so that a rerun would do harm.

    One DAG loads a day into `landing`, and another publishes that day. By now `landing` holds a later day, so the
    rerun would delete its own day and insert nothing. A full copy of `customers` has merely become newer.
    """
    if all(write.replaces_whole for write in step.writes):
        return False
    if replacement.in_sql is None:
        return _is_period(read.slice)
    filled = replacement.in_sql.filled
    if pick_of(replacement) or filled.is_empty:
        return True
    if not filled.is_whole and filled.covers(read.slice):
        return False
    sources = [each.slice for each in replacement.operation.reads if each.dataset is not replacement.dataset]
    return any(map(_is_period, [filled, *sources] if sources else [filled, read.slice]))


def _is_period(part: Slice) -> bool:
    """Such as one day or one week, and unlike `ds <= 2026-03-02` or `region = 'eu'`."""
    moved = part.shifted(timedelta(days=1))
    return not part.covers(moved) and not moved.covers(part)
