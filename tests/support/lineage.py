"""Asks lineage questions, and reads the answers by name."""

import contextlib
import http.client
import uuid
from urllib.parse import urlsplit

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, Run, RunEvent, RunState

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.lineage.model import Query
from airflow_provider_rentgen.store.database import Database
from tests.support.store import load


@contextlib.contextmanager
def stored(new_database, events):
    with new_database() as url, Database.connect(url) as database:
        load(database, events)
        yield database


def ask(database, start, who=None, **fields):
    return connect.lineage(database, who).graph(Query(start=start, **fields))


def label(node):
    name = f"{node.dataset_name}.{node.name}" if node.dataset_name else node.name
    return name.removeprefix("shop.").removeprefix("public.")


def names(graph, node_type=None):
    return {label(node) for node in graph.nodes if node_type in (None, node.type)}


def edges(graph, kind=None):
    """By the names of their ends."""
    known = {node.id: label(node) for node in graph.nodes}
    return {(known[edge.source], known[edge.target]): edge for edge in graph.edges if kind in (None, edge.kind)}


def emit(url, token, name, **options):
    """Posts, with the stock client, that the job `name` read the topic `clicks`."""
    transport = {"type": "http", "url": url, "auth": {"type": "api_key", "apiKey": token}, **options}
    event = RunEvent(
        eventType=RunState.COMPLETE,
        eventTime="2026-03-01T00:00:00Z",
        run=Run(str(uuid.uuid4())),
        job=Job("flink", name),
        inputs=[InputDataset("kafka://broker:9092", "clicks")],
    )
    OpenLineageClient(config={"transport": transport}).emit(event)


def post_half(url, token):
    """Announces an event, sends the start of it, and hangs up."""
    address = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=60)) as connection:
        headers = {"Authorization": f"Bearer {token}", "Content-Length": "1000"}
        connection.request("POST", address.path, b'{"eventTime": ', headers)
