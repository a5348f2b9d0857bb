from datetime import timedelta

import pytest

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.times import now, parse_time
from tests.support import events
from tests.support.store import load
from tests.support.web import viewer

TODAY = (now() - events.EPOCH) // timedelta(hours=1)


def days_ago(days):
    return TODAY - 24 * days


def check(days, success, job="check"):
    result = {"assertions": [{"assertion": "not_null", "column": "amount", "success": success}]}
    return events.run(
        job, days_ago(days) - 1, days_ago(days), reads=[events.table("orders", dataQualityAssertions=result)]
    )


def write(days, rows, job="load"):
    output = {**events.table("orders"), "outputFacets": {"outputStatistics": {"rowCount": rows}}}
    return events.run(job, days_ago(days) - 1, days_ago(days), writes=[output])


def suggestions(database, *runs):
    load(database, [event for run in runs for event in run])
    return connect.incidents(database).suggestions()


def test_failed_checks_offer_the_window_between_passes(database):
    runs = [check(5, True), check(4, False), check(3.5, True, "other"), check(3, False), check(2, True)]
    (found,) = suggestions(database, *runs)
    assert (found.kind, found.message) == ("failed_check", "Quality checks failed: not_null on amount.")
    assert (parse_time(found.draft.since), parse_time(found.draft.until)) == tuple(
        events.at(days_ago(n)) for n in (5, 2)
    )
    assert found.draft.columns == []


def test_a_check_that_never_passed_starts_at_the_write_before_it(database):
    (found,) = suggestions(database, write(4, 10), write(3, 10), check(2, False), write(1, 10))
    assert (parse_time(found.draft.since), found.draft.until) == (events.at(days_ago(3) - 1), None)


@pytest.mark.parametrize(("rows", "is_odd"), [(0, True), (40, True), (90, False), (1500, False), (5000, True)])
def test_a_row_count_is_odd_only_outside_its_jobs_usual_range(database, rows, is_odd):
    usual = [write(days, 100 if days % 7 == 0 else 1000) for days in range(2, 20)]
    found = suggestions(database, *usual, write(1, rows), write(1, 1, "other job"))
    message = f"A run wrote {rows:,} rows, where earlier ones wrote 100 to 1,000."
    expected = [(message, events.at(days_ago(1) - 1))] * is_odd
    assert [(each.message, parse_time(each.draft.since)) for each in found] == expected


def test_a_sign_is_offered_only_to_readers_of_the_dag_that_reported_it(database):
    failed = {"assertions": [{"assertion": "no_bonus_over_a_million", "success": False}]}
    load(database, events.task("secret.check", days_ago(1), reads=[events.table("pay", dataQualityAssertions=failed)]))
    offered = {dag: connect.incidents(database, viewer(reads={dag})).suggestions() for dag in ("secret", "open")}
    assert "no_bonus_over_a_million" in offered["secret"][0].message
    assert offered["open"] == []


def test_old_signs_are_not_offered(database):
    assert suggestions(database, check(10, False)) == []


def test_declaring_a_suggestion_removes_it(database):
    (found,) = suggestions(database, check(3, True), check(2, False))
    connect.incidents(database).declare(found.draft)
    assert suggestions(database) == []
