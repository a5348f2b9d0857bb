from pathlib import Path

import pytest

from airflow_provider_rentgen.settings import DATABASE_URL_VARIABLE
from tests.support.lineage import stored

RECORDED = Path(__file__).parents[1] / "fixtures" / "airflow" / "airflow-3.3.jsonl"


@pytest.fixture(autouse=True)
def settings_without_airflow(monkeypatch):
    """Spares each test Airflow's import. Those that connect by this variable set it again."""
    monkeypatch.setenv(DATABASE_URL_VARIABLE, "postgresql://")


@pytest.fixture
def configured(database, monkeypatch):
    """The database that commands and helpers find."""
    monkeypatch.setenv(DATABASE_URL_VARIABLE, database.dsn)
    return database


@pytest.fixture(scope="session")
def recorded_events():
    return RECORDED.read_bytes().splitlines()


@pytest.fixture(scope="module")
def shop(new_database, recorded_events):
    with stored(new_database, recorded_events) as database:
        yield database
