"""Daily loads in the ways that people write them. Each runs on bad rows and again on good ones, on Postgres."""

import contextlib
from collections import Counter

import psycopg2
import pytest

from airflow_provider_rentgen import sql

pytestmark = pytest.mark.slow

SCHEMAS = {
    "db.public.src": ("id", "amount", "created_at", "ds"),
    "db.public.out": ("id", "amount", "ds"),
    "db.public.stage": ("id", "amount", "ds"),
}
TABLES = (
    "CREATE TABLE src (id int, amount int, created_at timestamp, ds date); "
    "CREATE TABLE out (id int, amount int, ds date); CREATE TABLE stage (LIKE out)"
)
# On the 8th, row 2 has a wrong amount, row 3 is missing and row 4 should not exist.
GOOD = [(1, 10, "2026-03-07 23:00"), (2, 20, "2026-03-08 00:00"), (3, 30, "2026-03-08 23:59"), (5, 50, "2026-03-09")]
BAD = [GOOD[0], (2, 99, "2026-03-08 00:00"), (4, 40, "2026-03-08 12:00"), GOOD[3]]

D, NEXT = "'2026-03-08'", "'2026-03-09'"
CLEAR = f"DELETE FROM out WHERE ds = {D};"
ADD = "INSERT INTO out (id, amount, ds)"
DAY = f"SELECT id, amount, ds FROM src WHERE ds = {D}"
BY_TIME = "SELECT id, amount, created_at::date AS ds FROM src WHERE"
HALF_OPEN = f"created_at >= {D} AND created_at < {NEXT}"
TOTALS = "SELECT count(*), sum(amount)"
KEYED = "CREATE UNIQUE INDEX IF NOT EXISTS key ON out (id);"
UPSERT = f"{KEYED} {ADD} {DAY} ON CONFLICT (id) DO UPDATE SET amount = excluded.amount, ds = excluded.ds;"

