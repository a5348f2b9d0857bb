"""Rule 11: what could go wrong when a step is rerun."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from airflow_provider_rentgen.events.slices import WHOLE
from airflow_provider_rentgen.history.model import STILL, Attempt, TaskRun
from airflow_provider_rentgen.history.operations import Access, Read
from airflow_provider_rentgen.history.statements import Statements
from airflow_provider_rentgen.impact.plan import Hazard
from airflow_provider_rentgen.impact.rules.replacements import Replacements, stagers
from airflow_provider_rentgen.impact.rules.selection import Selection


def has_no_outputs(step: TaskRun) -> bool:
    """Of a task that does something. An empty one and one that only triggers a DAG have nothing to hide."""
    is_empty = step.dag_run is not None and step.task_id in step.dag_run.graph.empty
    return not step.writes and not is_empty and not (step.task and step.task.triggers_dag)


def hazards(
    step: TaskRun, selection: Selection, replacements: Replacements, too_late: Iterable[TaskRun]
) -> Iterator[Hazard]:
    last = step.attempts[-1]
    # One that never ran has no rows to double.
    appended = [
        write
        for write in step.writes
        if replacements.outlasts_rerun(write)
        and write not in selection.cleared_for
        and write.attempt.state not in ("upstream_failed", "skipped")
    ]
    if appended:
        message = f"It adds rows to {names(appended)}, which a rerun would double or leave bad. Delete them first."
        yield Hazard("appends", message, needs_person=True)
    if unseen := next(filter(None, map(_unseen_writes, step.attempts)), None):
        message = f"{unseen}, so a rerun may double rows. Delete any that it added first."
        yield Hazard("unseen_writes", message, needs_person=True)
    declared = [attempt.declaration for attempt in step.attempts if attempt.declaration]
    if bans := [declaration.reason for declaration in declared if declaration.never_rerun]:
        reason = f": {bans[-1]}" if bans[-1] else "."
        yield Hazard("never_rerun", f"Its author forbids automatic reruns{reason}", needs_person=True)
    if last.end == STILL:
        yield Hazard("still_running", "It has not reported an end, so it may still be running.", needs_person=False)

    written = {write.dataset for write in step.writes}
    replaced = [
        read
        for read in step.reads
        if read.dataset not in written
        and (write := replacements.first_covering(read.dataset, WHOLE, last))
        and write.attempt.task_run is not step
        and not stagers(step, read.dataset)
    ]
    if replaced:
        message = f"{names(replaced)} has been replaced since it ran, so a rerun reads today's rows."
        yield Hazard("input_replaced", message, needs_person=False)
    if own := [read for read in step.reads if read.dataset in written and read.slice.is_whole and _reads_first(read)]:
        message = f"It reads {names(own)}, which it also writes, so a rerun may see bad rows of its own or later runs."
        yield Hazard("reads_own_output", message, needs_person=False)
    unrepaired = {write.dataset for other in too_late for write in other.writes}
    if looped := [read for read in step.reads if read.dataset in unrepaired]:
        message = f"It reads {names(looped)}, whose repair depends on it in turn, so a rerun may read bad rows again."
        yield Hazard("reads_in_loop", message, needs_person=False)
    if has_no_outputs(step):
        message = "It has no known outputs. It may send mail or money, or write where no event shows."
        yield Hazard("no_outputs", message, needs_person=False)
    if step.task and (step.task.triggers_dag or step.task.has_outlets):
        what = "triggers another DAG" if step.task.triggers_dag else "updates assets, which can start other DAGs"
        yield Hazard("triggers_dags", f"It {what}.", needs_person=False)


def names(accesses: Iterable[Access]) -> str:
    return ", ".join(sorted({access.dataset.name for access in accesses}))


def _unseen_writes(attempt: Attempt) -> str | None:
    """What its SQL shows that its outputs do not account for, unless its author has said how it writes."""
    declared = attempt.declaration.writes if attempt.declaration else ()
    if declared and all(entry.mode for entry in declared):
        return None
    reported = (operation.statements for operation in attempt.operations)
    for statements in (*filter(None, reported), *map(Statements, attempt.bare_queries)):
        if statements.runs_unseen_code():
            return "It runs a procedure or dynamic SQL, whose writes no event shows"
        if tables := statements.unreported_appends():
            return f"Its SQL adds rows to {', '.join(sorted(tables))}, which no event lists as an output"
    return None


def _reads_first(read: Read) -> bool:
    if read.in_sql and read.in_sql.after_replace:
        return False
    writes = (write for write in read.attempt.writes if write.dataset is read.dataset)
    return all(write.operation.start >= read.operation.start for write in writes)
