"""The medallion and a generated DAG, from a real Airflow through real Spark and real Kafka."""

import json
import shutil
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from airflow_provider_rentgen.pipelines import Aggregate, Check, Pipeline, Read, Uniqueness, Write, dag_source
from airflow_provider_rentgen.store.database import Database
from tests.support import web
from tests.support.explorer import open_page
from tests.support.pages import new_page
from tests.support.spark import EXAMPLES

pytestmark = pytest.mark.spark

DAY = "2026-01-01"
PAGES = Pipeline(
    "pages",
    parameters={"lake": None, "day": None},
    steps=[
        Read("visits", path="${lake}/silver/enriched_visits", partition={"dt": "${day}"}),
        Aggregate("by_page", by=["page"], columns={"seconds": "sum(seconds)"}),
        Check("sound", rules=[Uniqueness(columns=["page"])]),
        Write("save", format="json", path="${lake}/gold/pages", partition={"dt": "${day}"}),
    ],
)
# One job writes to Kafka with the listener's own transport, as a driver in a cluster would.
# It is the last of its DAG, because such a job withholds its plan, and so passes a bad column on to every other.
POLICY = """
def task_policy(task):
    if task.task_id == "aggregate_visits":
        task.direct = True
"""


@pytest.fixture(scope="module")
def world(make_airflow, kafka, new_database, spark_variables, tmp_path_factory):
    lake, started = tmp_path_factory.mktemp("lake"), datetime.now(UTC)
    connections = {"spark_default": {"conn_type": "spark", "host": "local[1]"}}
    with new_database() as url, make_airflow(3, connections=connections) as airflow:
        airflow.use_rentgen(url, kafka.servers, kafka.create_topic())
        airflow.variables = {**spark_variables, "MEDALLION_LAKE": str(lake)}
        shutil.copytree(EXAMPLES / "medallion", airflow.dags_folder / "medallion")
        (airflow.dags_folder / "pages.py").write_text(dag_source(PAGES, parameters={"lake": lake}))
        (airflow.home / "config").mkdir(exist_ok=True)
        (airflow.home / "config/airflow_local_settings.py").write_text(POLICY)
        airflow.start()
        airflow.wait_for_dags("medallion", "pages")

        def run(dag_id):
            state = airflow.wait_for_run(dag_id, airflow.trigger(dag_id, logical_date=f"{DAY}T00:00:00Z"))
            assert state == "success", "".join(log.read_text() for log in airflow.home.glob("logs/dag_id=*/**/*.log"))

        def plan(dataset, *options):
            output = airflow.run(
                "rentgen", "impact", dataset, "--since", started.isoformat(), "--format=json", *options
            )
            return json.loads(output[output.index("{") :])

        run("medallion")
        run("pages")
        airflow.stop("scheduler", "dag-processor", "web")
        airflow.run("rentgen", "ingest")
        yield SimpleNamespace(url=url, lake=lake, plan=plan, home=airflow.home)


def sources(world, dataset, column):
    """For each column on the way back, as `table.column`, the columns that it comes from."""
    node_id = f"datasetField:file:{world.lake}/{dataset}:{column}"
    answer = web.client(world.url).get("/api/v1/column-lineage", params={"nodeId": node_id}).raise_for_status().json()

    def short(field):
        return f"{field['dataset'].rpartition('/')[2]}.{field['field']}"

    return {short(node["data"]): sorted(map(short, node["data"]["inputFields"])) for node in answer["graph"]}


def test_the_marquez_endpoint_traces_columns_back_to_bronze(world):
    lineage = sources(world, "gold/visits_aggregates", "seconds")
    assert lineage["visits_aggregates.seconds"] == ["enriched_visits.seconds", "enriched_visits.user_login"]
    assert sources(world, "gold/visits_aggregates", "user_login")["visits_aggregates.user_login"] == [
        "enriched_visits.user_login"
    ]
    assert "visits.seconds" in lineage["enriched_visits.seconds"]
    assert lineage["enriched_visits.user_login"] == ["users.login", "users.user_id", "visits.user_id"]


def test_the_login_is_direct_and_the_join_keys_are_indirect(world):
    query = {"start": "enriched_visits", "column": "user_login", "direction": "upstream", "depth": 1}
    graph = web.client(world.url).get("/api/lineage/graph", params=query).raise_for_status().json()
    found = {(edge["source"].rpartition(":")[2], kind) for edge in graph["edges"] for kind in edge["transformations"]}
    assert found >= {("login", "DIRECT/IDENTITY"), ("user_id", "INDIRECT/JOIN")}
    assert ("user_id", "DIRECT/IDENTITY") not in found


def test_bad_logins_plan_the_tasks_that_launched_the_affected_jobs_and_no_others(world):
    steps = world.plan("bronze/users", "--column", "login")["steps"]
    assert [(step["dag_id"], step["task_id"], step["wave"], step["hazards"]) for step in steps] == [
        ("medallion", "enrich_visits", 1, []),
        ("medallion", "aggregate_visits", 2, []),
    ]


def test_bad_visits_reach_the_generated_dag(world):
    steps = {step["task_id"]: step for step in world.plan("bronze/visits")["steps"]}
    assert set(steps) == {"enrich_visits", "aggregate_visits", "pages"}
    assert (steps["pages"]["after"], steps["pages"]["hazards"]) == ([steps["enrich_visits"]["id"]], [])


def test_the_listener_sent_one_jobs_events_itself(world):
    logs = {path.parent.name: path.read_text() for path in world.home.glob("logs/dag_id=medallion/**/*.log")}
    assert [task for task, log in logs.items() if "transport.type=kafka" in log] == ["task_id=aggregate_visits"]


def test_the_generated_dag_wrote_its_day(world):
    lines = [line for file in world.lake.glob(f"gold/pages/dt={DAY}/part-*") for line in file.read_text().splitlines()]
    assert {row["page"]: row["seconds"] for row in map(json.loads, lines)} == {"/home": 40, "/pricing": 45}


def test_each_step_of_the_pipeline_is_an_operation_of_its_task(world):
    with Database.connect(world.url) as database:
        query = (
            "SELECT run_id FROM rentgen.run JOIN rentgen.job ON id = job_id WHERE name = 'pages_pages_spark.by_page'"
        )
        ((run_id,),) = database.rows(query)
    run = web.client(world.url).get("/api/lineage/run", params={"id": f"run:{run_id}"}).raise_for_status().json()
    assert (run["node"]["kind"], run["rows_in"], run["rows_out"]) == ("operation", 3, 2)
    assert run["parameters"]["by"] == '["page"]'
    assert [ancestor["kind"] for ancestor in run["ancestors"]] == ["application", "task", "dag"]


def test_the_explorer_traces_gold_back_to_bronze(world, browser, tmp_path):
    with web.serve(world.url) as site, new_page(browser, base_url=site, reduced_motion="reduce") as page:
        open_page(page, "lineage", start="visits_aggregates", grain="column", levels="all")
        page.locator(".item[aria-label^='user_login,'][aria-label*='visits_aggregates']").click()
        page.screenshot(path=tmp_path / "columns.png")
        expect(page.locator(".item.traced[aria-label^='login,'][aria-label*='bronze/users']")).to_be_attached()
