import sys

import psutil
import pytest

from airflow_provider_rentgen.errors import UnavailableError
from airflow_provider_rentgen.sandbox.postgres import Postgres
from airflow_provider_rentgen.sandbox.process import Process, is_listening, wait_until
from airflow_provider_rentgen.store.database import Database


def test_a_kill_reaches_children_that_left_the_session_and_orphans(tmp_path):
    script = """
import subprocess, time
print(subprocess.Popen(["sleep", "600"], start_new_session=True).pid, flush=True)
subprocess.run("sleep 600 & echo $!", shell=True)
print("ready", flush=True)
time.sleep(600)
"""
    log = tmp_path / "log"
    process = Process("The parent", [sys.executable, "-c", script], log)
    process.wait_until(lambda: "ready" in log.read_text())
    children = [psutil.Process(int(pid)) for pid in log.read_text().split()[:2]]

    process.kill()

    assert [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE] == []


def test_a_server_that_dies_at_its_start_shows_its_log(tmp_path):
    process = Process("The server", [sys.executable, "-c", "raise SystemExit('port taken')"], tmp_path / "log")
    with pytest.raises(UnavailableError, match="The server ended with code 1:\nport taken"):
        process.wait_until(lambda: False)
    process.kill()


def test_a_wait_names_what_did_not_happen():
    with pytest.raises(UnavailableError, match="for the train"):
        wait_until(lambda: None, "the train", timeout=0)


@pytest.mark.slow
def test_postgres_keeps_its_data_over_a_kill_and_leaves_nothing():
    with Postgres() as server:
        url = server.create_database()
        with Database(url) as database:
            database.execute("CREATE TABLE kept AS SELECT 42")
        server.kill()
        assert not is_listening(server.port)
        server.start()
        with Database(url) as database:
            assert database.value("TABLE kept") == 42
    assert not is_listening(server.port)
    assert not server.folder.exists()
