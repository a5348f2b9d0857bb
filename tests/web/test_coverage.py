"""The Coverage page in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.recovery.coverage import Answering
from tests.support.events import WAREHOUSE, task
from tests.support.store import load
from tests.support.web import READ_ONLY, viewer

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"
REBUILD = "TRUNCATE shop.public.totals; INSERT INTO shop.public.totals SELECT * FROM shop.public.orders"


@pytest.fixture(autouse=True)
def site(database):
    names = ("mail.send", "mail.remind", "ops.ping")
    untraced = [event for name in names for event in task(name, 3, fields={"operator_class": "PythonOperator"})]
    load(database, [*task("books.totals", 2, reads=["orders"], writes=["totals"], sql=REBUILD), *untraced])


def answers(database):
    return {
        (each.key, answer.topic): answer.is_safe if answer.topic == "rerun" else answer.datasets
        for each in connect.coverage(database).report().tasks
        for answer in each.answers
    }


def test_answering_changing_and_withdrawing(visit, database):
    page, on_call = visit()
    page.get_by_role("link", name="Coverage").click()
    expect(page.locator(".stat").first).to_contain_text("25%1 of 4 tasks")
    expect(page.get_by_role("row").last).to_contain_text("books.totals")
    row = page.get_by_role("row", name="mail.send")
    row.get_by_role("button", name="Answer…").click()
    page.get_by_label("Note").press_sequentially(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Save the answer")).to_be_disabled()
    on_call.choose("What does it read?", "These datasets")
    on_call.choose("What does it write?", "No dataset")
    on_call.press("Save the answer")
    expect(page.get_by_role("alert")).to_contain_text("Name a dataset that it reads")
    assert answers(database) == {}
    on_call.pick_dataset("Datasets that it reads", "orders")
    on_call.press("Save the answer")
    expect(row).to_contain_text(re.compile(r"shop.public.ordersadmin, \d{4}-.*Note: <img"))
    expect(page.locator(".stat").first).to_contain_text("50%")
    assert page.locator("img").count() == 0
    orders, totals = f"{WAREHOUSE}/shop.public.orders", f"{WAREHOUSE}/shop.public.totals"
    assert answers(database) == {("mail/send", "reads"): [orders], ("mail/send", "writes"): []}

    row.get_by_role("button", name="Answer…").click()
    on_call.choose("What does it read?", "These datasets")
    page.get_by_role("combobox", name="Datasets that it reads").fill("totals")  # typed, and never picked
    on_call.choose("Is it safe to rerun?", "No. A person")
    on_call.press("Save the answer")
    expect(row).to_contain_text("not safe to rerun")
    row.get_by_role("button", name="Withdraw the answer on writes").click()
    on_call.press("Withdraw")
    expect(row).to_contain_text("not known")
    assert answers(database) == {("mail/send", "reads"): [orders, totals], ("mail/send", "rerun"): False}


def test_answering_and_withdrawing_for_all_that_match(visit, database):
    page, on_call = visit("#/coverage")
    page.get_by_label("Owner").select_option("team-mail")
    expect(page).to_have_url(re.compile("owner=team-mail"))
    page.reload()
    on_call.press("Select all 2 that match")
    page.get_by_label("Filter by text").press_sequentially("remind")
    expect(page.get_by_text("2 selected, 1 of them outside the filters")).to_be_visible()
    on_call.press("Answer for 2 tasks…")
    expect(page.get_by_role("dialog")).to_contain_text("mail.remind, mail.send")
    on_call.choose("Is it safe to rerun?", "Yes")
    on_call.press("Save the answer")
    expect(page.get_by_role("row", name="mail.remind")).to_contain_text("safe to rerun")
    assert answers(database) == {("mail/send", "rerun"): True, ("mail/remind", "rerun"): True}
    on_call.press("Clear the filters")
    on_call.press("Select all 4")
    on_call.press("Withdraw their answers…")
    expect(page.get_by_role("heading", name="Withdraw 2 answers?")).to_be_visible()
    on_call.press("Withdraw")
    expect(page.get_by_text("safe to rerun")).to_have_count(0)
    assert answers(database) == {}


def test_an_unknown_dataset_is_refused_with_close_names(visit, database):
    page, on_call = visit("#/coverage?dag=ops")
    on_call.press("Answer…")
    on_call.choose("What does it write?", "These datasets")
    page.get_by_role("combobox", name="Datasets that it writes").fill("ordrs")
    on_call.press("Save the answer")
    expect(page.get_by_role("alert")).to_contain_text("shop.public.orders")
    assert answers(database) == {}


def test_an_answer_about_older_code_is_marked_as_lapsed(visit, database):
    connect.coverage(database).answer(Answering(tasks=["ops/ping", "mail/send"], reads=[]))
    database.execute("UPDATE rentgen.answer SET code = 'older' WHERE dag_id = 'ops'")
    page, _ = visit("#/coverage")
    page.get_by_label("Show").select_option(label="With lapsed answers")
    expect(page.get_by_role("row")).to_have_count(2)
    expect(page.get_by_role("row", name="ops.ping").get_by_role("cell").nth(3)).to_contain_text("not knownlapsed")


def test_without_the_right_there_are_no_controls_and_the_page_says_why(visit, database):
    connect.coverage(database).answer(Answering(tasks=["ops/ping"], reads=[]))
    page, _ = visit("#/coverage", READ_ONLY)
    expect(page.get_by_text("read-only. Answering for a task needs the right to clear")).to_be_visible()
    assert page.get_by_role("table").locator("button, input").count() == 0
    page, on_call = visit("#/coverage", viewer("ann", reads={"mail", "ops"}, clears={"mail"}))
    expect(page.get_by_text("You cannot answer for 1 of these tasks")).to_be_visible()
    assert page.get_by_role("row", name="ops.ping").locator("button, input").count() == 0
    assert "books" not in page.content()
    on_call.press("Select all 2")
    expect(page.get_by_role("button", name="Answer for 2 tasks…")).to_be_visible()


def test_likely_merges_are_offered(visit, database):
    load(database, task("spark.read", 4, reads=[{"namespace": "postgres://10.0.0.7", "name": "shop.public.orders"}]))
    page, _ = visit()
    page.get_by_role("link", name="Coverage").click()
    row = page.get_by_role("row", name="merge_namespaces")
    expect(row).to_contain_text(f"merge_namespaces = postgres://10.0.0.7:5432 = {WAREHOUSE}")
    expect(row.get_by_role("link")).to_have_count(2)
