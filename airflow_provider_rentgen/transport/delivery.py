"""Moves events into the configured buffer: straight, or by way of the spool."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property

from airflow_provider_rentgen.deadline import Deadline
from airflow_provider_rentgen.endpoints import database_dsn, kafka_topic
from airflow_provider_rentgen.errors import RentgenError
from airflow_provider_rentgen.settings.transport import DELIVERY_MILLISECONDS
from airflow_provider_rentgen.transport.buffers import Buffer, InboxBuffer, KafkaBuffer, Outcome, Receipt
from airflow_provider_rentgen.transport.spool import Contents, Held, Loss, Spool, gaps_of

log = logging.getLogger(__name__)

PATIENT_SECONDS = 15  # for callers that hold up no task
SYNC_SECONDS = 0.1
BATCH_EVENTS = 200  # each is an open file
BATCH_BYTES = 2 * 2**20


class Courier:
    """Looks each connection up once, when it is first needed. Without a deadline, each send has a patient one."""

    def __init__(self, deadline: Deadline | None = None) -> None:
        self._deadline = deadline
        self.delivered = 0
        self.stuck: RentgenError | None = None  # why an event too large for Kafka did not reach the inbox

    @property
    def deadline(self) -> Deadline:
        return self._deadline or Deadline(PATIENT_SECONDS)

    @cached_property
    def inbox(self) -> Buffer:
        return InboxBuffer(database_dsn(self.deadline))

    @cached_property
    def buffer(self) -> Buffer:
        topic = kafka_topic(self.deadline)
        return KafkaBuffer(topic) if topic else self.inbox

    def send(self, events: Sequence[bytes]) -> Receipt:
        """What Kafka finds too large goes to the inbox, and is TOO_LARGE only if that fails as well."""
        receipt = self.buffer.send(events, self.deadline)
        if large := [index for index, outcome in enumerate(receipt.outcomes) if outcome is Outcome.TOO_LARGE]:
            try:
                error = self.inbox.send([events[index] for index in large], self.deadline).error
            except RentgenError as raised:
                error = raised
            if error:
                self.stuck = type(error)(f"An event is too large for Kafka, and the inbox did not take it. {error}")
            else:
                for index in large:
                    receipt.outcomes[index] = Outcome.STORED
        self.delivered += receipt.outcomes.count(Outcome.STORED)
        return receipt

    def send_held(self, spool: Spool, batch: Sequence[Held]) -> None:
        receipt = self.send([held.data for held in batch])
        for held, outcome in zip(batch, receipt.outcomes, strict=True):
            if outcome is Outcome.STORED:
                held.remove()
            elif outcome is Outcome.TOO_LARGE:
                spool.set_aside(held)
        if receipt.error:
            raise receipt.error

    def drain(self, spool: Spool, contents: Contents, newest: Held | None = None) -> None:
        """Oldest first, but `newest` goes with the first batch: a long backlog must not hold it back."""
        for number, names in enumerate(_batches(contents, newest)):
            if number and not self._has_time():
                break
            with ExitStack() as claims:
                batch = []
                for name, size in names:
                    if held := spool.claim(name, size):
                        claims.callback(held.release)
                        batch.append(held)
                if newest and number == 0:
                    batch.append(newest)
                if batch:
                    self.send_held(spool, batch)
            if number == 0:
                self._report_losses(spool)
        self._report_losses(spool)

    def _report_losses(self, spool: Spool) -> None:
        if self._has_time() and (losses := spool.losses()):
            if error := self.buffer.send(list(gaps_of(losses)), self.deadline).error:
                raise error
            spool.forget_losses(losses)

    def _has_time(self) -> bool:
        """A send that is cut short would be made again, and leave copies for other readers of the topic."""
        return self._deadline is None or self._deadline.left > self._deadline.seconds / 3


def _batches(contents: Contents, newest: Held | None) -> Iterator[list[tuple[str, int]]]:
    """At least one, even if empty. Events that may be slow or refused come last and alone, so they block nothing."""
    batch: list[tuple[str, int]] = []
    batch_bytes = 0
    awkward = []
    own_name = newest.path.name if newest else None
    for name, size in contents.events:
        if name == own_name:
            continue
        if size > BATCH_BYTES or Spool.is_set_aside(name):
            awkward.append((name, size))
            continue
        if len(batch) == BATCH_EVENTS or batch_bytes + size > BATCH_BYTES:
            yield batch
            batch, batch_bytes = [], 0
        batch.append((name, size))
        batch_bytes += size
    yield batch
    for event in sorted(awkward, key=lambda event: (Spool.is_set_aside(event[0]), event[1])):
        yield [event]


def deliver(events: Sequence[bytes]) -> None:
    """Store every event in the buffer, or raise. For callers whose own sender will try again."""
    courier = Courier()
    if events and (error := courier.send(events).error or courier.stuck):
        raise error


def deliver_or_spool(data: bytes) -> None:
    """The event is on disk before the network is tried, so it outlives a process that is killed while it waits."""
    spool = None
    try:
        spool = Spool.of_this_machine()
        held = spool.hold(data)
    except (OSError, RentgenError) as error:
        _deliver_unspooled(data, spool, error)
        return
    try:
        _deliver_held(spool, held)
    finally:
        held.release()


def _hurried_courier() -> Courier:
    return Courier(Deadline(DELIVERY_MILLISECONDS.get() / 1000))


def _deliver_held(spool: Spool, held: Held) -> None:
    contents = None
    try:
        courier = _hurried_courier()
        # Listed after the write, so of several writers at the limit, the last sees all the others.
        contents = spool.contents()
        courier.drain(spool, contents, held)
        problem: Exception | None = courier.stuck
    except Exception as error:  # whatever went wrong, the spool's limit must hold
        problem = error
    if not held.path.exists():
        if problem:
            log.warning("Earlier lineage events still wait in %s. %s", spool.folder, problem)
    elif (contents or spool.contents()).is_over_limit():
        spool.note_loss(Loss.FULL, time.time())
        held.remove()
        log.error("A lineage event is lost, because the spool %s is full. %s", spool.folder, problem)
    else:
        with suppress(RentgenError, OSError):
            Deadline(SYNC_SECONDS).run(held.sync, "The disk")
        log.warning("A lineage event waits in %s, for a later task to deliver. %s", spool.folder, problem)


def _deliver_unspooled(data: bytes, spool: Spool | None, cause: Exception) -> None:
    try:
        courier = _hurried_courier()
        if problem := courier.send([data]).error or courier.stuck:
            raise problem
    except RentgenError as error:
        log.error("A lineage event is lost, because the spool cannot be written (%s). %s", cause, error)
        if spool:
            with suppress(OSError):
                spool.note_loss(Loss.UNWRITABLE, time.time())
        return
    log.warning("The lineage spool cannot be written (%s), so an outage would lose events.", cause)
    if spool:
        # It may be the spool that filled the disk.
        with suppress(RentgenError, OSError):
            courier.drain(spool, spool.contents())
