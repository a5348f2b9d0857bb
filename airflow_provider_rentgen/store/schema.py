"""Creates and upgrades the `rentgen` schema."""

from __future__ import annotations

from pathlib import Path

import sqlalchemy
from alembic import command, op
from alembic.config import Config

from airflow_provider_rentgen.errors import UnavailableError, cause_of
from airflow_provider_rentgen.store.database import MIGRATIONS, Database, latest_version, open_connection

OLDEST_POSTGRES = 14


def upgrade(dsn: str) -> tuple[str | None, str]:
    """Apply the missing migrations, all or none. Returns the versions before and after."""
    with Database(dsn) as database:
        before = database.version()
        server = int(database.value("SHOW server_version_num")) // 10_000
        encoding = database.value("SHOW server_encoding")
        schema_exists = database.value("SELECT to_regnamespace('rentgen') IS NOT NULL")
    if server < OLDEST_POSTGRES:
        raise UnavailableError(f"Postgres {server} is too old. Use Postgres {OLDEST_POSTGRES} or later.")
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise UnavailableError(f"The database's encoding is {encoding}. Use one created with ENCODING 'UTF8'.")
    if before is not None and before > latest_version():
        raise UnavailableError(f"The database is at the newer version {before}. Upgrade airflow-provider-rentgen.")

    engine = sqlalchemy.create_engine(
        "postgresql+psycopg2://", creator=lambda: open_connection(dsn), poolclass=sqlalchemy.pool.NullPool
    )
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('rentgen upgrade'))")
            if not schema_exists:  # IF NOT EXISTS alone needs a right that the owner of a ready schema may lack
                connection.exec_driver_sql("CREATE SCHEMA IF NOT EXISTS rentgen")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except sqlalchemy.exc.DBAPIError as error:
        cause = cause_of(error.orig)
        raise UnavailableError(
            f"The upgrade failed and changed nothing: {cause}. It needs a user who may create the schema `rentgen`."
        ) from error
    return before, latest_version()


def run_script(revision_file: str) -> None:
    """Run the SQL file that stands beside a revision."""
    script = Path(revision_file).with_suffix(".sql").read_text(encoding="utf-8")
    op.get_bind().execution_options(no_parameters=True).exec_driver_sql(script)
