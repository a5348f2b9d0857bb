"""Rules 1 to 4: who is affected. `orders` is bad from hour 0 to hour 10."""

import pytest

from airflow_provider_rentgen.history.words import Confirmation
from tests.support.events import WAREHOUSE, at, dag_run, run, table, task
from tests.support.plans import daily, hazards, plan_for, spots, steps, waves

SPARK_OPERATION, SPARK_APPLICATION = {"kind": "SPARK/SQL_JOB"}, {"kind": "SPARK/APPLICATION"}


@pytest.mark.parametrize(
    ("start", "end", "affected"),
    [
        (-2, -1, False),
        (-2, 1, True),
        (2, 3, True),
        (9, 12, True),
        (10.001, 11, True),  # its clock may be a few seconds fast
        (10.01, 11, False),
        (-5000, 12, True),
        (-5000, None, True),
    ],
)
def test_a_reader_is_affected_if_it_ran_at_any_time_in_the_window(database, start, end, affected):
    plan = plan_for(database, task("a.read", start, end, reads=["orders"]))
    assert list(steps(plan)) == ["a.read@day1"] * affected


def test_a_stream_that_named_its_input_months_ago_is_affected(database):
    stream = run("stream", -5000, None, reads=["orders"], writes=["clicks"], kind="FLINK/JOB")
    stopped = run("stopped", -5000, -100, reads=["orders"], kind="FLINK/JOB")
    plan = plan_for(database, stream, stopped, task("a.count", 50, reads=["clicks"]))
    assert waves(plan) == [{"stream"}, {"a.count@day1"}]
    assert "still_running" in hazards(plan.steps[0])


def test_stains_outlive_the_incident(database):
    plan = plan_for(
        database,
        task("a.build", 1, reads=["orders"], writes=["sales"]),
        task("b.early", 0.5, reads=["sales"]),
        task("b.late", 500, reads=["sales"]),
    )
    assert waves(plan) == [{"a.build@day1"}, {"b.late@day1"}]
    assert [step.certainty for step in plan.steps] == ["certain", "possible"]
    assert [(each.name.rpartition(".")[2], each.until) for each in plan.stained] == [
        ("orders", at(10)),
        ("sales", None),
    ]


def test_a_reader_that_overlaps_the_writer_is_affected_whichever_ends_first(database):
    plan = plan_for(
        database, task("a.build", -3, 1, reads=["orders"], writes=["sales"]), task("b.read", -4, -2, reads=["sales"])
    )
    assert set(steps(plan)) == {"a.build@day1", "b.read@day1"}


def test_every_input_feeds_every_output_of_a_task(database):
    plan = plan_for(
        database,
        task("a.build", 1, reads=["orders", "staff"], writes=["sales", "pay"]),
        task("b.sales", 20, reads=["sales"]),
        task("b.pay", 20, reads=["pay"]),
        task("b.staff", 20, reads=["staff"]),
    )
    assert waves(plan) == [{"a.build@day1"}, {"b.sales@day1", "b.pay@day1"}]


def test_an_application_is_followed_operation_by_operation_up_to_its_task(database):
    submit = task("a.submit", 1, 2)
    app = run("app", 1.1, 1.9, parent=submit, **SPARK_APPLICATION)
    plan = plan_for(
        database,
        submit,
        app,
        run("app.1", 1.2, 1.3, parent=app, reads=["orders"], writes=["scratch"], **SPARK_OPERATION),
        run("app.2", 1.4, 1.5, parent=app, reads=["scratch"], writes=["sales"], **SPARK_OPERATION),
        run("app.3", 1.6, 1.7, parent=app, reads=["staff"], writes=["pay"], **SPARK_OPERATION),
        task("b.sales", 20, reads=["sales"]),
        task("b.pay", 20, reads=["pay"]),
    )
    assert waves(plan) == [{"a.submit@day1"}, {"b.sales@day1"}]
    assert plan.steps[0].writes == [f"{WAREHOUSE}/shop.public.pay", f"{WAREHOUSE}/shop.public.sales"]


def test_rows_that_one_query_fetched_may_be_what_a_later_one_wrote(database):
    python = task("a.python", 1, 2)
    plan = plan_for(
        database,
        python,
        run("a.python.query.1", 1.9, 1.9, parent=python, reads=["orders"], kind="AIRFLOW/QUERY"),
        run("a.python.query.2", 1.95, 1.95, parent=python, reads=["staff"], writes=["sales"], kind="AIRFLOW/QUERY"),
        task("b.sales", 20, reads=["sales"]),
    )
    assert waves(plan) == [{"a.python@day1"}, {"b.sales@day1"}]


