"""Retention drops old months, and leaves what plans and open incidents judge by."""

from datetime import UTC, date, datetime
from unittest.mock import Mock

import pytest

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.cli.main import main
from airflow_provider_rentgen.history import retention
from airflow_provider_rentgen.ingest.replay import rebuild
from airflow_provider_rentgen.operators.ingest import RentgenIngestOperator
from airflow_provider_rentgen.recovery import holds
from airflow_provider_rentgen.recovery.model import Change, Draft
from airflow_provider_rentgen.settings import DATABASE_URL_VARIABLE
from airflow_provider_rentgen.store import archive
from airflow_provider_rentgen.store.database import Database
from tests.support.events import at, dag_run, run, table, task
from tests.support.lineage import ask, names
from tests.support.plans import question, steps
from tests.support.store import load, snapshot, trim

OLD = -20_000  # hours: long enough ago for a task to count as retired
DAYS = 30  # on 15 April that keeps March, where the hours begin


@pytest.fixture(autouse=True)
def in_april(database, monkeypatch):
    monkeypatch.setenv(DATABASE_URL_VARIABLE, database.dsn)
    monkeypatch.setattr(retention, "now", lambda: datetime(2026, 4, 15, tzinfo=UTC))


def store(database, *runs):
    load(database, [event for events in runs for event in events])


def planned(database, dataset="orders"):
    return set(steps(connect.planner(database).plan(question(dataset))))


def old_jobs(database):
    query = "SELECT name FROM rentgen.run_day JOIN rentgen.job ON id = job_id WHERE day < '2026-03-01'"
    return {name for (name,) in database.rows(query)}


def view(name, source, hour=OLD, *, verb="CREATE OR REPLACE VIEW", job=None, **more):
    sql = f"{verb} {name} AS SELECT id FROM {source}"
    return run(job or f"{name}_of_{source}", hour, hour + 1, reads=[source], writes=[name], sql=sql, **more)


def model(name, source, hour, materialized):
    built = table(name, dbt_model={"config": {"materialized": materialized}})
    return run(f"dbt.{name}", hour, hour + 1, reads=[source], writes=[built], kind="DBT/MODEL")


def dropping(name, hour, **more):
    return run("drop", hour, hour + 1, writes=[name], sql=f"DROP VIEW IF EXISTS {name}", **more)


MIGRATION = task("setup.migrate", OLD, OLD + 2)
VIEWS = {
    "plain": [view("v", "orders")],
    "one of many by a job": [view(name, "orders", OLD + 9 * n, job="migrate") for n, name in enumerate("vwxyz")],
    "on a view": [view("inner_view", "orders"), view("v", "inner_view", OLD + 2000)],
    "by a task's hook": [MIGRATION, view("v", "orders", parent=MIGRATION)],
    "of dbt": [model("v", "orders", OLD, "view"), model("v", "orders", OLD + 24, "view")],
    "by its type": [run("j", OLD, OLD + 1, reads=["orders"], writes=[table("v", datasetType={"datasetType": "VIEW"})])],
    "redefined after the window": [view("v", "orders"), view("v", "refunds", 50)],
    "redefined in vain": [view("v", "orders"), view("v", "refunds", OLD + 9, state="FAIL")],
    "made if absent": [view("v", "orders"), view("v", "refunds", OLD + 9, verb="CREATE VIEW IF NOT EXISTS")],
    "dropped after the window": [view("v", "orders"), dropping("v", 50)],
    "dropped in vain": [view("v", "orders"), dropping("v", OLD + 9, state="FAIL")],
    "dropped and made again": [dropping("v", OLD - 9), view("v", "orders", verb="DROP VIEW v; CREATE VIEW")],
    "written through": [
        view("v", "orders"),
        run("j", OLD + 9, OLD + 10, reads=["new"], writes=["v"], sql="INSERT INTO v SELECT id FROM new"),
    ],
}


