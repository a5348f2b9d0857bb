"""Loads events, and dumps a store so that two can be compared."""

import json

from airflow_provider_rentgen.history.retention import apply_retention
from airflow_provider_rentgen.ingest.loader import Loader
from airflow_provider_rentgen.store.catalog import Catalog
from airflow_provider_rentgen.store.database import queries

FACT_TABLES = (
    "job",
    "dataset",
    "alias",
    "facet",
    "current_facet",
    "edge",
    "job_parent",
    "absent_parent",
    "run_day",
    "access_day",
)


def load(database, events, batch_events=10_000):
    """Events are dicts or bytes."""
    with Loader(database, batch_events) as loader:
        for position, event in enumerate(events, 1):
            loader.add(event if isinstance(event, bytes) else json.dumps(event).encode(), "test", position)
            if loader.full:
                loader.flush()
    return loader


def mark_complete(database, since="2000-01-01"):
    """As after an ingest and a census that found nothing more."""
    database.execute(queries("write")["record_source"], source="test")
    database.execute("DELETE FROM rentgen.census")
    database.execute("INSERT INTO rentgen.census VALUES ('airflow', %(since)s, now())", since=since)


def snapshot(database):
    """Every fact. The raw archive is left out, as its chunks follow the batches."""
    return {
        table: [row for (row,) in database.rows(f"SELECT entry::text FROM rentgen.{table} AS entry ORDER BY 1")]
        for table in FACT_TABLES
    }


def trim(database, days):
    """Applies retention, and returns the months that it dropped."""
    return apply_retention(Catalog(database), days).dropped
