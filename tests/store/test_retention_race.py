import json

import pytest

from airflow_provider_rentgen.ingest.loader import Loader
from airflow_provider_rentgen.store.database import Database
from airflow_provider_rentgen.store.writer import Writer
from tests.support.events import run
from tests.support.store import load, snapshot, trim


def test_a_batch_is_stored_though_retention_always_drops_its_month_first(database, monkeypatch):
    merge = Writer._merge

    def merge_after_retention(*arguments):
        with Database(database.dsn) as other:
            assert trim(other, 1)
        return merge(*arguments)

    monkeypatch.setattr(Writer, "_merge", merge_after_retention)
    load(database, run("late", 1, 2))
    assert database.value("SELECT sum(event_count) FROM rentgen.raw_chunk") == 2


@pytest.mark.parametrize("fate", ["swept by retention", "rolled back"])
def test_a_loader_sends_again_the_datasets_and_facets_that_did_not_last(database, new_database, fate):
    first, second = (run(name, 1, 2, reads=["in"], writes=["out"], sql="SELECT 1") for name in ("first", "second"))
    with Loader(database) as loader:
        for event in first:
            loader.add(json.dumps(event).encode(), "test", 1)
        if fate == "rolled back":
            loader.flush(lambda _: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                loader.wait()
        else:
            loader.flush()
            loader.wait()
            assert trim(database, 1)
        assert not snapshot(database)["dataset"]
        for event in second:
            loader.add(json.dumps(event).encode(), "test", 2)
    with new_database() as url, Database.connect(url) as clean:
        load(clean, second)
        assert snapshot(database) == snapshot(clean)
