"""Reads the JSON in which Airflow 2 and 3 keep a DAG. Unlike Airflow's own reader, it imports none of its classes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from airflow_provider_rentgen.ingest.census.records import DagRecord, TaskRecord

# Arguments that say when, where and how often a task runs, or how it is shown, but not what it does.
SCHEDULING_ARGUMENTS = frozenset(
    {
        *("dag", "task_group", "owner", "email", "email_on_failure", "email_on_retry", "start_date", "end_date"),
        *("retries", "retry_delay", "retry_exponential_backoff", "max_retry_delay", "retry_policy", "sla"),
        *("execution_timeout", "depends_on_past", "wait_for_downstream", "trigger_rule", "pool", "pool_slots"),
        *("queue", "priority_weight", "weight_rule", "max_active_tis_per_dag", "max_active_tis_per_dagrun"),
        *("doc", "doc_md", "doc_rst", "doc_json", "doc_yaml", "task_display_name", "map_index_template"),
        *("on_failure_callback", "on_retry_callback", "is_setup", "is_teardown", "on_failure_fail_dagrun"),
        *("has_on_failure_callback", "has_on_retry_callback", "has_retry_policy"),
    }
)
_CALLBACKS = ("on_execute_callback", "on_success_callback", "has_on_execute_callback", "has_on_success_callback")


def read_dag(dag_id: str, version: str, data: dict[str, Any]) -> DagRecord:
    dag = data["dag"]
    defaults = _plain(dag.get("default_args")) or {}
    tasks = (task.get("__var", task) for task in dag["tasks"])
    return DagRecord(
        dag_id, version, sorted(dag.get("tags") or ()), {task["task_id"]: _read_task(task, defaults) for task in tasks}
    )


def template_folders(data: dict[str, Any]) -> list[str]:
    dag = data["dag"]
    return [str(dag.get("fileloc", "")).rpartition("/")[0], *(_plain(dag.get("template_searchpath")) or ())]


def _read_task(task: dict[str, Any], defaults: dict[str, Any]) -> TaskRecord:
    partial = _plain(task.get("partial_kwargs")) or {}
    given = task | partial
    templated = {name: task[name] for name in task.get("template_fields", ()) if name in task}
    expanded = {name: _plain(task[name]) for name in ("expand_input", "op_kwargs_expand_input") if name in task}
    params = {name: _plain(param.get("default")) for name, param in dict(task.get("params") or ()).items()}
    arguments = defaults | partial | templated | expanded | ({"params": params} if params else {})
    inlets, outlets = (list(_uris(_plain(given.get(name)))) for name in ("inlets", "outlets"))
    # Airflow 2 keeps the text of a mapped task's callable, comments and all. The DAG's source has it too.
    left_out = SCHEDULING_ARGUMENTS | {"inlets", "outlets", "python_callable", "python_callable_name"}
    return TaskRecord(
        operator=task.get("task_type") or task.get("_task_type") or "",
        module=task.get("_task_module", ""),
        owner=str(given.get("owner") or defaults.get("owner") or "airflow"),
        downstream=sorted(task.get("downstream_task_ids") or ()),
        inlets=inlets,
        outlets=outlets,
        is_setup=bool(given.get("is_setup")),
        runs=not task.get("_is_empty") or any(given.get(name) for name in ("outlets", *_CALLBACKS)),
        callable_name=given.get("python_callable_name"),
        arguments={name: value for name, value in arguments.items() if name not in left_out},
    )


def _plain(value: Any) -> Any:
    """Without the wrappers that name each value's type."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if not isinstance(value, dict):
        return value
    if "__var" not in value:
        return {name: _plain(each) for name, each in value.items()}
    inner = _plain(value["__var"])
    return sorted(inner, key=repr) if value.get("__type") == "set" else inner


def _uris(assets: Any) -> Iterator[str]:
    for asset in assets if isinstance(assets, list) else ():
        if isinstance(asset, dict) and isinstance(asset.get("uri"), str):
            yield asset["uri"]
