"""A worker whose tasks emit through the transport."""

import gc
import json
import multiprocessing
import socket
import uuid
from contextlib import contextmanager

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState

from airflow_provider_rentgen.sandbox.process import HOST, free_port
from airflow_provider_rentgen.transport.spool import Spool

TRANSPORT = "airflow_provider_rentgen.transport.RentgenTransport"


def run_event(name="shop.load", padding=""):
    run = Run(str(uuid.uuid4()), facets={"padding": {"text": padding}})
    return RunEvent(eventTime="2026-03-01T00:00:00+00:00", eventType=RunState.START, run=run, job=Job("airflow", name))


def job_names(bodies):
    return [json.loads(body)["job"]["name"] for body in bodies]


class Worker:
    def __init__(self, monkeypatch, folder):
        self.set = monkeypatch.setenv
        self.spool = Spool(folder / "spool")
        self.set("RENTGEN_SPOOL_FOLDER", str(self.spool.folder))

    def use_kafka(self, servers, topic, *, up=True):
        self.set("AIRFLOW_CONN_RENTGEN_KAFKA", f"rentgen-kafka://{servers}/{topic}")
        self.expect(up)

    def use_database(self, url, *, up=True):
        self.set("AIRFLOW_CONN_RENTGEN_DEFAULT", url)
        self.expect(up)

    def lose_kafka(self):
        self.use_kafka(f"{HOST}:{free_port()}", "openlineage", up=False)

    def lose_database(self):
        self.use_database(f"postgresql://rentgen@{HOST}:{free_port()}/rentgen", up=False)

    def expect(self, up):
        """A busy test machine must not look like an outage, and an outage need not be waited out."""
        self.set("RENTGEN_DELIVERY_MILLISECONDS", "60000" if up else "100")

    def emit(self, *events):
        for event in events:
            OpenLineageClient(config={"transport": {"type": TRANSPORT}}).emit(event)

    def fork(self, work, *arguments):
        """As Airflow does: the child ends in `os._exit`."""
        process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
        gc.freeze()  # a child crashes if it collects a Kafka client that an earlier test left as garbage
        process.start()
        gc.unfreeze()
        return process

    @property
    def waiting(self):
        return len(self.spool.contents().events)


@pytest.fixture
def worker(monkeypatch, tmp_path):
    return Worker(monkeypatch, tmp_path)


@contextmanager
def silent_server():
    """The address of a server that takes connections and never answers."""
    with socket.create_server((HOST, 0)) as listener:
        yield f"{HOST}:{listener.getsockname()[1]}"
