"""What a DAG's other runs are doing. Schedules go on during a recovery, and its reruns trigger runs of their own."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime

from airflow_provider_rentgen.impact.plan import Step
from airflow_provider_rentgen.recovery.progress import Progress
from airflow_provider_rentgen.recovery.scheduler import Scheduler


def have_yet_to_finish(airflow: Scheduler, step: Step, task_ids: Collection[str], held_runs: Collection[str]) -> bool:
    """Whether another run has yet to finish one of these tasks."""
    assert step.dag_id
    return any(
        not instance.finished and instance.task_id in task_ids
        for run in airflow.active_runs(step.dag_id)
        if run.run_id != step.run_id and run.run_id not in held_runs
        for instance in airflow.instances(step.dag_id, run.run_id)
    )


def has_newer_success(airflow: Scheduler, step: Step, ready_at: datetime) -> bool:
    """Whether the task's last try in any run began after the step's inputs were repaired, and succeeded."""
    assert step.dag_id and step.task_id
    tries = [each for each in airflow.started_since(step.dag_id, step.task_id, ready_at) if each.state != "skipped"]
    last = max(tries, key=lambda each: each.started_at or ready_at, default=None)
    return last is not None and last.state == "success" and last.run_id != step.run_id


def was_overwritten(airflow: Scheduler, writer: Step, progress: Progress) -> bool:
    """Whether another run has filled the staging table since this writer did."""
    assert writer.dag_id and writer.task_id
    if progress.started_at is None:
        return False
    return any(
        instance.run_id != writer.run_id and instance.state not in ("skipped", "upstream_failed")
        for instance in airflow.started_since(writer.dag_id, writer.task_id, progress.started_at)
    )
