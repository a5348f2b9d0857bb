"""One partition a month, by event time, for each table of facts."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, timedelta

from airflow_provider_rentgen.store.database import Database, queries

TABLES = ("run_day", "access_day", "raw_chunk")


def existing(database: Database) -> dict[str, date]:
    """Each partition's name, and the first day of its month."""
    names = [name for (name,) in database.rows(queries("partitions")["existing"])]
    return {name: date(int(name[-7:-3]), int(name[-2:]), 1) for name in names if name[:-8] in TABLES}


def ensure(database: Database, months: Iterable[date]) -> None:
    present = existing(database)
    for month in sorted(months):
        wanted = {f"{table}_{month:%Y_%m}": table for table in TABLES}
        if wanted.keys() <= present.keys():
            continue
        with database.transaction():
            database.execute(queries("partitions")["lock_creation"])
            present = existing(database)  # another writer may have been quicker
            for partition, table in wanted.items():
                if partition not in present:
                    create = queries("partitions")["create"].format(partition=partition, table=table)
                    database.execute(create, start=str(month), end=str((month + timedelta(days=31)).replace(day=1)))
