"""Events that are known to be lost. Plans show each gap as a blind spot."""

from __future__ import annotations

import json
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import msgspec

if TYPE_CHECKING:
    from airflow_provider_rentgen.store.database import Database

# A worker may reach Kafka and not the database, so it reports its losses on the topic, under this key.
NOTICE_KEY = b"rentgen:gap"
NOTICE_PRODUCER = "urn:airflow-provider-rentgen"

_Text = Annotated[str, msgspec.Meta(max_length=300, pattern="^[^\x00]+$")]
_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Gap(msgspec.Struct, frozen=True):
    source: _Text
    reason: _Text
    since: _Time | None
    until: _Time

    def record(self, database: Database) -> None:
        # The transport loads this module for every event, and needs no database driver to write to Kafka.
        from airflow_provider_rentgen.store.database import queries

        database.execute(queries("sources")["add_gap"], **msgspec.structs.asdict(self))

    def as_notice(self) -> bytes:
        """A valid JobEvent, since other tools may read the topic too."""
        facet = {"_producer": NOTICE_PRODUCER, "_schemaURL": NOTICE_PRODUCER, **msgspec.to_builtins(self)}
        event = {
            "eventTime": self.until.isoformat(),
            "producer": NOTICE_PRODUCER,
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/JobEvent",
            "job": {"namespace": "rentgen", "name": "lost_events", "facets": {"rentgen_gap": facet}},
        }
        return json.dumps(event).encode()


class _Facets(msgspec.Struct):
    rentgen_gap: Gap


class _Job(msgspec.Struct):
    facets: _Facets


class _Notice(msgspec.Struct):
    job: _Job


def read_notice(data: bytes) -> Gap | None:
    try:
        return msgspec.json.decode(data, type=_Notice).job.facets.rentgen_gap
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
