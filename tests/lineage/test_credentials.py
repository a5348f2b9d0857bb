"""Spark's listener sends SQL as it was typed, with the passwords in its options."""

import pytest

from airflow_provider_rentgen.lineage.credentials import without_credentials
from tests.support.events import run
from tests.support.store import load
from tests.support.web import READ_ONLY, client

pytestmark = pytest.mark.lineage


@pytest.mark.parametrize(
    "text",
    [
        "CREATE TABLE t USING jdbc OPTIONS (user 'u', password '{}', dbtable 't')",
        "OPTIONS (url 'jdbc:sqlserver://db;user=u;Password={};encrypt=true')",
        "OPTIONS (url 'jdbc:postgresql://db/shop?user=u&password={}')",
        "OPTIONS ('fs.s3a.secret.key' = '{}', `sfPassword` '{}')",
        "OPTIONS (fs.azure.account.key.shop.dfs.core.windows.net '{}')",
        "COPY t FROM 's3://b' CREDENTIALS '{}'",
        "COPY t FROM 's3://b' SECRET_ACCESS_KEY '{}' SESSION_TOKEN '{}'",
        "CREDENTIALS=(AWS_KEY_ID='id' AWS_SECRET_KEY='{}')",
        "CREATE USER u IDENTIFIED BY '{}'",
        "could not connect to postgresql://u:{}@db/shop",
    ],
)
def test_a_credential_is_masked_and_nothing_else(text):
    assert without_credentials(text.replace("{}", "hunter2")) == text.replace("{}", "***")


@pytest.mark.parametrize(
    "text",
    [
        "SELECT password, token FROM users WHERE kind = 'password' AND name = 'ann'",
        "SELECT * FROM t WHERE kind IN ('token', 'secret') AND url = 'https://host:8080/a@b'",
        'SELECT "password" FROM "users" WHERE token_type = \'bearer\'',
    ],
)
def test_other_sql_is_left_as_it_is(text):
    assert without_credentials(text) == text


def test_a_run_shows_no_password_in_its_sql_or_error(database, database_url):
    sql = 'CREATE TABLE t USING jdbc OPTIONS (password "it\\"s hunter2")'
    events = run("etl", 1, 2, sql=sql, state="FAIL", run_facets={"errorMessage": {"message": f"Cannot run {sql}"}})
    load(database, events)
    shown = client(database_url, READ_ONLY).get("/api/lineage/run", params={"id": events[0]["run"]["runId"]}).text
    assert shown.count("OPTIONS (password '***')") == 2
    assert "hunter2" not in shown
