"""The sensor's side: whether a task's inputs are bad, and which runs are being held."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec

from airflow_provider_rentgen.errors import NotFoundError
from airflow_provider_rentgen.recovery.incidents import Incidents
from airflow_provider_rentgen.recovery.progress import SQL
from airflow_provider_rentgen.store.catalog import Catalog
from airflow_provider_rentgen.store.database import Database
from airflow_provider_rentgen.times import now

UsualInputs = Callable[..., Iterable[str]]  # of a DAG's id, then those of its tasks


class Gate(msgspec.Struct, kw_only=True):
    """One instance of the sensor."""

    dag_id: str
    run_id: str
    task_id: str
    map_index: int = -1
    behind: list[str] = []  # the tasks that it holds
    datasets: list[str] = []  # when given, the only ones to watch
    inlets: list[str] = []  # of the tasks behind it


def update(
    incidents: Incidents, gate: Gate, usual_inputs: UsualInputs, drain: Callable[[], object] | None = None
) -> dict[int, list[str]]:
    """Why the gate must stay shut, as the bad inputs by incident, and keep a note that it is.

    With `drain`, the answer takes in every event so far: the task just upstream may have spread the damage.
    """
    database, fields = incidents.database, msgspec.structs.asdict(gate)
    causes = {}
    # To hold what a recovery is waiting for would be a deadlock.
    if incidents.all("open") and not database.value(SQL["is_needed_by_recovery"], **fields):
        if drain:
            drain()
        plans = incidents.open_plans(now() if drain else None)
        inputs = _inputs(incidents.catalog(), gate, usual_inputs)
        for incident, plan in plans:
            bad = {dataset.name for dataset in plan.stained if dataset.until is None}
            if incident.until is None or incident.until > now():
                bad.update(plan.question.datasets)
            if names := sorted(bad & inputs):
                causes[incident.id] = names
    database.execute(SQL["hold" if causes else "release"], **fields)
    return causes


def held_runs(database: Database, dag_id: str) -> dict[str, set[str]]:
    """The sensors that hold each run."""
    sensors = defaultdict(set)
    for run_id, task_id in database.rows(SQL["holds"], dag_id=dag_id):
        sensors[run_id].add(task_id)
    return dict(sensors)


def _inputs(catalog: Catalog, gate: Gate, usual_inputs: UsualInputs) -> set[str]:
    if gate.datasets:
        return {catalog.find_dataset(name).full_name for name in gate.datasets}
    inputs = set(usual_inputs(gate.dag_id, *gate.behind))
    for uri in gate.inlets:
        # What no event has named cannot be part of an incident.
        with suppress(NotFoundError):
            inputs.add(catalog.find_dataset(uri).full_name)
    return inputs
