"""Settings of recoveries."""

from airflow_provider_rentgen.settings import Setting, whole_number

API_CONN_ID = Setting(
    "airflow_api_conn_id",
    str,
    "rentgen_airflow_api",
    "On Airflow 3, the connection with which the recovery DAG clears task instances.",
)
PROOF_WAIT_SECONDS = Setting(
    "proof_wait_seconds",
    whole_number,
    "300",
    "How long a recovery waits for the events of its reruns, and for runs that they triggered, before its verdict.",
)
