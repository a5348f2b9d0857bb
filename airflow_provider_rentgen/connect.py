"""Finds the lineage database, for commands, pages, operators and helpers alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_provider_rentgen.endpoints import database_dsn
from airflow_provider_rentgen.store.database import Database

if TYPE_CHECKING:
    from airflow_provider_rentgen.store.catalog import Catalog


def open_database() -> Database:
    """A connection whose schema is known to be current. Use it in a `with` block."""
    return Database.connect(database_dsn())


def catalog(database: Database) -> Catalog:
    from airflow_provider_rentgen.store.catalog import Catalog

    return Catalog(database)
