"""The settings that make Spark report lineage."""

from __future__ import annotations

import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow_provider_rentgen.endpoints import kafka_topic
from airflow_provider_rentgen.errors import InputError, RentgenError, UnavailableError
from airflow_provider_rentgen.ingest.topic import KafkaClients, Topic
from airflow_provider_rentgen.settings.spark import JARS, LISTENER_VERSION
from airflow_provider_rentgen.spark import installation, kafka
from airflow_provider_rentgen.spark.relay import relay, sender

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

LISTENER = "io.openlineage.spark.agent.OpenLineageSparkListener"
REPORTED_NODES = "spark.openlineage.filter.allowedSparkNodes"

_TRANSPORT = "spark.openlineage.transport"
_CHATTY_LOGGER = "io.openlineage.spark.agent.lifecycle.SparkOpenLineageExtensionVisitorWrapper"
_SECRETS_FILE = "rentgen-kafka.properties"
_PROBE_SECONDS = 5
_NODES = ";".join(f"org.apache.spark.sql.catalyst.plans.logical.{n}" for n in ("Aggregate", "Project", "Repartition"))
_LISTENER_DEFAULTS = {
    "spark.openlineage.columnLineage.datasetLineageEnabled": "true",
    # Without this, count() and most collect() calls report no read, and a plan would miss the task.
    REPORTED_NODES: f"[{_NODES}]",
}
# Spark waits for the listener before it stops. With a copy on disk, the listener need not wait long for Kafka.
_IMPATIENT = {"max.block.ms": "5000", "request.timeout.ms": "10000", "delivery.timeout.ms": "15000"}
_ONE_MACHINE = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}


@contextmanager
def spark_lineage(
    conf: Mapping[str, object] | None = None,
    *,
    events_file: str | Path | None = None,
    remote_driver: bool = False,
    properties_file: str | None = None,
    context: Any = None,
) -> Iterator[dict[str, str]]:
    """Gives `conf` with all that lineage needs added. Start and stop Spark inside the block.

    The settings hold no secret. In a task, the job becomes a child of that task's run.
    """
    own = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in (conf or {}).items()}
    inherited = installation.default_conf(properties_file) | own
    added = _LISTENER_DEFAULTS | _parent(context)
    lists = {"spark.extraListeners": [LISTENER], **_jars()}
    send = sender(events_file)
    with tempfile.TemporaryDirectory(prefix="rentgen-spark-") as name:
        folder = Path(name)
        copy = folder / "events.jsonl"
        to_kafka = None
        if events_file is None and any(setting.startswith(_TRANSPORT) for setting in own):
            log.info("The job has a transport of its own, which is left as it is.")
        elif remote_driver:
            added |= _remote_transport(folder)
            if (folder / _SECRETS_FILE).exists():
                lists["spark.files"] = [str(folder / _SECRETS_FILE)]
        else:
            to_kafka = None if events_file else _usable_kafka(folder)
            added |= _local_transport(copy, to_kafka)
        try:
            yield added | own | {setting: _joined(inherited.get(setting, ""), more) for setting, more in lists.items()}
        finally:
            relay(copy, send, only_last=to_kafka is not None)


@contextmanager
def spark_session(
    name: str, conf: Mapping[str, object] | None = None, *, events_file: str | Path | None = None
) -> Iterator[SparkSession]:
    """A new session that reports its lineage, and is stopped when the block ends."""
    with spark_lineage(conf, events_file=events_file) as settings, started(name, settings) as spark:
        yield spark


@contextmanager
def started(name: str, settings: Mapping[str, str]) -> Iterator[SparkSession]:
    from pyspark.core.context import SparkContext
    from pyspark.sql import SparkSession

    if SparkContext._active_spark_context is not None:
        raise InputError("Spark is already running in this process, and its lineage settings are fixed. Stop it first.")
    inherited = installation.default_conf() | dict(settings)
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ or "PYSPARK_SUBMIT_ARGS" in os.environ
    local = inherited.get("spark.master", "" if submitted else os.environ.get("MASTER", "local")).startswith("local")
    defaults = {setting: value for setting, value in _ONE_MACHINE.items() if local and setting not in inherited}
    try:
        spark = SparkSession.builder.appName(name).config(map={**defaults, **settings}).getOrCreate()
    except Exception as error:
        if "JAVA_GATEWAY_EXITED" in str(error):
            raise UnavailableError(
                "Spark did not start, and the lines above say why. It needs Java 17 or later, and either access to "
                "a Maven repository or the setting [rentgen] spark_jars."
            ) from None
        if f"ClassNotFoundException: {LISTENER}" in str(error):
            raise UnavailableError(
                "Spark cannot find OpenLineage's listener. Check [rentgen] spark_jars, "
                "or restart Python if it has already run Spark without the listener."
            ) from None
        raise
    try:
        _quieten(spark)
        yield spark
    finally:
        spark.stop()


