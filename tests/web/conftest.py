import pytest

from tests.support import story
from tests.support.store import load


@pytest.fixture
def story_url(database_url, database):
    load(database, story.events())
    return database_url