REPLACES = [
    f"{CLEAR} {ADD} {BY_TIME} created_at::date = {D}",
    f"{CLEAR} {ADD} {BY_TIME} {HALF_OPEN}",
    f"{CLEAR} {ADD} {BY_TIME} created_at >= {D}::date AND created_at < {D}::date + interval '1 day'",
    f"{CLEAR} {ADD} {BY_TIME} created_at >= {D}::timestamp AND created_at < {D}::date + 1",
    f"{CLEAR} {ADD} {BY_TIME} created_at BETWEEN '2026-03-08 00:00:00' AND '2026-03-08 23:59:59'",
    f"{CLEAR} {ADD} {BY_TIME} date_trunc('day', created_at) = {D}",
    f"{CLEAR} {ADD} {BY_TIME} date(created_at) = date({D})",
    f"{CLEAR} {ADD} {BY_TIME} to_char(created_at, 'YYYY-MM-DD') = {D}",
    f"{CLEAR} {ADD} SELECT id, amount, date_trunc('day', created_at) FROM src WHERE {HALF_OPEN}",
    f"{CLEAR} {ADD} SELECT id, amount, date_trunc('day', created_at)::date FROM src WHERE {HALF_OPEN}",
    f"{CLEAR} {ADD} SELECT id, amount, (created_at AT TIME ZONE 'UTC')::date FROM src "
    f"WHERE (created_at AT TIME ZONE 'UTC')::date = {D}",
    f"{CLEAR} {ADD} SELECT id, amount, coalesce(ds, created_at::date) FROM src "
    f"WHERE coalesce(ds, created_at::date) = {D}",
    f"{CLEAR} {ADD} SELECT id, amount, {D} FROM src WHERE {HALF_OPEN}",
    f"{CLEAR} {ADD} SELECT id, amount, DATE {D} AS ds FROM src",
    f"{CLEAR} {ADD} SELECT id, amount, to_date({D}, 'YYYY-MM-DD') FROM src",
    f"{CLEAR} {ADD} {TOTALS}, created_at::date FROM src WHERE {HALF_OPEN} GROUP BY 3",
    f"{CLEAR} {ADD} {TOTALS}, {D}::date FROM src WHERE ds <= {D} GROUP BY ROLLUP (id)",
    f"{CLEAR} {ADD} {DAY} UNION ALL SELECT 0, 0, {D}",
    f"{CLEAR} WITH day AS ({BY_TIME} {HALF_OPEN}) {ADD} SELECT * FROM day",
    f"{CLEAR} {ADD} WITH every AS ({BY_TIME} true) SELECT * FROM every WHERE ds = {D}",
    f"{CLEAR} {ADD} WITH p AS (SELECT {D}::date AS day) SELECT id, amount, ds FROM src, p WHERE ds = p.day",
    f"{CLEAR} {ADD} WITH p AS (SELECT {D}::date AS day) SELECT id, amount, ds FROM src WHERE ds = (SELECT day FROM p)",
    f"{CLEAR} {ADD} WITH p AS (SELECT {D}::date AS day) {BY_TIME.replace('src', 'src, p')} created_at::date = p.day",
    f"{CLEAR} {ADD} VALUES (1, (SELECT sum(amount) FROM src), {D})",
    f"CREATE TEMP TABLE t AS {DAY}; {CLEAR} {ADD} SELECT * FROM t; DROP TABLE t",
    f"CREATE TEMP TABLE t (LIKE out); INSERT INTO t {DAY}; {CLEAR} {ADD} SELECT * FROM t; DROP TABLE t",
    f"CREATE TEMP TABLE t AS {DAY}; UPDATE t SET amount = abs(amount); DELETE FROM t WHERE id IS NULL; "
    f"{CLEAR} {ADD} SELECT * FROM t; DROP TABLE t",
    f"TRUNCATE stage; INSERT INTO stage {DAY}; {CLEAR} {ADD} SELECT * FROM stage",
    f"DROP TABLE IF EXISTS stage; CREATE TABLE stage AS {DAY}; {CLEAR} {ADD} SELECT * FROM stage",
    f"BEGIN; {CLEAR} {ADD} {DAY}; COMMIT; ANALYZE out",
    f"CREATE TABLE IF NOT EXISTS out (id int, amount int, ds date); {KEYED} {CLEAR} {ADD} {DAY}",
    f"DELETE FROM out WHERE ds >= {D} AND ds < {NEXT}; {ADD} {BY_TIME} {HALF_OPEN}",
    f"DELETE FROM out WHERE ds = %(ds)s; {ADD} {BY_TIME} created_at::date = %(ds)s",
    f"DELETE FROM out WHERE ds >= %(ds)s AND ds < %(next)s; {ADD} SELECT id, amount, ds FROM src "
    "WHERE ds >= %(ds)s AND ds < %(next)s",
    f"DELETE FROM out WHERE ds::date = {D}; {ADD} {DAY}",
    f"DELETE FROM out WHERE ds BETWEEN {D}::date - 1 AND {D}; {ADD} {BY_TIME} created_at::date IN ({D}::date - 1, {D})",
    f"DELETE FROM out WHERE ds = date_trunc('month', {D}::date); {ADD} {TOTALS}, date_trunc('month', ds) FROM src "
    f"WHERE date_trunc('month', ds) = date_trunc('month', {D}::date) GROUP BY 3",
    f"DELETE FROM out WHERE date_trunc('month', ds) = '2026-03-01'; {ADD} SELECT id, amount, ds FROM src "
    "WHERE date_trunc('month', ds) = '2026-03-01'",
    f"DELETE FROM out WHERE ds < current_date - 9000; {CLEAR} {ADD} {DAY}",
    f"{CLEAR} {ADD} {DAY}; UPDATE out SET amount = amount * 2 WHERE ds = {D}",
    f"{CLEAR} {KEYED} {ADD} {DAY} ON CONFLICT DO NOTHING",
    f"CREATE TABLE n AS {DAY}; ALTER TABLE out RENAME TO old; ALTER TABLE n RENAME TO out; DROP TABLE old",
    f"DROP TABLE IF EXISTS n; CREATE TABLE n (LIKE out); INSERT INTO n {DAY}; DROP TABLE IF EXISTS old; "
    "ALTER TABLE IF EXISTS out RENAME TO old; ALTER TABLE n RENAME TO out",
    f"DROP TABLE IF EXISTS out CASCADE; SELECT id, amount, ds INTO out FROM src WHERE ds = {D}",
]
MIRRORS = [
    f"{UPSERT} DELETE FROM out WHERE ds = {D} AND id NOT IN (SELECT id FROM src WHERE ds = {D})",
    f"DELETE FROM out o WHERE NOT EXISTS (SELECT 1 FROM src s WHERE s.id = o.id); {UPSERT}",
]
MERGES = [
    UPSERT,
    f"DELETE FROM out WHERE id IN (SELECT id FROM src WHERE ds = {D}); {ADD} {DAY}",
    f"DELETE FROM out USING src s WHERE s.id = out.id; {ADD} {DAY}",
    f"CREATE TEMP TABLE t AS {DAY}; DELETE FROM out USING t WHERE t.id = out.id; {ADD} SELECT * FROM t; DROP TABLE t",
]
OTHERS = [
    f"{CLEAR} {ADD} {BY_TIME} created_at BETWEEN {D} AND {NEXT}",
    f"{CLEAR} {ADD} {BY_TIME} created_at >= {D}",
    f"{CLEAR} {ADD} SELECT id, amount, ds + 1 FROM src WHERE ds = {D}",
    f"{CLEAR} {ADD} {TOTALS}, ds FROM src WHERE ds = {D} GROUP BY ROLLUP (ds)",
    f"{CLEAR} {ADD} {TOTALS}, max(ds) FROM src WHERE ds = {D} AND id = 4",
    f"DELETE FROM out WHERE ds = {D} AND amount < 50; {ADD} SELECT id, amount, ds FROM src WHERE ds = {D}",
    f"DELETE FROM out WHERE ds = %(next)s; {ADD} {BY_TIME} ds = %(ds)s",
    f"DELETE FROM out WHERE ds >= %(next)s; {ADD} {BY_TIME} ds >= %(ds)s",
    f"{CLEAR} {ADD} SELECT id, amount, ds + 1 FROM src WHERE ds + 0 = {D}",
    f"{CLEAR} {ADD} WITH p AS (SELECT {D}::date AS day) SELECT id, amount, p.day FROM src LEFT JOIN p ON id = 2",
    f"CREATE TEMP TABLE t AS {DAY}; UPDATE t SET ds = ds + 1; {CLEAR} {ADD} SELECT * FROM t; DROP TABLE t",
    f"DELETE FROM out WHERE id IN (SELECT id FROM src WHERE amount IS NULL); {ADD} {DAY}",
    f"DELETE FROM out WHERE ds = {NEXT} AND id IN (SELECT id FROM src); {ADD} {DAY}",
    f"INSERT INTO stage {DAY}; {CLEAR} {ADD} SELECT * FROM stage",
    f"TRUNCATE stage; INSERT INTO stage {DAY}; UPDATE stage SET ds = ds + 1; {CLEAR} {ADD} SELECT * FROM stage",
    f"DELETE FROM out WHERE id NOT IN (SELECT id FROM src); {ADD} {DAY}",
    f"DELETE FROM out WHERE id IN (SELECT id FROM src WHERE amount < 0); {ADD} {DAY}",
    f"DELETE FROM out WHERE id IN (SELECT id FROM src WHERE ds = '2026-03-07'); {ADD} {DAY}",
    f"DELETE FROM out a USING out b WHERE a.id = b.id AND a.ds < b.ds; {ADD} {DAY} AND id NOT IN (SELECT id FROM out)",
]


