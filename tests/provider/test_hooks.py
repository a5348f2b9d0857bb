import json

import pytest
from psycopg2.extensions import parse_dsn

from airflow_provider_rentgen.errors import InputError, UnavailableError
from airflow_provider_rentgen.hooks.database import RentgenHook
from airflow_provider_rentgen.hooks.kafka import RentgenKafkaHook


@pytest.fixture
def connect(monkeypatch):
    def set_connection(conn_id, value):
        monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", value if isinstance(value, str) else json.dumps(value))

    return set_connection


def test_a_postgres_connection_keeps_odd_passwords_and_tls(connect):
    fields = {"conn_type": "postgres", "host": " db ", "schema": "lineage", "login": "me", "password": "a' b\\@/%"}
    connect("rentgen_default", {**fields, "extra": {"sslmode": "verify-full", "cursor": "dictcursor"}})
    expected = {"host": "db", "dbname": "lineage", "user": "me", "password": "a' b\\@/%", "sslmode": "verify-full"}
    assert parse_dsn(RentgenHook().dsn()) == expected


def test_a_mistyped_option_is_refused_and_not_dropped(connect):
    connect("rentgen_default", "postgres://me:hunter2@db/lineage?sslmdoe=require")
    with pytest.raises(InputError, match="sslmdoe") as raised:
        RentgenHook().dsn()
    assert "hunter2" not in str(raised.value)


def test_missing_connections():
    assert RentgenKafkaHook().topic_if_configured() is None
    with pytest.raises(UnavailableError, match="no connection rentgen_default"):
        RentgenHook().dsn()


def test_the_test_button(connect, database_url):
    assert RentgenHook().test_connection()[0] is False
    connect("rentgen_default", database_url)
    assert RentgenHook().test_connection()[0] is True


@pytest.mark.parametrize(
    ("connection", "name", "config"),
    [
        ("rentgen-kafka://k:9092", "openlineage", {"bootstrap.servers": "k:9092"}),
        ("rentgen-kafka://k:9092/events?acks=1", "events", {"bootstrap.servers": "k:9092", "acks": "1"}),
        ({"host": "a, b:9093", "port": 9092}, "openlineage", {"bootstrap.servers": "a:9092,b:9093"}),
        (
            {"extra": {"bootstrap.servers": ["a:1", "b:1"], "topic": "t", "enable.idempotence": False}},
            "t",
            {"bootstrap.servers": "a:1,b:1", "enable.idempotence": "false"},
        ),
        (
            "rentgen-kafka://me:secret@k:9092?sasl.mechanisms=SCRAM-SHA-512",
            "openlineage",
            {
                "bootstrap.servers": "k:9092",
                "security.protocol": "SASL_SSL",
                "sasl.mechanism": "SCRAM-SHA-512",
                "sasl.username": "me",
                "sasl.password": "secret",
            },
        ),
    ],
)
def test_forms_of_the_kafka_connection(connect, connection, name, config):
    connect("rentgen_kafka", connection if isinstance(connection, str) else {"conn_type": "kafka", **connection})
    topic = RentgenKafkaHook().topic()
    assert (topic.name, topic.client_config) == (name, config)
    assert "secret" not in repr(topic)
