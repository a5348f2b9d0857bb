"""Settings of the database."""

from airflow_provider_rentgen.settings import Setting, whole_number

CONN_ID = Setting("conn_id", str, "rentgen_default", "The connection to the Postgres database that holds lineage.")
CENSUS_DAYS = Setting(
    "census_days", whole_number, "30", "How many days of Airflow's own records the census takes in when it first runs."
)
RETENTION_DAYS = Setting(
    "retention_days",
    whole_number,
    "0",
    "Keep at least this many days of events. Older months are dropped whole. 0 keeps everything.",
)
