"""Which rows of Airflow's tables of task instances are tries that ran."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from airflow_provider_rentgen.ingest.census.records import Outcome, Try

UNDER_WAY = ("scheduled", "queued", "running", "restarting", "deferred", "up_for_reschedule", "awaiting_input")
OUTCOMES: dict[str | None, Outcome] = {
    "success": "success",
    "failed": "failed",
    "up_for_retry": "failed",
    "skipped": "skipped",
    **dict.fromkeys(UNDER_WAY, "running"),
}
# A DAG run gives one state for all the instances of a mapped task: the first of these that any of them has.
STATE_ORDER = ("failed", "upstream_failed", None, *UNDER_WAY, "up_for_retry", "success", "skipped")
# A try that finds its old job failed submits a new one and overwrites the entry, which takes it a moment.
TIME_TO_RESUBMIT = timedelta(minutes=1)
INSTANT = timedelta(seconds=1)  # the scheduler reads its clock once for the start and again for the end


class InstanceRow(NamedTuple):
    task_id: str
    map_index: int
    try_number: int
    state: str | None
    own_state: str | None  # `failed` where someone has marked it a success
    operator: str | None
    queued_at: datetime | None
    started_at: datetime | None
    ended_at: datetime | None
    seconds: float | None
    version: str

    @property
    def was_only_given_a_state(self) -> bool:
        """As an empty task is, or one that is skipped or marked while it waits."""
        if self.started_at is None or self.ended_at is None or self.state in UNDER_WAY:
            return False
        return self.started_at == self.ended_at or (self.seconds == 0 and self.ended_at - self.started_at < INSTANT)


def tries_of(rows: Iterable[InstanceRow], remembered_at: datetime | None, now: datetime) -> Iterator[Try]:
    """From one task instance's history, followed by its own row. `remembered_at` dates its oldest stored state."""
    # After a clear the instance keeps the number of the try that is now history, whatever becomes of its state.
    by_number = {row.try_number: row for row in reversed(list(rows))}
    last_start = None
    for number, row in sorted(by_number.items()):
        started_at, outcome = row.started_at, OUTCOMES.get(row.own_state, "unknown")
        # A try that has not begun shows the start of the one before.
        if not number or started_at is None or started_at == last_start or row.was_only_given_a_state:
            continue
        last_start = started_at
        ended_at = None if outcome == "running" else max(started_at, row.ended_at or now)
        # Also before it was queued, or a worker whose clock is ahead would seem to have found its own entry.
        found_state = remembered_at is not None and remembered_at < min(started_at, row.queued_at or started_at)
        kept_state = found_state and (ended_at is not None or now - started_at > TIME_TO_RESUBMIT)
        yield Try(
            row.task_id,
            row.map_index,
            number,
            row.operator or "",
            row.version,
            outcome,
            started_at,
            ended_at,
            resumed=number > 1 and kept_state,
        )


def task_states(rows: Iterable[InstanceRow]) -> dict[str, str | None]:
    """From the instances' own rows."""
    present = [row for row in rows if row.state in STATE_ORDER]
    present.sort(key=lambda row: STATE_ORDER.index(row.state), reverse=True)
    return {row.task_id: row.state for row in present}
