"""Rule 5: what ends a stain. `orders` is bad from hour 0 to hour 10."""

import pytest

from airflow_provider_rentgen.history.words import Confirmation
from tests.support.events import WAREHOUSE, at, dag_run, run, table, task
from tests.support.plans import append, daily, hazards, plan_for, short, spots, steps, waves

BUILD = daily("sales", "orders", 1)
LATE_READER = task("b.late", 40, reads=["sales"])


def changed(change, **more):
    return {"writes": [table("sales", lifecycleStateChange={"lifecycleStateChange": change}, **more)]}


def declared(mode):
    writes = [{"namespace": WAREHOUSE, "name": "shop.public.sales", "mode": mode}]
    return {"run_facets": {"rentgen": {"writes": writes}}}


def test_a_clean_rerun_ends_the_stain_but_not_for_those_who_read_it_before(database):
    plan = plan_for(
        database,
        task("a.build", 1, **BUILD),
        task("b.between", 15, reads=["sales"]),
        task("a.build", 20, attempt=2, **BUILD),
        LATE_READER,
    )
    assert list(steps(plan)) == ["b.between@day1"]
    assert [short(link) for link in plan.chain(plan.steps[0].key)] == ["b.between@day1", "a.build@day1"]
    assert list(map(short, plan.repaired)) == ["a.build@day1"]


def test_a_rerun_on_inputs_that_are_still_stained_repairs_nothing(database):
    report = daily("report", "sales", 1)
    plan = plan_for(
        database, task("a.build", 1, **BUILD), task("b.report", 15, **report), task("b.report", 20, attempt=2, **report)
    )
    assert waves(plan) == [{"a.build@day1"}, {"b.report@day1"}]


@pytest.mark.parametrize(
    ("fix", "proves"),
    [
        ({"writes": ["sales"], "sql": "TRUNCATE sales; INSERT INTO sales VALUES (1)"}, True),
        ({"writes": ["sales"], "sql": "DROP TABLE sales; CREATE TABLE sales AS SELECT 1 AS total"}, True),
        ({"writes": ["sales"], "sql": "DELETE FROM sales WHERE ds <= '2026-03-05'"}, True),
        ({"writes": ["sales"], "sql": "DELETE FROM sales WHERE ds = '2026-03-02'"}, False),
        ({"writes": ["sales"], "sql": "DELETE FROM sales WHERE ds = '2026-03-01' AND total < 0"}, False),
        ({"writes": ["sales"], "sql": "TRUNCATE sales", "state": "FAIL"}, False),
        (changed("TRUNCATE"), True),
        (changed("TRUNCATE", day="2026-03-02"), False),
        (changed("TRUNCATE", subset="broken"), False),
        (changed("OVERWRITE"), False),
        (changed("CREATE"), False),
        (declared("replace"), True),
        (declared(None), False),
    ],
)
def test_only_proof_lets_another_task_end_a_stain(database, fix, proves):
    plan = plan_for(database, task("a.build", 1, **BUILD), task("fix.it", 20, **fix), LATE_READER)
    assert ({"a.build@day1", "b.late@day1"} & set(steps(plan))) == (
        set() if proves else {"a.build@day1", "b.late@day1"}
    )
    assert list(map(short, plan.superseded)) == ["a.build@day1"] * proves


def test_a_replacement_that_overlapped_the_bad_write_proves_nothing(database):
    fix = task("fix.it", 2, 20, writes=["sales"], sql="TRUNCATE sales")
    assert "b.late@day1" in steps(plan_for(database, task("a.build", 1, 3, **BUILD), fix, LATE_READER))


def test_marking_a_task_successful_proves_nothing(database):
    failed = task("a.build", 1, state="FAIL", **BUILD)
    marked = task("a.build", None, 20, **BUILD)
    assert waves(plan_for(database, failed, marked, LATE_READER)) == [{"a.build@day1"}, {"b.late@day1"}]


