"""A store that the last release wrote opens whole after `rentgen db upgrade`."""

import html
import json

import msgspec
import pytest

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.cli.main import main
from airflow_provider_rentgen.recovery.checks import Checker
from airflow_provider_rentgen.recovery.engine import Engine
from airflow_provider_rentgen.store import archive, dead_letters
from airflow_provider_rentgen.store.database import Database, latest_version
from tests.support import events, released
from tests.support.plans import short
from tests.support.recovery import IMPATIENT
from tests.support.released import FINISHED, UNDER_WAY, WIDENED, as_released
from tests.support.store import load, mark_complete, snapshot

each_incident = pytest.mark.parametrize(
    "incident", [FINISHED, WIDENED, UNDER_WAY], ids=["finished", "widened", "under way"]
)


@pytest.fixture
def released_url(postgres, monkeypatch):
    with postgres.temporary_database() as url:
        released.restore(url)
        monkeypatch.setenv("RENTGEN_DATABASE_URL", url)
        yield url


@pytest.fixture
def rentgen(capsys):
    def call(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    return call


@pytest.fixture
def upgraded(released_url, rentgen):
    assert f"now at version {latest_version()}" in rentgen("db", "upgrade")
    with Database.connect(released_url) as database:
        yield database


def known_to_release(new, old):
    """The new value without the fields that the old one lacks, since a later version may add some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: known_to_release(new[name], old[name]) for name in old if name in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(known_to_release, new, old))
    return new


def layout(database):
    """Columns and indexes, but for those of partitions."""
    return database.rows(
        "SELECT table_name, concat_ws(' ', column_name, udt_name, is_nullable, column_default)"
        " FROM information_schema.columns WHERE table_schema = 'rentgen' AND table_name !~ '[0-9]$'"
        " UNION SELECT tablename, indexdef FROM pg_indexes WHERE schemaname = 'rentgen' AND tablename !~ '[0-9]$'"
        " ORDER BY 1, 2"
    )


def test_until_the_upgrade_the_command_says_to_run_it(released_url, capsys):
    assert main(["incident", "list"]) == 2
    assert "rentgen db upgrade" in capsys.readouterr().err


def test_it_gets_the_tables_of_a_new_store(upgraded, database):
    assert layout(upgraded) == layout(database)


@each_incident
def test_an_incident_keeps_its_fields_and_its_history(upgraded, rentgen, incident):
    old = as_released("show", incident)
    if incident == WIDENED:
        old["recoveries"][0]["state"] = "outdated"
    assert known_to_release(json.loads(rentgen("incident", "show", incident, "--format", "json")), old) == old


@each_incident
def test_a_recovery_keeps_its_steps_and_its_verdict(upgraded, rentgen, incident):
    old = as_released("status", incident)
    del old["problem"]  # whether the recovery DAG is running now
    if incident == WIDENED:  # its `clean` was about a narrower window
        old["state"] = "outdated"
        del old["message"]
    assert known_to_release(json.loads(rentgen("incident", "status", incident, "--format", "json")), old) == old


@each_incident
def test_an_approved_plan_reads_as_it_was_approved(upgraded, incident):
    old = as_released("approved", incident)
    new = json.loads(msgspec.json.encode(connect.recoveries(upgraded).plan(incident).plan))
    assert known_to_release(new, old) == old


@each_incident
def test_the_report_tells_the_whole_story(upgraded, rentgen, incident):
    report = html.unescape(rentgen("incident", "report", incident))
    told = [entry["text"] for entry in as_released("show", incident)["history"]]
    told += [step["job"]["name"] for step in as_released("approved", incident)["steps"]]
    assert [text for text in told if text not in report] == []


@pytest.mark.parametrize(("incident", "left"), [(FINISHED, []), (WIDENED, ["clicks.load@day3"])])
def test_a_new_plan_counts_what_was_rerun_and_confirmed(upgraded, incident, left):
    assert list(map(short, connect.incidents(upgraded).preview(incident).plan.steps)) == left


def test_the_plans_that_sensors_and_tabs_read_still_open(upgraded):
    plans = connect.incidents(upgraded).open_plans(made_after=events.EPOCH)
    assert {incident.id: len(plan.steps) for incident, plan in plans} == {WIDENED: 1, UNDER_WAY: 11}


def test_what_was_lost_or_rejected_is_still_known(upgraded, rentgen):
    (letter,) = dead_letters.newest(upgraded, 10)
    assert b"yesterday" in dead_letters.body(upgraded, letter.id)
    days_before = ("--since", events.at(-72).isoformat(), "--until", events.at(0).isoformat())
    plan = json.loads(rentgen("impact", "raw_orders", *days_before, "--format", "json"))
    assert "lost_events" in {spot["kind"] for spot in plan["blind_spots"]}


def test_the_raw_archive_rebuilds_the_same_runs_and_plans(upgraded, rentgen):
    def answers():
        facts = snapshot(upgraded)
        steps = connect.incidents(upgraded).preview(UNDER_WAY).plan.steps
        return facts["job"], facts["dataset"], facts["edge"], len(facts["run_day"]), list(map(short, steps))

    before = answers()
    assert len(list(archive.all_events(upgraded))) == 122
    assert rentgen("db", "rebuild") == "Rebuilt from 122 events; 0 were rejected.\n"
    assert answers() == before


def test_the_recovery_under_way_goes_on_to_its_verdict(upgraded, rentgen):
    airflow, recoveries = released.airflow_as_left(), connect.recoveries(upgraded)
    engine = Engine(upgraded, airflow, lambda: connect.lineage(upgraded), IMPATIENT)

    def run_all():
        engine.tick()
        while waiting := airflow.waiting():
            ((name, run, _),) = waiting  # it was approved to run one step at a time
            released.run_task(upgraded, airflow, name, run)
            engine.tick()
        return recoveries.get(UNDER_WAY)

    (held,) = [step for step in run_all().steps if step.state not in ("done", "excluded")]
    assert (held.label, held.state) == ("audit.log @ day2", "needs_person")
    assert airflow.cleared == ["orders.publish@day3", "totals.insert@day3", "orders.stage@day4"]

    rentgen("incident", "confirm", UNDER_WAY, held.id)
    assert run_all().counts == {"done": 10, "excluded": 1}
    Checker(
        recoveries.incidents, lambda: airflow, lambda: None, lambda _: mark_complete(upgraded), IMPATIENT
    ).check_all()
    assert recoveries.get(UNDER_WAY).state == "incomplete"
    assert list(map(short, recoveries.incidents.preview(UNDER_WAY).plan.steps)) == ["archive.copy@day2"]


def test_incidents_and_events_under_a_spelling_that_has_changed_join_new_ones(released_url, rentgen):
    endpoint, cluster = "redshift://dwh.c9x.eu-west-1.redshift.amazonaws.com:5439", "redshift://dwh.eu-west-1:5439"
    with Database(released_url) as old:
        old.execute("UPDATE rentgen.dataset SET namespace = %(to)s", to=endpoint)
        old.execute(
            "UPDATE rentgen.incident SET datasets = replace(datasets::text, %(was)s, %(to)s)::text[]",
            was=events.WAREHOUSE,
            to=endpoint,
        )
    rentgen("db", "upgrade")
    with Database.connect(released_url) as database:
        load(database, events.task("new.read", 2000, reads=[{"namespace": cluster, "name": "shop.public.clicks"}]))
        plan = connect.incidents(database).preview(WIDENED).plan
    assert list(map(short, plan.steps)) == ["clicks.load@day3", "new.read@day1"]
    assert plan.question.datasets == (f"{cluster}/shop.public.raw_clicks",)
    assert "may_be_one" not in {spot.kind for spot in plan.blind_spots}


def test_a_stored_decorator_becomes_a_slice(released_url, rentgen):
    with Database(released_url) as old:
        old.execute(
            "UPDATE rentgen.dataset SET namespace = 'bigquery', name = 'acme.raw.clicks$20260302'"
            " WHERE name = 'shop.public.raw_clicks'"
        )
    rentgen("db", "upgrade")
    window = ("--since", events.at(0).isoformat(), "--format", "json")
    plans = [json.loads(rentgen("impact", f"acme.raw.clicks$2026030{day}", *window)) for day in (1, 2)]
    assert [bool(plan["steps"]) for plan in plans] == [False, True]
