"""Passes on the events that the listener writes to a file, while the job runs.

The listener's own Kafka transport has nowhere to keep events through an outage: it drops them, or holds the job up.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from airflow_provider_rentgen.errors import InputError

log = logging.getLogger(__name__)

Send = Callable[[bytes], None]

_POLL_SECONDS = 0.2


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


@contextmanager
def relaying(path: Path, send: Send) -> Iterator[None]:
    """When the block ends, every whole line has been sent."""
    path.touch()
    finished = threading.Event()
    thread = threading.Thread(target=_follow, args=(path, send, finished), name="rentgen-spark-relay", daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
    if not path.stat().st_size:
        log.warning("Spark reported no lineage. If it ran, look in its log for errors of OpenLineageSparkListener.")


def _follow(path: Path, send: Send, finished: threading.Event) -> None:
    from airflow_provider_rentgen.events.spark import with_plan_in_outline  # DAG files import this module

    line, is_last_pass = b"", False
    with path.open("rb") as file:
        while not is_last_pass:
            is_last_pass = finished.wait(_POLL_SECONDS)
            for piece in iter(file.readline, b""):
                line += piece
                if line.endswith(b"\n"):
                    try:
                        send(with_plan_in_outline(line.rstrip()))
                    except Exception:
                        log.exception("Rentgen failed while it sent one of Spark's events. The job is not affected.")
                    line = b""
