"""Asks for plans, and reads them in a short form."""

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.impact.plan import Question
from tests.support.events import at
from tests.support.store import load, mark_complete


def question(dataset="orders", since=0, until=10, **more):
    return Question((dataset,), at(since), None if until is None else at(until), **more)


def plan_for(database, *runs, **asked):
    """Loads the runs, each a list of events. Unless told otherwise, `orders` was bad for the first ten hours."""
    assert load(database, [event for run in runs for event in run]).rejected == 0
    return connect.planner(database).plan(question(**asked))


def whole_plan_for(database, *runs, **asked):
    """The same on a store that lacks nothing, so that only the runs can raise doubts."""
    load(database, [event for run in runs for event in run])
    mark_complete(database)
    return plan_for(database, **asked)


def short(entry):
    """`dag.task@day1`, or the job's name outside Airflow."""
    return f"{entry.name}@{entry.run_id}" if entry.dag_id else entry.name


def steps(plan):
    return {short(step): step for step in plan.steps}


def waves(plan):
    last = max((step.wave for step in plan.steps), default=0)
    return [{short(step) for step in plan.steps if step.wave == wave} for wave in range(1, last + 1)]


def hazards(step):
    return {hazard.kind for hazard in step.hazards}


def doubts(plan):
    return [(doubt.kind, doubt.name) for doubt in plan.doubts]


def spots(plan):
    return {spot.kind for spot in plan.blind_spots}


def daily(target, source, day):
    """SQL that replaces one day of a table from the same day of another."""
    where = f"WHERE ds = '2026-03-{day:02}'"
    return {
        "reads": [source],
        "writes": [target],
        "sql": f"DELETE FROM {target} {where}; INSERT INTO {target} (ds, total) SELECT ds, total FROM {source} {where}",
    }


def snapshot(target, source, day=None):
    """SQL that replaces a whole table, from one day of another or from all of it."""
    where = f" WHERE ds = '2026-03-{day:02}'" if day else ""
    sql = f"TRUNCATE {target}; INSERT INTO {target} (ds, total) SELECT ds, total FROM {source}{where}"
    return {"reads": [source], "writes": [target], "sql": sql}


def append(target, source, day):
    sql = f"INSERT INTO {target} (ds, total) SELECT ds, total FROM {source} WHERE ds = '2026-03-{day:02}'"
    return {"reads": [source], "writes": [target], "sql": sql}


def upsert(target, source, day):
    select = f"SELECT id, total FROM {source} WHERE ds = '2026-03-{day:02}'"
    sql = f"INSERT INTO {target} (id, total) {select} ON CONFLICT (id) DO UPDATE SET total = excluded.total"
    return {"reads": [source], "writes": [target], "sql": sql}
