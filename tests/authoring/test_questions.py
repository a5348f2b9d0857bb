from datetime import datetime, timedelta

import pytest
from airflow.sdk import Asset

from airflow_provider_rentgen import RentgenError, downstream_of, impacted_by, upstream_of
from tests.support import events
from tests.support.store import load

RAW = Asset(uri=f"{events.WAREHOUSE}/shop/public/raw", name="raw")


@pytest.fixture(autouse=True)
def warehouse(database, database_url, monkeypatch):
    monkeypatch.setenv("RENTGEN_DATABASE_URL", database_url)
    stage = "INSERT INTO public.staged (id) SELECT id FROM public.raw WHERE ds = '2026-03-01'"
    load(
        database,
        [
            *events.task("load.stage", 1, reads=["raw"], writes=["staged"], sql=stage),
            *events.task("finance.total", 3, reads=["staged"], writes=["totals"]),
        ],
    )


def names(nodes):
    return [node.name.rpartition(".")[2] for node in nodes]


def test_the_plan_by_name_or_asset():
    for datasets in ("public.raw", RAW, [RAW], iter(["raw"])):
        assert [step.task_id for step in impacted_by(datasets, since=events.at(0)).steps] == ["stage", "total"]
    assert not impacted_by(RAW, since="2026-03-01", until=events.at(0.5)).steps
    assert not impacted_by(RAW, since=timedelta(days=36_500), where="ds = 2026-03-02").steps


def test_columns_may_be_listed_as_on_the_command_line():
    assert impacted_by(RAW, since=events.at(0), columns="amount, id").steps
    assert not impacted_by(RAW, since=events.at(0), columns="amount").steps


def test_graph_questions():
    assert names(downstream_of(RAW)) == ["staged", "totals"]
    assert names(downstream_of(RAW, depth=1)) == ["staged"]
    assert names(upstream_of("totals")) == ["staged", "raw"]
    assert [node.task_id for node in upstream_of("totals", kind="task")] == ["total", "stage"]
    assert [node.dag_id for node in downstream_of(RAW, kind="dag", depth=1)] == ["load"]
    assert upstream_of(RAW) == []


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: impacted_by("rwa", since="36h"), "rwa"),
        (lambda: impacted_by([], since="36h"), "dataset"),
        (lambda: impacted_by(7, since="36h"), "by its name or as an Asset"),
        (lambda: impacted_by(RAW, since=datetime(2026, 3, 1)), "no zone"),  # noqa: DTZ001
        (lambda: impacted_by(RAW, since="36h", where={"ds": 1}), "where is text"),
        (lambda: impacted_by(RAW, since="36h", where="region = '{{ params.region }}'"), "filled in"),
        (lambda: upstream_of(RAW, kind="job"), "kind is"),
        (lambda: upstream_of(RAW, depth=0), "depth is"),
    ],
)
def test_bad_questions_are_errors_not_empty_answers(ask, message):
    with pytest.raises(RentgenError, match=message):
        ask()
