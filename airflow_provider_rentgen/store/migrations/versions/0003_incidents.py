"""Incidents and recoveries."""

from airflow_provider_rentgen.store.schema import run_script

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    run_script(__file__)
