"""Writes a batch in one transaction: COPY into staging tables, then one merge for each table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date

import psycopg2.errors

from airflow_provider_rentgen.store import partitions
from airflow_provider_rentgen.store.batch import Rows
from airflow_provider_rentgen.store.database import Database, queries
from airflow_provider_rentgen.store.dimensions import Months

Checkpoint = Callable[[Database], object]

TRIES = 5
MAX_REMEMBERED = 200_000


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._stored: Months = {}

    def write(self, rows: Rows | None, checkpoints: Sequence[Checkpoint]) -> None:
        """The checkpoints run in the same transaction, so they take effect only if the batch does."""
        if len(self._stored) > MAX_REMEMBERED:
            self._stored.clear()
        for tries_left in reversed(range(TRIES)):
            try:
                if rows:
                    partitions.ensure(self._database, rows.months)
                with self._database.transaction():
                    added = self._merge(rows) if rows else {}
                    for checkpoint in checkpoints:
                        checkpoint(self._database)
            except psycopg2.errors.DeadlockDetected:
                if not tries_left:
                    raise
            else:
                self._stored |= added
                return

    def _merge(self, rows: Rows) -> Months:
        database, statements = self._database, queries("write")
        kept_since = database.value(statements["begin"]) or date.min
        # Again, now that retention is locked out: it may just have dropped the month of a late event.
        partitions.ensure(database, rows.months)
        dimensions, added = rows.dimensions.tables(self._stored, kept_since)
        for table, data in (rows.tables | dimensions).items():
            if data:
                database.copy(f"COPY {table} FROM STDIN", data)
        declared = statements["merge_declared"] if rows.tables["new_declared"] else ""
        database.execute(statements["merge"] + declared + statements["merge_absent"] + statements["end"])
        return added
