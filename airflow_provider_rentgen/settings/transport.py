"""Settings of the transport and of ingest."""

from airflow_provider_rentgen.settings import Setting, whole_number

KAFKA_CONN_ID = Setting(
    "kafka_conn_id",
    str,
    "rentgen_kafka",
    "The connection to Kafka. While rentgen_kafka does not exist, events go to the inbox table instead.",
)
SPOOL_FOLDER = Setting(
    "spool_folder",
    str,
    "",
    "Where each machine keeps the events that it could not deliver. Blank means rentgen-spool in Airflow's home.",
)
SPOOL_MEGABYTES = Setting(
    "spool_megabytes",
    whole_number,
    "1024",
    "The most that the spool holds. Past it, new events are dropped, and plans report the loss as a blind spot.",
)
DELIVERY_MILLISECONDS = Setting(
    "delivery_milliseconds",
    whole_number,
    "700",
    "How long the transport tries to deliver an event before it leaves the event in the spool.",
)
