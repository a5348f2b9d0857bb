"""Keeps a few database connections between requests. Opening one costs more than most questions do."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from queue import Empty, Full, LifoQueue

from starlette.concurrency import run_in_threadpool

from airflow_provider_rentgen.errors import UnavailableError
from airflow_provider_rentgen.store.database import Database, latest_version

MAX_IDLE = 4
MAX_AGE_SECONDS = 60  # so that an edited Airflow connection takes effect


class Connections:
    def __init__(self, open_database: Callable[[], Database]) -> None:
        self._open = open_database
        self._idle: LifoQueue[tuple[Database, float]] = LifoQueue(MAX_IDLE)
        self._version = latest_version()

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[Database]:
        database, opened_at = await run_in_threadpool(self._take)
        try:
            yield database
        except BaseException:
            database.close()
            raise
        try:
            self._idle.put_nowait((database, opened_at))
        except Full:
            database.close()

    def _take(self) -> tuple[Database, float]:
        while True:
            try:
                database, opened_at = self._idle.get_nowait()
            except Empty:
                return self._open(), time.monotonic()
            # One query shows both that the server is still there and that nobody has migrated the schema.
            with suppress(UnavailableError):
                if time.monotonic() - opened_at < MAX_AGE_SECONDS and database.version() == self._version:
                    return database, opened_at
            database.close()