def test_operations_of_an_application_that_sent_nothing_are_one_step(database):
    app = run("app", 1, 2)
    operations = [run(f"app.{n}", n, n + 0.1, parent=app, reads=["orders"], **SPARK_OPERATION) for n in (1, 2)]
    plan = plan_for(database, *operations)
    assert [(step.external_run_id, step.job.name) for step in plan.steps] == [(app[0]["run"]["runId"], "app")]
    assert "missing_parent" in spots(plan)


def test_parents_that_form_a_cycle_are_one_step(database):
    one, other = run("one", 1, 2, id="x"), run("other", 1, 2, id="y")
    plan = plan_for(
        database,
        run("one", 1, 2, id="x", parent=other, reads=["orders"]),
        run("other", 1, 2, id="y", parent=one, reads=["orders"]),
        run("own", 1, 2, id="z", parent=run("own", 1, 2, id="z"), reads=["orders"]),
    )
    assert sorted(step.external_run_id for step in plan.steps) == ["x", "z"]


def test_each_instance_of_a_mapped_task_is_judged_by_itself(database):
    plan = plan_for(
        database,
        task("a.each", 1, map_index=0, reads=["orders"], writes=["sales"]),
        task("a.each", 1, map_index=1, reads=["staff"], writes=["pay"]),
        task("a.each", 1, map_index=2, reads=["orders"], writes=["sales"]),
        task("a.sum", 2, upstream=["each"]),
    )
    assert waves(plan) == [{"a.each[0]@day1", "a.each[2]@day1"}, {"a.sum@day1"}]


def test_tasks_whose_job_names_collide_keep_their_own_ids(database):
    dotted = task("x.b", 1, reads=["orders"], fields={"task_id": "b"})
    for event in dotted:
        event["job"]["name"] = "x.a.b"
        event["run"]["facets"]["airflow"] |= {"dag": {"dag_id": "x.a"}}
    plan = plan_for(database, dotted, task("x.a.b", 2, reads=["orders"]))
    assert {(step.dag_id, step.task_id) for step in plan.steps} == {("x.a", "b"), ("x", "a.b")}


def failed_on_day_2():
    """`build` succeeds on days 1, 3 and 4, and fails on day 2 before it reports anything."""
    runs = [task("a.build", 24 * (day - 2) + 1, day=day, **daily("sales", "orders", day)) for day in (1, 3, 4)]
    return [*runs, task("a.build", 1, day=2, state="FAIL")]


def test_a_task_that_failed_before_reporting_is_judged_by_its_other_runs(database):
    readers = [task("b.read", 100, day=day, **daily("report", "sales", day)) for day in (1, 2, 3)]
    plan = plan_for(database, *failed_on_day_2(), *readers)
    assert waves(plan) == [{"a.build@day2"}, {"b.read@day2"}]
    assert plan.steps[0].certainty == "possible"
    assert "assumed" in spots(plan)


def test_a_missing_output_is_the_whole_dataset_when_the_other_runs_show_no_pattern(database):
    plan = plan_for(
        database,
        task("a.build", -900, day=1, **daily("sales", "orders", 1)),
        task("a.build", 1, day=2, state="FAIL"),
        task("b.read", 100, day=9, **daily("report", "sales", 9)),
    )
    assert waves(plan) == [{"a.build@day2"}, {"b.read@day9"}]


def test_a_task_that_never_ran_brings_the_failed_task_that_blocks_it(database):
    graph = {"wait": ["build"], "build": []}
    plan = plan_for(
        database,
        dag_run("a", -24, -23, graph, day=1),
        task("a.wait", -24, day=1),
        task("a.build", -23.5, day=1, reads=["orders"], writes=["sales"]),
        dag_run("a", 1, 2, graph, day=2, states={"wait": "failed", "build": "upstream_failed"}),
        task("a.wait", 1, day=2, state="FAIL"),
    )
    assert waves(plan) == [{"a.wait@day2"}, {"a.build@day2"}]
    assert [step.reason.kind for step in plan.steps] == ["prepares", "read_incident"]


def test_a_failure_passes_downstream_even_if_the_dag_run_never_reported(database):
    first = task("a.first", 1, state="FAIL", reads=["orders"], fields={"downstream_task_ids": "['second']"})
    assert waves(plan_for(database, first)) == [{"a.first@day1"}, {"a.second@day1"}]


def test_downstream_tasks_are_affected_through_empty_ones_and_when_skipped(database):
    graph = {"read": ["join"], "join": ["mail", "branch"], "mail": [], "branch": [], "aside": []}
    plan = plan_for(
        database,
        dag_run("a", 1, 30, graph, empty=["join"], states={"branch": "skipped"}),
        task("a.read", 1, reads=["orders"]),
        task("a.mail", 20),
        task("a.aside", 2),
    )
    assert waves(plan) == [{"a.read@day1"}, {"a.mail@day1", "a.branch@day1"}]
    assert "no_outputs" in hazards(steps(plan)["a.mail@day1"])


