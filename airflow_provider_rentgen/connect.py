"""Finds the lineage database, for commands, pages, operators and helpers alike."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from airflow_provider_rentgen.settings import DATABASE_URL_VARIABLE
from airflow_provider_rentgen.store.database import Database

if TYPE_CHECKING:
    from airflow_provider_rentgen.store.catalog import Catalog


def database_dsn() -> str:
    if url := os.environ.get(DATABASE_URL_VARIABLE):
        return url
    from airflow_provider_rentgen.hooks.database import RentgenHook

    return RentgenHook().dsn()


def open_database() -> Database:
    """A connection whose schema is known to be current. Use it in a `with` block."""
    return Database.connect(database_dsn())


def catalog(database: Database) -> Catalog:
    from airflow_provider_rentgen.store.catalog import Catalog

    return Catalog(database)