def _quieten(spark: SparkSession) -> None:
    """For every query, the listener warns at length about connectors' extensions, whether or not there are any."""
    jvm: Any = spark._jvm
    log4j = jvm.org.apache.logging.log4j
    log4j.core.config.Configurator.setLevel(_CHATTY_LOGGER, log4j.Level.ERROR)


def application_name(text: str) -> str:
    """A name that the listener keeps as it is."""
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_") or "spark"


def _jars() -> dict[str, list[str]]:
    if not (jars := JARS.get()):
        listener = f"io.openlineage:openlineage-spark_{installation.scala_version()}:{LISTENER_VERSION.get()}"
        return {"spark.jars.packages": [listener, kafka.CLIENT_PACKAGE]}
    return {} if jars == ("installed",) else {"spark.jars": list(jars)}


def _joined(existing: str, added: list[str]) -> str:
    """A package that the job already has, in any version, is not added."""
    items = [item.strip() for item in existing.split(",") if item.strip()]
    held = {*items, *(item.rpartition(":")[0] for item in items if item.count(":") == 2 and "/" not in item)}
    return ",".join(items + [item for item in added if not {item, item.rpartition(":")[0]} & held])


def _parent(context: Any) -> dict[str, str]:
    if context is None and "airflow" in sys.modules:
        from airflow_provider_rentgen.airflow_compat import current_context

        context = current_context()
    if context is None:
        return {}
    from airflow.providers.openlineage.utils.spark import inject_parent_job_information_into_spark_properties

    parent: dict[str, str] = inject_parent_job_information_into_spark_properties({}, context)
    return parent | {
        "spark.openlineage.namespace": parent["spark.openlineage.parentJobNamespace"],
        # Tasks that share an application's name, such as the operator's default, would otherwise be one job.
        "spark.openlineage.appName": application_name(parent["spark.openlineage.parentJobName"] + "_spark"),
    }


def _local_transport(copy: Path, to_kafka: dict[str, str] | None) -> dict[str, str]:
    # The thread pool ends with the first session of a JVM, and every later session would lose its events.
    settings = {"type": "composite", "continueOnFailure": "true", "withThreadPool": "false"}
    settings |= _under("transports.copy", {"type": "file", "location": str(copy)})
    return _under(_TRANSPORT, settings | _under("transports.kafka", to_kafka or {}))


def _remote_transport(folder: Path) -> dict[str, str]:
    if (topic := kafka_topic()) is None:
        raise UnavailableError(
            "A Spark driver in the cluster cannot reach the inbox. Add the connection rentgen_kafka, run the driver "
            "in client mode, or give the job its own spark.openlineage.transport settings."
        )
    # Spark puts the files that it ships in the driver's working directory.
    return _under(_TRANSPORT, _kafka_transport(topic, folder, _SECRETS_FILE, {}))


def _usable_kafka(folder: Path) -> dict[str, str] | None:
    try:
        if (topic := kafka_topic()) is None:
            return None
        transport = _kafka_transport(topic, folder, str(folder / _SECRETS_FILE), _IMPATIENT)
        _probe(topic)
    except RentgenError as error:
        log.warning("Spark's lineage will be sent when the job ends, not while it runs. %s", error)
        return None
    return transport


def _probe(topic: Topic) -> None:
    from confluent_kafka import KafkaException, Producer

    clients = KafkaClients(topic)
    try:
        clients.make(Producer, {}).list_topics(topic.name, timeout=_PROBE_SECONDS)
    except KafkaException as error:
        raise clients.failure(error.args[0]) from None


def _kafka_transport(topic: Topic, folder: Path, secrets_seen_at: str, more: Mapping[str, str]) -> dict[str, str]:
    properties, secrets = kafka.producer_properties(topic, secrets_seen_at)
    if secrets:
        (folder / _SECRETS_FILE).touch(0o600)
        (folder / _SECRETS_FILE).write_text(secrets, encoding="utf-8")
    return {"type": "kafka", "topicName": topic.name, **_under("properties", {**properties, **more})}


def _under(prefix: str, settings: Mapping[str, str]) -> dict[str, str]:
    return {f"{prefix}.{name}": value for name, value in settings.items()}
