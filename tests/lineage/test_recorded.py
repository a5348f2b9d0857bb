"""Each grain against what really ran in Airflow: fixtures/airflow/TRUTH.md."""

import json
import re
from pathlib import Path

import pytest

from airflow_provider_rentgen import connect, lineage_of
from airflow_provider_rentgen.cli.main import main
from airflow_provider_rentgen.errors import NotFoundError
from tests.support.lineage import ask, edges, label, names

pytestmark = pytest.mark.lineage

TRUTH = (Path(__file__).parents[1] / "fixtures" / "airflow" / "TRUTH.md").read_text()
ATTEMPTS = [
    match.groupdict()
    for match in re.finditer(
        r"^\| (?P<start>[\d:.]+) \| (?P<end>[\d:.]+) \| (?P<task>\S+) \| (?P<dag_run>\S+) \| (?P<map>-?\d) "
        r"\| (?P<try>\d) \| \w+ \| [A-Z ]+ \| (?P<id>[\w-]{36}) \|",
        TRUTH,
        re.MULTILINE,
    )
]
SECOND_TRY = "01a2c965-7800-7e28-9bc8-d13d1cacef72"  # of shop_ingest.staging.orders
# Events cannot show that `broken` and `skips_itself` wrote nothing: they report what they meant to write.
WORK = {
    "shop_ingest.load_orders": ("src.orders", "raw.orders"),
    "shop_ingest.load_customers": ("src.customers", "raw.customers"),
    "shop_ingest.load_fx": ("fx/rates.csv", "raw.fx_rates"),
    "shop_ingest.staging.orders": ("raw.orders raw.customers raw.fx_rates", "staging.orders"),
    "shop_ingest.staging.audit": ("staging.orders", "mart.order_audit"),
    "shop_marts.daily_revenue": ("staging.orders", "mart.daily_revenue"),
    "shop_marts.customer_ltv": ("staging.orders raw.customers", "mart.customer_ltv"),
    "shop_marts.trigger_export": ("", ""),
    "shop_export.export_revenue": ("mart.daily_revenue", "revenue.csv"),
    "shop_finance.region_totals": ("staging.orders", "mart.region_totals"),
    "shop_finance.grand_total": ("mart.region_totals", ""),
    "shop_finance.notify": ("", ""),
    "shop_edge.after_broken": ("mart.big_orders", ""),
    "shop_edge.empty_with_outlet": ("", "_SUCCESS"),
    "shop_edge.upsert": ("raw.customers", "mart.dim_customer"),
    "shop_edge.via_temp": ("raw.orders", "mart.big_orders"),
}


@pytest.mark.parametrize("task", WORK)
def test_a_task_reads_and_writes_what_its_source_says(shop, task):
    reads, writes = (set(side.split()) for side in WORK[task])
    graph = ask(shop, task, depth=1)
    assert set(edges(graph)) == {(name, task) for name in reads} | {(task, name) for name in writes}
    detail = connect.lineage(shop).job(task)
    assert ({label(use.node) for use in detail.reads}, {label(use.node) for use in detail.writes}) == (reads, writes)


def test_datasets_join_directly_and_name_the_task_between(shop):
    found = edges(ask(shop, "mart.customer_ltv", grain="dataset", direction="upstream", depth=2))
    assert {pair: edge.via for pair, edge in found.items()} == {
        ("staging.orders", "mart.customer_ltv"): ("shop_marts.customer_ltv",),
        ("raw.customers", "mart.customer_ltv"): ("shop_marts.customer_ltv",),
        ("src.customers", "raw.customers"): ("shop_ingest.load_customers",),
        **{
            (f"raw.{name}", "staging.orders"): ("shop_ingest.staging.orders",)
            for name in ("orders", "customers", "fx_rates")
        },
    }


def test_dags_depend_through_data_triggers_and_sensors(shop):
    matrix = connect.lineage(shop).matrix()
    assert {(cell.source[4:], cell.target[4:]): (cell.kinds, cell.datasets) for cell in matrix.cells} == {
        ("shop_ingest", "shop_edge"): (["feeds"], ["shop.raw.customers", "shop.raw.orders"]),
        ("shop_ingest", "shop_finance"): (["awaited_by", "feeds"], ["shop.staging.orders"]),
        ("shop_ingest", "shop_marts"): (["feeds"], ["shop.raw.customers", "shop.staging.orders"]),
        ("shop_marts", "shop_export"): (["feeds", "triggers"], ["shop.mart.daily_revenue"]),
    }
    assert [node.name for node in matrix.nodes] == [
        "shop_ingest",
        "shop_edge",
        "shop_finance",
        "shop_marts",
        "shop_export",
    ]
    assert names(ask(shop, "dag:shop_export", direction="upstream"), "job") == {
        "shop_export",
        "shop_marts",
        "shop_ingest",
    }


