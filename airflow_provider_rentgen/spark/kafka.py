"""Translates the Kafka connection, which is written for librdkafka, for Java's client."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.ingest.topic import Topic

CLIENT_PACKAGE = "org.apache.kafka:kafka-clients:3.9.1"  # the last line that runs on Java 8 and talks to old brokers

_SERIALIZER = "org.apache.kafka.common.serialization.StringSerializer"
_MAX_EVENT_BYTES = str(32 * 2**20)
_DEFAULTS = {
    "key.serializer": _SERIALIZER,
    "value.serializer": _SERIALIZER,
    "acks": "all",
    "compression.type": "gzip",
    # Java's client would drop an event of over 1 MB before compressing it. The broker's limit applies after.
    "max.request.size": _MAX_EVENT_BYTES,
    "buffer.memory": str(2 * int(_MAX_EVENT_BYTES)),
}
_SAME_NAMES = ("bootstrap.servers", "security.protocol", "client.id", "compression.type", "client.dns.lookup")
_LOGIN_MODULES = {"PLAIN": "plain.PlainLoginModule", "SCRAM-SHA-256": "scram.ScramLoginModule"}
_LOGIN_MODULES["SCRAM-SHA-512"] = _LOGIN_MODULES["SCRAM-SHA-256"]
_PEM = {
    "ssl.ca": ("ssl.truststore.type", "ssl.truststore.certificates"),
    "ssl.certificate": ("ssl.keystore.type", "ssl.keystore.certificate.chain"),
    "ssl.key": ("ssl.keystore.type", "ssl.keystore.key"),
}


def producer_properties(topic: Topic, secrets_file: str) -> tuple[dict[str, str], str]:
    """Properties that hold no secret, and the text of the file in which they refer to their secrets.

    Spark shows its settings on command lines, in its UI and in its event log, so the client itself reads the file.
    """
    config = topic.client_config
    properties = _DEFAULTS | {name: config[name] for name in _SAME_NAMES if name in config}
    secrets = {}
    protocol = properties["security.protocol"] = properties.get("security.protocol", "PLAINTEXT").upper()
    if protocol.startswith("SASL"):
        properties["sasl.mechanism"], secrets["sasl.jaas.config"] = _login(config)
    if protocol.endswith("SSL"):
        for prefix, (type_property, name) in _PEM.items():
            if pem := _pem(config, prefix):
                properties[type_property], secrets[name] = "PEM", pem
        if "ssl.keystore.location" in config:
            properties |= {"ssl.keystore.type": "PKCS12", "ssl.keystore.location": config["ssl.keystore.location"]}
        secrets |= {name: config[name] for name in ("ssl.key.password", "ssl.keystore.password") if name in config}
        if config.get("ssl.endpoint.identification.algorithm") == "none":
            # The listener drops a blank setting, but not a reference to one.
            secrets["ssl.endpoint.identification.algorithm"] = ""
    if secrets:
        properties["config.providers"] = "file"
        properties["config.providers.file.class"] = "org.apache.kafka.common.config.provider.FileConfigProvider"
        properties |= {name: f"${{file:{secrets_file}:{name}}}" for name in secrets}
    return properties, "".join(f"{name}={_escaped(value)}\n" for name, value in secrets.items())


def _login(config: Mapping[str, str]) -> tuple[str, str]:
    mechanism = (config.get("sasl.mechanism") or config.get("sasl.mechanisms") or "GSSAPI").upper()
    if mechanism not in _LOGIN_MODULES:
        raise InputError(
            f"The Kafka connection uses {mechanism}, which cannot be handed on to Spark. "
            "Give the job its own spark.openlineage.transport settings."
        )
    user, password = (
        config.get(name, "").replace("\\", "\\\\").replace('"', '\\"') for name in ("sasl.username", "sasl.password")
    )
    module = f"org.apache.kafka.common.security.{_LOGIN_MODULES[mechanism]}"
    return mechanism, f'{module} required username="{user}" password="{password}";'


def _pem(config: Mapping[str, str], prefix: str) -> str | None:
    location = config.get(f"{prefix}.location")
    if location in (None, "probe"):
        return config.get(f"{prefix}.pem")
    path = Path(str(location))
    try:
        files = sorted([*path.glob("*.pem"), *path.glob("*.crt")]) if path.is_dir() else [path]
        return "\n".join(file.read_text(encoding="utf-8") for file in files)
    except (OSError, UnicodeError):
        raise InputError(f"The Kafka connection's {prefix}.location, {path}, is not a readable PEM file.") from None


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r").replace(" ", "\\ ")
