"""The reads and writes that an event's SQL or column lineage names, but that it does not list."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_provider_rentgen.events.decode import decode, latest_plausible_time
from airflow_provider_rentgen.ingest.completion import Completer
from tests.support.events import WAREHOUSE, run, table, task
from tests.support.plans import plan_for, steps
from tests.support.random_sql import Scripts


def added(sql=None, reads=("a",), writes=("out",), **more):
    data = json.dumps(run("job", 1, None, reads=reads, writes=writes, sql=sql, **more)[0]).encode()
    event = decode(data, latest_plausible_time())
    Completer().complete(event)
    sides = (("", event.inputs[len(reads) :]), (">", event.outputs[len(writes) :]))
    return " ".join(sorted(sign + each.dataset.name.removeprefix("shop.") for sign, side in sides for each in side))


def dataset(namespace, name, **facets):
    return {"namespace": namespace, "name": name, "facets": facets}


def lineage(*sources):
    return {"fields": {"id": {"inputFields": [{"namespace": n, "name": name, "field": "id"} for n, name in sources]}}}


LOAD = "INSERT INTO out SELECT * FROM a"
WORDS = "from join into use with ( ) , ; . ' \" $$ do \0 a b.c 1 as select"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"{LOAD} WHERE EXISTS (SELECT 1 FROM raw.b WHERE b.id = a.id)", "raw.b"),
        (f'{LOAD}, B, "Mixed" m JOIN c ON c.id = m.id, other.raw.d', "other.raw.d public.Mixed public.b public.c"),
        (f"{LOAD} JOIN (b JOIN c USING (id)) USING (id)", "public.b public.c"),
        (f"{LOAD} WHERE id NOT IN (SELECT id FROM out)", "public.out"),
        (f"WITH b AS (SELECT * FROM b), c AS (SELECT 1) {LOAD}, b, c", "public.b"),
        (f"WITH RECURSIVE r AS (SELECT 1 UNION SELECT 1 FROM r, b) {LOAD}, r", "public.b"),
        (f"CREATE TEMP TABLE t ON COMMIT DROP AS SELECT * FROM b; {LOAD}, t, pg_temp.u", "public.b"),
        (
            f"{LOAD}; INSERT INTO audit.log VALUES (1); TRUNCATE x, y; DELETE FROM a",
            ">audit.log >public.a >public.x >public.y",
        ),
        ("DELETE FROM out USING b WHERE b.id = out.id; UPDATE out SET x = 1 FROM c", "public.b public.c"),
        ("MERGE INTO out USING b ON b.id = out.id WHEN MATCHED THEN UPDATE SET x = 1", "public.b"),
        ("WITH m AS (DELETE FROM b RETURNING *) INSERT INTO out SELECT * FROM m", ">public.b public.b"),
        (f"{LOAD} WHERE ds = %(ds)s AND id IN (SELECT id FROM b WHERE k = %s)", "public.b"),
        (f"CALL x(); SET TIME ZONE 'UTC'; {LOAD} NATURAL JOIN b TABLESAMPLE SYSTEM (1)", "public.b"),
        (
            f"DO $$ DECLARE n int; BEGIN SELECT count(*) INTO n FROM b; IF EXISTS (SELECT 1 FROM raw.c) THEN "
            f"{LOAD}, d; END IF; END $$",
            "public.b public.d raw.c",
        ),
        ("WITH c AS (?? nonsense) SELECT * FROM c, b", "public.b"),
        (f"CREATE TEMP TABLE t ?? nonsense; {LOAD}, t", ""),
        (f"{LOAD} JOIN raw.b ON ?? nonsense ((", "raw.b"),
        (
            "SET search_path TO 'raw'; INSERT INTO public.out SELECT * FROM public.a, b",
            "raw.b",
        ),
        (f"-- don't read FROM x\n{LOAD}, b /* JOIN y */ WHERE note = 'from z'", "public.b"),
        (f"DELETE FROM out WHERE ds = '2026-03-08'; {LOAD}", ""),
        (f"{LOAD} WHERE extract(year FROM a.ts) = 1 AND a.x IS DISTINCT FROM a.y FOR UPDATE OF a", ""),
        (f"{LOAD}, generate_series(1, 3) g, LATERAL unnest(a.x) u, etl.rows_of(1) r", ""),
        (f"{LOAD}, pg_class, pg_catalog.pg_tables, information_schema.columns", ""),
        (f"{LOAD} ON CONFLICT (id) DO UPDATE SET x = excluded.x; GRANT SELECT ON TABLE b TO bi; ANALYZE c", ""),
        (f"CREATE TABLE IF NOT EXISTS x (id int REFERENCES y); CREATE INDEX ON z (id); {LOAD}", ""),
        ("CREATE FUNCTION f() RETURNS void AS $b$ BEGIN DELETE FROM x; DELETE FROM y; END $b$ LANGUAGE plpgsql", ""),
        (
            "CREATE TABLE n (LIKE out); INSERT INTO n SELECT * FROM a; ALTER TABLE out RENAME TO old; "
            "ALTER TABLE n RENAME TO out; DROP TABLE old",
            "",
        ),
        ("CREATE TABLE work AS SELECT * FROM b; INSERT INTO out SELECT * FROM work; DROP TABLE work", "public.b"),
    ],
)
def test_tables_in_postgres(sql, expected):
    assert added(sql) == expected


@pytest.mark.parametrize(
    ("namespace", "listed", "sql", "expected"),
    [
        (WAREHOUSE, "db.raw.a", "SELECT 1 FROM a, b", "db.raw.b"),
        (WAREHOUSE, "db.raw.a", "SELECT 1 FROM raw.a, b", "db.public.b"),
        (WAREHOUSE, "db.mart.ephemeral", 'SELECT 1 FROM "db"."raw"."b"', "db.raw.b"),
        ("snowflake://acme", "DB.RAW.A", "select 1 from raw.a, mart.b, @stage, table(flatten(a.x))", "DB.MART.B"),
        ("snowflake://acme", "DB.RAW.A", "use schema x; select 1 from db.raw.a, b", "DB.X.B"),
        ("bigquery", "my-shop.raw.a", "SELECT 1 FROM `my-shop.raw.a` a, a.items, Mart.Big", "my-shop.Mart.Big"),
        ("bigquery", "p.raw.a", "SELECT 1 FROM raw.a, `region-eu`.INFORMATION_SCHEMA.JOBS", ""),
        ("mysql://db:3306", "db.a", "SELECT 1 FROM a JOIN `b` JOIN other.c", "db.b other.c"),
        ("mssql://db:1433", "db.dbo.a", "SELECT TOP 1 * INTO #t FROM [dbo].[a], [x].[b]; SELECT * FROM #t", "db.x.b"),
        ("s3://lake", "export.csv", "SELECT 1 FROM raw.b", ""),
        ("kafka://k:9092", "shop.events", "SELECT 1 FROM b", ""),
    ],
)
def test_short_names_lie_beside_the_listed_tables(namespace, listed, sql, expected):
    assert added(sql, [dataset(namespace, listed)], []) == expected


@pytest.mark.parametrize(
    ("alias", "expected"),
    [
        (("hive://meta:9083", "db.a"), "db.b raw.c"),
        (("arn:aws:glue:eu:1", "table/db/a"), "table/db/b table/raw/c"),
        (("file:/wh", "db.a"), "/wh/db.b /wh/raw.c"),
    ],
)
def test_sparks_text_adds_reads_but_no_writes_or_temporary_views(alias, expected):
    links = {"identifiers": [{"namespace": alias[0], "name": alias[1], "type": "TABLE"}]}
    sql = "INSERT INTO db.x SELECT (SELECT max(id) FROM b) FROM db.a, recent, global_temp.v, spark_catalog.raw.c"
    assert added(sql, [dataset("s3://lake", "a", symlinks=links)], [], kind="SPARK/SQL_JOB") == expected


@pytest.mark.parametrize(
    ("source", "sql", "expected"),
    [
        ((WAREHOUSE, "shop.raw.b"), None, "raw.b"),
        ((WAREHOUSE, "raw.b"), None, "raw.b"),
        ((WAREHOUSE, "raw.b"), f"{LOAD}, raw.b", "raw.b"),
        ((WAREHOUSE, "shop.public.out"), None, "public.out"),
        (("s3://lake", "a"), None, "a"),
        ((WAREHOUSE, "A"), None, ""),
        (("postgres://alias", "public.a"), None, ""),
        ((WAREHOUSE, "shop.public.t"), "CREATE TEMP TABLE t AS SELECT * FROM a; INSERT INTO out SELECT * FROM t", ""),
        ((WAREHOUSE, "shop.public.c"), "WITH c AS (SELECT * FROM a) INSERT INTO out SELECT * FROM c", ""),
    ],
)
def test_sources_of_column_lineage(source, sql, expected):
    assert added(sql, writes=[table("out", columnLineage=lineage(source))]) == expected


def test_a_table_named_after_its_day_is_not_taken_from_an_earlier_run():
    days = [added(f"{LOAD}, b_2026030{n} WHERE ds = '2026-03-0{n}'") for n in (1, 2)]
    assert days == ["public.b_20260301", "public.b_20260302"]


def test_a_script_that_names_only_listed_tables_does_not_load_the_parser():
    event = run("job", 1, None, reads=["a"], writes=["out"], sql=f"DELETE FROM out; {LOAD} JOIN a x USING (id)")[0]
    program = (
        "import sys; from airflow_provider_rentgen.ingest import loader as l; "
        "l.Completer().complete(l.decode(sys.stdin.buffer.read(), l.latest_plausible_time())); "
        "print('sqlglot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], input=json.dumps(event).encode()) == b"False\n"


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.integers(0, 10**6))
def test_random_scripts_give_exactly_their_tables(seed):
    script = Scripts(seed, 1).reading()
    expected = [f"public.{name}" for name in "ab" if f" {name} x" in script]
    assert added(script, ["other"], []).split() == expected


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text()))
def test_no_text_costs_the_event(words):
    assert ">public.out" not in added(" ".join(words)).split()


def test_a_reader_in_a_subquery_is_planned_and_so_are_the_readers_of_an_unlisted_write(database):
    sql = f"{LOAD} WHERE id IN (SELECT id FROM orders); INSERT INTO audit SELECT * FROM orders"
    load, report = task("d.load", 1, reads=["a"], writes=["out"], sql=sql), task("e.report", 2, reads=["audit"])
    assert list(steps(plan_for(database, load, report))) == ["d.load@day1", "e.report@day1"]
