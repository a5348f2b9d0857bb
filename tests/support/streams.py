"""Puts events into Kafka and the inbox, and checks what ingest made of them."""

import json
import os
import subprocess
import sys

from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition

from airflow_provider_rentgen.ingest.kafka import drain_topic
from airflow_provider_rentgen.ingest.tally import Tally
from airflow_provider_rentgen.ingest.topic import Topic
from airflow_provider_rentgen.store.database import Database, queries
from tests.support.events import table, task
from tests.support.store import load, snapshot

# So that a fault in mid-read meets a consumer that still needs the broker.
LITTLE_READ_AHEAD = {"queued.min.messages": "1", "max.partition.fetch.bytes": "1000"}


def history(count, *, first=0, hours_apart=0.25):
    """`count` events, all different, of tasks that share datasets. Another `first` gives other runs."""
    events = []
    for number in range(first, first + count):
        reads, writes = [table(f"t{number % 23}", columns=["id"])], [f"t{(number + 1) % 23}"]
        name = f"dag{number % 7}.task{number % 5}"
        both = task(name, number * hours_apart, attempt=number + 1, reads=reads, writes=writes)
        events.append(json.dumps(both[number % 2]).encode())
    return events


def publish(kafka, topic, events, *, partitions=(0,), key=None, **config):
    def check(error, _):
        assert error is None

    producer = Producer({"bootstrap.servers": kafka.servers, **config})
    for number, event in enumerate(events):
        producer.produce(topic, event, key, partition=partitions[number % len(partitions)], on_delivery=check)
    assert producer.flush(120) == 0


def messages(kafka, topic):
    """The keys and values in a topic of one partition."""
    consumer = Consumer({"bootstrap.servers": kafka.servers, "group.id": "tests", "enable.partition.eof": True})
    consumer.assign([TopicPartition(topic, 0, 0)])
    found = []
    while not (message := consumer.poll(120)).error():
        found.append((message.key(), message.value()))
    assert message.error().code() == KafkaError._PARTITION_EOF
    consumer.close()
    return found


def drain(database, kafka, topic, share=None, **config):
    tally = Tally()
    drain_topic(database, Topic(topic, {"bootstrap.servers": kafka.servers, **config}), tally, share)
    return tally


def fill_inbox(database, events):
    database.execute(queries("sources")["add_to_inbox"], bodies=list(events))


def inbox(database):
    return [bytes(body) for (body,) in database.rows("SELECT body FROM rentgen.inbox ORDER BY id")]


def gaps(database):
    return database.records("SELECT source, reason, since, until FROM rentgen.gap ORDER BY found_at, reason")


def archived(database):
    return database.value("SELECT coalesce(sum(event_count), 0) FROM rentgen.raw_chunk")


def assert_holds_exactly(database, events, new_database):
    """Facts would hide a second copy of an event. The raw archive's count does not."""
    assert archived(database) == len(events)
    with new_database() as url, Database.connect(url) as clean:
        assert load(clean, events).accepted == len(events)
        assert snapshot(database) == snapshot(clean)


def rentgen(*arguments, database_url, **options):
    environment = {**os.environ, "RENTGEN_DATABASE_URL": database_url}
    command = [sys.executable, "-m", "airflow_provider_rentgen", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False, **options)
