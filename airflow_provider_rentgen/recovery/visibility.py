"""Takes out of a plan all that would name a DAG which the viewer may not read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from airflow_provider_rentgen.impact.plan import Affected, BlindSpot, Plan, guarding_dag
from airflow_provider_rentgen.viewer import Viewer

Entry = TypeVar("Entry", bound=Affected)


def may_see_key(key: str, viewer: Viewer) -> bool:
    return viewer.may_read(guarding_dag(key))


def visible_plan(plan: Plan, viewer: Viewer) -> Plan:
    """Steps keep their ids, so `after` may point at hidden ones. A blind spot counts those."""

    def visible(entries: Iterable[Entry]) -> list[Entry]:
        return [
            entry
            if entry.reason.source is None or may_see_key(entry.reason.source, viewer)
            else replace(entry, reason=replace(entry.reason, source=None))
            for entry in entries
            if may_see_key(entry.key, viewer)
        ]

    steps = visible(plan.steps)
    blind_spots = list(plan.blind_spots)
    if hidden := len(plan.steps) - len(steps):
        message = f"Steps in DAGs that you may not read are not shown: {hidden:,} of {len(plan.steps):,}."
        blind_spots.insert(0, BlindSpot("hidden_steps", message))
    confirmations = tuple(each for each in plan.question.confirmations if may_see_key(each.step, viewer))
    return replace(
        plan,
        blind_spots=blind_spots,
        question=replace(plan.question, confirmations=confirmations),
        steps=steps,
        stained=[
            replace(dataset, stained_by=[key for key in dataset.stained_by if may_see_key(key, viewer)])
            for dataset in plan.stained
        ],
        repaired=visible(plan.repaired),
        superseded=visible(plan.superseded),
        suspects=[suspect for suspect in plan.suspects if may_see_key(suspect.key, viewer)],
    )
