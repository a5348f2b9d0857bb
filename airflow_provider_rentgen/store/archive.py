"""The events as they arrived, compressed together. They may hold secrets: show them to admins only."""

from __future__ import annotations

import json
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from datetime import date, datetime
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec
import zstandard

from airflow_provider_rentgen.events.decode import decode, latest_plausible_time
from airflow_provider_rentgen.store.database import Database, queries

CHUNK_BYTES = 2 << 20  # large enough to compress well, small enough to open for one run's events
MAX_OPEN_BYTES = 32 << 20


class Chunk(NamedTuple):
    digest: bytes
    day: date
    first_at: datetime
    last_at: datetime
    event_count: int
    body: bytes


class _OpenChunk(msgspec.Struct):
    lines: list[bytes] = []
    times: list[datetime] = []
    size: int = 0


class ChunkWriter:
    """Keeps months apart, so that retention drops an event's raw form together with its facts."""

    def __init__(self, compressing: Executor) -> None:
        """The executor needs one thread. zstd lets other threads run, so it can use a second core."""
        self._compressing = compressing
        self._open: dict[tuple[int, int], _OpenChunk] = {}
        self._open_bytes = 0
        self._closed: list[Future[Chunk]] = []
        self._compressor = zstandard.ZstdCompressor(level=1)

    def add(self, data: bytes, time: datetime) -> None:
        month = (time.year, time.month)
        chunk = self._open.get(month) or self._open.setdefault(month, _OpenChunk())
        chunk.lines.append(data.replace(b"\n", b" "))  # between JSON's tokens the two mean the same
        chunk.times.append(time)
        chunk.size += len(data)
        self._open_bytes += len(data)
        if chunk.size > CHUNK_BYTES or self._open_bytes > MAX_OPEN_BYTES:
            self._close(month)

    def finish(self) -> list[Chunk]:
        for month in list(self._open):
            self._close(month)
        return [chunk.result() for chunk in self._closed]

    def _close(self, month: tuple[int, int]) -> None:
        chunk = self._open.pop(month)
        self._open_bytes -= chunk.size
        self._closed.append(self._compressing.submit(self._compress, chunk))

    def _compress(self, chunk: _OpenChunk) -> Chunk:
        body, first_at = self._compressor.compress(b"\n".join(chunk.lines)), min(chunk.times)
        digest = blake2b(body, digest_size=16).digest()
        return Chunk(digest, first_at.date(), first_at, max(chunk.times), len(chunk.lines), body)


def all_events(database: Database) -> Iterator[bytes]:
    for digest, day in database.rows(queries("archive")["all_chunks"]):
        yield from _open_chunk(database, digest, day).split(b"\n")


def events_of_run(database: Database, run_id: str, limit: int = 50) -> list[dict[str, Any]]:
    """The run's distinct events, oldest first; of more than `limit`, the newest."""
    latest, written = latest_plausible_time(), run_id.encode()
    spellings = {written, written.upper(), json.dumps(run_id)[1:-1].encode()}
    found: dict[bytes, datetime] = {}
    for digest, day in database.rows(queries("archive")["chunks_of_run"], run_id=run_id):
        for line in _open_chunk(database, digest, day).split(b"\n"):
            if any(spelling in line for spelling in spellings) and (event := decode(line, latest)).run_id == run_id:
                found[line] = event.time
        if len(found) >= limit:
            break
    newest = sorted(found, key=lambda line: (found[line], line))[-limit:]
    return [json.loads(line, parse_constant=lambda _: None, strict=False) for line in newest]


def _open_chunk(database: Database, digest: memoryview, day: object) -> bytes:
    return zstandard.decompress(database.value(queries("archive")["chunk"], digest=digest, day=day))
