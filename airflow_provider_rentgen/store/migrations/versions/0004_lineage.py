"""Producers' tokens and what lineage queries need."""

from airflow_provider_rentgen.store.schema import run_script

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    run_script(__file__)
