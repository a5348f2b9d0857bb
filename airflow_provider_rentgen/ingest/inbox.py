"""Drains the inbox table. A row is deleted in the transaction that stores its event."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from airflow_provider_rentgen.events.decode import MAX_EVENT_BYTES
from airflow_provider_rentgen.ingest.tally import OvertakenError, Tally, TallyingLoader, in_turn
from airflow_provider_rentgen.store.database import Database, queries

SOURCE = "inbox"
PAGE_ROWS = 1000
PAGE_BYTES = 8 * 2**20


def drain_inbox(database: Database, tally: Tally) -> datetime:
    """Returns the time of the call, once all that the inbox held then is stored, by this ingest or by another."""
    [(surveyed_at, waiting, last_id, oldest)] = database.rows(queries("sources")["survey_inbox"])
    read_at: datetime = surveyed_at
    if waiting:
        tally.waiting += waiting
        tally.lag_seconds = max(tally.lag_seconds, (read_at - oldest).total_seconds())
        in_turn(partial(_load, database, last_id, tally))
    return read_at


def mark_read(database: Database, read_at: datetime) -> None:
    database.execute(queries("sources")["set_status"], source=SOURCE, read_at=read_at, backlog=0)


def _load(database: Database, last_id: int, tally: Tally) -> None:
    # The loader's writer thread has the first connection.
    with Database(database.dsn) as reader, TallyingLoader(database, tally) as loader:
        ids = []
        for row_id, data in _rows(reader, last_id):
            loader.add(data, SOURCE, f"row {row_id}")
            ids.append(row_id)
            if loader.full:
                loader.flush(partial(_delete, ids))
                ids = []
        loader.flush(partial(_delete, ids))


def _rows(reader: Database, last_id: int) -> Iterator[tuple[int, bytes]]:
    read = partial(reader.rows, queries("sources")["read_inbox"], last=last_id, rows=PAGE_ROWS, bytes=PAGE_BYTES)
    after = 0
    while page := [(row_id, bytes(body)) for row_id, body in read(after=after, longest=MAX_EVENT_BYTES + 1)]:
        yield from page
        after = page[-1][0]


def _delete(ids: list[int], database: Database) -> None:
    if database.execute(queries("sources")["delete_from_inbox"], ids=ids) != len(ids):
        raise OvertakenError
