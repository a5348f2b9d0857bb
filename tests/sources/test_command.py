import gzip
import json
import subprocess
import sys

import pytest

from airflow_provider_rentgen.cli.main import main
from tests.support.streams import assert_holds_exactly, fill_inbox, history, inbox, rentgen


def test_files_and_standard_input_load_together(database, database_url, new_database, tmp_path):
    events = history(9)
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(events[:3]))
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(b"[" + b",".join(events[3:8]) + b"]"))
    arguments = ["ingest", "a.jsonl", "b.json.gz", "-", "--format", "json"]
    done = rentgen(*arguments, database_url=database_url, cwd=tmp_path, input=events[8].decode())
    assert (done.returncode, json.loads(done.stdout), done.stderr) == (0, {"accepted": 9, "rejected": 0}, "")
    assert_holds_exactly(database, events, new_database)


def test_a_rejected_event_is_named_and_gives_exit_code_1(database_url):
    done = rentgen("ingest", "-", database_url=database_url, input=history(1)[0].decode() + "\n{}\n")
    assert (done.returncode, done.stdout) == (1, "Accepted 1, rejected 1.\n")
    assert "standard input, line 2, event 2: it has no eventTime" in done.stderr


def test_files_need_neither_airflow_nor_kafka(database_url, monkeypatch):
    monkeypatch.setenv("RENTGEN_DATABASE_URL", database_url)
    program = """
import sys
from airflow_provider_rentgen.cli.main import main
assert main(["ingest", "-"]) == main(["ingest"]) == main(["spool"]) == main(["doctor"]) == 0
assert not {"airflow", "confluent_kafka", "openlineage"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], input=history(1)[0], check=True)


def test_with_no_arguments_it_drains_the_inbox(worker, database, database_url, new_database):
    events = history(2500)
    fill_inbox(database, [*events, b""])
    done = rentgen("ingest", "--format", "json", database_url=database_url)
    assert json.loads(done.stdout) == {"accepted": 2500, "rejected": 1}
    assert inbox(database) == []
    assert database.rows("SELECT source, position FROM rentgen.dead_letter") == [("inbox", "row 2501")]
    assert_holds_exactly(database, events, new_database)


def test_a_retired_source_can_be_forgotten(worker, database, database_url):
    worker.use_database(database_url)
    assert main(["ingest"]) == main(["ingest", "--forget", "inbox"]) == 0
    assert database.rows("TABLE rentgen.ingest_status") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.jsonl"], "Cannot read absent.jsonl"),
        (["."], "is a folder. Name its files"),
        (["--topic", "t"], "need --kafka"),
        (["--kafka", ""], "--kafka is empty"),
        (["--kafka", "127.0.0.1:1", "--topic", "a b"], "cannot name a Kafka topic"),
        (["--kafka", "127.0.0.1:1", "--kafka-option", "ssl"], "NAME=VALUE"),
        (["--kafka", "127.0.0.1:1", "--kafka-option", "ssl=yes"], "refuses its settings"),
        (["--forget", "nothing"], "No source is called"),
    ],
)
def test_mistakes_get_one_line(worker, database_url, capsys, arguments, message):
    worker.use_database(database_url)
    assert main(["ingest", *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("arguments", "given", "message"),
    [(["-"], "\n", "Standard input holds no events"), ([], "{}", "run `rentgen ingest -`")],
)
def test_loading_nothing_is_not_silent(worker, database_url, arguments, given, message):
    [line] = rentgen("ingest", *arguments, database_url=database_url, input=given).stderr.splitlines()
    assert message in line


def test_the_spool_command_says_when_it_cannot_use_the_configured_folder(worker, database_url, tmp_path):
    worker.set("TMPDIR", str(tmp_path))
    worker.spool.folder.touch()
    [line] = rentgen("spool", "deliver", database_url=database_url).stderr.splitlines()
    assert f"cannot write to {worker.spool.folder}" in line


def test_a_spool_under_the_home_of_no_user_still_works(worker, database_url):
    worker.set("RENTGEN_SPOOL_FOLDER", "~no-such-user/spool")
    assert rentgen("spool", database_url=database_url).returncode == 0


@pytest.mark.parametrize("password", ["hunter@2", "hunter/2"])
def test_a_password_that_breaks_the_url_is_not_printed(password):
    url = f"postgresql://localhost:{password}@127.0.0.1:1/lineage"
    [line] = rentgen("db", "upgrade", database_url=url).stderr.splitlines()
    assert "%40" in line
    assert "hunter" not in line


def test_an_id_past_any_that_postgres_holds_is_refused(database_url):
    done = rentgen("dead-letters", "discard", "9" * 30, database_url=database_url)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
