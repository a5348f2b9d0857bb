"""Pulls lineage for the command and the operator alike, with the deployment's settings and connections."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy.engine import Engine

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.ingest.pulled.names import Place
from airflow_provider_rentgen.ingest.pulled.pull import Pulled, pull_files, pull_views, store
from airflow_provider_rentgen.ingest.pulled.views import engine_at, place_of
from airflow_provider_rentgen.settings.impact import PRIORITY_TAGS


def pull(
    paths: Sequence[str],
    views: str,
    *,
    schemas: Sequence[str],
    namespace: str,
    database: str,
    dialect: str,
    source: str,
    prune: bool,
    dry_run: bool = False,
) -> Pulled:
    """`views` is a warehouse's URL, or the id of an Airflow connection to it."""
    if bool(paths) == bool(views):
        raise InputError("Give either files or a warehouse whose views to read.")
    if paths and len(schemas) > 1:
        raise InputError("Files take one schema: the one in which their short names lie.")
    with connect.open_database() as lineage_database:
        catalog = connect.catalog(lineage_database)
        if views:
            engine, own = _warehouse(views)
            place = Place(namespace or own.namespace, database or own.database, dialect=dialect)
            pulled = pull_views(catalog, engine, place, schemas)
        else:
            place = Place(namespace, database, "".join(schemas), dialect)
            pulled = pull_files(catalog, paths, place, source=source, prune=prune, priorities=PRIORITY_TAGS.get())
        if not dry_run:
            store(catalog, pulled)
    return pulled


def _warehouse(views: str) -> tuple[Engine, Place]:
    if "://" in views:
        engine = engine_at(views)
        return engine, place_of(engine)
    from airflow.providers.openlineage.sqlparser import SQLParser

    from airflow_provider_rentgen.airflow_compat import BaseHook, find_connection

    if (connection := find_connection(views)) is None:
        raise InputError("Airflow has no connection with that id. Give one, or the warehouse's URL.")
    try:
        hook = BaseHook.get_hook(views)
        engine = hook.get_sqlalchemy_engine()
    except Exception as error:  # providers raise what they like, and may quote a password
        raise InputError(
            f"The connection {views} gives no SQLAlchemy engine ({type(error).__name__}). "
            f"Check that it is a database's, and that the provider for {connection.conn_type} is installed."
        ) from None
    # The names that Airflow's own events use for this connection, so that the edges meet.
    if info := hook.get_openlineage_database_info(connection):
        return engine, Place(SQLParser.create_namespace(info), info.database or place_of(engine).database)
    return engine, place_of(engine)
