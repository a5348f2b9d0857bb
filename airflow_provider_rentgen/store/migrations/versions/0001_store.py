"""Lineage facts, the raw archive and the dead letters."""

from airflow_provider_rentgen.store.schema import run_script

revision = "0001"
down_revision = None


def upgrade() -> None:
    run_script(__file__)
