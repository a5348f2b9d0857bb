"""Each grain against the simulated warehouse's own design, which no lineage rule has touched."""

from datetime import timedelta

import pytest
from warehouse.events import render, table_name
from warehouse.world import EPOCH, World

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.lineage.model import Query
from tests.support.lineage import ask, edges, stored

pytestmark = pytest.mark.lineage


@pytest.fixture(scope="module", params=[0, 1])
def warehouse(request, new_database):
    world = World(request.param, 24, 8, 3)
    runs = list(world.history())
    with stored(new_database, (event for run in runs for event in render(run, False))) as database:
        yield database, [task for dag in world.dags for task in dag.tasks], runs


def name(table):
    return table_name(table)["name"]


def job(task):
    return (
        f"{task.dag.dag_id}_{task.task_id}".replace(".", "_")
        if task.dag.external
        else f"{task.dag.dag_id}.{task.task_id}"
    )


def reachable(pairs, start, downstream):
    near, far = (0, 1) if downstream else (1, 0)
    seen = {start}
    while new := {pair[far] for pair in pairs if pair[near] in seen} - seen:
        seen |= new
    return {pair for pair in pairs if pair[near] in seen}


def designed(tasks, unit):
    reads = {(name(read.table), unit(task)) for task in tasks for read in task.reads}
    return reads | {(unit(task), name(task.output)) for task in tasks if task.output}


def some_tables(tasks):
    return [task.output for task in tasks if task.output][::5]


@pytest.mark.parametrize("grain", ["dataset", "task", "dag"])
def test_jobs_and_datasets(warehouse, grain):
    database, tasks, _ = warehouse
    truth = {
        "dataset": {(name(read.table), name(task.output)) for task in tasks if task.output for read in task.reads},
        "task": designed(tasks, job),
        "dag": designed(tasks, lambda task: job(task) if task.dag.external else task.dag.dag_id),
    }[grain]
    for start in map(name, some_tables(tasks)):
        expected = reachable(truth, start, True) | reachable(truth, start, False)
        assert set(edges(ask(database, start, grain=grain))) == expected


def test_columns_across_sql_and_spark(warehouse):
    """Half of the SQL tasks misname their outputs, and Spark's columns pass through a scratch path."""
    database, tasks, _ = warehouse
    direct = {
        (f"{name(table)}.{source}", f"{name(task.output)}.{column}")
        for task in tasks
        for column, sources in task.sources.items()
        for table, source in sources
    }
    assert any(task.engine == "sql" and task.sources and not task.aliases for task in tasks)
    for table in some_tables(tasks):
        start = f"{name(table)}.{table.columns[0]}"
        expected = reachable(direct, start, True) | reachable(direct, start, False)
        assert set(edges(ask(database, name(table), column=table.columns[0], indirect=False))) == expected
    filtered = [(task, read) for task in tasks for read in task.reads if read.filter_column]
    assert {task.engine for task, _ in filtered} == {"sql", "spark"}
    for task, read in filtered:
        graph = ask(database, name(read.table), column=read.filter_column, direction="downstream", depth=1)
        fed = {
            target
            for (_, target), edge in edges(graph, "indirect").items()
            if "INDIRECT/FILTER" in edge.transformations
        }
        assert fed >= {f"{name(task.output)}.{column}" for column in task.output.columns}


@pytest.mark.parametrize("grain", ["run", "operation"])
def test_runs_in_a_window(warehouse, grain):
    database, tasks, runs = warehouse
    since, until = EPOCH + timedelta(days=3), EPOCH + timedelta(days=5)
    attempts = [each for run in runs for each in run.attempts if since < each.start < until and each.reached_data]
    for table in some_tables(tasks):
        graph = ask(database, name(table), grain=grain, direction="downstream", depth=1, since=since, until=until)
        readers = [each for each in attempts if any(read.table is table for read in each.task.reads)]
        found = [node for node in graph.nodes if node.type == "run"]
        assert sorted((node.task_id or "", node.try_number or 1) for node in found) == sorted(
            ("" if each.task.dag.external else each.task.task_id, each.number) for each in readers
        )
        operations = sum(each.task.engine == "spark" for each in readers) if grain == "operation" else 0
        assert sum(node.kind == "operation" for node in found) == operations


def test_row_counts_reach_the_sankey_and_the_history(warehouse):
    database, tasks, runs = warehouse
    task = next(task for task in tasks if task.engine == "spark" and not task.dag.external)
    path = "warehouse/" + task.output.name.replace(".", ".db/")
    rows = sum(
        output["outputFacets"]["outputStatistics"]["rowCount"]
        for run in runs
        if run.dag is task.dag
        for event in render(run, False)
        for output in event["outputs"]
        if output["name"] == path and "outputFacets" in output
    )
    lineage = connect.lineage(database)
    flow = lineage.row_flow(Query(start=name(task.output), direction="upstream", depth=1, since=EPOCH))
    assert [each.rows for each in flow.flows] == [rows]
    assert sum(day.rows_written or 0 for day in lineage.history(f"s3://lake/{path}")) == rows


@pytest.mark.parametrize("grain", ["task", "run", "column"])
def test_pages_add_up_to_the_whole(warehouse, grain):
    database, tasks, _ = warehouse
    start = name(
        max(
            (task.output for task in tasks if task.output),
            key=lambda table: sum(read.table is table for task in tasks for read in task.reads),
        )
    )
    whole = ask(database, start, grain=grain, depth=4)
    nodes, found, offset = [], [], 0
    while offset is not None:
        page = ask(database, start, grain=grain, depth=4, offset=offset, limit=len(whole.nodes) // 5)
        nodes += page.nodes
        found += page.edges
        assert {end for edge in page.edges for end in (edge.source, edge.target)} <= {node.id for node in nodes}
        offset = page.next_offset
    assert nodes == whole.nodes
    assert sorted(map(repr, found)) == sorted(map(repr, whole.edges))
