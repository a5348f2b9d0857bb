import gzip
import json

import pytest

from airflow_provider_rentgen.cli.main import main
from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.ingest import files
from airflow_provider_rentgen.ingest.loader import Loader
from airflow_provider_rentgen.store import dead_letters
from airflow_provider_rentgen.store.database import Database
from tests.support.events import task
from tests.support.store import load, snapshot

EVENTS = [e for day in (1, 2) for e in task("a.b", day, day=day, reads=["é}{"], sql="SELECT '\"}', '\\', '[\n{'")]
LINES = [json.dumps(event, ensure_ascii=False) for event in EVENTS]
FORMS = {
    "no last newline": "\n".join(LINES),
    "Windows": "\ufeff" + "\r\n".join(LINES) + "\r\n",
    "old Mac": "\r".join(LINES),
    "blank lines": "\n \n" + "\n\n\t".join(LINES) + "\n\n",
    "joined files": "".join(f"\ufeff{line}\n" for line in LINES),
    "no newlines": "".join(LINES),
    "array": json.dumps(EVENTS),
    "array by lines": "[\n" + ",\n".join(LINES) + "\n]",
    "pretty array": json.dumps(EVENTS, indent=2),
    "pretty objects": "\n".join(json.dumps(event, indent=4) for event in EVENTS),
    "no indents": json.dumps(EVENTS, indent=0),
}


def ingest(database, path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with Loader(database) as loader:
        files.ingest_file(loader, path)
    return loader


@pytest.fixture(scope="module")
def clean(new_database):
    with new_database() as url, Database.connect(url) as database:
        load(database, EVENTS)
        return snapshot(database)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(database, tmp_path, monkeypatch, clean, form):
    for content, read_bytes in ((FORMS[form], 1 << 20), (gzip.compress(FORMS[form].encode()), 7)):
        monkeypatch.setattr(files, "READ_BYTES", read_bytes)
        loader = ingest(database, tmp_path / "events", content)
        assert (loader.accepted, loader.rejected, snapshot(database)) == (4, 0, clean)


@pytest.mark.parametrize("bad", [LINES[0][:50], LINES[0][:-1], '{"inputs": [', "not json", "42", '{"a": 1}', "\0\0"])
def test_a_bad_line_costs_only_itself(database, tmp_path, clean, bad):
    loader = ingest(database, tmp_path / "events", "\n".join([LINES[0], bad, *LINES[1:]]))
    [letter] = dead_letters.newest(database, 10)
    assert (loader.accepted, snapshot(database)) == (4, clean)
    assert (letter.source, letter.position) == (str(tmp_path / "events"), "line 2, event 2")
    assert dead_letters.body(database, letter.id) == bad.encode()


def test_a_bad_entry_of_an_array_costs_only_itself(database, tmp_path):
    loader = ingest(database, tmp_path / "events", json.dumps([EVENTS[0], None, {"eventTime": 1}, *EVENTS[1:]]))
    assert (loader.accepted, loader.rejected) == (4, 2)


def test_an_oversized_line_is_skipped(database, tmp_path):
    loader = ingest(database, tmp_path / "events", "\n".join([LINES[0], json.dumps({"a": "x" * (50 << 20)}), LINES[1]]))
    assert (loader.accepted, [each.reason for each in loader.first_rejected]) == (
        2,
        ["it is larger than the limit of 40 MiB"],
    )


def test_a_cut_gzip_file_keeps_what_came_before_and_says_so(database, tmp_path):
    loader = ingest(database, tmp_path / "events", gzip.compress("\n".join(LINES).encode() + b"\n")[:-4])
    assert loader.accepted == 4
    assert "cut short" in loader.first_rejected[0].reason


def test_a_file_that_cannot_be_read_names_the_cause(database, tmp_path):
    with pytest.raises(InputError, match="UTF-16"):
        ingest(database, tmp_path / "events", LINES[0].encode("utf-16"))
    with pytest.raises(InputError, match="No such file"), Loader(database) as loader:
        files.ingest_file(loader, tmp_path / "absent")


def test_every_shared_file_loads_with_nothing_rejected(database, shared):
    paths = sorted(shared.glob("events/*/*.jsonl"))
    with Loader(database) as loader:
        for path in paths:
            files.ingest_file(loader, path)
    assert (loader.accepted, loader.rejected) == (sum(len(path.read_bytes().splitlines()) for path in paths), 0)


def test_dead_letters_can_be_listed_shown_replayed_and_discarded(database, database_url, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("RENTGEN_DATABASE_URL", database_url)
    with Loader(database) as loader:
        loader.reject(LINES[0].encode(), "kafka:t", "0:7", "an older version could not read it")
        for _ in range(2):
            loader.add(b"{\x1b", "kafka:t", "0:8")

    def call(*words):
        return main(["dead-letters", *words]), capfd.readouterr().out

    assert "kafka:t, 0:8: it is not valid JSON" in call()[1]
    assert call("show", "2") == (0, "{\x1b")
    assert call("replay", "--all") == (1, "Loaded 1; 1 are still unusable.\n")
    assert database.value("SELECT count(*) FROM rentgen.run") == 1
    assert json.loads(call("list", "--format", "json")[1])["total"] == 1
    assert call("discard")[0] == 2
    assert call("discard", "2") == (0, "Discarded 1.\n")
