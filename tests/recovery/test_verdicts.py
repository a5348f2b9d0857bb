"""Whole recoveries on the real planner: what the verdict says, and on whose word."""

import html
import json

import pytest

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.cli.main import main
from airflow_provider_rentgen.errors import UnavailableError
from airflow_provider_rentgen.recovery.checks import Checker
from airflow_provider_rentgen.recovery.engine import Engine
from airflow_provider_rentgen.recovery.model import Approval, Change, Draft
from airflow_provider_rentgen.times import now
from tests.support.events import EPOCH, SQL_OPERATOR, at, task
from tests.support.plans import daily, short, snapshot
from tests.support.recovery import IMPATIENT, StillAirflow
from tests.support.store import load, mark_complete
from tests.support.web import READ_ONLY, client, viewer


class Site:
    """`orders` was bad for the first ten hours. Each run is a task's name, a day, an hour and its work."""

    def __init__(self, database, *runs, window=(0, 10)):
        self.database, self.airflow, self.work = database, StillAirflow(), {}
        for name, day, hour, work in runs:
            self.work[name, f"day{day}"] = work = {"day": day, "operator": SQL_OPERATOR} | work
            self.airflow.add(name, f"day{day}")
            load(database, task(name, hour, **work))
        self.take_census = lambda since: mark_complete(database)
        self.recoveries = connect.recoveries(database)
        self.incidents = self.recoveries.incidents
        since, until = (at(hour).isoformat() for hour in window)
        self.id = self.incidents.declare(Draft(datasets=["orders"], since=since, until=until)).id
        self.engine = Engine(database, self.airflow, lambda: connect.lineage(database), IMPATIENT)

    def plan(self):
        return self.incidents.preview(self.id).plan

    def recover(self, failing=None):
        approval = Approval(digest=self.incidents.preview(self.id).digest)
        self.recovery_id = self.recoveries.approve(self.id, approval).id
        self.check()
        return self.go_on(failing)

    def go_on(self, failing=None):
        self.engine.tick()
        while waiting := self.airflow.waiting():
            name, run, _ = waiting[0]
            has_failed = f"{name}@{run}" == failing
            self.airflow.end(name, "failed" if has_failed else "success", run)
            (instance,) = self.airflow.instances(name.partition(".")[0], run, name.partition(".")[2])
            start, end = ((moment - EPOCH).total_seconds() / 3600 for moment in (instance.started_at, now()))
            ending = {"attempt": instance.try_number, "state": "FAIL" if has_failed else "COMPLETE"}
            load(self.database, task(name, start, end, **ending, **self.work[name, run]))
            self.engine.tick()
        return self.check()

    def check(self):
        Checker(self.incidents, lambda: self.airflow, lambda: None, self.take_census, IMPATIENT).check_all()
        return self.recoveries.get(self.recovery_id)


BUILD = ("a.build", 1, 1, daily("sales", "orders", 1))
OPAQUE = ("b.opaque", 1, 2, {"operator": "PythonOperator"})


@pytest.fixture
def command(database_url, monkeypatch, capsys):
    monkeypatch.setenv("RENTGEN_DATABASE_URL", database_url)

    def run(*words):
        main(["incident", *map(str, words)])
        return "".join(capsys.readouterr())

    return run


def test_traced_tasks_end_clean_on_nobodys_word(database):
    recovery = Site(database, BUILD, ("b.sum", 1, 2, daily("totals", "sales", 1))).recover()
    assert (recovery.state, recovery.proof.doubts, recovery.proof.words) == ("clean", [], [])


