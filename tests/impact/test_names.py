"""Rule 16 and wildcards. Unless a test says otherwise, `orders` is bad from hour 0 to hour 10."""

import json

import pytest

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.cli.main import main
from airflow_provider_rentgen.errors import NotFoundError
from airflow_provider_rentgen.recovery import holds
from airflow_provider_rentgen.recovery.model import Draft
from tests.support.events import WAREHOUSE, at, task
from tests.support.plans import daily, plan_for, snapshot, spots, steps, waves
from tests.support.store import load

FAILOVER = f"{WAREHOUSE},standby.example.com:5432"


def named(namespace, name, **facets):
    return {"namespace": namespace, "name": name, "facets": facets}


def twin(name):
    return named(FAILOVER, f"shop.public.{name}")


def certainties(plan):
    return {name: step.certainty for name, step in steps(plan).items()}


def offers(plan):
    return [spot.message.partition("[rentgen] ")[2] for spot in plan.blind_spots if spot.kind == "may_be_one"]


SOURCE = task("a.load", -1, writes=["orders"])
THROUGH_A_TWIN = (
    SOURCE,
    task("b.build", 1, **snapshot("sales", "orders") | {"reads": [twin("orders")]}),
    task("c.report", 2, reads=["sales"]),
    task("d.other", 1, reads=[named("postgres://staging.example.com", "shop.public.orders")]),
)


def test_steps_behind_a_twin_are_possible_until_the_offered_rule_is_set(database, monkeypatch):
    asked = {"dataset": f"{WAREHOUSE}/shop.public.orders"}
    plan = plan_for(database, *THROUGH_A_TWIN, **asked)
    assert certainties(plan) == {"b.build@day1": "possible", "c.report@day1": "possible"}
    assert "which may be the same table" in plan.steps[0].reason.message
    assert "no_readers" not in spots(plan)
    assert offers(plan) == [f"merge_namespaces: {WAREHOUSE} = {FAILOVER}"]

    monkeypatch.setenv("AIRFLOW__RENTGEN__MERGE_NAMESPACES", offers(plan)[0].partition(": ")[2] + ",s3://a = s3://b")
    plan = plan_for(database, **asked)
    assert certainties(plan) == {"b.build@day1": "certain", "c.report@day1": "certain"}
    assert offers(plan) == []


def test_a_namespace_can_be_declared_distinct(database, monkeypatch):
    monkeypatch.setenv("AIRFLOW__RENTGEN__DISTINCT_NAMESPACES", FAILOVER)
    plan = plan_for(database, *THROUGH_A_TWIN, dataset=f"{WAREHOUSE}/shop.public.orders")
    assert (plan.steps, offers(plan)) == ([], [])


def test_a_read_of_a_twin_keeps_its_slice_and_its_place_in_the_order(database):
    readers = [
        task("b.total", 30 + day, day=day, **daily("totals", "sales", day) | {"reads": [twin("sales")]})
        for day in (1, 2)
    ]
    plan = plan_for(database, task("a.build", 1, **daily("sales", "orders", 1)), *readers)
    assert waves(plan) == [{"a.build@day1"}, {"b.total@day1"}]


def test_a_twin_may_be_a_view(database):
    view = {"sql": "CREATE VIEW recent AS SELECT * FROM orders", "reads": ["orders"], "writes": ["recent"]}
    plan = plan_for(database, task("a.define", -5, **view), task("b.read", 1, reads=[twin("recent")]))
    assert certainties(plan) == {"b.read@day1": "possible"}


def test_replacing_a_twin_repairs_nothing(database):
    plan = plan_for(
        database,
        task("a.build", 1, **snapshot("sales", "orders")),
        task("b.refill", 20, **snapshot("sales", "backup") | {"writes": [twin("sales")]}),
        task("c.report", 30, reads=["sales"]),
    )
    # If the two are one table, the rerun of a.build removes what b.refill wrote.
    assert waves(plan) == [{"a.build@day1"}, {"b.refill@day1"}, {"c.report@day1"}]
    assert steps(plan)["b.refill@day1"].reason.kind == "restores"


def test_the_newest_run_goes_last_though_its_producer_has_changed_the_spelling(database):
    plan = plan_for(
        database,
        task("a.build", 1, **snapshot("sales", "orders", 1)),
        task("a.build", 25, day=2, **snapshot("sales", "orders", 2) | {"writes": [twin("sales")]}),
    )
    assert waves(plan) == [{"a.build@day1"}, {"a.build@day2"}]


def test_reruns_through_a_twin_end_the_plan(database):
    build, read = snapshot("sales", "orders"), snapshot("totals", "sales") | {"reads": [twin("sales")]}
    assert len(plan_for(database, task("a.build", 1, **build), task("b.total", 2, **read)).steps) == 2
    plan = plan_for(database, task("a.build", 20, attempt=2, **build), task("b.total", 21, attempt=2, **read))
    assert (plan.steps, len(plan.repaired)) == ([], 2)


def test_the_writer_of_a_twin_is_a_suspect(database):
    runs = task("a.load", 1, writes=[twin("orders")]), task("b.read", 2, reads=["orders"])
    plan = plan_for(database, *runs, dataset=f"{WAREHOUSE}/shop.public.orders", rerun_writers=True)
    assert waves(plan) == [{"a.load@day1"}, {"b.read@day1"}]
    assert steps(plan)["a.load@day1"].certainty == "possible"