def test_a_rerun_that_skipped_itself_proves_nothing(database):
    plan = plan_for(
        database,
        dag_run("a", 1, 2, {"build": []}),
        task("a.build", 1, **BUILD),
        dag_run("a", 20, 21, {"build": []}, clear=1, states={"build": "skipped"}),
        task("a.build", 20, attempt=2, **BUILD),
        LATE_READER,
    )
    assert waves(plan) == [{"a.build@day1"}, {"b.late@day1"}]


def test_an_operation_that_failed_under_a_successful_rerun_repairs_nothing(database):
    def attempt(number, start, state):
        submit = task("a.submit", start, start + 1, attempt=number)
        write = {"reads": ["orders"], "writes": ["sales"], "kind": "SPARK/SQL_JOB"}
        return submit + run("app.write", start + 0.1, start + 0.2, parent=submit, state=state, **write)

    plan = plan_for(database, attempt(1, 1, "COMPLETE"), attempt(2, 20, "FAIL"), LATE_READER)
    assert waves(plan) == [{"a.submit@day1"}, {"b.late@day1"}]


def test_a_rerun_that_wrote_another_day_leaves_the_bad_one(database):
    again = task("a.build", 20, attempt=2, **daily("sales", "orders", 2))
    plan = plan_for(database, task("a.build", 1, **BUILD), again, LATE_READER)
    assert list(steps(plan)) == ["b.late@day1"]
    assert "not_rewritten" in spots(plan)


def test_the_rerun_of_an_append_counts_only_once_its_rows_were_deleted(database):
    adds = append("sales", "orders", 1)
    plan = plan_for(database, task("a.add", 1, **adds), task("a.add", 20, attempt=2, **adds), LATE_READER)
    assert waves(plan) == [{"a.add@day1"}, {"b.late@day1"}]
    assert plan.steps[0].needs_person
    assert plan_for(database, confirmations=(Confirmation(plan.steps[0].key, "rows_deleted", at(19)),)).steps == []


def test_a_merge_that_never_updates_the_bad_column_is_like_an_append(database):
    insert = "INSERT INTO sales (id, total, note) SELECT id, total, note FROM orders"
    sql = f"{insert} ON CONFLICT (id) DO UPDATE SET note = excluded.note"
    merge = task("a.merge", 1, reads=["orders"], writes=["sales"], sql=sql)
    assert "appends" in hazards(plan_for(database, merge, columns=("total",)).steps[0])
    assert "appends" not in hazards(plan_for(database, columns=("note",)).steps[0])


def test_a_run_outside_airflow_is_repaired_on_a_persons_word(database):
    [step] = plan_for(database, run("nightly", 1, 2, reads=["orders"], writes=["sales"])).steps
    too_early, in_time = (Confirmation(step.key, "rerun_by_hand", at(hour)) for hour in (5, 20))
    assert waves(plan_for(database, LATE_READER, confirmations=(too_early,))) == [{"nightly"}, {"b.late@day1"}]
    assert plan_for(database, confirmations=(in_time,)).steps == []


def test_a_persons_word_does_not_stand_in_for_a_tasks_own_events(database):
    [step] = plan_for(database, task("a.build", 1, **BUILD)).steps
    assert len(plan_for(database, confirmations=(Confirmation(step.key, "rerun_by_hand", at(20)),)).steps) == 1


def test_a_model_that_is_rebuilt_before_it_is_read_is_clean_within_one_attempt(database):
    def attempt(number, start):
        build = task("a.dbt", start, start + 1, attempt=number)
        model = {"parent": build, "kind": "DBT/MODEL"}
        first = run("sales", start + 0.1, start + 0.2, reads=["orders"], writes=["sales"], **model)
        return build + first + run("report", start + 0.3, start + 0.4, reads=["sales"], writes=["report"], **model)

    assert plan_for(database, attempt(1, 1), attempt(2, 20), task("b.late", 40, reads=["report"])).steps == []
