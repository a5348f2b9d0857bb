"""What comes of leaving steps out, on plans that the planner made."""

from tests.support.events import task
from tests.support.plans import append, daily, plan_for, snapshot
from tests.support.recovery import Bench


class Steering(Bench):
    """Names steps as `dag.task@day1`."""

    def __init__(self, database, *runs):
        super().__init__(database, plan_for(database, *runs).steps)
        self.names = {step.id: f"{step.job.name}@{step.run_id}" for step in self.steps}

    def ids(self, name):
        return [number for number, each in self.names.items() if each == name]

    def excluding(self, name):
        exclusion = self.incidents.exclusion(self.incident.id, self.keys(self.ids(name)))
        left_out, wrong = ({self.names[each] for each in ids} for ids in (exclusion.left_out, exclusion.stay_wrong))
        return left_out, wrong, {dataset.rpartition(".")[2] for dataset in exclusion.datasets}

    def state_of(self, name):
        return [self.states()[number - 1] for number in self.ids(name)]


def staged(day, hour):
    stage = task("a.stage", hour, day=day, **snapshot("staging", "orders", day))
    return stage + task("a.publish", hour + 1, day=day, upstream=["stage"], **daily("mart", "staging", day))


def pair(day, hour, map_indexes=(None,)):
    delete = task("a.delete", hour, day=day, writes=["t"], sql=f"DELETE FROM t WHERE ds = '2026-03-0{day}'")
    inserts = (
        task("a.insert", hour + 1, day=day, map_index=index, upstream=["delete"], **append("t", "orders", day))
        for index in map_indexes
    )
    return delete + [event for insert in inserts for event in insert]


def test_only_what_depends_on_the_data_stays_wrong(database):
    bench = Steering(
        database,
        task("a.load", 1, **daily("sales", "orders", 1)),
        task("a.load", 2, day=2, **daily("sales", "orders", 2)),
        task("a.mail", 1.5, upstream=["load"]),
        task("b.sum", 3, **daily("totals", "sales", 1)),
        task("c.other", 3, **daily("other", "orders", 1)),
    )
    assert bench.excluding("a.load@day1") == ({"a.load@day1"}, {"a.mail@day1", "b.sum@day1"}, {"sales", "totals"})


def test_damage_is_followed_past_later_runs_but_not_through_a_refilled_staging_table(database):
    bench = Steering(database, staged(1, 1), staged(2, 4), task("b.sum", 20, **snapshot("totals", "mart")))
    assert bench.excluding("a.stage@day1") == ({"a.stage@day1", "a.publish@day1"}, {"b.sum@day1"}, {"mart", "totals"})


def test_old_runs_are_left_out_with_the_newest_that_would_cover_them(database):
    bench = Steering(database, staged(1, 1), staged(2, 30))
    assert bench.excluding("a.stage@day2")[0] == {"a.stage@day1", "a.publish@day1", "a.stage@day2"}
    assert bench.start(excluded=bench.ids("a.stage@day2")).states() == ["excluded"] * 3


def test_a_step_is_left_out_with_the_one_that_prepares_or_follows_up_on_it(database):
    patch = task("b.patch", 30, writes=["t"], sql="UPDATE t SET total = 0 WHERE ds = '2026-03-01' AND id = 7")
    bench = Steering(database, pair(1, 1), patch)
    both = {"a.delete@day1", "a.insert@day1"}
    assert [bench.excluding(name)[0] for name in (*sorted(both), "b.patch@day1")] == [
        both,
        both,
        {*both, "b.patch@day1"},
    ]


def test_every_insert_is_left_out_with_its_delete(database):
    bench = Steering(database, pair(1, 1, range(3)), pair(2, 4, range(3)))
    exclusion = bench.incidents.exclusion(bench.incident.id, bench.keys(bench.ids("a.delete@day1")))
    assert exclusion.left_out == sorted(bench.ids("a.delete@day1") + bench.ids("a.insert@day1"))


def test_every_insert_asks_when_its_delete_was_skipped(database):
    bench = Steering(database, pair(1, 1, range(2))).start()
    bench.end("a.delete", "failed")
    bench.act("skip", *bench.ids("a.delete@day1"))
    assert (bench.state_of("a.insert@day1"), bench.airflow.cleared) == (["needs_person"] * 2, ["a.delete"])


def test_skipping_an_insert_keeps_its_delete_from_running(database):
    first = task("a.first", 0.5, **daily("other", "orders", 1))
    delete = task("a.delete", 1, upstream=["first"], writes=["t"], sql="DELETE FROM t WHERE ds = '2026-03-01'")
    bench = Steering(database, first, delete, task("a.insert", 2, upstream=["delete"], **append("t", "orders", 1)))
    bench.start().act("skip", 3)
    assert bench.end("a.first") == ["done", "skipped", "skipped"]
    assert "would do harm" in bench.note(2)


def test_skipping_the_newest_run_keeps_older_ones_from_overwriting_it(database):
    bench = Steering(database, staged(1, 1), staged(2, 4), staged(3, 30)).start()
    assert bench.act("skip", *bench.ids("a.stage@day3")) == ["running", *["skipped"] * 4]
    assert len(bench.incidents.history(bench.incident.id)[-1].steps) == 4
