from airflow_provider_rentgen.store import writer
from airflow_provider_rentgen.store.database import Database
from airflow_provider_rentgen.store.retention import apply_retention
from tests.support.events import run
from tests.support.store import load


def test_a_batch_is_stored_though_retention_always_drops_its_month_first(database, monkeypatch):
    merge = writer._merge

    def merge_after_retention(*arguments):
        with Database(database.dsn) as other:
            assert apply_retention(other, 1)
        merge(*arguments)

    monkeypatch.setattr(writer, "_merge", merge_after_retention)
    load(database, run("late", 1, 2))
    assert database.value("SELECT sum(event_count) FROM rentgen.raw_chunk") == 2
