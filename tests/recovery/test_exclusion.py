from tests.support.recovery import Bench, step


def excluding(bench, *numbers):
    return bench.incidents.exclusion(bench.incident.id, bench.keys(numbers))


def test_only_what_depends_on_the_data_stays_wrong(database):
    steps = [
        step(1, "a.load", writes=["orders"]),
        step(2, "a.load", [1], run="day2", writes=["orders"]),
        step(3, "a.mail", [1]),
        step(4, "b.sum", [1], reads=["orders"], writes=["totals"]),
        step(5, "c.other", writes=["other"]),
    ]
    exclusion = excluding(Bench(database, steps), 1)
    assert (exclusion.left_out, exclusion.stay_wrong, exclusion.datasets) == ([1], [3, 4], ["orders", "totals"])


def test_damage_is_followed_past_later_runs_but_not_through_a_refilled_staging_table(database):
    publishes = {"reads": ["staging"], "writes": ["mart"]}
    steps = [
        step(1, "a.stage", writes=["staging"]),
        step(2, "a.publish", [1], staged_by=[1], **publishes),
        step(3, "a.stage", [2], run="day2", writes=["staging"]),
        step(4, "a.publish", [2, 3], run="day2", staged_by=[3], **publishes),
        step(5, "b.sum", [4], reads=["mart"], writes=["totals"]),
    ]
    exclusion = excluding(Bench(database, steps), 1)
    assert (exclusion.left_out, exclusion.stay_wrong, exclusion.datasets) == ([1, 2], [5], ["mart", "totals"])


def test_old_runs_are_left_out_with_the_newest_that_would_cover_them(database):
    steps = [step(1, "a.load", writes=["orders"]), step(2, "a.load", [1], run="day2", kind="newest_run")]
    bench = Bench(database, steps)
    assert excluding(bench, 1).left_out == [1]
    assert excluding(bench, 2).left_out == [1, 2]
    assert bench.start(excluded=[2]).states() == ["excluded", "excluded"]


def test_a_step_is_left_out_with_the_one_that_prepares_or_follows_up_on_it(database):
    insert = step(2, "a.insert", [1], writes=["t"])
    delete = step(1, "a.delete", kind="prepares", source=insert.key, writes=["t"])
    delete.reason.dataset = "t"
    bench = Bench(database, [delete, insert, step(3, "b.patch", [2], kind="restores", source=insert.key)])
    assert [excluding(bench, number).left_out for number in (1, 2, 3)] == [[1, 2], [1, 2], [1, 2, 3]]


def test_a_reader_is_left_out_with_the_writer_of_its_staging_table(database):
    steps = [
        step(1, "a.stage"),
        step(2, "a.publish", [1], staged_by=[1]),
        step(3, "a.stage", [2], run="day2"),
        step(4, "a.publish", [3], run="day2", staged_by=[3]),
    ]
    bench = Bench(database, steps)
    assert excluding(bench, 1).left_out == [1, 2]
    assert excluding(bench, 3).left_out == [1, 2, 3, 4]


def mapped_pair():
    """As the planner shortens it: the first INSERT waits for every DELETE, and the others for that INSERT."""
    return [
        step(1, "a.delete", writes=["t"]),
        step(2, "a.insert", [1], index=0, writes=["t"]),
        step(3, "a.insert", [2], index=1, writes=["t"]),
        step(4, "a.insert", [3], run="day2", index=0, writes=["t"]),
    ]


def test_every_insert_is_left_out_with_its_delete_however_far_behind_it_stands(database):
    assert excluding(Bench(database, mapped_pair()), 1).left_out == [1, 2, 3]


def test_every_insert_asks_when_its_delete_was_skipped(database):
    bench = Bench(database, mapped_pair()).start()
    bench.end("a.delete", "failed")
    bench.act("skip", 1)
    assert bench.act("skip", 2) == ["skipped", "skipped", "needs_person", "waiting"]
    assert bench.airflow.cleared == ["a.delete"]


def test_skipping_an_insert_keeps_its_delete_from_running(database):
    insert = step(3, "a.insert", [2], writes=["t"])
    delete = step(2, "a.delete", [1], kind="prepares", source=insert.key, writes=["t"])
    delete.reason.dataset = "t"
    bench = Bench(database, [step(1, "b.first"), delete, insert]).start()
    bench.act("skip", 3)
    assert bench.end("b.first") == ["done", "skipped", "skipped"]
    assert "would do harm" in bench.note(2)


def test_skipping_the_newest_run_keeps_older_ones_from_overwriting_it(database):
    steps = [
        step(1, "a.load", writes=["orders"]),
        step(2, "a.load", [1], run="day2", writes=["orders"]),
        step(3, "a.load", [2], run="day3", kind="newest_run", writes=["orders"]),
    ]
    bench = Bench(database, steps).start()
    assert bench.act("skip", 3) == ["running", "skipped", "skipped"]
    assert len(bench.incidents.history(bench.incident.id)[-1].steps) == 2