def test_task_order_passes_through_an_empty_operator_and_across_dags(shop):
    graph = ask(shop, "shop_ingest.load_fx", direction="downstream", datasets=False, dependencies=True)
    assert set(edges(graph, "precedes")) == {
        ("shop_ingest.load_fx", "shop_ingest.staging.orders"),
        ("shop_ingest.staging.orders", "shop_ingest.staging.audit"),
        ("shop_marts.daily_revenue", "shop_marts.trigger_export"),
        ("shop_finance.wait_for_orders", "shop_finance.region_totals"),
        ("shop_finance.region_totals", "shop_finance.grand_total"),
        ("shop_finance.grand_total", "shop_finance.notify"),
    }
    assert set(edges(graph, "triggers")) == {("shop_marts.trigger_export", "shop_export.export_revenue")}
    assert set(edges(graph, "awaited_by")) == {("shop_ingest.staging.orders", "shop_finance.wait_for_orders")}
    upstream = ask(shop, "shop_finance.wait_for_orders", direction="upstream", dependencies=True, depth=1)
    assert names(upstream) == {"shop_finance.wait_for_orders", "shop_ingest.staging.orders"}


def test_every_attempt_that_touched_a_table_is_a_run(shop):
    graph = ask(shop, "staging.orders", grain="run", depth=1)
    tasks = {task for task, sides in WORK.items() if "staging.orders" in " ".join(sides)}
    assert {
        (node.id[4:], node.dag_run_id, node.map_index, node.try_number) for node in graph.nodes if node.type == "run"
    } == {(row["id"], row["dag_run"], int(row["map"]), int(row["try"])) for row in ATTEMPTS if row["task"] in tasks}


def test_a_run_feeds_only_the_runs_that_read_after_it(shop):
    graph = ask(shop, SECOND_TRY, direction="downstream", depth=2)
    readers = {task for task, (reads, _) in WORK.items() if "staging.orders" in reads}
    later = {f"run:{row['id']}" for row in ATTEMPTS if row["task"] in readers and row["end"] > "06:17:26"}
    assert len(later) == 3
    assert {node.id for node in graph.nodes if node.depth == 2} == later


def test_a_hooks_query_is_an_operation_under_its_task(shop):
    graph = ask(shop, "mart.region_totals", grain="operation", direction="downstream")
    operations = [node for node in graph.nodes if node.type == "run"]
    assert {(node.name, node.task_id) for node in operations} == {("shop_finance.grand_total.query.1", "grand_total")}
    lineage = connect.lineage(shop)
    task, dag_run = lineage.run(operations[0].id).ancestors
    assert (task.name, dag_run.name) == ("shop_finance.grand_total", "shop_finance")
    assert [node.id for node in lineage.children(task.id).items] == [operations[0].id]
    assert {node.task_id for node in lineage.children(dag_run.id).items} >= {"region_totals", "grand_total", "notify"}
    assert lineage.run(task.id).sql == ["SELECT sum(total) FROM mart.region_totals"]


def test_columns_have_their_types_and_the_joins_that_airflow_omits(shop):
    graph = ask(shop, "staging.orders", column="AMOUNT_EUR", direction="upstream", depth=1)
    assert {source: edge.transformations for (source, _), edge in edges(graph).items()} == {
        "raw.orders.amount": ("DIRECT/TRANSFORMATION",),
        "raw.fx_rates.rate": ("DIRECT/TRANSFORMATION",),
        "raw.orders.order_date": ("INDIRECT/FILTER",),
        **dict.fromkeys(
            ["raw.orders.customer_id", "raw.customers.customer_id", "raw.orders.currency", "raw.fx_rates.currency"],
            ("INDIRECT/JOIN",),
        ),
    }
    direct = ask(shop, "raw.fx_rates", column="rate", direction="downstream", indirect=False)
    assert names(direct) == {
        "raw.fx_rates.rate",
        "staging.orders.amount_eur",
        "mart.daily_revenue.revenue",
        "mart.customer_ltv.ltv",
        "mart.region_totals.total",
    }


