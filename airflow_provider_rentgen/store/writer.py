"""Writes a batch in one transaction: COPY into staging tables, then one merge for each table."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import psycopg2.errors

from airflow_provider_rentgen.store import partitions
from airflow_provider_rentgen.store.batch import Rows
from airflow_provider_rentgen.store.database import Database, queries

Checkpoint = Callable[[Database], object]

TRIES = 5


def write(database: Database, rows: Rows, checkpoints: Sequence[Checkpoint]) -> None:
    """The checkpoints run in the same transaction, so they take effect only if the batch does."""
    for tries_left in reversed(range(TRIES)):
        try:
            partitions.ensure(database, rows.months)
            with database.transaction():
                _merge(database, rows)
                for checkpoint in checkpoints:
                    checkpoint(database)
        except psycopg2.errors.DeadlockDetected:
            if not tries_left:
                raise
        else:
            return


def _merge(database: Database, rows: Rows) -> None:
    tables = {table: data for table, data in rows.tables.items() if data}
    if not tables:
        return
    statements = queries("write")
    database.execute(statements["begin"])
    # Again, now that retention is locked out: it may just have dropped the month of a late event.
    partitions.ensure(database, rows.months)
    for table, data in tables.items():
        database.copy(f"COPY {table} FROM STDIN", data)
    declared = statements["merge_declared"] if "new_declared" in tables else ""
    database.execute(statements["merge"] + declared + statements["end"])
