"""The parts that depend on Airflow's web server, connections and SQLAlchemy, on both versions."""

from urllib.parse import urlsplit

import httpx
import pytest

from airflow_provider_rentgen.events.decode import MAX_EVENT_BYTES
from airflow_provider_rentgen.sandbox.process import wait_until
from airflow_provider_rentgen.store import dead_letters
from airflow_provider_rentgen.store.tokens import create_token
from tests.support.lineage import ask, edges, emit, post_half
from tests.support.streams import history, inbox

pytestmark = pytest.mark.lineage

PULL = """
from airflow_provider_rentgen.operators.pull import RentgenPullOperator
print(RentgenPullOperator(task_id="pull", views_conn_id="warehouse", schemas="mart").execute({}))
"""


@pytest.mark.parametrize("major", [3, 2])
def test_a_token_only_posts_and_the_operator_reads_a_connection(make_airflow, database, request, major):
    database.execute("CREATE SCHEMA mart; CREATE TABLE t (x int); CREATE MATERIALIZED VIEW mart.v AS SELECT x FROM t")
    with make_airflow(major, connections={"warehouse": database.dsn.replace("postgresql:", "postgres:")}) as airflow:
        if major == 3:
            kafka = request.getfixturevalue("kafka")
            airflow.use_rentgen(database.dsn, kafka.servers, kafka.create_topic())
        else:
            airflow.use_rentgen(database.dsn)
        airflow.start("web")
        token = airflow.run("rentgen", "token", "create", "flink").split("rentgen_")[-1].split()[0]
        emit(airflow.url, f"rentgen_{token}", "stream", endpoint="rentgen/api/v1/lineage", compression="gzip")
        assert database.value("SELECT count(*) FROM rentgen.inbox") == (major == 2)
        airflow.run("rentgen", "ingest")

        path = "/rentgen/api/v1/lineage?nodeId=job:flink:stream"
        assert len(airflow.client().get(path).raise_for_status().json()["graph"]) == 2
        for asked in (path, "/rentgen/api/lineage/search"):
            reply = httpx.get(airflow.url + asked, headers={"Authorization": f"Bearer rentgen_{token}"}, timeout=60)
            assert reply.status_code == 401

        assert "'jobs': 1" in airflow.run("python", "-c", PULL)
    url = urlsplit(database.dsn)
    name = url.path[1:]
    graph = ask(database, f"postgres://{url.hostname}:{url.port}/{name}.mart.v", column="x")
    assert set(edges(graph)) == {(f"{name}.public.t.x", f"{name}.mart.v.x")}


@pytest.mark.parametrize("major", [3, 2])
def test_however_an_event_is_posted_it_is_stored_or_leaves_a_dead_letter(make_airflow, database, major):
    token, events = create_token(database, "spark"), history(3)
    events[1] += b" " * 2**21  # past Airflow 2's own `allowed_payload_size`
    with make_airflow(major) as airflow:
        airflow.use_rentgen(database.dsn)
        airflow.start("web")
        url = f"{airflow.url}/rentgen/api/v1/lineage"

        def post(content, media_type="application/json"):
            headers = {"Authorization": f"Bearer {token}", "Content-Type": media_type}
            return httpx.post(url, content=content, headers=headers, timeout=60).status_code

        in_chunks = iter([events[0][:10], events[0][10:]])
        statuses = [post(in_chunks), post(events[1]), post(events[2], "application/x-www-form-urlencoded")]
        assert (statuses, inbox(database) == events) == ([200] * 3, True)
        assert (post(b" " * (MAX_EVENT_BYTES + 1)), dead_letters.count(database)) == (413, 1)
        post_half(url, token)
        wait_until(lambda: dead_letters.count(database) == 2, "the dead letter", timeout=60)