def test_columns_skip_a_temporary_table(shop):
    found = edges(ask(shop, "mart.big_orders", column="order_id", direction="upstream", depth=1), "direct")
    assert list(found) == [("raw.orders.order_id", "mart.big_orders.order_id")]
    assert "shop_edge.via_temp" in found["raw.orders.order_id", "mart.big_orders.order_id"].via


def test_details_have_the_schema_the_most_urgent_first_and_errors(shop):
    lineage = connect.lineage(shop)
    detail = lineage.dataset("staging.orders")
    assert [column.name for column in detail.columns][:3] == ["order_id", "customer_id", "region"]
    assert [use.node.priority for use in detail.readers] == ["P0", "P0", "P1", "P1"]
    broken = lineage.run("01a2d50b-6f81-7b6b-8e28-99a12bcb6240")
    assert (broken.node.state, [error.strip() for error in broken.errors]) == ("failed", ["division by zero"])
    assert lineage.facets(SECOND_TRY).run["airflow"]["taskInstance"]["try_number"] == 2


def test_a_task_instance_lists_what_each_try_touched(shop):
    found = connect.lineage(shop).airflow_accesses(
        "shop_finance", "scheduled__2026-12-31T00:00:00+00:00", "region_totals", 1
    )
    assert [(access.run.try_number, label(access.dataset), access.is_write) for access in found] == [
        (number, *touched) for number in (1, 2) for touched in [("staging.orders", False), ("mart.region_totals", True)]
    ]


@pytest.mark.parametrize(
    ("start", "column", "match"),
    [
        ("raw.ordrs", None, "postgres://127.0.0.1:55441/shop.raw.orders"),
        ("shop_ingest.load_order", None, "shop_ingest.load_orders"),
        ("raw.orders", "amont", "amount"),
    ],
)
def test_an_unknown_name_offers_close_matches(shop, start, column, match):
    with pytest.raises(NotFoundError) as caught:
        ask(shop, start, column=column)
    assert match in caught.value.matches


@pytest.mark.parametrize("grain", ["dataset", "dag", "task", "run", "operation", "column"])
@pytest.mark.parametrize("start", ["staging.orders", "dag:shop_ingest", "shop_ingest.staging.orders", SECOND_TRY])
def test_any_start_answers_at_any_grain(shop, start, grain):
    graph = ask(shop, start, grain=grain, direction="downstream", counts=True)
    assert any(name.startswith("mart.daily_revenue") for name in names(graph))
    assert all(
        node.downstream == len({e.target for e in graph.edges if e.source == node.id})
        for node in graph.nodes
        if grain not in ("run", "operation")
    )


def test_the_command_and_python_give_the_same_graph(shop, monkeypatch, capsys):
    monkeypatch.setenv("RENTGEN_DATABASE_URL", shop.dsn)
    assert main(["lineage", "raw.fx_rates", "--direction", "downstream", "--depth", "2", "--format", "json"]) == 0
    printed = [node["name"] for node in json.loads(capsys.readouterr().out)["nodes"]]
    assert printed == [node.name for node in lineage_of("raw.fx_rates", direction="downstream", depth=2).nodes]
    assert printed == ["shop.raw.fx_rates", "shop_ingest.staging.orders", "shop.staging.orders"]


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["raw.fx_rates"], "      <- s3://shop-landing/fx/rates.csv"),
        (["raw.fx_rates", "--details"], "  shop_ingest.load_fx  [task, P0, data-eng]"),
        (["shop_finance", "--details"], "  shop_finance.notify  [task, P0, finance]"),
        ([SECOND_TRY, "--details"], "Wrote:\n  shop.staging.orders"),
        (["fx raw", "--search"], "postgres://127.0.0.1:55441/shop.raw.fx_rates"),
        (["raw.fx_rates", "--format", "svg"], "</svg>"),
    ],
)
def test_the_command_prints(shop, monkeypatch, capsys, words, shown):
    monkeypatch.setenv("RENTGEN_DATABASE_URL", shop.dsn)
    assert main(["lineage", *words]) == 0
    assert shown in capsys.readouterr().out
