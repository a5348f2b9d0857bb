"""What a plan cannot know."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime

from airflow_provider_rentgen.history.model import STILL, TaskRun
from airflow_provider_rentgen.impact.plan import BlindSpot, Consumer
from airflow_provider_rentgen.impact.rules.hazards import has_no_outputs, names
from airflow_provider_rentgen.impact.rules.selection import Selection
from airflow_provider_rentgen.impact.rules.spread import Damage
from airflow_provider_rentgen.store.database import Database, queries
from airflow_provider_rentgen.times import format_duration, format_time, now


def of_ingest(database: Database, since: datetime | None) -> Iterator[BlindSpot]:
    """Events that are not in the store. The first is always there: nothing after the last ingest is known."""
    source, read_at, backlog, rejected, kept_since = database.rows(queries("history")["ingest_health"])[0]
    waiting = f" Events still waiting to be ingested: {backlog:,}." if backlog else ""
    if read_at is None:
        yield BlindSpot("ingest_lag", f"No ingest has been recorded. Check that rentgen_ingest is running.{waiting}")
    else:
        age = format_duration(max(0, (now() - read_at).total_seconds()))
        when = format_time(read_at.astimezone(UTC))
        yield BlindSpot(
            "ingest_lag", f"The last ingest from {source} was at {when}, {age} ago. Later runs are not known.{waiting}"
        )
    if rejected:
        message = f"Rejected events: {rejected:,}. Their runs may be missing; see `rentgen dead-letters`."
        yield BlindSpot("rejected_events", message)
    for source, reason, start, end in database.rows(queries("history")["gaps"], since=since):
        bounds = ((word, time) for word, time in (("from", start), ("until", end)) if time)
        span = "".join(f" {word} {format_time(time.astimezone(UTC))}" for word, time in bounds)
        yield BlindSpot("lost_events", f"Events of {source} were lost{span}: {reason.rstrip('.')}.")
    if since and kept_since and since.astimezone(UTC).date() < kept_since:
        yield BlindSpot("retention", f"The window starts before {kept_since}, and retention has dropped older runs.")


def of_plan(
    selection: Selection, damage: Damage, ids: dict[TaskRun, int], consumers: list[Consumer]
) -> Iterator[BlindSpot]:
    if any(stain.end == STILL for stain in damage.incident):
        yield BlindSpot(
            "still_bad", "The incident has no end. Restore the data first, or reruns will read it bad again."
        )
    for kind, message, test in (
        ("no_outputs", "Affected steps that reported no outputs, so that the trail ends there", has_no_outputs),
        ("assumed", "Steps that did not report their datasets, and are judged by their other runs", _is_assumed),
        ("missing_parent", "Steps that are known only through the runs that they launched", _is_unreported),
    ):
        if found := sorted(ids[step] for step in selection.steps if test(step)):
            yield BlindSpot(kind, f"{message}: {len(found):,}.", found)
    stranded = [
        write
        for write, stain in damage.stains.items()
        if stain.end == STILL
        and not write.is_scratch
        and not write.is_assumed
        and write.attempt.task_run in selection.repaired
    ]
    if stranded:
        message = f"A rerun wrote elsewhere than its first try, whose bad rows may remain in {names(stranded)}."
        yield BlindSpot("not_rewritten", message)
    if unobserved := [each for each in consumers if each.kind not in ("dashboard", "service")]:
        message = (
            f"Jobs that are declared to read bad data but send no runs, so that the trail ends: {len(unobserved):,}."
        )
        yield BlindSpot("declared_only", message)


def _is_assumed(step: TaskRun) -> bool:
    return any(operation.run is None for attempt in step.attempts for operation in attempt.operations)


def _is_unreported(step: TaskRun) -> bool:
    return step.unreported
