"""Settings of the database."""

from airflow_provider_rentgen.settings import Setting, whole_number

CONN_ID = Setting("conn_id", str, "rentgen_default", "The connection to the Postgres database that holds lineage.")
RETENTION_DAYS = Setting(
    "retention_days",
    whole_number,
    "0",
    "Keep at least this many days of events. Older months are dropped whole. 0 keeps everything.",
)
