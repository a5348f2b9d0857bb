"""A step that Rentgen cannot run, such as a job outside Airflow. A person repeats it, and says so."""

from __future__ import annotations

from datetime import datetime

from msgspec.structs import replace

from airflow_provider_rentgen.history.words import Confirmation
from airflow_provider_rentgen.impact.plan import Step
from airflow_provider_rentgen.recovery.progress import Progress


def first_progress(step: Step) -> Progress:
    note = "It runs outside Airflow. Have its owners repeat it, then confirm."
    return Progress(id=step.id, state="needs_person", ask="by_hand", note=" ".join([note, *step.warnings]))


def confirm(step: Step, progress: Progress, by: str, at: datetime) -> tuple[Progress, list[Confirmation]]:
    said = [Confirmation(step.key, "rerun_by_hand", at, by)]
    if step.promise == "rows_deleted":
        said.append(Confirmation(step.key, step.promise, at, by))
    return replace(progress, state="done", note="Repeated by hand.", attention=False, ask=None, ended_at=at), said
