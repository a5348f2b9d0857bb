"""Judges plans on the simulated warehouse, on a Postgres of its own."""

import argparse
import contextlib
import io
import json
import os
import sys
from collections import Counter

import msgspec
from warehouse.__main__ import check
from warehouse.events import render, table_name
from warehouse.world import World

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.impact.plan import Question
from airflow_provider_rentgen.ingest.loader import Loader
from airflow_provider_rentgen.sandbox.postgres import Postgres
from airflow_provider_rentgen.store.database import Database
from airflow_provider_rentgen.store.schema import upgrade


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


def judge_seeds(postgres, seeds, **world):
    """The sum of the verdicts."""
    template = postgres.template(f"plan_quality_{os.getpid()}", upgrade)
    total = Counter()
    try:
        for seed in seeds:
            with postgres.temporary_database(template=template) as url, Database.connect(url) as database:
                total.update(judge(database, seed, **world))
    finally:
        postgres.drop_database(postgres.database_url(template))
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 29], metavar=("FIRST", "LAST"))
    parser.add_argument("--dags", type=int, default=24)
    parser.add_argument("--days", type=int, default=14)
    arguments = parser.parse_args()
    seeds, left_dirty = range(arguments.seeds[0], arguments.seeds[1] + 1), 0
    with Postgres() as postgres:
        os.environ["RENTGEN_DATABASE_URL"] = postgres.url  # so that settings are not looked for in an Airflow
        for slices in (False, True):
            total = judge_seeds(postgres, seeds, slices=slices, dags=arguments.dags, days=arguments.days)
            ratios = {name: round(total[name] / total["least"], 2) for name in ("planned", "everything_downstream")}
            print("with slices:" if slices else "plain events:", dict(total), "times the least:", ratios)
            left_dirty += total["left_dirty"]
    return 1 if left_dirty else 0


if __name__ == "__main__":
    sys.exit(main())
