"""Emits as Airflow's listener does: each event from a new fork, with a new transport, killed after 10 s."""

import json
import multiprocessing
import os
import sys
import time
import uuid

from airflow.providers.openlineage.plugins import listener  # noqa: F401  (a task has it loaded before it forks)
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState

from airflow_provider_rentgen.plugin import RentgenPlugin

FORK_LIMIT_SECONDS = 10


def emit():
    run = Run(str(uuid.uuid4()), facets={"padding": {"text": "x" * 5000}})
    event = RunEvent(eventTime="2026-06-01T00:00:00Z", eventType=RunState.START, run=run, job=Job("airflow", "a.b"))
    OpenLineageClient(config={"transport": json.loads(sys.argv[1])}).emit(event)


# Airflow loads the plugins before it forks, and ours looks at this setting.
os.environ["AIRFLOW__OPENLINEAGE__TRANSPORT"] = sys.argv[1]
RentgenPlugin.on_load()

seconds = []
for _ in range(int(sys.argv[2])):
    started = time.perf_counter()
    fork = multiprocessing.get_context("fork").Process(target=emit)
    fork.start()
    fork.join(FORK_LIMIT_SECONDS)
    fork.kill()
    seconds.append(time.perf_counter() - started)
print("\n", seconds)
