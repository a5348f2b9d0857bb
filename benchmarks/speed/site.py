"""The servers, events and loaded stores that the measurements share. Each is made when it is first needed."""

import os
import re
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
from warehouse.events import render
from warehouse.world import World

from airflow_provider_rentgen.sandbox import postgres
from airflow_provider_rentgen.sandbox.airflow import Airflow
from airflow_provider_rentgen.sandbox.kafka import Kafka
from airflow_provider_rentgen.store.database import Database
from airflow_provider_rentgen.store.schema import upgrade
from speed.peer import Peer

RENTGEN = Path(sys.executable).with_name("rentgen")


@dataclass
class Events:
    world: World
    path: Path
    count: int


@dataclass
class Finished:
    seconds: float
    peak_megabytes: float
    output: bytes


class Site:
    def __init__(self, servers, folder, seed, *, small, with_peer):
        self.servers, self.folder, self.seed, self.small = servers, folder, seed, small
        postgres.SETTINGS["fsync"] = "on"  # the sandbox turns it off; all else is Postgres's default
        self.postgres = servers.enter_context(postgres.Postgres())
        self.peer = Peer(self) if with_peer else None
        self.loaded = {}

    @cached_property
    def kafka(self):
        return self.servers.enter_context(Kafka(self.folder / "kafka"))

    @cached_property
    def standard(self):
        return self.events("standard", 240, 14)

    @cached_property
    def million(self):
        return self.events("million", 480, 16 if self.small else 120)

    def events(self, name, dags, days, *, seed=0, slices=False):
        world = World(self.seed + seed, max(12, dags // 10) if self.small else dags, days, noticed_after=7)
        path, count = self.folder / f"{name}.jsonl", 0
        with path.open("wb") as file:
            for run in world.history():
                for event in render(run, slices):
                    file.write(msgspec.json.encode(event) + b"\n")
                    count += 1
            os.fsync(file.fileno())  # or the kernel would write it out during the measurement
        return Events(world, path, count)

    def empty_store(self):
        url = self.postgres.create_database()
        upgrade(url)
        return url

    def store_of(self, events):
        if events.path not in self.loaded:
            self.loaded[events.path] = self.empty_store()
            rentgen(self.loaded[events.path], "ingest", events.path)
        self.settle(self.loaded[events.path])
        return self.loaded[events.path]

    def airflow(self, name):
        return Airflow(self.folder / name, self.postgres)

    def settle(self, url):
        """As autovacuum leaves a database within a minute or two."""
        with Database(url) as database:
            database.execute("VACUUM ANALYZE")
            database.execute("CHECKPOINT")

    def postgres_version(self):
        with Database(self.postgres.url) as database:
            return database.value("SHOW server_version").split()[0]


def rentgen(url, *arguments):
    return finish(start([RENTGEN, *arguments], RENTGEN_DATABASE_URL=url))


def start(command, **variables):
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=os.environ | variables)
    peaks = [0]
    threading.Thread(target=_watch_memory, args=(process.pid, peaks), daemon=True).start()
    return started, process, peaks


def _watch_memory(pid, peaks):
    """The figure that comes with the exit status starts at the parent's own size."""
    with suppress(OSError):
        while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peaks.append(int(found[1]) / 1024)
            time.sleep(0.05)


def finish(running):
    started, process, peaks = running
    output = process.stdout.read()
    if process.wait():
        sys.exit(f"{process.args} failed: {output[-2000:].decode()}")
    return Finished(time.perf_counter() - started, max(peaks), output)


def median_seconds(work, times):
    def once():
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(times))


def stored_bytes(url):
    """Of every table outside the system's own schemas, with its indexes."""
    with Database(url) as database:
        return database.value(
            "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relkind IN ('r', 'm')"
            " AND relnamespace::regnamespace::text IN ('rentgen', 'public')"
        )
