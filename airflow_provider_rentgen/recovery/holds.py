"""The sensor's side: whether a task's inputs are stained, and which runs are being held."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

import msgspec

from airflow_provider_rentgen.impact.plan import Plan
from airflow_provider_rentgen.recovery.model import Incident
from airflow_provider_rentgen.store.database import Database, queries

SQL = queries("recovery")


class Gate(msgspec.Struct, frozen=True):
    """One instance of the sensor."""

    dag_id: str
    run_id: str
    task_id: str
    map_index: int


def bad_inputs(plans: Iterable[tuple[Incident, Plan]], inputs: Collection[str]) -> dict[int, list[str]]:
    """The inputs that are bad now, by incident."""
    found = {}
    for incident, plan in plans:
        bad = {dataset.name for dataset in plan.stained if dataset.until is None}
        if incident.until is None or incident.until > plan.made_at:
            bad.update(plan.question.datasets)
        if names := sorted(bad.intersection(inputs)):
            found[incident.id] = names
    return found


def is_needed_by_recovery(database: Database, gate: Gate, downstream: Collection[str]) -> bool:
    """Whether a recovery is waiting for the sensor or for a task behind it. To hold those would be a deadlock."""
    task_ids = [gate.task_id, *downstream]
    return bool(database.value(SQL["is_needed_by_recovery"], dag_id=gate.dag_id, run_id=gate.run_id, task_ids=task_ids))


def set_held(database: Database, gate: Gate, held: bool) -> None:
    database.execute(SQL["hold" if held else "release"], **msgspec.structs.asdict(gate))


def held_runs(database: Database, dag_id: str) -> dict[str, set[str]]:
    """The sensors that hold each run."""
    sensors = defaultdict(set)
    for run_id, task_id in database.rows(SQL["holds"], dag_id=dag_id):
        sensors[run_id].add(task_id)
    return dict(sensors)
