"""People see only the DAGs that they may read, and only admins see raw events."""

import pytest

from tests.support.events import WAREHOUSE, dag_run, run, table, task
from tests.support.lineage import stored
from tests.support.web import ADMIN, client, viewer

pytestmark = pytest.mark.lineage

ANN = viewer("ann", reads={"open", "x"})
ERROR = {"errorMessage": {"message": "classified failure"}}


def launched(parent, start, name="etl", **more):
    application = run(name, start, start + 0.05, parent=parent, kind="SPARK/APPLICATION")
    return application + run(f"{name}.save", start, start + 0.04, parent=application, kind="SPARK/SQL_JOB", **more)


A, B, C = (table(name, columns=["x"]) for name in "abc")
HIDDEN_DAG = dag_run("classified", 2, 3, {"work": []})
HIDDEN = task("classified.work", 2, parent=HIDDEN_DAG, fields={"trigger_dag_id": "open"})
OPEN_DAG = dag_run("open", 0, 5, {"first": ["last"], "last": []}, parent=HIDDEN)
FIRST = task("open.first", 1, parent=OPEN_DAG, run_facets={"custom": {"password": "hunter2"}})
SECRETS = [
    *HIDDEN_DAG,
    *HIDDEN,
    *launched(HIDDEN, 2, reads=[A], writes=[B], sql="INSERT INTO b SELECT x FROM a -- classified", run_facets=ERROR),
    *launched(HIDDEN, 2.01, "classified_app", reads=[A]),
    # Its task has sent nothing yet, so it could be of any DAG.
    *launched(run("classified.late", 3, 4), 3, "classified_orphan", reads=[A]),
    *task(
        "x.a.b",
        3,
        reads=[A],
        sql="SELECT 'classified'",
        fields={"task_id": "b"},
        run_facets={
            "airflow": {"dag": {"dag_id": "x.a"}, "dagRun": {"run_id": "classified"}, "task": {"task_id": "b"}}
        },
    ),
]
VISIBLE = [
    *OPEN_DAG,
    *FIRST,
    *launched(FIRST, 1, writes=[A], sql="SELECT 1"),
    *task("open.last", 4, parent=OPEN_DAG, reads=[B], writes=[C], sql="INSERT INTO c SELECT x FROM b"),
    *run("outside", 4, 5, reads=[A]),
]
HIDDEN_RUNS = sorted({event["run"]["runId"] for event in SECRETS})
OPEN_RUNS = sorted({event["run"]["runId"] for event in VISIBLE})


@pytest.fixture(scope="module")
def url(new_database):
    with stored(new_database, SECRETS + VISIBLE) as database:
        yield database.dsn


def questions():
    for grain in ("dataset", "dag", "task", "run", "operation", "column"):
        for start in ("public.a", "public.c", "open", "etl.save", *OPEN_RUNS[:2]):
            yield f"/api/lineage/graph?start={start}&grain={grain}&dependencies=true&counts=true"
        yield f"/api/lineage/graph?start=open&grain={grain}&datasets=false"
    for path in ("dataset", "dataset/accesses", "dataset/history"):
        yield from (f"/api/lineage/{path}?id=public.{name}" for name in "ab")
    for path in ("job", "job/runs"):
        yield from (f"/api/lineage/{path}?id={name}" for name in ("open", "open.first", "etl", "etl.save"))
    for path in ("run", "run/children"):
        yield from (f"/api/lineage/{path}?id={run_id}" for run_id in OPEN_RUNS)
    yield from (f"/api/lineage/search?q={text}" for text in ("", "class", "work", *(each[:6] for each in HIDDEN_RUNS)))
    yield from ("/api/lineage/matrix", "/api/lineage/flow?start=public.a", "/api/lineage/airflow?dag_id=open")
    yield "/api/lineage/airflow/accesses?dag_id=open&run_id=day1"
    yield from (f"/api/v1/{path}?nodeId=dataset:{WAREHOUSE}:shop.public.b" for path in ("lineage", "column-lineage"))


def test_no_answer_names_a_hidden_dag_or_its_runs(url):
    seen = {}
    for who in (ADMIN, ANN):
        with client(url, who) as api:
            seen[who.name] = "".join(api.get(path).raise_for_status().text for path in questions())
    for secret in ("classified", *HIDDEN_RUNS):
        assert secret in seen["admin"]
        assert secret not in seen["ann"]
    assert "hunter2" not in seen["admin"]
    assert all(text in seen["ann"] for text in ("outside", "etl.save", *OPEN_RUNS))


def test_what_is_hidden_is_as_if_it_did_not_exist(url):
    api = client(url, ANN)
    for name in ("dag:classified", "classified.work", "classified_app.save", "classified_orphan", *HIDDEN_RUNS):
        assert api.get("/api/lineage/graph", params={"start": name}).status_code == 404
    assert api.get("/api/lineage/job?id=classified.wrk").json()["matches"] == []
    assert api.get("/api/v1/lineage?nodeId=job:airflow:classified.work").status_code == 404
    assert api.get("/api/lineage/airflow/accesses?dag_id=classified&run_id=day1").status_code == 403


def test_the_path_through_a_hidden_dag_stays_and_is_marked(url):
    api = client(url, ANN)
    graph = api.get("/api/lineage/graph?start=public.c&direction=upstream").json()
    assert [node["name"] for node in graph["nodes"]] == [
        "shop.public.c",
        "open.last",
        "shop.public.b",
        "shop.public.a",
        "open.first",
    ]
    assert [edge["kind"] for edge in graph["edges"] if edge.get("restricted")] == ["feeds"]
    assert api.get("/api/lineage/dataset?id=public.b").json()["restricted"] == 1


def test_a_page_is_filled_past_hidden_runs(url):
    api, found, offset = client(url, ANN), [], 0
    while offset is not None:
        page = api.get(f"/api/lineage/dataset/accesses?id=public.a&limit=1&offset={offset}").json()
        found.append(page["items"][0]["run"]["name"])
        offset = page["next_offset"]
    assert found == ["outside", "etl.save"]


def test_whoever_reads_every_dag_sees_work_of_unknown_origin(url):
    assert client(url, viewer("all")).get("/api/lineage/job?id=classified_orphan").status_code == 200


@pytest.mark.parametrize("path", ["facets", "run/events"])
def test_only_admins_see_raw_events(url, path):
    asked = f"/api/lineage/{path}?id={FIRST[0]['run']['runId']}"
    assert "hunter2" in client(url).get(asked).text
    assert client(url, viewer("all")).get(asked).status_code == 403
    assert client(url, None).get(asked).status_code == 401


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("graph?start=public.a&depth=-1", 400),
        ("graph?start=public.a&grain=row", 400),
        ("graph?start=public.a&since=soon", 400),
        ("graph?start=public.a&grain=run&until=0001-01-01", 400),
        ("graph?start=public.a&limit=99999999", 400),
        ("graph?start=open&column=x", 400),
        ("graph?start=a%00b", 400),
        ("graph?start=" + "x" * 20_000, 400),
        ("graph?start=dataset:9999999999999999999", 404),
        ('graph?start=run:"\\', 404),
        ("graph?start=", 404),
        ("dataset?id=dag:open", 404),
        ("graph?start=public.a&depth=" + "9" * 30, 200),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_questions_get_a_clear_answer(url, path, status):
    reply = client(url).get(f"/api/lineage/{path}")
    assert reply.status_code == status
    assert status == 200 or reply.json()["error"]