@pytest.fixture(scope="module")
def load(postgres):
    with postgres.temporary_database() as url, contextlib.closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()

        def rows_after(script, *sources):
            cursor.execute(f"SET TIME ZONE 'UTC'; DROP SCHEMA public CASCADE; CREATE SCHEMA public; {TABLES}")
            for source in sources:
                cursor.execute("TRUNCATE src")
                cursor.executemany("INSERT INTO src VALUES (%s, %s, %s, %s)", [(*row, row[2]) for row in source])
                cursor.execute(script, {"ds": "2026-03-08", "next": "2026-03-09"})
            cursor.execute("SELECT * FROM out")
            return Counter(cursor.fetchall())

        yield rows_after


def write(script):
    return sql.analyse(script, "postgres", SCHEMAS).write("db.public.out")


@pytest.mark.parametrize("script", REPLACES + MIRRORS)
def test_a_rerun_that_repairs_every_row_is_known_to(load, script):
    assert load(script, BAD, GOOD) == load(script, GOOD) != load(script, BAD)
    found = write(script)
    assert (found.kind, found.deletes_missing) == (("merge", True) if script in MIRRORS else ("replace", False))
    assert not found.picks and not found.deletes_by_match


@pytest.mark.parametrize("script", MERGES)
def test_a_merge_leaves_only_the_row_that_should_not_exist(load, script):
    assert [row[0] for row in (load(script, BAD, GOOD) - load(script, GOOD)).elements()] == [4]
    found = write(script)
    assert (found.kind, found.picks, found.deletes_missing, found.deletes_by_match) == ("merge", None, False, False)


@pytest.mark.parametrize("script", OTHERS)
def test_a_rerun_that_leaves_or_doubles_rows_is_no_replace_or_merge(load, script):
    assert load(script, BAD, GOOD, GOOD) != load(script, GOOD)
    assert write(script).kind in ("append", "unknown")
