"""What Rentgen costs the Airflow around it: the transport, imports, and the pace of a recovery."""

import json
import shutil
import statistics
import sys
from pathlib import Path

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.demo.shop import DAG_IDS, SOURCE, Shop
from airflow_provider_rentgen.history.keys import instance_key
from airflow_provider_rentgen.recovery.model import Approval, Draft
from airflow_provider_rentgen.sandbox.process import HOST, free_port, wait_until
from airflow_provider_rentgen.store.database import Database
from speed.site import finish, median_seconds, rentgen, start

IMPORT = """
import time
from airflow.sdk import DAG
started = time.perf_counter()
from airflow_provider_rentgen import appends, declare, downstream_of, impacted_by, never_rerun, reads, replaces
print(time.perf_counter() - started)
"""


def transport(site):
    topic = site.kafka.create_topic()
    for state, servers, times in (("up", site.kafka.servers, 30), ("down", f"{HOST}:{free_port()}", 3)):
        stock = {"type": "kafka", "topic": topic, "config": {"bootstrap.servers": servers, "log_level": 0}}
        ours = {"type": "airflow_provider_rentgen.transport.RentgenTransport"}
        for name, config in (("Rentgen's", ours), ("the stock", stock)):
            command = [sys.executable, "-P", Path(__file__).with_name("emit_in_forks.py"), json.dumps(config), times]
            done = finish(start(command, AIRFLOW_CONN_RENTGEN_KAFKA=f"rentgen-kafka://{servers}/{topic}"))
            seconds = json.loads(done.output.splitlines()[-1])
            figures = f"median {statistics.median(seconds) * 1000:,.0f} ms, worst {max(seconds) * 1000:,.0f} ms"
            print(f"broker {state}, {name} transport, for an event in a new fork: {figures}", flush=True)


def start_up(site):
    seconds = statistics.median(
        float(finish(start([sys.executable, "-c", IMPORT])).output.split()[-1]) for _ in range(5)
    )
    print(f"importing the helpers in a DAG file: {seconds * 1000:.0f} ms")
    url = site.empty_store()
    for command in (["--help"], ["impact", "--help"], ["dead-letters"], ["incident", "list"]):
        print(f"rentgen {' '.join(command)}: {median_seconds(lambda words=command: rentgen(url, *words), 5):.2f} s")


def recovery(site):
    """In a real Airflow. A step is queued only after it is cleared, so this is an upper bound."""
    url = site.empty_store()
    with site.airflow("recovery") as airflow, Database.connect(url) as database:
        airflow.use_rentgen(url)
        shop = Shop(airflow, site.postgres.create_database())
        shop.install()
        shutil.copytree(Path(__file__).parents[2] / "dags", airflow.dags_folder, dirs_exist_ok=True)
        airflow.start("web", "scheduler", "dag-processor", "triggerer")
        since, until = shop.play().as_text()
        shop.ingest_lineage(url)
        recoveries = connect.recoveries(database)
        incident = recoveries.incidents.declare(Draft(datasets=[SOURCE], since=since, until=until))
        preview = recoveries.incidents.preview(incident.id)
        started = recoveries.approve(incident.id, Approval(digest=preview.digest))
        wait_until(lambda: recoveries.get(started.id).finished_at, "the recovery")
        rows = airflow.query(
            "SELECT dag_id, run_id, task_id, map_index, queued_dttm, end_date FROM task_instance"
            " WHERE dag_id IN %(ids)s",
            ids=DAG_IDS,
        )
        state = recoveries.get(started.id).state
    times = {instance_key(*row[:4]): row[4:] for row in rows}
    steps = {step.id: step for step in preview.plan.steps}
    waits = [
        (times[step.key][0] - max(times[steps[before].key][1] for before in step.after)).total_seconds()
        for step in steps.values()
        if step.after
    ]
    print(
        f"{len(steps)} steps, ended {state}; from a step's last prerequisite until Airflow has queued it:"
        f" median {statistics.median(waits):.1f} s, worst {max(waits):.1f} s"
    )