@pytest.mark.parametrize("runs", VIEWS.values(), ids=VIEWS)
def test_a_views_readers_are_found_after_retention_and_a_rebuild(database, runs):
    store(database, *runs, run("noise", OLD, OLD + 1, reads=["orders"]), task("b.reader", 1, reads=["v"]))
    store(database, task("a.load", 0, writes=["orders"]))
    assert planned(database) == {"b.reader@day1"}
    assert trim(database, DAYS)
    assert (planned(database), trim(database, DAYS)) == ({"b.reader@day1"}, [])
    assert "noise" not in old_jobs(database)
    assert all(b'"2026-03' in event for event in archive.all_events(database))

    store(database, run("late", OLD, OLD + 1))
    assert trim(database, DAYS)
    rebuild(database)
    assert planned(database) == {"b.reader@day1"}
    assert "orders" in names(ask(database, "public.v", direction="upstream"))


@pytest.mark.parametrize(
    ("runs", "kept"),
    [
        ([view("v", "orders"), view("v", "refunds", OLD + 2000)], {"v_of_refunds"}),
        ([view("v", "orders"), dropping("v", OLD + 2000)], set()),
        ([view("v", "orders"), view("v", "refunds", OLD + 9, verb="DROP VIEW v; CREATE TABLE")], set()),
        ([model("v", "orders", OLD, "view"), model("v", "orders", OLD + 24, "table")], set()),
        ([view("v", "orders", verb="CREATE TEMP VIEW")], set()),
        ([view("v", "orders", verb="CREATE MATERIALIZED VIEW")], {"v_of_orders"}),
    ],
    ids=["redefined", "dropped", "now a table", "now a dbt table", "temporary", "materialized"],
)
def test_only_the_definition_in_force_stays(database, runs, kept):
    store(database, *runs)
    trim(database, DAYS)
    assert old_jobs(database) == kept


def test_a_materialized_view_is_still_made_from_its_source(database):
    refresh = task("a.refresh", 1, writes=["v"], sql="REFRESH MATERIALIZED VIEW v")
    store(database, view("v", "orders", verb="CREATE MATERIALIZED VIEW"), refresh, task("b.reader", 2, reads=["v"]))
    before = planned(database)
    assert trim(database, DAYS)
    assert planned(database) == before
    assert "orders" in names(ask(database, "public.v", direction="upstream"))


def test_a_definition_that_arrives_while_retention_looks_is_kept(database, monkeypatch):
    store(database, run("noise", OLD, OLD + 1))
    find = retention._needed

    def find_and_be_overtaken(*arguments):
        needed = find(*arguments)
        if "v_of_orders" not in old_jobs(database):
            with Database(database.dsn) as other:
                store(other, view("v", "orders"))
        return needed

    monkeypatch.setattr(retention, "_needed", find_and_be_overtaken)
    trim(database, DAYS)
    assert old_jobs(database) == {"v_of_orders"}


def test_a_quiet_task_keeps_its_usual_datasets(database):
    for quarter in range(1, 6):
        own = task("tax.report", -1500 * quarter, day=-quarter)
        store(database, own, run("spark", -1500 * quarter, -1500 * quarter + 0.05, parent=own, reads=["orders"]))
    store(database, task("gone.task", OLD, reads=["orders"]))
    trim(database, DAYS)
    assert old_jobs(database) == {"tax.report", "spark"}
    assert database.value("SELECT count(*) FROM rentgen.run") == 6
    assert [name.rpartition(".")[2] for name in connect.planner(database).usual_inputs("tax", "report")] == ["orders"]
    store(database, task("tax.report", 1, state="FAIL"))
    assert planned(database) == {"tax.report@day1"}


@pytest.mark.parametrize("end", [None, 50])
def test_a_stream_keeps_the_start_that_named_its_datasets(database, end):
    events = run("stream", OLD, end, reads=["orders"])
    for event in events[1:]:
        event["inputs"] = []
    store(database, events, run("killed", OLD, None), run("killed", OLD + 9, OLD + 10))
    assert trim(database, DAYS)
    assert (planned(database), old_jobs(database)) == ({"stream"}, {"stream"})


