from contextlib import closing

import psycopg2
import pymysql
import pytest

TABLES = """CREATE SCHEMA raw; CREATE SCHEMA mart;
CREATE TABLE raw.orders (ds date, email text, amount int); CREATE TABLE mart.daily (LIKE raw.orders, born date);
INSERT INTO raw.orders VALUES ('2026-03-01', 'ann@example.com', 10), ('2026-03-02', 'bob@example.com', 20)"""


@pytest.fixture
def warehouse(postgres):
    with postgres.temporary_database() as url:
        with closing(psycopg2.connect(url)) as connection, connection:
            connection.cursor().execute(TABLES)
        yield url


@pytest.fixture
def mariadb(mariadb_server):
    """Arguments for `pymysql.connect`."""
    with pymysql.connect(**mariadb_server) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE OR REPLACE DATABASE shop")
        cursor.execute("CREATE TABLE shop.daily (ds date, email text, amount int)")
    return mariadb_server | {"database": "shop"}
