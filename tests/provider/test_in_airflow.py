"""The provider in a real Airflow, with its connections in Airflow's own database."""

import json
import subprocess
import sys

import pytest

from airflow_provider_rentgen.sandbox.process import wait_until
from tests.support.streams import archived, history, publish

DAGS = """
from airflow_provider_rentgen.airflow_compat import DAG, BaseOperator
from airflow_provider_rentgen.dags.ingest import ingest_dag

class Idle(BaseOperator):
    def execute(self, context):
        return 1

ingest = ingest_dag(schedule=None, workers=2)
with DAG("shop", schedule=None, is_paused_upon_creation=False) as shop:
    Idle(task_id="load")
"""
SET_UP = """
import json, sys
from airflow.configuration import conf
from airflow.models import Connection
from airflow.providers_manager import ProvidersManager
from airflow.utils.session import create_session

manager = ProvidersManager()
manager.initialize_providers_configuration()
assert "airflow-provider-rentgen" in manager.providers
assert conf.get("rentgen", "kafka_conn_id") == "rentgen_kafka"
assert manager.hooks["rentgen"].connection_testable and manager.hooks["rentgen_kafka"].connection_testable
with create_session() as session:
    session.add_all(Connection(conn_id=name, uri=uri) for name, uri in json.loads(sys.argv[1]).items())
"""


def test_the_providers_info_imports_no_airflow():
    program = """
import sys
from airflow_provider_rentgen.provider_info import get_provider_info
assert "spool_folder" in get_provider_info()["config"]["rentgen"]["options"]
assert "airflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_airflow_3_has_our_commands_with_their_help_and_exit_codes(database_url, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_RENTGEN_DEFAULT", database_url)
    command = [sys.executable, "-m", "airflow", "rentgen", "ingest"]
    done = subprocess.run([*command, "--format", "json", "-"], input=b"{}", capture_output=True, check=False)
    assert (done.returncode, json.loads(done.stdout)) == (1, {"accepted": 0, "rejected": 1})
    assert b"--kafka SERVERS" in subprocess.check_output([*command, "--help"])


@pytest.mark.e2e
@pytest.mark.parametrize("major", [3, 2])
def test_mapped_workers_store_what_tasks_emit_and_nothing_about_themselves(
    major, make_airflow, kafka, database, database_url
):
    topic = kafka.create_topic(partitions=3)
    publish(kafka, topic, history(30), partitions=(0, 1, 2))
    with make_airflow(major) as airflow:
        airflow.use_rentgen(database_url, kafka.servers, topic)
        airflow.settings["rentgen.delivery_milliseconds"] = "8000"
        stored = {name: airflow.connections.pop(name) for name in ("rentgen_default", "rentgen_kafka")}
        airflow.run("python", "-c", SET_UP, json.dumps(stored))
        (airflow.dags_folder / "dags.py").write_text(DAGS)
        airflow.start()
        airflow.wait_for_dags("shop", "rentgen_ingest")
        assert airflow.wait_for_run("shop", airflow.trigger("shop")) == "success"
        assert airflow.wait_for_run("rentgen_ingest", airflow.trigger("rentgen_ingest")) == "success"
        assert airflow.query("SELECT count(*) FROM task_instance WHERE dag_id = 'rentgen_ingest'") == [(2,)]
        assert archived(database) >= 31

        def has_all():
            report = json.loads(airflow.run("rentgen", "ingest", "--format", "json"))
            return report["rejected"] == 0 and archived(database) >= 34

        wait_until(has_all, "the events that were sent after the run ended", timeout=120)
        findings = json.loads(airflow.run("rentgen", "doctor", "--format", "json"))
    assert {finding["check"] for finding in findings if finding["level"] == "ok"} >= {"kafka", "transport", "dags"}
    jobs = database.rows("SELECT name FROM rentgen.job WHERE name NOT LIKE 'dag_.task_' ORDER BY 1")
    assert jobs == [("shop",), ("shop.load",)]
    assert database.value("SELECT last_value FROM pg_sequences WHERE sequencename = 'inbox_id_seq'") is None
