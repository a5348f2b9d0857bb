"""Kafka offsets."""

from airflow_provider_rentgen.store.schema import run_script

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    run_script(__file__)
