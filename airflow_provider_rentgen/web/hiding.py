"""Takes out of a plan what a viewer may not read. Hidden steps are counted, never named."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import asdict, replace

from airflow_provider_rentgen.impact.plan import Affected, BlindSpot, Plan
from airflow_provider_rentgen.web.access import Viewer

Entry = TypeVar("Entry", bound=Affected)


class VisiblePlan(Plan, kw_only=True):
    """Ids stay as they were, so a step's `after` may hold those of hidden steps."""

    hidden_steps: int
    hidden_dags: int


def may_see_key(key: str, viewer: Viewer) -> bool:
    return viewer.may_read(key.partition("/")[0] or None)


def visible_entries(entries: Iterable[Entry], viewer: Viewer) -> list[Entry]:
    """A reason's source is a key, which names a DAG, so a chain of reasons ends where it enters a hidden one."""
    return [
        entry
        if entry.reason.source is None or may_see_key(entry.reason.source, viewer)
        else replace(entry, reason=replace(entry.reason, source=None))
        for entry in entries
        if viewer.may_read(entry.dag_id)
    ]


def visible_plan(plan: Plan, viewer: Viewer) -> VisiblePlan:
    hidden = [step.dag_id for step in plan.steps if not viewer.may_read(step.dag_id)]
    blind_spots = list(plan.blind_spots)
    if hidden:
        # As a blind spot, so that exports say it too.
        count = "1 more step is" if len(hidden) == 1 else f"{len(hidden):,} more steps are"
        blind_spots.insert(0, BlindSpot("hidden_steps", f"{count} in DAGs that you may not read."))
    confirmations = tuple(given for given in plan.question.confirmations if may_see_key(given.step, viewer))
    changes = {
        "blind_spots": blind_spots,
        "question": replace(plan.question, confirmations=confirmations),
        "steps": visible_entries(plan.steps, viewer),
        "repaired": visible_entries(plan.repaired, viewer),
        "superseded": visible_entries(plan.superseded, viewer),
        "suspects": [suspect for suspect in plan.suspects if viewer.may_read(suspect.dag_id)],
        "stained": [
            replace(stain, stained_by=[key for key in stain.stained_by if may_see_key(key, viewer)])
            for stain in plan.stained
        ],
    }
    return VisiblePlan(**asdict(plan) | changes, hidden_steps=len(hidden), hidden_dags=len(set(hidden)))
