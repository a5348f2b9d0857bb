"""Ingest: rate, memory and disk."""

import itertools
import json
import os
import statistics
import sys

from confluent_kafka import Producer

from airflow_provider_rentgen.transport.keys import message_key
from speed.site import finish, rentgen, start, stored_bytes

OPERATOR = """
import sys, time
from airflow_provider_rentgen.operators.ingest import RentgenIngestOperator
operator = RentgenIngestOperator(task_id="ingest", worker=int(sys.argv[1]), workers=int(sys.argv[2]))
started = time.time()
accepted = operator.execute({})["accepted"]
print("\\n", [started, time.time(), accepted])
"""


def from_files(site):
    others = {
        "another warehouse, with slices": site.events("sliced", 96, 40, seed=41, slices=True),
        "a small one": site.events("small", 12, 11, seed=77),
    }
    for name, events in {"the standard warehouse": site.standard, **others}.items():
        urls = [site.empty_store() for _ in range(3)]
        runs = [rentgen(url, "ingest", events.path) for url in urls]
        seconds = statistics.median(run.seconds for run in runs)
        print(
            f"{name}: {events.count:,} events in {seconds:.2f} s, {events.count / seconds:,.0f}/s,"
            f" {runs[0].peak_megabytes:.0f} MB, {stored_bytes(urls[0]) / events.count:.0f} bytes stored each"
        )
        if site.peer and events is site.standard:
            url, peer_seconds = site.peer.load_file(events)
            print(
                f"  Data.Rentgen: {events.count / peer_seconds:,.0f}/s,"
                f" {stored_bytes(url) / events.count:.0f} bytes stored each; {peer_seconds / seconds:.1f} times",
                flush=True,
            )


def from_kafka(site):
    events, topic = site.standard, site.kafka.create_topic(partitions=4)
    producer = Producer({"bootstrap.servers": site.kafka.servers, "compression.type": "lz4", "linger.ms": 50})
    with events.path.open("rb") as lines:
        for number, line in enumerate(lines):
            producer.produce(topic, line, message_key(line))
            if number % 5000 == 0:
                producer.flush()
    producer.flush()

    def drain(workers):
        variables = {
            "AIRFLOW_CONN_RENTGEN_DEFAULT": site.empty_store(),
            "AIRFLOW_CONN_RENTGEN_KAFKA": f"rentgen-kafka://{site.kafka.servers}/{topic}",
        }
        running = [start([sys.executable, "-c", OPERATOR, worker, workers], **variables) for worker in range(workers)]
        done = [finish(each) for each in running]
        starts, ends, counts = zip(*(json.loads(each.output.splitlines()[-1]) for each in done), strict=True)
        assert sum(counts) == events.count
        return max(ends) - min(starts), max(each.peak_megabytes for each in done)

    medians = {}
    for workers in (1, 2):
        medians[workers], megabytes = sorted(drain(workers) for _ in range(3))[1]
        print(f"the operator, {workers} at once: {events.count / medians[workers]:,.0f}/s, {megabytes:.0f} MB each")
    if site.peer:
        seconds = site.peer.consume(topic, events.count)
        print(f"  Data.Rentgen's consumer: {events.count / seconds:,.0f}/s; {seconds / medians[1]:.1f} times")


def a_million(site):
    """In three commands: a tenth or so, the bulk, and the same number of events again."""
    events, url = site.million, site.empty_store()
    edge, rates = min(100_000, events.count // 10), []
    with events.path.open("rb") as lines:
        for name, count in (("first", edge), ("middle", events.count - 2 * edge), ("last", edge)):
            part = site.folder / "part.jsonl"
            with part.open("wb") as file:
                file.writelines(itertools.islice(lines, count))
                file.flush()
                os.fsync(file.fileno())
            run = rentgen(url, "ingest", part)
            rates.append(count / run.seconds)
            print(f"the {name} {count:,}: {rates[-1]:,.0f}/s, {run.peak_megabytes:.0f} MB", flush=True)
    print(f"last against first: {rates[2] / rates[0]:.0%}; {stored_bytes(url) / events.count:.0f} bytes stored each")
    site.loaded[events.path] = url
