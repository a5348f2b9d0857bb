"""News of recoveries that owners have yet to hear."""

from __future__ import annotations

from collections.abc import Callable

import msgspec

from airflow_provider_rentgen.recovery import history
from airflow_provider_rentgen.recovery.history import SQL
from airflow_provider_rentgen.store.database import Database


class Notice(msgspec.Struct, kw_only=True):
    incident_id: int
    title: str
    event: str  # started, failed, stuck, needs_person, stale, clean, incomplete or unproven
    text: str
    owners: list[str]

    @property
    def message(self) -> str:
        owners = f" Owners: {', '.join(self.owners)}." if self.owners else ""
        return f"Incident {self.incident_id}, {self.title}: {self.text}{owners}"


def send_all(database: Database, send: Callable[[Notice], list[str]]) -> None:
    """`send` returns the names of the notifiers that failed. After a crash, a notice may go out twice."""
    batches: dict[tuple[int, str], tuple[list[int], Notice]] = {}
    for entry_id, incident_id, title, event, text, owners in database.rows(SQL["untold"]):
        fresh = Notice(incident_id=incident_id, title=title, event=event, text=text, owners=[])
        ids, notice = batches.setdefault((incident_id, event), ([], fresh))
        ids.append(entry_id)
        notice.owners = sorted({*notice.owners, *owners})
    for ids, notice in batches.values():
        if len(ids) > 1:
            notice.text += f" The incident's history has {len(ids) - 1:,} more like this."
        failed = send(notice)
        with database.transaction():
            database.execute(SQL["told"], ids=ids)
            if failed:
                text = f"A message was not sent by {', '.join(failed)}. The recovery DAG's log says why."
                history.record(database, notice.incident_id, "not_told", text)
