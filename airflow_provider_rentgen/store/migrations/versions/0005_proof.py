"""The census, answers, vouches, and stored plans whose steps state what they require."""

from airflow_provider_rentgen.store.schema import run_script

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    run_script(__file__)
