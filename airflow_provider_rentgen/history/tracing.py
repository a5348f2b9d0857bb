"""What is known of a task's reads and writes when it lists no datasets (rules 13 and 18)."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import msgspec

from airflow_provider_rentgen.events.facets import Facet, Unseen, facets_of
from airflow_provider_rentgen.events.model import Job
from airflow_provider_rentgen.history.model import TaskRun
from airflow_provider_rentgen.history.producers.airflow import only_steers, runs_only_its_sql, steers_without_data
from airflow_provider_rentgen.history.records import TaskKey
from airflow_provider_rentgen.history.statements import Statements


class UntracedTask(msgspec.Struct, frozen=True):
    """A task that has never shown all that it reads, and that ran in the time that is asked about."""

    key: TaskKey
    job: Job
    operator: str
    keywords: frozenset[int]  # of its code, arguments and connections
    last_start: float
    is_cut_short: bool = False  # it shows what it reads, but its hooks ran more queries than Airflow reports
    unseen: tuple[str, ...] = ()  # if it has shown some reads: what else it did


def unseen_by(traits: Iterable[Facet]) -> tuple[str, ...]:
    """A task that ran one query and also started `curl` is not traced by that query."""
    return next((mark.reasons for mark in facets_of(traits, Unseen)), ())


def provably_reads_nothing(operator: str, scripts: Sequence[Statements]) -> bool:
    """Such as a time sensor, or a SQL operator that only runs TRUNCATE."""
    if steers_without_data(operator):
        return True
    return runs_only_its_sql(operator) and bool(scripts) and all(script.reads_nothing() for script in scripts)


def provably_writes_nothing(task_run: TaskRun, same_task: Sequence[TaskRun]) -> bool:
    """It only waits, branches, starts a DAG, or runs queries. One that never ran is judged by `same_task`."""
    task = task_run.task
    if only_steers(task_run.operator) or (task is not None and bool(task.triggers_dag or task.waits_for_dag)):
        return True
    if not runs_only_its_sql(task_run.operator):
        return False
    scripts = task_run.scripts() or next(filter(None, map(TaskRun.scripts, reversed(same_task))), [])
    return bool(scripts) and all(script.writes_nothing() for script in scripts)
