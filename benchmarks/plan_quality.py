"""Judges plans on the simulated warehouse: `python benchmarks/plan_quality.py ADMIN_DATABASE_URL [options]`."""

import argparse
import contextlib
import io
import json
import sys
from collections import Counter

import msgspec
from stores import empty_store
from warehouse.__main__ import check
from warehouse.events import render, table_name
from warehouse.world import World

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.impact.plan import Question
from airflow_provider_rentgen.ingest.loader import Loader
from airflow_provider_rentgen.store.database import Database


def judge(database, seed, *, slices, dags=24, days=14, noticed_after=7):
    """Loads one world into an empty store, plans its incident, and carries the plan out on the hidden truth."""
    world = World(seed, dags, days, noticed_after)
    with Loader(database) as loader:
        for run in world.history():
            for event in render(run, slices):
                loader.add(msgspec.json.encode(event), "warehouse", 0)
    plan = connect.planner(database).plan(question_of(world))
    with contextlib.redirect_stdout(io.StringIO()) as verdict:
        check(World(seed, dags, days, noticed_after), msgspec.to_builtins(plan.steps))
    return json.loads(verdict.getvalue())


def question_of(world):
    incident, name = world.incident, table_name(world.incident.table)
    columns = (incident.column,) if incident.column else ()
    return Question((f"{name['namespace']}/{name['name']}",), incident.since, incident.until, columns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("admin_url", help="a Postgres server on which databases may be created")
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 29], metavar=("FIRST", "LAST"))
    parser.add_argument("--dags", type=int, default=24)
    parser.add_argument("--days", type=int, default=14)
    arguments = parser.parse_args()
    left_dirty = 0
    for slices in (False, True):
        total = Counter()
        for seed in range(arguments.seeds[0], arguments.seeds[1] + 1):
            with empty_store(arguments.admin_url) as url, Database.connect(url) as database:
                verdict = judge(database, seed, slices=slices, dags=arguments.dags, days=arguments.days)
            total.update(verdict)
            if verdict["left_dirty"]:
                print(f"seed {seed}: {verdict}")
        ratios = {name: round(total[name] / total["least"], 3) for name in ("planned", "everything_downstream")}
        print("with slices:" if slices else "plain events:", dict(total), ratios)
        left_dirty += total["left_dirty"]
    return 1 if left_dirty else 0


if __name__ == "__main__":
    sys.exit(main())
