"""Plans."""

import json
import time
from contextlib import contextmanager
from datetime import timedelta

from warehouse.events import table_name

from speed.site import median_seconds, rentgen


def full_name(table):
    return "{namespace}/{name}".format(**table_name(table))


def questions(world):
    """The world's own incident, and others on the most read sources, ever longer ago."""
    incident = world.incident
    reads = [read.table for dag in world.dags for task in dag.tasks for read in task.reads]
    sources = sorted({each for each in reads if each.name.startswith("raw")}, key=lambda t: (-reads.count(t), t.name))
    for tables, days_earlier in (
        ([sources[-1]], 0),
        ([incident.table], 0),
        ([incident.table], 3),  # near 1,000 steps among the million events
        (sources[:3], 7),
        (sources[:12], 30),
        (sources[:27], 36),  # near 20,000
    ):
        earlier = timedelta(days=min(days_earlier, world.days - 11))
        yield [*map(full_name, tables)], (incident.since - earlier).isoformat(), (incident.until - earlier).isoformat()


@contextmanager
def web(site, url):
    with site.airflow(f"web-{time.monotonic_ns()}") as airflow:
        airflow.use_rentgen(url)
        airflow.start("web")
        yield airflow


def get(client, path, **parameters):
    return client.get(path, params=parameters).raise_for_status()


def plans(site):
    events = site.million
    _time_plans(site, events)

    # The same plan from a store that holds only the last weeks.
    datasets, since, until = list(questions(events.world))[1]
    recent, recent_url = site.folder / "recent.jsonl", site.empty_store()
    first_day = (events.world.incident.since - timedelta(days=3)).date().isoformat().encode()
    with events.path.open("rb") as lines, recent.open("wb") as file:
        file.writelines(line for line in lines if line[14:24] >= first_day)  # each line opens with its eventTime
    rentgen(recent_url, "ingest", recent)
    site.settle(recent_url)
    seconds = median_seconds(lambda: rentgen(recent_url, "impact", *datasets, "--since", since, "--until", until), 5)
    print(f"the second of those, with no older history stored: command {seconds:.2f} s")

    print("another warehouse, whose reads and writes all name their slices:")
    _time_plans(site, site.events("sliced", 240, 16 if site.small else 50, seed=11, slices=True))


def _time_plans(site, events):
    url = site.store_of(events)
    with web(site, url) as airflow:
        for datasets, since, until in questions(events.world):
            _time_plan(url, airflow.client(), datasets, since, until)


def _time_plan(url, client, datasets, since, until):
    command = ("impact", *datasets, "--since", since, "--until", until, "--format", "json")
    steps = len(json.loads(rentgen(url, *command).output)["steps"])
    by_command = median_seconds(lambda: rentgen(url, *command), 3)
    by_http = median_seconds(lambda: get(client, "/rentgen/api/plan", dataset=datasets, since=since, until=until), 3)
    print(f"{steps:,} steps: command {by_command:.2f} s, REST {by_http:.2f} s", flush=True)
