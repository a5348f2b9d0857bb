"""Drops whole months of facts."""

from __future__ import annotations

from datetime import date, timedelta

from airflow_provider_rentgen.store import partitions
from airflow_provider_rentgen.store.database import Database, queries
from airflow_provider_rentgen.times import now

MAX_DAYS = 36_500


def apply_retention(database: Database, days: int) -> list[date]:
    """Keep at least `days` days; 0 keeps everything. Returns the months that were dropped."""
    if not 0 < days < MAX_DAYS:
        return []
    kept_since = (now().date() - timedelta(days=days)).replace(day=1)
    expired = {name: month for name, month in partitions.existing(database).items() if month < kept_since}
    if not expired:
        return []
    statements = queries("partitions")
    # Recorded first, so that no plan is made on a part of a month without saying so.
    database.execute(statements["record_retention"], kept_since=kept_since)
    # One table at a time: holding one while waiting for the next would deadlock with a reader of both.
    for partition in sorted(expired):
        with database.transaction():
            database.execute(statements["lock_out_writers"])
            database.execute(statements["drop"].format(partition=partition))
    with database.transaction():
        database.execute(statements["lock_out_writers"])
        database.execute(statements["sweep"], kept_since=kept_since)
    return sorted(set(expired.values()))
