"""Names, families and rights that the usual warehouse does not have."""

import random

import pytest

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.errors import NotFoundError
from tests.support.events import WAREHOUSE, dag_run, run, run_id, table, task
from tests.support.lineage import ask, edges, names
from tests.support.store import load
from tests.support.web import client, viewer

pytestmark = pytest.mark.lineage


def cells(database, who=None):
    matrix = connect.lineage(database, who).matrix()
    return {(cell.source, cell.target): cell.datasets for cell in matrix.cells}


@pytest.mark.parametrize("name", ["a/b", "a</b>", "per/day/", "x</title></script>", "a//b"])
def test_a_table_with_a_slash_is_found_by_any_ending(database, name):
    load(database, run("job", 0, 1, writes=[name]))
    for typed in (name, f"public.{name}", f"shop.public.{name}", f"{WAREHOUSE}/shop.public.{name}"):
        assert connect.catalog(database).find_dataset(typed).name == f"shop.public.{name}"


def test_runs_are_found_by_airflows_run_id(database):
    for dag_id in ("sales", "classified"):
        parent = dag_run(dag_id, 0, 1, {"work": []})
        load(database, [*parent, *task(f"{dag_id}.work", 0, parent=parent, writes=[dag_id])])
    load(database, task("sales.work", 24, day=2, writes=["sales"]))

    def found(text, who=None):
        return [(node.name, node.dag_run_id) for node in connect.lineage(database, who).search(text, ["run"]).items]

    sales, ann = [("sales", "day1"), ("sales.work", "day1")], viewer(reads={"sales"})
    assert found("day1") == [("classified", "day1"), sales[0], ("classified.work", "day1"), sales[1]]
    assert found("day1", ann) == found("SALES day1") == sales
    assert found("day2") == [("sales.work", "day2")]
    assert ask(database, "sales day1").start == ask(database, "day1", ann).start
    assert names(ask(database, "day1", ann), "dataset") == {"sales"}
    with pytest.raises(NotFoundError, match="could be") as refused:
        ask(database, "day1")
    assert refused.value.matches == ["classified day1", "sales day1"]


def test_airflows_work_is_hidden_where_its_events_name_no_dag(database):
    """Old providers send no `airflow` facet, and new ones can leave it out."""
    parent = run("classified", 0, 2, kind="AIRFLOW/DAG")
    own = run("classified.work", 0, 1, kind="AIRFLOW/TASK", parent=parent, reads=["a"], sql="SELECT 'classified'")
    load(database, [*parent, *own, *run("classified_app", 0, 1, parent=own, reads=["a"])])
    paths = ["search", "matrix", "dataset?id=public.a", "dataset/accesses?id=public.a"]
    paths += [f"graph?start=public.a&grain={grain}" for grain in ("dag", "task", "run", "operation")]
    for who, is_seen in ((viewer(reads={"open"}), False), (viewer(), True)):
        api = client(database.dsn, who)
        assert ("classified" in "".join(api.get(f"/api/lineage/{path}").text for path in paths)) == is_seen
        assert api.get(f"/api/lineage/run?id={own[0]['run']['runId']}").is_success == is_seen


def test_a_path_through_a_hidden_dag_does_not_cover_a_direct_dependency(database):
    load(database, task("first.t", 0, writes=["a"]) + task("last.t", 2, reads=["a", "b"]))
    load(database, task("classified.t", 1, reads=["a"], writes=["b"]))
    assert cells(database, viewer(reads={"first", "last"})) == {("dag:first", "dag:last"): ["shop.public.a"]}


def test_the_matrix_follows_aliases_merges_and_scratch_paths(database, monkeypatch):
    path = {"namespace": "s3://lake", "name": "orders"}
    linked = table("orders", symlinks={"identifiers": [{**path, "type": "LOCATION"}]})
    scratch = {"namespace": "s3://lake", "name": "tmp/1"}
    load(database, task("by_alias.t", 0, writes=[linked]) + task("by_scratch.t", 0, writes=[scratch]))
    load(database, task("by_merge.t", 0, writes=[{**table("fx"), "namespace": "postgres://10.0.0.7:5432"}]))
    load(database, task("last.t", 1, reads=[path, scratch, "fx"]))
    plain = {("dag:by_alias", "dag:last"): ["shop.public.orders"], ("dag:by_scratch", "dag:last"): []}
    assert cells(database) == plain
    monkeypatch.setenv("RENTGEN_MERGE_NAMESPACES", f"postgres://10.0.0.7:5432 = {WAREHOUSE}")
    assert cells(database) == plain | {("dag:by_merge", "dag:last"): ["shop.public.fx"]}


