"""What people have said where events are silent."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import msgspec

from airflow_provider_rentgen.events.model import KnownDataset

Promise = Literal[
    "rows_deleted",  # what kept a rerun from repairing it, such as the rows that it appended, is out of the way
    "safe_to_rerun",  # a rerun does no harm and repairs it, though no event shows that
]
Topic = Literal["reads", "writes", "rerun"]


class Confirmation(msgspec.Struct, frozen=True, omit_defaults=True):
    """A person's or a recovery's word about one step of one incident."""

    step: str  # its key
    kind: Literal[
        Promise,
        "rerun_by_hand",  # it ran again, outside Airflow or in a way that sends no events
        "not_run",  # its recovery rightly did not run it
        "left_out",  # a person skipped or excluded it
        "cleared",  # a recovery cleared it at this time, once the steps before it had ended
    ]
    at: datetime
    by: str | None = None  # None for a recovery
    try_number: int | None = None  # for `cleared`: the last try before the clear


class Vouch(msgspec.Struct, frozen=True):
    """A person's word that a doubt of one incident leaves no row wrong."""

    doubt: str  # its key
    by: str
    at: datetime
    note: str = ""


class Answer(msgspec.Struct, frozen=True, kw_only=True):
    """A person's lasting word about a task: what it reads, what it writes, or whether it is safe to rerun."""

    dag_id: str
    task_id: str
    topic: Topic
    datasets: list[str]  # full names, for `reads` and `writes`. None at all is an answer too.
    is_safe: bool | None  # for `rerun`
    by: str
    at: datetime
    note: str
    has_lapsed: bool  # the task's code has changed since, so plans ignore it


@dataclass(eq=False)
class Answers:
    """Those about one task that still hold. None is no answer."""

    reads: list[KnownDataset] | None = None
    writes: list[KnownDataset] | None = None
    is_safe: bool | None = None
    given: dict[Topic, Answer] = field(default_factory=dict)


NO_ANSWERS = Answers()
