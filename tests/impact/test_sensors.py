"""Rule 4: damage passes to what follows a sensor on a task, a group or a DAG."""

import pytest

from tests.support.events import at, dag_run, task
from tests.support.plans import daily, plan_for, steps, waves

GRAPH = {"marts.build": ["marts.check"], "marts.check": [], "other": []}


def upstream_run(day, hour):
    return [
        *dag_run("a", hour, hour + 1, GRAPH, day=day),
        *task("a.marts.build", hour + 0.1, day=day, **daily("sales", "orders", day)),
        *task("a.marts.check", hour + 0.3, day=day, upstream=["marts.build"]),
        *task("a.other", hour + 0.3, day=day, **daily("names", "people", day)),
    ]


def waiting_run(day, hour, **target):
    fields = {"external_dag_id": "a", **target}
    sensor = task("b.wait", hour, hour + 2, day=day, operator="ExternalTaskSensor", fields=fields)
    return sensor + task("b.export", hour + 3, day=day, upstream=["wait"])


@pytest.mark.parametrize(
    ("target", "is_affected"),
    [
        ({"external_task_id": "marts.build"}, True),
        ({"external_task_ids": "['other', 'marts.check']"}, True),
        ({"external_task_group_id": "marts"}, True),
        ({}, True),
        ({"external_task_id": "other"}, False),
    ],
    ids=["a task", "a task behind it", "a group", "the DAG", "another task"],
)
def test_what_follows_a_sensor_on_an_affected_task_is_a_step(database, target, is_affected):
    runs = upstream_run(1, 1), waiting_run(1, 1, **target), upstream_run(2, 25), waiting_run(2, 25, **target)
    found = steps(plan_for(database, *runs))
    assert [name for name in found if name.startswith("b.")] == ["b.export@day1"] * is_affected


def test_it_reruns_after_what_the_sensor_waits_for(database):
    plan = plan_for(database, upstream_run(1, 1), waiting_run(1, 1, external_task_group_id="marts"))
    assert waves(plan) == [{"a.marts.build@day1"}, {"a.marts.check@day1"}, {"b.export@day1"}]
    assert plan.steps[-1].reason.kind == "sensed"


def test_a_sensor_that_waits_for_an_earlier_date_carries_that_runs_damage(database):
    sensors = [waiting_run(day, 24 * day, external_dates_filter=at(24 * (day - 2)).isoformat()) for day in (2, 3)]
    found = steps(plan_for(database, upstream_run(1, 1), upstream_run(2, 25), *sensors))
    assert [name for name in found if name.startswith("b.")] == ["b.export@day2"]