def test_a_skipped_task_leaves_the_plan_once_someone_saw_it_rerun(database):
    graph = {"gate": ["rest"], "rest": []}
    runs = [
        dag_run("a", 1, 2, graph, states={"rest": "skipped"}),
        task("a.gate", 1, reads=["orders"]),
        task("a.gate", 20, attempt=2, reads=["orders"]),
    ]
    [step] = plan_for(database, *runs).steps
    assert step.task_id == "rest"
    assert plan_for(database, confirmations=(Confirmation(step.key, "rerun_by_hand", at(21)),)).steps == []


def test_a_setup_task_runs_again_before_the_task_that_needs_it(database):
    whole = dag_run("a", 1, 3, {"cluster": ["work"], "work": []})
    whole[0]["job"]["facets"]["airflow"]["tasks"]["cluster"]["is_setup"] = True
    plan = plan_for(database, whole, task("a.cluster", 1), task("a.work", 2, reads=["orders"]))
    assert waves(plan) == [{"a.cluster@day1"}, {"a.work@day1"}]


@pytest.mark.parametrize("names_its_parent", [True, False])
def test_a_triggered_dag_run_is_affected(database, names_its_parent):
    trigger = task("a.trigger", 2, upstream=["read"], fields={"trigger_dag_id": "b"})
    plan = plan_for(
        database,
        task("a.read", 1, reads=["orders"]),
        trigger,
        dag_run("b", -20, -19, {"send": []}, day=1),
        task("b.send", -20, day=1),
        dag_run("b", 2.05, 30, {"send": []}, day=2, parent=trigger if names_its_parent else None),
        task("b.send", 20, day=2),
    )
    assert waves(plan) == [{"a.read@day1"}, {"a.trigger@day1"}, {"b.send@day2"}]
    assert hazards(plan.steps[1]) == {"triggers_dags"}


def test_a_run_that_an_asset_started_reads_it_even_if_no_task_says_so(database):
    events = {"asset_events": [{"asset_uri": "postgres://db.example.com/shop/public/sales"}]}
    started = {"jobDependencies": {"upstream": [{"airflow": events}]}}
    plan = plan_for(
        database,
        task("a.build", 1, reads=["orders"], writes=["sales"]),
        dag_run("b", 20, 21, {"send": []}, run_facets=started),
        task("b.send", 20),
    )
    assert waves(plan) == [{"a.build@day1"}, {"b.send@day1"}]


def test_a_folder_and_its_files_overlap_but_two_files_do_not(database):
    def path(name):
        return {"namespace": "s3://lake", "name": name}

    plan = plan_for(
        database,
        task("a.export", 1, reads=["orders"], writes=[path("out/a.csv")]),
        task("b.folder", 20, reads=[path("out")], writes=[path("sums")]),
        task("b.sibling", 20, reads=[path("out/b.csv")]),
        task("b.namesake", 20, reads=[path("out2")]),
        task("c.file", 30, reads=[path("sums/part.csv")]),
    )
    assert waves(plan) == [{"a.export@day1"}, {"b.folder@day1"}, {"c.file@day1"}]


@pytest.mark.parametrize(
    "definition",
    [
        {"writes": ["recent"], "sql": "CREATE OR REPLACE VIEW recent AS SELECT * FROM orders"},
        {"writes": [table("recent", dbt_model={"config": {"materialized": "view"}})]},
    ],
)
def test_a_reader_of_a_view_reads_its_tables_at_that_time(database, definition):
    plan = plan_for(
        database,
        task("a.define", -3000, reads=["orders"], **definition),
        task("b.during", 1, reads=["recent"]),
        task("b.after", 20, reads=["recent"]),
    )
    assert list(steps(plan)) == ["b.during@day1"]


def test_a_dbt_model_reads_what_its_sql_names(database):
    build = run("dbt", 1, 2, kind="DBT/JOB")
    model = {"parent": build, "kind": "DBT/MODEL"}
    plan = plan_for(
        database,
        build,
        run("dbt.test", 1.1, 1.2, reads=["orders"], **model),
        run("dbt.sales", 1.3, 1.4, writes=["sales"], sql="select * from shop.public.orders", **model),
        run("dbt.seed", 1.5, 1.6, writes=["regions"], **model),
        task("b.sales", 20, reads=["sales"]),
        task("b.regions", 20, reads=["regions"]),
    )
    assert waves(plan) == [{"dbt"}, {"b.sales@day1"}]


def test_a_try_that_never_ended_is_over_once_its_dag_run_is(database):
    skipped = task("a.read", -50, None, reads=["orders"])
    assert plan_for(database, skipped, dag_run("a", -50, -49, {"read": []}, states={"read": "skipped"})).steps == []