def test_an_alias_has_twins_too(database):
    alias = {"identifiers": [{"namespace": "arn:aws:glue:eu-west-1:123", "name": "table/mart/sales"}]}
    athena = named("awsathena://athena.eu-west-1.amazonaws.com", "AwsDataCatalog.mart.sales")
    runs = (
        task("a.build", 1, reads=["orders"], writes=[named("s3://lake", "sales", symlinks=alias)]),
        task("b.query", 2, reads=[athena]),
    )
    plan = plan_for(database, *runs)
    assert waves(plan) == [{"a.build@day1"}, {"b.query@day1"}]
    assert offers(plan) == [
        "merge_datasets: arn:aws:glue:eu-west-1:123/table/mart/sales"
        " = awsathena://athena.eu-west-1.amazonaws.com/awsdatacatalog.mart.sales"
    ]


@pytest.mark.parametrize(
    ("namespace", "written", "read", "other"),
    [
        ("bigquery", "acme.raw.events_20260302", "acme.raw.events_*", "acme.raw.events_2025*"),
        ("bigquery", "acme.raw.events_*", "acme.raw.events_20260302", "acme.raw.events"),
        ("bigquery", "acme.raw.events$20260302", "acme.raw.events", "acme.raw.events$20260301"),
        ("s3://lake", "clicks/eu/02", "clicks/*/02", "clicks/*/01"),
        ("s3://lake", "clicks/eu/02/a.csv", "*/eu/02", "*/us/02"),
        ("s3://lake", "clicks/*/02", "clicks/eu/02/a.csv", "clicks/eu/01"),
        ("s3://lake", "clicks/*/02", "clicks/e*/02", "clicks/e*/01"),
        ("file", "/data/eu/02", "/data/{eu,us}/02", "/data/{asia,us}/02"),
    ],
)
def test_wildcards_and_decorators_reach_what_they_cover(database, namespace, written, read, other):
    plan = plan_for(
        database,
        task("a.build", 1, reads=["orders"], writes=[named(namespace, written)]),
        task("b.read", 2, reads=[named(namespace, read)]),
        task("c.other", 2, reads=[named(namespace, other)]),
    )
    assert waves(plan) == [{"a.build@day1"}, {"b.read@day1"}]
    assert offers(plan) == []


@pytest.mark.parametrize("typed", ["bigquery/acme.raw.events$20260302", "raw.events$20260302"])
def test_an_incident_may_name_a_decorator(database, typed):
    runs = (task("a.read", 1, day=day, reads=[named("bigquery", f"acme.raw.events$2026030{day}")]) for day in (1, 2))
    assert set(steps(plan_for(database, *runs, dataset=typed))) == {"a.read@day2"}


def test_coverage_offers_each_rule_once(database, database_url, monkeypatch, capsys):
    both = [each for name in ("orders", "sales") for each in (name, twin(name))]
    load(database, task("a.read", 1, reads=[*both, named(WAREHOUSE, "shop.stock"), "stock", "returns"]))
    monkeypatch.setenv("RENTGEN_DATABASE_URL", database_url)
    assert main(["coverage"]) == 0
    shown = capsys.readouterr().out
    assert f"and 1 more table\n    merge_namespaces = {WAREHOUSE} = {FAILOVER}\n" in shown
    assert main(["coverage", "--format", "json"]) == 0
    merges = json.loads(capsys.readouterr().out)["likely_merges"]
    assert [(merge["setting"], len(merge["pairs"])) for merge in merges] == [
        ("merge_namespaces", 2),
        ("merge_datasets", 1),
    ]
    for merge in merges:
        monkeypatch.setenv(f"AIRFLOW__RENTGEN__{merge['setting'].upper()}", merge["rule"])
    assert connect.coverage(database).report().likely_merges == []


@pytest.mark.parametrize(
    ("read", "bad", "unknown"),
    [
        (named("bigquery", "acme.raw.events_*"), "bigquery/acme.raw.events_20260302", "bigquery/acme.raw.evnts_1"),
        (named("s3://lake", "clicks/*/02"), "s3://lake/clicks/eu/02", "s3://lake/clicks/eu/01"),
        (named("s3://lake", "clicks/eu/02"), "s3://lake/clicks/*/02", "s3://lake/clicks/*/01"),
        (named(WAREHOUSE, "shop.src"), f"{WAREHOUSE}/shop.public.src", f"{WAREHOUSE}/shop.raw.src"),
    ],
)
def test_an_incident_on_a_name_that_no_event_has_used_reaches_and_holds_its_readers(database, read, bad, unknown):
    load(database, task("a.read", 1, reads=[read]))
    incidents = connect.incidents(database)
    incident = incidents.declare(Draft(datasets=[bad], since=at(0).isoformat()))
    assert set(steps(incidents.preview(incident.id).plan)) == {"a.read@day1"}
    gate = holds.Gate(dag_id="a", run_id="live", task_id="guard", behind=["read"])
    assert holds.update(incidents, gate, connect.planner(database).usual_inputs) == {incident.id: [bad]}
    with pytest.raises(NotFoundError):
        plan_for(database, dataset=unknown)
