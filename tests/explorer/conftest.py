import pytest

from airflow_provider_rentgen.store.database import Database
from tests.support import explorer
from tests.support.pages import new_page
from tests.support.store import load
from tests.support.web import serve


@pytest.fixture(scope="session")
def explorer_store(new_database):
    with new_database() as url:
        with Database.connect(url) as database:
            assert not load(database, explorer.events()).rejected
        yield url


@pytest.fixture(scope="module")
def site(explorer_store):
    with serve(explorer_store) as url:
        yield url


@pytest.fixture
def page(browser, site):
    with new_page(browser, base_url=site, reduced_motion="reduce") as page:
        yield page
