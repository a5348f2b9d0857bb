"""Keeps scheduled runs and reruns from publishing each other's rows through a staging table that they share."""

from __future__ import annotations

from collections.abc import Collection

from airflow_provider_rentgen.impact.plan import Step
from airflow_provider_rentgen.recovery.progress import Progress
from airflow_provider_rentgen.recovery.scheduler import Scheduler


def is_in_use(airflow: Scheduler, step: Step, task_ids: Collection[str], held_runs: Collection[str]) -> bool:
    """Whether another run has yet to finish with the tasks that fill and read the table."""
    assert step.dag_id
    return any(
        not instance.finished and instance.task_id in task_ids
        for run in airflow.active_runs(step.dag_id)
        if run.run_id != step.run_id and run.run_id not in held_runs
        for instance in airflow.instances(step.dag_id, run.run_id)
    )


def was_overwritten(airflow: Scheduler, writer: Step, progress: Progress) -> bool:
    """Whether another run has filled the table since this writer did."""
    assert writer.dag_id and writer.task_id
    if progress.started_at is None:
        return False
    return any(
        instance.run_id != writer.run_id and instance.state not in ("skipped", "upstream_failed")
        for instance in airflow.started_since(writer.dag_id, writer.task_id, progress.started_at)
    )