def test_a_cleared_dag_run_keeps_its_earlier_tries(database):
    first = dag_run("a", OLD, OLD + 1, {"t": [], "u": []})
    store(database, first, task("a.u", OLD, parent=first), task("a.t", 1, attempt=2), task("b.t", OLD))
    trim(database, DAYS)
    assert old_jobs(database) == {"a", "a.u"}


def test_an_open_incident_holds_retention_back_and_keeps_the_sensor_shut(database, capsys, monkeypatch):
    since = -1000  # in January
    store(database, run("loader", OLD, OLD + 1, writes=["orders"]), run("noise", OLD, OLD + 1, writes=["other"]))
    store(database, task("a.t", since + 1, reads=["orders"], writes=["sales"]), task("b.t", 1, writes=["elsewhere"]))
    incidents = connect.incidents(database)
    draft = Draft(datasets=["orders"], since=at(since).isoformat(), until=at(since + 5).isoformat())
    incident = incidents.declare(draft)
    before = incidents.plan(incident)

    assert main(["db", "trim", "--days", str(DAYS)]) == 0
    held = f"Open incidents keep 2026-01 past retention: {incident.id}."
    assert capsys.readouterr().out.startswith(f"Dropped 2023-11. {held}")
    monkeypatch.setenv("RENTGEN_RETENTION_DAYS", str(DAYS))
    monkeypatch.setattr(RentgenIngestOperator, "log", log := Mock())
    RentgenIngestOperator(task_id="ingest").execute({})
    assert log.warning.call_args.args[0].startswith(held)

    after = incidents.plan(incident)
    assert (after.steps, after.stained, after.suspects) == (before.steps, before.stained, before.suspects)
    assert (len(after.steps), len(after.suspects), old_jobs(database)) == (1, 1, {"loader", "a.t"})
    gate = holds.Gate(dag_id="c", run_id="r", task_id="wait", datasets=["sales"])
    assert list(holds.update(incidents, gate, lambda *_: (), lambda: None)) == [incident.id]

    incidents.change(incident.id, Change(status="dismissed"))
    assert trim(database, DAYS) == [date(2026, 1, 1)]
    assert old_jobs(database) == {"a.t"}


def test_a_dataset_that_an_incident_names_stays_known(database):
    store(database, run("loader", OLD, OLD + 1, writes=[table("orders", columns=["id"])]))
    incidents = connect.incidents(database)
    incident = incidents.declare(Draft(datasets=["orders"], columns=["id"], since=at(48).isoformat()))
    incidents.change(incident.id, Change(status="dismissed"))
    trim(database, DAYS)
    assert not snapshot(database)["run_day"]
    assert incidents.plan(incidents.change(incident.id, Change(status="open"))).steps == []


def test_the_census_claims_no_time_that_was_dropped(database):
    store(database, run("noise", OLD, OLD + 1))
    for namespace, until in (("live", at(9)), ("stopped", at(-9))):
        claim = "INSERT INTO rentgen.census (namespace, since, until) VALUES (%(namespace)s, %(since)s, %(until)s)"
        database.execute(claim, namespace=namespace, since=at(OLD), until=until)
    database.execute("SET timezone = 'Asia/Tokyo'")
    trim(database, DAYS)
    assert database.rows("SELECT namespace, since, until FROM rentgen.census ORDER BY 1") == [
        ("live", at(0), at(9)),
        ("stopped", at(0), at(0)),
    ]


def test_absent_parents_go_with_their_children(database):
    own, absent = task("a.t", OLD), run("application", OLD, OLD + 1)
    events = run("operation", OLD, OLD + 1, parent=absent)
    for event in events:
        event["run"]["facets"]["parent"]["root"] = {"run": {"runId": own[0]["run"]["runId"]}}
    store(database, own, events)
    assert snapshot(database)["absent_parent"]
    trim(database, DAYS)
    assert not any(snapshot(database).values())