def test_a_doubt_stays_in_every_view_until_a_person_vouches_and_then_their_word_does(database, command):
    site = Site(database, BUILD, OPAQUE)
    assert site.recover().state == "unproven"
    assert site.incidents.get(site.id).status == "open"
    views = ("report", "status", "plan")
    assert all("opaque" in command(view, site.id) for view in views)

    assert "Vouched for 1 doubt" in command("vouch", site.id, "*/untraced", "--note", "It <only> sends the menu.")
    recovery = site.recover()
    assert (recovery.state, site.airflow.cleared) == ("clean", ["a.build"])
    shown = [command(view, site.id) for view in views]
    assert all("It <only> sends the menu." in html.unescape(each) for each in shown)
    assert "<only>" not in shown[0]
    [word] = json.loads(command("status", site.id, "--format", "json"))["proof"]["words"]
    assert word["by"] in recovery.message


def test_vouching_needs_the_right_to_approve_and_can_be_taken_back(database, database_url):
    site = Site(database, BUILD, OPAQUE)
    [doubt] = site.recover().proof.doubts
    path, body = f"/api/incidents/{site.id}/vouches", {"doubts": [doubt.key]}
    people = READ_ONLY, viewer(clears={"b"}), viewer(reads={"a"}), viewer(clears={"a"})
    assert [client(database_url, who).post(path, json=body).status_code for who in people] == [403, 403, 404, 204]
    assert site.plan().verdict == "clean"
    assert client(database_url).post(f"{path}/withdraw", json=body).status_code == 204
    assert site.plan().doubts == [doubt]


def test_a_doubt_about_a_hidden_dag_is_counted_and_not_named(database, database_url):
    site = Site(database, BUILD, OPAQUE)
    recovery, api = site.recover(), client(database_url, viewer(reads={"a"}))
    paths = [f"/api/incidents/{site.id}{rest}" for rest in ("", "/plan", "/report")] + [
        f"/api/recoveries/{recovery.id}"
    ]
    replies = [api.get(path) for path in paths]
    assert [(reply.status_code, "opaque" in reply.text) for reply in replies] == [(200, False)] * 4
    assert "hidden_doubts" in replies[1].text


def test_without_a_census_the_reruns_go_ahead_and_the_verdict_says_why_it_is_unproven(database):
    def refuse(since):
        mark_complete(database, since=at(5))
        raise UnavailableError("Airflow refused the login.")

    site = Site(database, BUILD)
    site.take_census = refuse
    recovery = site.recover()
    assert (recovery.state, site.airflow.cleared) == ("unproven", ["a.build"])
    assert "Airflow refused the login." in recovery.proof.doubts[0].message


def test_a_window_in_the_wrong_zone_is_not_proven_clean(database):
    recovery = Site(database, BUILD, window=(5, 7)).recover()
    assert (recovery.state, [doubt.kind for doubt in recovery.proof.doubts]) == ("unproven", ["no_reads"])


def test_a_verdict_is_outdated_when_the_window_is_widened(database):
    site = Site(database, BUILD, ("a.build", 2, 25, daily("sales", "orders", 2)))
    assert site.recover().state == "clean"
    site.incidents.change(site.id, Change(title="Late orders"))
    assert site.check().state == "clean"
    site.incidents.change(site.id, Change(until=at(30).isoformat()))
    assert (site.check().state, site.incidents.get(site.id).status) == ("outdated", "open")


def test_a_restaging_step_that_failed_and_was_skipped_leaves_the_staging_table_wrong(database):
    runs = [
        run
        for day, hour in ((1, 1), (2, 25))
        for run in (
            ("a.stage", day, hour, snapshot("staged", "orders", day)),
            ("a.publish", day, hour + 1, daily("sales", "staged", day) | {"upstream": ["stage"]}),
        )
    ]
    site = Site(database, *runs)
    failed = site.recover(failing="a.stage@day2").steps[-1]
    assert (failed.label, failed.state) == ("a.stage @ day2", "failed")
    site.recoveries.steer_steps(site.recovery_id, "skip", [failed.key])
    assert site.go_on().state == "incomplete"
    assert list(map(short, site.plan().steps)) == ["a.stage@day2"]
    [wrong] = site.incidents.exclusion(site.id, [failed.key]).datasets
    assert wrong.endswith("staged")
