"""Settings of rerun plans."""

from airflow_provider_rentgen.settings import Setting, comma_separated

PRIORITY_TAGS = Setting(
    "priority_tags", comma_separated, "P0,P1,P2,P3,P4", "The DAG tags that give a priority, most urgent first."
)
