"""What could not be used, kept with its source, position and reason."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from hashlib import blake2b

import msgspec
import zstandard

from airflow_provider_rentgen.errors import NotFoundError
from airflow_provider_rentgen.store.database import Database, queries


class Rejected(msgspec.Struct, frozen=True):
    source: str
    position: str
    reason: str
    compressed: bytes

    @classmethod
    def of(cls, data: bytes, source: str, position: object, reason: str) -> Rejected:
        return cls(_storable(source), _storable(str(position)), _storable(reason), zstandard.compress(data))

    def digest(self) -> bytes:
        return blake2b(f"{self.source}\0{self.position}\0".encode() + self.compressed, digest_size=16).digest()


class DeadLetter(msgspec.Struct, frozen=True):
    id: int
    source: str
    position: str
    reason: str
    rejected_at: datetime


def add(database: Database, rejected: Sequence[Rejected]) -> None:
    if rejected:
        database.execute(
            queries("dead_letters")["add"],
            digests=[entry.digest() for entry in rejected],
            sources=[entry.source for entry in rejected],
            positions=[entry.position for entry in rejected],
            reasons=[entry.reason for entry in rejected],
            bodies=[entry.compressed for entry in rejected],
        )


def count(database: Database) -> int:
    return int(database.value(queries("dead_letters")["count"]))


def newest(database: Database, limit: int) -> list[DeadLetter]:
    return [DeadLetter(*row) for row in database.rows(queries("dead_letters")["newest"], limit=limit)]


def all_ids(database: Database) -> list[int]:
    return [letter_id for (letter_id,) in database.rows(queries("dead_letters")["ids"])]


def body(database: Database, letter_id: int) -> bytes:
    """It may hold secrets: show it to admins only."""
    compressed = database.value(queries("dead_letters")["body"], id=letter_id)
    if compressed is None:
        raise NotFoundError(f"There is no dead letter {letter_id}. `rentgen dead-letters list` shows them.")
    return zstandard.decompress(compressed)


def remove(database: Database, ids: Sequence[int]) -> int:
    return database.execute(queries("dead_letters")["remove"], ids=list(ids))


def _storable(text: str) -> str:
    return text[:1000].replace("\0", "\ufffd").encode(errors="replace").decode()
