"""How far the store has been checked against each Airflow's own records."""

from __future__ import annotations

from datetime import datetime

import msgspec

from airflow_provider_rentgen.store.database import Database, queries


class CensusStatus(msgspec.Struct):
    namespace: str
    since: datetime | None  # None until a census has been whole
    until: datetime | None
    failed_at: datetime | None  # of the latest census, if it failed
    failure: str | None


def statuses(database: Database) -> list[CensusStatus]:
    return [CensusStatus(*row) for row in database.rows(queries("census")["statuses"])]


def record_failure(database: Database, namespace: str, message: str) -> None:
    """Everyone who may open the pages sees the message, so it must name no DAG."""
    database.execute(queries("census")["record_failure"], namespace=namespace, message=message)
