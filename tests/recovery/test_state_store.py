"""Clears through the API of a real Airflow 3, as a user with the least rights. No scheduler runs the tasks."""

from contextlib import closing

import httpx
import pytest

from airflow_provider_rentgen.hooks.airflow_api import AirflowApi
from airflow_provider_rentgen.sandbox.airflow import User
from tests.support.recovery import Bench, step

pytestmark = pytest.mark.recovery

DAGS = """
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("jobs"):
    BashOperator(task_id="plain", bash_command="true")
    BashOperator.partial(task_id="remote").expand(bash_command=["true"] * 3)
"""
TO_CLEAR = (
    *((action, resource) for action in ("can_read", "can_edit") for resource in ("DAGs", "DAG Runs", "Task Instances")),
    ("can_read", "XComs"),
)
TO_DELETE = (("can_delete", "DAG Runs"), ("can_delete", "Task Instances"))


@pytest.fixture(scope="module")
def airflow(make_airflow):
    users = [User("clearer", "Public", TO_CLEAR), User("deleter", "Public", TO_CLEAR + TO_DELETE)]
    with make_airflow(3, auth="fab", users=users) as airflow:
        (airflow.dags_folder / "jobs.py").write_text(DAGS)
        airflow.start("web", "dag-processor")
        airflow.wait_for_dags("jobs")
        yield airflow


@pytest.mark.parametrize(
    ("user", "states", "cleared", "remembered"),
    [
        ("clearer", ["running", "stuck"], [("plain", -1)], [0, 0, 1, 1, 2, 2]),
        ("deleter", ["running", "running"], [("plain", -1), ("remote", 1)], [0, 0, 2, 2]),
    ],
)
def test_a_task_with_state_is_cleared_only_once_it_is_deleted(airflow, database, user, states, cleared, remembered):
    run = airflow.trigger("jobs", run_id=user)
    airflow.api("PATCH", f"/dags/jobs/dagRuns/{run}", {"state": "success"})
    for index in range(3):
        for key in ("remote_job_id", "status"):
            path = f"/dags/jobs/dagRuns/{run}/taskInstances/remote/state-store/{key}?map_index={index}"
            airflow.api("PUT", path, {"value": "old"})

    with closing(AirflowApi(httpx.URL(airflow.url), user, airflow.users[user].password, "api")) as api:
        api.namespace = "airflow"
        bench = Bench(database, [step(1, "jobs.plain", run=run), step(2, "jobs.remote", run=run, index=1)], api)
        bench.start().tick()
        assert bench.states() == states
        assert [(each.task_id, each.map_index) for each in api.instances("jobs", run) if not each.state] == cleared
    left = airflow.query("SELECT map_index FROM task_state_store WHERE run_id = %(run)s ORDER BY 1", run=run)
    assert [index for (index,) in left] == remembered
    assert ("can_delete on Task Instances" in bench.note(2)) == (user == "clearer")
