"""Hands on the listener's own copy of its events, once the job has ended."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from airflow_provider_rentgen.errors import InputError

log = logging.getLogger(__name__)

Send = Callable[[bytes], None]


class _Run(msgspec.Struct, rename="camel"):
    run_id: str


class _Event(msgspec.Struct, rename="camel"):
    run: _Run
    event_type: str = ""


def sender(events_file: str | Path | None) -> Send:
    """To the file, or else through the transport, which keeps what it cannot deliver."""
    if events_file is None:
        from airflow_provider_rentgen.transport.delivery import deliver_or_spool

        return deliver_or_spool

    def append(data: bytes) -> None:
        with Path(events_file).open("ab") as file:
            file.write(data + b"\n")

    try:
        Path(events_file).open("ab").close()
    except OSError as error:
        raise InputError(f"Cannot write events to {events_file}: {error.strerror}.") from None
    return append


def relay(copy: Path, send: Send, *, only_last: bool) -> None:
    """The listener never says whether Kafka took an event, so the last of each run, which sums it up, goes again."""
    if not copy.exists():
        return
    try:
        with copy.open("rb") as file:
            # A line with no end was cut short when Spark was killed.
            events = (line.rstrip() for line in file if line.endswith(b"\n"))
            for data in _last_of_each_run(events) if only_last else events:
                send(data)
    except Exception:
        log.exception("Rentgen failed while it sent Spark's lineage. The job is not affected.")


def _last_of_each_run(events: Iterable[bytes]) -> Iterator[bytes]:
    unfinished: dict[str, bytes] = {}
    for data in events:
        event = msgspec.json.decode(data, type=_Event)
        if event.event_type in ("COMPLETE", "FAIL", "ABORT"):
            unfinished.pop(event.run.run_id, None)
            yield data
        else:
            unfinished[event.run.run_id] = data
    yield from unfinished.values()
