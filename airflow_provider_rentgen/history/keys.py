"""The key of a task instance or of a run outside Airflow. It is the same in every plan."""

from __future__ import annotations

from airflow_provider_rentgen.viewer import UNKNOWN_DAG


def instance_key(dag_id: str, run_id: str, task_id: str, map_index: int = -1) -> str:
    """DAG and task ids hold no slash, so the run id, which may, goes last."""
    return f"{dag_id}/{task_id}/{map_index}/{run_id}"


def external_key(run_id: str, *, may_be_task: bool = False) -> str:
    """A run that may be an Airflow task, though no event says of which DAG, must not be shown to everyone."""
    return f"{UNKNOWN_DAG if may_be_task else ''}/{run_id}"


def guarding_dag(key: str) -> str | None:
    """Whose readers may see it; None for work outside Airflow."""
    return key.partition("/")[0] or None


def runs_of_key(key: str) -> tuple[str | None, str]:
    """The DAG id and its run id or, outside Airflow, None and the OpenLineage run id."""
    dag_id, _, rest = key.partition("/")
    return (dag_id, rest.split("/", 2)[-1]) if dag_id and dag_id != UNKNOWN_DAG else (None, rest)


def doubt_key(kind: str, step_key: str = "", name: str = "") -> str:
    """For a doubt about a whole task, give the key of any of its steps, and its id. Outside Airflow, its job's name."""
    return f"{guarding_dag(step_key) or ''}/{name}/{kind}"
