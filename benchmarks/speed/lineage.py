"""Lineage, search and pages."""

import os
import shutil
import statistics
import time
from contextlib import ExitStack
from datetime import timedelta
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright
from warehouse.events import AIRFLOW_NAMESPACE, table_name
from warehouse.world import EPOCH

from airflow_provider_rentgen.store.database import Database
from speed.answers import full_name, get, questions, web
from speed.site import median_seconds


def over_http(site):
    """Downstream, ten jobs deep, over the whole history, from the loads of the five most read sources."""
    world = site.standard.world
    reads = [read.table for dag in world.dags for task in dag.tasks for read in task.reads]
    loads = [task for dag in world.dags if dag.layer == 0 for task in dag.tasks]
    starts = sorted(loads, key=lambda task: -reads.count(task.output))[:5]
    url, window = site.store_of(site.standard), {"since": (EPOCH - timedelta(days=1)).isoformat()}
    with web(site, url) as airflow, ExitStack() as stack, Database(url) as database:
        if site.peer:
            peer_url = site.peer.load_file(site.standard)[0]
            site.settle(peer_url)
            peer, peer_database = (
                stack.enter_context(site.peer.server(peer_url)),
                stack.enter_context(Database(peer_url)),
            )
        ours, theirs = {}, {}
        for task in starts:
            name = f"{task.dag.dag_id}.{task.task_id}"
            run_id = database.value(
                "SELECT run_id FROM rentgen.run_day JOIN rentgen.job ON job.id = job_id"
                " WHERE name = %(name)s ORDER BY day OFFSET 7 LIMIT 1",
                name=name,
            )
            # Depth counts edges here, and a job with its dataset is two of them.
            for grain, asked in {
                "job": {"start": f"{AIRFLOW_NAMESPACE}/{name}", "grain": "task", "depth": 20},
                "run": {"start": f"run:{run_id}", "grain": "run", "depth": 20},
                "column": {"start": full_name(task.output), "grain": "column", "depth": 10},
            }.items():
                path, more = "/rentgen/api/lineage/graph", {"direction": "downstream", "limit": 10_000}
                ours.setdefault(grain, []).append(_time_get(airflow.client(), path, **asked, **more, **window))
            if site.peer:
                for grain, (path, asked) in _peer_questions(peer_database, task, name, run_id).items():
                    more = {"direction": "DOWNSTREAM", "depth": 10}
                    theirs.setdefault(grain, []).append(_time_get(peer, path, **asked, **more, **window))
    for grain, timings in ours.items():
        line = f"by {grain}: {_summary(timings)}"
        if site.peer:
            ratio = sum(each[0] for each in theirs[grain]) / sum(each[0] for each in timings)
            line += f"; Data.Rentgen {_summary(theirs[grain])}; {ratio:.1f} times"
        print(line)


def _peer_questions(database, task, name, run_id):
    job_id = database.value("SELECT job_id FROM run WHERE id = %(id)s", id=run_id)
    dataset_id = database.value("SELECT id FROM dataset WHERE name = %(name)s", name=table_name(task.output)["name"])
    assert job_id and dataset_id, f"Data.Rentgen did not store {name}"
    columns = {"start_node_id": dataset_id, "granularity": "DATASET", "include_column_lineage": True}
    return {
        "job": ("/jobs/lineage", {"start_node_id": job_id, "granularity": "JOB"}),
        "run": ("/runs/lineage", {"start_node_id": run_id, "granularity": "RUN"}),
        "column": ("/datasets/lineage", columns),
    }


def _time_get(client, path, **parameters):
    """The seconds, and the number of nodes in the answer."""
    nodes = get(client, path, **parameters).json()["nodes"]
    count = sum(map(len, nodes.values())) if isinstance(nodes, dict) else len(nodes)
    return median_seconds(lambda: get(client, path, **parameters), 5), count


def _summary(timings):
    seconds, nodes = (statistics.mean(column) for column in zip(*timings, strict=True))
    return f"{seconds * 1000:.0f} ms for {nodes:,.0f} nodes"


def pages(site):
    world = site.million.world
    table, ([dataset], since, until) = world.incident.table, list(questions(world))[1]
    with web(site, site.store_of(site.million)) as airflow, sync_playwright() as playwright:
        client = airflow.client()
        typed = [text[:length] for text in (table.name, "l3_02", "nothing") for length in range(1, len(text) + 1)]
        seconds = [median_seconds(lambda q=q: get(client, "/rentgen/api/lineage/search", q=q), 3) for q in typed]
        print(
            f"search as you type: median {statistics.median(seconds) * 1000:.0f} ms, worst {max(seconds) * 1000:.0f} ms"
        )

        chromium = os.environ.get("RENTGEN_TEST_CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        token = client.headers["Authorization"].removeprefix("Bearer ")
        for name, address in {
            "incidents": "/",
            "health": "/health",
            "plan": f"/plan?{urlencode({'dataset': dataset, 'since': since, 'until': until})}",
            "dataset": f"/dataset?{urlencode({'name': dataset})}",
            "explorer": f"/lineage?{urlencode({'dataset': dataset})}",
            "matrix": "/matrix",
        }.items():
            seconds = statistics.median(_load_page(browser, airflow, token, address) for _ in range(3))
            print(f"the {name} page, with an empty cache, until all its data is drawn: {seconds:.2f} s", flush=True)
        browser.close()


def _load_page(browser, airflow, token, address):
    with browser.new_context() as context:
        context.add_cookies([{"name": "_token", "value": token, "url": airflow.url}])
        page = context.new_page()
        replies = []
        page.on("response", lambda reply: replies.append(reply))
        started = time.perf_counter()
        page.goto(f"{airflow.url}/rentgen/#{address}", wait_until="commit")
        page.wait_for_function("() => document.querySelector('main > *') && !document.querySelector('.loading')")
        seconds = time.perf_counter() - started
        assert all(reply.ok for reply in replies), page.inner_text("body")
        return seconds