@pytest.mark.parametrize("seed", range(5))
def test_work_counts_for_the_tops_of_any_tangle_of_parents(database, seed):
    """A top has no launcher outside its own cycle. One member stands for a cycle."""
    chance, jobs = random.Random(seed), [f"j{number}" for number in range(10)]
    parents = {job: chance.sample(jobs, chance.choice([0, 1, 1, 2])) for job in jobs}
    for job in jobs:
        job_event = {**run(job, 0, None, writes=[job])[0], "eventType": None}
        del job_event["run"], job_event["eventType"]
        links = [run(job, 1 + place, None, parent=run(each, 0, 1)) for place, each in enumerate(parents[job])]
        load(database, [job_event, *(event for events in links for event in events)])
    above = {job: {job, *parents[job]} for job in jobs}
    for _ in jobs:
        above = {job: set().union(*(above[each] for each in line)) for job, line in above.items()}
    for job in jobs:
        tops = {frozenset(above[top]) for top in above[job] if all(top in above[each] for each in above[top])}
        writers = names(ask(database, f"public.{job}", direction="upstream", depth=1), "job")
        assert len(writers) == len(tops)
        assert all(writers & top for top in tops)


@pytest.mark.slow
def test_a_long_chain_of_parents(database):
    events, parent = [], None
    for number in range(3000):
        parent = run(f"j{number}", 0, None, parent=parent, reads=["a"], id=run_id(number))
        events += parent
    load(database, events)
    assert set(edges(ask(database, "public.a"))) == {("a", "j0")}
    assert set(edges(ask(database, "j2999"))) == {("a", "j0")}


def test_answers_do_not_depend_on_which_server_session_serves_them(database):
    """A pooler may hand each transaction another session, with other prepared statements or none."""
    load(database, task("sales.work", 0, reads=["a"], writes=["b"]))
    first = ask(database, "public.a", grain="run")
    assert database.value("SELECT count(*) FROM pg_prepared_statements")
    assert ask(database, "public.a", grain="run") == first
    database.execute("DEALLOCATE ALL")
    assert ask(database, "public.a", grain="run") == first
    assert names(first) == {"a", "sales.work", "b"}


def test_a_column_is_found_as_the_command_prints_it(shop):
    assert ask(shop, "shop.raw.orders.Amount") == ask(shop, "raw.orders", column="amount")
    with pytest.raises(NotFoundError, match="No dataset, job or run"):
        ask(shop, "raw.orders.nothing")


def test_a_bare_task_id_offers_the_task(shop):
    with pytest.raises(NotFoundError) as refused:
        ask(shop, "load_fx")
    assert "shop_ingest.load_fx" in refused.value.matches


def test_a_task_shows_the_sql_that_its_hook_ran(shop):
    assert "mart.region_totals" in connect.lineage(shop).job("shop_finance.grand_total").sql


def test_airflows_run_id_covers_the_tries_before_and_after_a_clear(database):
    first, again = (
        dag_run("sales", 0, 1, {"a": ["b"], "b": []}),
        dag_run("sales", 99, 100, {"a": ["b"], "b": []}, clear=1),
    )
    load(database, [*first, *again, *task("sales.a", 0, parent=first, writes=["a"])])
    load(database, task("sales.b", 0.5, parent=first, reads=["a"]) + task("sales.b", 99, parent=again, attempt=2))
    graph = ask(database, "sales day1")
    tries = sorted((node.task_id, node.try_number) for node in graph.nodes if node.id in graph.start)
    assert tries == [("a", 1), ("b", 1), ("b", 2)]
    assert set(edges(graph)) == {("sales.a", "a"), ("a", "sales.b")}


def test_a_job_that_a_hidden_dag_shares_shows_nothing_that_it_may_have_sent(database):
    said = {
        "documentation": {"description": "classified"},
        "tags": {"tags": [{"key": "classified", "value": "classified"}]},
    }
    said["ownership"] = {"owners": [{"name": "classified"}]}
    own, other = task("open.t", 0), task("classified.t", 1)
    load(database, own + other + run("etl", 0, 1, parent=own) + run("etl", 1, 2, parent=other, job_facets=said))
    for path in ("job?id=etl", "search?q=etl", "job?id=open.t"):
        assert (
            "classified"
            not in client(database.dsn, viewer(reads={"open"})).get(f"/api/lineage/{path}").raise_for_status().text
        )
    assert client(database.dsn).get("/api/lineage/job?id=etl").json()["description"] == "classified"
