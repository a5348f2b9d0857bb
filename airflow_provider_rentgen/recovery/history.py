"""Who did what to an incident."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from airflow_provider_rentgen.impact.plan import Step
from airflow_provider_rentgen.recovery.model import HistoryEntry
from airflow_provider_rentgen.recovery.visibility import may_see_key
from airflow_provider_rentgen.store.database import Database, queries
from airflow_provider_rentgen.viewer import Viewer

SQL = queries("incidents")
RECOVERY_DAG_ID = "rentgen_recover"


def record(
    database: Database,
    incident_id: int,
    action: str,
    text: str,
    *,
    actor: str = RECOVERY_DAG_ID,
    steps: Collection[Step] = (),
    tell: Iterable[Step] | None = None,
) -> None:
    """`text` must name no DAG. With `tell`, the notifiers are called for the owners of those steps."""
    database.execute(
        SQL["record"],
        id=incident_id,
        actor=actor,
        action=action,
        text=text,
        keys=[step.key for step in steps],
        labels=[step.label for step in steps],
        owners=None if tell is None else sorted({owner for step in tell for owner in step.owners}),
    )


def vouch(database: Database, incident_id: int, kinds: Mapping[str, str], at: datetime) -> None:
    """Keep what is known about steps, by key, for every later plan of the incident."""
    database.execute(SQL["confirm"], id=incident_id, at=at, keys=[*kinds], kinds=[*kinds.values()])


def read(database: Database, incident_id: int, viewer: Viewer) -> list[HistoryEntry]:
    entries = []
    for at, actor, action, text, keys, labels in database.rows(SQL["history"], id=incident_id):
        shown = [label for key, label in zip(keys, labels, strict=True) if may_see_key(key, viewer)]
        hidden = len(keys) - len(shown)
        entries.append(HistoryEntry(at=at, actor=actor, action=action, text=text, steps=shown, hidden_steps=hidden))
    return entries
