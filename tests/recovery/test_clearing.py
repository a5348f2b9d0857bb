"""What surrounds a clear: the task's state store, and the other tasks of its run."""

import pytest

from airflow_provider_rentgen.recovery.scheduler import RefusedError
from tests.support.recovery import APPENDS, Bench, Killed, step

LOAD = ("a.load", "day1", -1)


def remembering(database, *steps):
    bench = Bench(database, list(steps) or [step(1, "a.load")])
    bench.airflow.state_stores[LOAD] = {"remote_job_id"}
    return bench


def kill(*_, **__):
    raise Killed


def test_each_cleared_instance_has_forgotten_its_job_before_it_can_start(database):
    bench = Bench(database, [step(1, "a.each"), step(2, "a.each", [1], index=2)])
    airflow, at_clear = bench.airflow, []
    del airflow.tasks["a", "day1"]["each", -1]
    for index in range(3):
        airflow.add("a.each", index=index)
        airflow.state_stores["a.each", "day1", index] = {"remote_job_id"}
    airflow.on_clear = lambda clear: (at_clear.extend(map(bool, airflow.state_stores.values())), clear())
    bench.start()
    assert (airflow.cleared, at_clear) == (["a.each[0]", "a.each[1]"], [False, False, True])


def test_only_a_task_with_state_needs_the_right_to_delete_it(database):
    def refuse(*_):
        raise RefusedError("No right to delete.")

    bench = remembering(database, step(1, "a.load"), step(2, "b.plain"))
    bench.airflow.forget = refuse
    assert bench.start().states() == ["stuck", "running"]
    assert (bench.note(1), bench.airflow.cleared) == ("No right to delete.", ["b.plain"])
    del bench.airflow.forget
    assert bench.tick() == ["running", "running"]


def test_a_trigger_keeps_its_note_of_the_run_that_it_started(database):
    bench = Bench(database, [step(1, "a.load")])
    bench.airflow.state_stores[LOAD] = {"trigger_run_id"}
    assert bench.start().states() == ["running"]
    assert bench.airflow.state_stores[LOAD] == {"trigger_run_id"}


@pytest.mark.parametrize("state", [None, "queued", "running", "deferred"])
def test_state_is_not_deleted_under_a_try_that_began_at_the_last_moment(database, state):
    def remembered(*instance):
        del airflow.remembered
        airflow.begin("a.load").state = state
        return airflow.remembered(*instance)

    bench = remembering(database)
    airflow = bench.airflow
    airflow.remembered = remembered
    bench.start().tick()
    assert (airflow.state_stores[LOAD], airflow.cleared) == ({"remote_job_id"}, [])
    assert bench.end("a.load") == ["running"]
    assert (airflow.state_stores[LOAD], airflow.cleared) == (set(), ["a.load"])


def test_state_is_not_deleted_under_a_try_that_outlives_its_run(database):
    bench = remembering(database)
    bench.airflow.add("a.load", state="running")
    assert bench.start().states() == ["stuck"]
    assert bench.airflow.state_stores[LOAD] == {"remote_job_id"}


@pytest.mark.parametrize("crash_in", ["remembered", "forget", "clear"])
def test_after_a_crash_someone_elses_rerun_counts_only_if_it_started_afresh(database, crash_in):
    bench = remembering(database)
    bench.approve().check()
    setattr(bench.airflow, crash_in, kill)
    with pytest.raises(Killed):
        bench.tick()
    delattr(bench.airflow, crash_in)
    resumed = bool(bench.airflow.state_stores[LOAD])
    bench.airflow.end("a.load")
    bench.airflow.state_stores[LOAD] = {"remote_job_id"}
    bench.restart()
    assert resumed == (crash_in != "clear")
    assert bench.tick() == ["running" if resumed else "done"]


def test_an_append_that_someone_else_may_have_resumed_asks_again(database):
    bench = remembering(database, step(1, "a.load", hazards=[APPENDS]))
    bench.approve(confirmed=[1]).check()
    assert bench.end("a.load") == ["needs_person"]


def test_a_retry_by_hand_may_resume_the_job_that_the_recovery_started(database):
    bench = remembering(database).start()
    bench.airflow.state_stores[LOAD] = {"remote_job_id"}
    bench.end("a.load", "failed")
    assert bench.end("a.load") == ["done"]


def test_a_retry_by_hand_does_not_count_if_the_old_job_was_never_forgotten(database):
    bench = remembering(database, step(1, "a.load", writes=["mart"]))
    bench.airflow.add("a.gate")
    bench.airflow.short_circuits["gate"] = ["load"]
    assert bench.start().states() == ["failed"]
    assert bench.end("a.load") == ["failed"]


def siblings(database):
    """The scheduler ends the run just after each clear, on what it had read before."""

    def clear_and_end_run(clear):
        clear()
        bench.airflow.runs["a", "day1"].state = "success"

    bench = Bench(database, [step(1, "a.left"), step(2, "a.right")])
    bench.airflow.on_clear = clear_and_end_run
    return bench


def test_a_sibling_that_the_recovery_has_just_cleared_is_no_reason_to_ask(database):
    bench = siblings(database).start()
    assert bench.states() == ["running", "running"]
    bench.tick()
    assert bench.airflow.runs["a", "day1"].state == "queued"


def test_a_task_that_never_ran_is_still_asked_about_beside_a_cleared_sibling(database):
    bench = siblings(database).start(concurrency=1)
    bench.airflow.add("a.send_mail", state=None, try_number=0)
    bench.airflow.dags["a"].paused = True
    bench.tick()
    bench.airflow.dags["a"].paused = False
    assert bench.act("skip", 1) == ["skipped", "needs_person"]
    assert "in this run: send_mail. " in bench.note(2)


def test_a_sibling_that_another_recovery_cleared_and_gave_up_is_no_reason_to_ask(database):
    first = siblings(database).start(excluded=[2])
    first.airflow.dags["a"].paused = True
    assert first.tick() == ["stuck", "excluded"]
    first.act("cancel")
    first.airflow.dags["a"].paused = False
    second = Bench(database, [step(1, "a.right")], first.airflow)
    assert second.start().states() == ["running"]


def test_a_clear_by_hand_between_two_looks_at_the_run_is_no_reason_to_ask(database):
    def skips(*_):
        airflow.clear("a", "day1", "other", [-1], latest=False)
        return {}

    bench = Bench(database, [step(1, "a.load")])
    airflow = bench.airflow
    airflow.add("a.other")
    airflow.skips = skips
    assert bench.start().states() == ["running"]
