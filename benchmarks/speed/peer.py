"""Data.Rentgen, in an environment of its own, with the settings that suit it best."""

import os
import platform
import secrets
import sys
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import httpx

from airflow_provider_rentgen.sandbox.process import HOST, Process, free_port, is_listening, run
from airflow_provider_rentgen.sandbox.tools import cache_folder
from airflow_provider_rentgen.store.database import Database

REQUIREMENT = "data-rentgen[server,consumer,postgres]==0.7.2"
BATCH_EVENTS = 10_000
OPTIONAL_PARTS = ("STATIC_FILES", "MONITORING", "REQUEST_ID", "APPLICATION_VERSION", "CORS")


class Peer:
    def __init__(self, site):
        self._site = site
        self._loaded = {}

    @cached_property
    def python(self):
        folder = cache_folder() / f"data-rentgen-0.7.2-python-{platform.python_version()}"
        if not (folder / "installed").exists():
            run([sys.executable, "-m", "venv", "--clear", folder])
            run([folder / "bin/python", "-m", "pip", "install", "--quiet", REQUIREMENT])
            (folder / "installed").touch()
        return folder / "bin/python"

    def empty_store(self):
        url = self._site.postgres.create_database()
        with Database(url) as database:
            # It commits row by row, so it gains much from not waiting for the disk. Rentgen does wait.
            database.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = off")
        self._run(url, "-m", "data_rentgen.db.migrations", "upgrade", "head")
        months = ("--start", "2026-05-01T00:00:00Z", "--end", "2026-11-01T00:00:00Z", "--granularity", "month")
        self._run(url, "-m", "data_rentgen.db.scripts.create_partitions", *months)
        return url

    def load_file(self, events):
        """The store, and the seconds that its own parsing, extracting and saving took."""
        if events.path not in self._loaded:
            url = self.empty_store()
            output = self._run(url, Path(__file__).with_name("peer_load.py"), events.path, str(BATCH_EVENTS))
            self._loaded[events.path] = url, float(output.split()[-1])
        return self._loaded[events.path]

    def consume(self, topic, count):
        """The seconds from its consumer's first fetch to its last commit."""
        from confluent_kafka import Consumer, TopicPartition

        kafka, group = self._site.kafka, f"peer-{topic}"
        environment = self._environment(
            self.empty_store(),
            KAFKA__BOOTSTRAP_SERVERS=f'["{kafka.servers}"]',
            CONSUMER__TOPICS_LIST=f'["{topic}"]',
            CONSUMER__GROUP_ID=group,
            CONSUMER__AUTO_OFFSET_RESET="earliest",
            CONSUMER__MAX_RECORDS=str(BATCH_EVENTS),
            CONSUMER__MAX_PARTITION_FETCH_BYTES=str(50 << 20),
        )
        log = self._site.folder / f"{group}.log"
        command = [self.python, "-m", "data_rentgen.consumer", "--host", HOST, "--port", str(free_port())]
        consumer = Process("Data.Rentgen's consumer", command, log, env=environment, cwd=self._site.folder)
        watcher = Consumer({"bootstrap.servers": kafka.servers, "group.id": group})
        partitions = [TopicPartition(topic, n) for n in watcher.list_topics(topic).topics[topic].partitions]
        try:
            consumer.wait_until(lambda: "Extracting events" in log.read_text())
            started = time.perf_counter()
            while sum(max(0, each.offset) for each in watcher.committed(partitions)) < count or not _is_idle(log):
                consumer.check()
                time.sleep(0.5)
            return time.perf_counter() - started
        finally:
            watcher.close()
            consumer.stop()

    @contextmanager
    def server(self, url):
        """A client that is logged in to its API."""
        port, secret = free_port(), secrets.token_hex(32)
        environment = self._environment(
            url,
            AUTH__ACCESS_TOKEN__SECRET_KEY=secret,
            AUTH__PERSONAL_TOKENS__SECRET_KEY=secret,
            LOGGING__ROOT__LEVEL="WARNING",  # by default it logs several lines for each level of a graph
            **{f"SERVER__{extra}__ENABLED": "false" for extra in OPTIONAL_PARTS},
        )
        command = [self.python, "-m", "data_rentgen.server", "--host", HOST, "--port", str(port)]
        folder = self._site.folder
        server = Process("Data.Rentgen's server", command, folder / "peer-server.log", env=environment, cwd=folder)
        try:
            server.wait_until(lambda: is_listening(port))
            with httpx.Client(base_url=f"http://{HOST}:{port}/v1", timeout=600, trust_env=False) as client:
                login = client.post("/auth/token", data={"username": "benchmark", "password": "any"})
                client.headers["Authorization"] = f"Bearer {login.raise_for_status().json()['access_token']}"
                yield client
        finally:
            server.stop()

    def _run(self, url, *arguments):
        return run([self.python, "-P", *arguments], env=self._environment(url), cwd=self._site.folder)

    def _environment(self, url, **settings):
        settings["DATABASE__URL"] = url.replace("postgresql:", "postgresql+asyncpg:")
        own = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return own | {f"DATA_RENTGEN__{name}": value for name, value in settings.items()}


def _is_idle(log):
    """It may commit a batch's offsets before it has saved the batch."""
    text = log.read_text()
    return text.count("Extracting events") == text.count("Saved successfully")
