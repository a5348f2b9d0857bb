"""What the readers of all sources share: their counts, and how they take turns."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from airflow_provider_rentgen.errors import UnavailableError
from airflow_provider_rentgen.ingest.loader import Loader
from airflow_provider_rentgen.store.database import Database
from airflow_provider_rentgen.store.writer import Checkpoint

MAX_PASSES = 1000


@dataclass
class Tally:
    accepted: int = 0
    rejected: int = 0
    waiting: int = 0  # events that the sources held when the read began
    lag_seconds: float = 0  # how long the oldest of those had waited
    blocked: int = 0  # left unread, in or behind an open Kafka transaction
    gaps: int = 0  # losses found


@dataclass(frozen=True)
class Share:
    """One of several workers, which take the partitions in turn."""

    worker: int = 0
    workers: int = 1

    def __contains__(self, partition: int) -> bool:
        return partition % self.workers == self.worker


class TallyingLoader(Loader):
    """Adds each batch to the tally once it is committed, so one that is rolled back is not counted."""

    def __init__(self, database: Database, tally: Tally) -> None:
        super().__init__(database)
        self._tally = tally
        self._before = (tally.accepted, tally.rejected)
        self._flushed: tuple[int, int] | None = None

    def flush(self, checkpoint: Checkpoint | None = None) -> None:
        super().flush(checkpoint)
        self._flushed = (self._before[0] + self.accepted, self._before[1] + self.rejected)

    def wait(self) -> None:
        flushed, self._flushed = self._flushed, None
        super().wait()
        if flushed:
            self._tally.accepted, self._tally.rejected = flushed


class OvertakenError(Exception):
    """Another ingest stored these events first. Raised inside the batch's transaction, so that it rolls back."""


def in_turn(read: Callable[[], None]) -> None:
    """Ingests hold no lock on a source, so a frozen one blocks nobody. One that is overtaken starts again."""
    for _ in range(MAX_PASSES):
        try:
            return read()
        except OvertakenError:
            time.sleep(random.uniform(0.2, 1))
    raise UnavailableError("Another ingest keeps reading the same events first. Let it finish, or stop it.")
