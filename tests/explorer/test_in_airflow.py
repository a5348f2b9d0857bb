"""What Airflow's frame could break: shared links, the clipboard and downloads."""

from playwright.sync_api import expect

from tests.support.explorer import item, save
from tests.support.pages import logged_in


def test_a_copied_link_opens_the_view_inside_airflow_and_it_exports(make_airflow, explorer_store, browser, tmp_path):
    with make_airflow(3) as airflow:
        airflow.use_rentgen(explorer_store)
        airflow.start("web")
        with logged_in(browser, airflow, permissions=["clipboard-read", "clipboard-write"]) as on_call:
            page, view = on_call.page, on_call.view
            on_call.open()
            view.get_by_role("link", name="Lineage", exact=True).click()
            view.get_by_role("searchbox").fill("src.orders")
            view.get_by_role("row", name="shop.src.orders").get_by_role("link", name="Show lineage").click()
            item(view, "shop.raw.orders").locator("[data-side=downstream]").click()
            on_call.press("Copy link")
            expect(view.get_by_role("button", name="Copied")).to_be_visible()
            link = page.evaluate("navigator.clipboard.readText()")

            page.goto(airflow.url)
            page.goto(link)
            expect(item(view, "via_temp")).to_be_visible()
            assert "via_temp" in save(page, "SVG", tmp_path, view).read_text()
