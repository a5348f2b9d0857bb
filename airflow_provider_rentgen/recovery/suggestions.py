"""Prefilled incidents, from failed quality checks and sharp changes in row counts."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from airflow_provider_rentgen.events.facets import Checks
from airflow_provider_rentgen.events.model import KnownDataset
from airflow_provider_rentgen.lineage.families import Jobs, Runs
from airflow_provider_rentgen.recovery.history import SQL
from airflow_provider_rentgen.recovery.model import Draft, Suggestion
from airflow_provider_rentgen.store.catalog import Catalog
from airflow_provider_rentgen.times import now
from airflow_provider_rentgen.viewer import Viewer

RECENT = timedelta(days=7)
USUAL = timedelta(days=21)
# A write is odd when it has under half of the fewest, or over twice the most, rows of its job's earlier writes.
FACTOR = 2.0
LEAST_WRITES = 5
LEAST_ROWS = 20
CHECKS_NAMED = 5


class Sign(NamedTuple):
    kind: Literal["failed_check", "row_count"]
    run_id: str
    dataset: KnownDataset
    seen_at: datetime
    message: str
    first_seen_at: datetime
    good_before: datetime | None
    good_again: datetime | None


def suggest(catalog: Catalog, viewer: Viewer) -> list[Suggestion]:
    """Newest first, one of each kind for a dataset, and none that an incident already covers."""
    database = catalog.database
    days = {"since": now() - RECENT, "usual_since": now() - USUAL}
    windows = database.rows(SQL["windows"])
    found: dict[tuple[str, str], Suggestion] = {}
    signs = (*_failed_checks(catalog, days), *_row_count_changes(catalog, days))
    runs = Runs(catalog.lookups, viewer, Jobs(catalog.lookups, viewer))
    runs.load(sign.run_id for sign in signs)
    for sign in signs:
        name = sign.dataset.full_name
        covered = any(
            declared == name and since <= sign.seen_at and (until is None or sign.seen_at <= until)
            for declared, since, until in windows
        )
        if covered or (sign.kind, name) in found or not runs.may_read(sign.run_id):
            continue
        # Data may have gone bad at any time since it was last seen good, or else with the write before the sign.
        since = sign.good_before or min(
            database.value(SQL["last_write_before"], dataset_id=each, at=sign.first_seen_at, **days)
            or sign.first_seen_at
            for each in sign.dataset.ids
        )
        # No columns: a check on one column does not show that the others are sound.
        draft = Draft(
            datasets=[name],
            since=since.isoformat(),
            until=sign.good_again.isoformat() if sign.good_again else None,
            notes=sign.message,
        )
        found[sign.kind, name] = Suggestion(
            kind=sign.kind, dataset=name, seen_at=sign.seen_at, message=sign.message, draft=draft
        )
    return sorted(found.values(), key=lambda suggestion: suggestion.seen_at, reverse=True)


def _failed_checks(catalog: Catalog, days: dict[str, datetime]) -> Iterator[Sign]:
    rows = catalog.database.rows(SQL["failed_checks"], **days)
    datasets = catalog.datasets(row[1] for row in rows)
    facets = catalog.facets(facet_id for row in rows for facet_id in row[3])
    for run_id, dataset_id, seen_at, facet_ids, passed_before, passed_after, first_failed_at in rows:
        reports = [facet for each in facet_ids if isinstance(facet := facets.get(each), Checks)]
        names = sorted(
            {
                (check.name or check.assertion)[:200] + (f" on {check.column[:200]}" if check.column else "")
                for report in reports
                for check in report.checks
                if not check.success
            }
        )
        more = f" and {len(names) - CHECKS_NAMED} more" if len(names) > CHECKS_NAMED else ""
        message = f"Quality checks failed: {', '.join(names[:CHECKS_NAMED])}{more}."
        yield Sign(
            "failed_check", run_id, datasets[dataset_id], seen_at, message, first_failed_at, passed_before, passed_after
        )


def _row_count_changes(catalog: Catalog, days: dict[str, datetime]) -> Iterator[Sign]:
    rows = catalog.database.rows(
        SQL["row_count_changes"], factor=FACTOR, least_writes=LEAST_WRITES, least_rows=LEAST_ROWS, **days
    )
    datasets = catalog.datasets(row[1] for row in rows)
    for run_id, dataset_id, seen_at, row_count, low, high in rows:
        usual = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        message = f"A run wrote {row_count:,} rows, where earlier ones wrote {usual}."
        yield Sign("row_count", run_id, datasets[dataset_id], seen_at, message, seen_at, None, None)
