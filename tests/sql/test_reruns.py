"""Scripts as teams write them: which of them a rerun would double, and what a plan then does."""

import pytest

from airflow_provider_rentgen import sql
from airflow_provider_rentgen.events.slices import parse_slice
from tests.support.events import WAREHOUSE, run, task
from tests.support.plans import hazards, plan_for, steps

SCHEMAS = {
    "shop.public.orders": ("id", "amount", "ds"),
    "shop.public.erased": ("id",),
    "shop.public.out": ("id", "amount", "ds"),
}
ORDERS, _, OUT = SCHEMAS
D = "'2026-03-08'"
DAY = parse_slice("ds = 2026-03-08")
LOAD = f"SELECT id, amount, ds FROM orders WHERE ds = {D}"
CLEAR, ADD = f"DELETE FROM out WHERE ds = {D};", f"INSERT INTO out {LOAD};"
MERGE = f"MERGE INTO out t USING ({LOAD}) s ON t.id = s.id"
SET = "THEN UPDATE SET amount = s.amount, ds = s.ds"
NEW = "WHEN NOT MATCHED THEN INSERT (id, amount, ds) VALUES (s.id, s.amount, s.ds)"
UPSERT = f"INSERT INTO out {LOAD} ON CONFLICT (id) DO UPDATE SET amount = excluded.amount, ds = excluded.ds"
REFRESH = "UPDATE out SET amount = s.amount, ds = s.ds FROM orders s WHERE s.id = out.id;"
ADD_ALL = "INSERT INTO out SELECT s.id, s.amount, s.ds FROM orders s"
ONLY_NEW = f"{ADD_ALL} WHERE NOT EXISTS (SELECT 1 FROM out o WHERE o.id = s.id)"
BY_VARIABLE = "DELETE FROM out WHERE ds = {0}; INSERT INTO out SELECT id, amount, ds FROM orders WHERE ds = {0}"
SWAP = (
    f"CREATE TABLE n (LIKE out INCLUDING ALL); INSERT INTO n {LOAD}; "
    "ALTER TABLE out RENAME TO old; ALTER TABLE n RENAME TO out; DROP TABLE old"
)


def short(value):
    return value if len(value) < 60 else f"{value[:35]}…{value[-20:]}"


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("postgres", f"DO $$ BEGIN {ADD} END $$"),
        ("postgres", f"SET TIME ZONE 'UTC'; {ADD}"),
        ("postgres", f"CALL prepare(); -- {CLEAR}\n/* TRUNCATE out; */ {ADD}"),
        ("postgres", f"CALL log('delete from out; it''s -- done'); {ADD}"),
        ("postgres", f"CALL x(); DELETE FROM out WHERE ds = '2026-03-07'; TRUNCATE archive.out; {ADD}"),
        ("postgres", f"CALL x(); {UPSERT}; {ADD}"),
        ("postgres", f"CALL x(); {ADD} {CLEAR.replace('08', '01')}"),
        ("postgres", "CALL x(); UPDATE out SET amount = amount + 1"),
        ("postgres", "CALL x(); COPY out (id, amount) FROM STDIN"),
        ("postgres", 'WITH m AS (DELETE FROM orders RETURNING *) INSERT INTO "public"."out" SELECT * FROM m'),
        ("postgres", f"INSERT INTO out OVERRIDING SYSTEM VALUE {LOAD}"),
        ("postgres", f"{ADD} INSERT INTO public.out {LOAD}"),
        ("postgres", f"BEGIN; {CLEAR} ROLLBACK; {ADD}"),
        ("postgres", "INSERT INTO out VALUES " + "(1, 2, NULL), " * 20_000 + "(1, 2, NULL)"),
        ("postgres", ADD * 600),
        ("bigquery", ADD + "\\'" * 100_000),
        ("redshift", "ALTER TABLE out APPEND FROM orders"),
        ("snowflake", f"BEGIN {ADD} END;"),
        ("snowflake", f"EXECUTE IMMEDIATE 'INSERT INTO out {LOAD.replace(D, 'current_date')}'"),
        ("snowflake", "BEGIN LET q := 'INSERT INTO out SELECT * FROM ' || src; EXECUTE IMMEDIATE :q; END"),
        (
            "postgres",
            "ALTER TABLE out RENAME TO old; CREATE TEMP TABLE t AS SELECT * FROM old; DROP TABLE old; "
            f"CREATE TABLE out AS SELECT * FROM t UNION ALL {LOAD}",
        ),
        ("snowflake", f"INSERT ALL INTO other INTO out {LOAD}"),
        ("snowflake", f"INSERT INTO IDENTIFIER('public.out') {LOAD}"),
        ("snowflake", "COPY INTO out FROM (SELECT $1, $2, $3 FROM @stage/x) FORCE = TRUE"),
        ("snowflake", f"CALL x(); {MERGE} {NEW}"),
        ("snowflake", f"CALL x(); CREATE OR REPLACE TABLE out AS SELECT * FROM out UNION ALL {LOAD}"),
        ("snowflake", f"CREATE OR REPLACE TABLE n CLONE out; INSERT INTO n {LOAD}; ALTER TABLE out SWAP WITH n"),
        ("bigquery", f"DECLARE d DEFAULT (SELECT max(ds) FROM orders); # it's new\nINSERT `shop.public.out` {LOAD}"),
        ("bigquery", f"IF from_scratch THEN TRUNCATE TABLE out; END IF; {ADD}"),
        ("bigquery", f"BEGIN {ADD} EXCEPTION WHEN ERROR THEN TRUNCATE TABLE out; END"),
        ("bigquery", 'EXECUTE IMMEDIATE FORMAT("""\nINSERT INTO out SELECT * FROM %s""", name)'),
        ("bigquery", "LOAD DATA INTO out FROM FILES (format = 'CSV', uris = ['gs://b/x'])"),
        ("spark", "FROM orders INSERT INTO TABLE ${db}.out SELECT id, amount, ds"),
        ("spark", f"DROP TABLE out; CREATE EXTERNAL TABLE out (id int) LOCATION 's3://b/out'; {ADD}"),
        ("trino", f"{ADD} CALL system.sync_partition_metadata('public', 'out', 'ADD')"),
        # A DELETE that does not make way for the new rows.
        ("postgres", f"DELETE FROM out WHERE ds < current_date - 90; {ADD_ALL}"),
        ("postgres", f"DELETE FROM out WHERE DATE {D} - 90 > ds; {ADD_ALL}"),
        ("postgres", f"DELETE FROM out WHERE amount IS NULL; {ADD}"),
        ("postgres", f"DELETE FROM out WHERE ds >= current_date - 3; {ADD}"),
        ("postgres", f"DELETE FROM out WHERE id IN (SELECT id FROM erased); {ADD}"),
        # A rerun does not match, or does not update, the rows that it inserted.
        ("snowflake", f"{MERGE} AND t.ds > {D} WHEN MATCHED {SET} {NEW}"),
        ("snowflake", f"{MERGE} AND t.ds > DATEADD(day, -7, current_date) WHEN MATCHED {SET} {NEW}"),
        ("bigquery", f"{MERGE.replace('t.id = s.id', 'FALSE')} WHEN MATCHED {SET} {NEW}"),
        ("snowflake", f"{MERGE} WHEN MATCHED AND s.ds > t.ds {SET} {NEW}"),
        ("postgres", f"{UPSERT} WHERE out.ds < excluded.ds"),
        ("postgres", "UPDATE out SET amount = s.amount FROM orders s WHERE s.id = out.id AND out.amount IS NULL"),
        ("redshift", f"{REFRESH} {ADD_ALL}"),
        ("redshift", f"UPDATE out SET ds = s.ds FROM orders s WHERE s.id = out.id; {ONLY_NEW}"),
    ],
    ids=short,
)
def test_a_rerun_would_double_rows_or_leave_them_bad(dialect, script):
    assert sql.kind_of(sql.analyse(script, dialect, SCHEMAS), OUT) == "append"


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("postgres", f"DO $$ BEGIN {CLEAR} {ADD} END $$"),
        ("postgres", f"WITH gone AS (DELETE FROM out WHERE ds = {D}) {ADD}"),
        ("postgres", f"CALL x(); TRUNCATE other, out; {ADD}"),
        ("postgres", f"CALL x(); DROP TABLE out; CREATE TABLE out (id int); {ADD}"),
        ("postgres", f"CALL x(); {UPSERT}"),
        ("postgres", f"CALL x(); -- {ADD}\nINSERT INTO out_log VALUES ('insert into out'); COPY out TO STDOUT"),
        ("postgres", f"DELETE FROM public.out WHERE ds = {D}; {ADD}"),
        ("postgres", (CLEAR + ADD) * 5000),
        ("postgres", BY_VARIABLE.format("%(ds)s")),
        ("postgres", BY_VARIABLE.format("current_date")),
        ("postgres", f"DELETE FROM out WHERE ds >= %(start)s AND ds < %(end)s; {ADD_ALL}"),
        ("postgres", f"DELETE FROM out WHERE ds < current_date - 90; {CLEAR} {ADD}"),
        ("postgres", f"CREATE TABLE out (id int, amount int, ds date); {ADD}"),
        ("postgres", f"{UPSERT} WHERE out.ds <= excluded.ds AND out.amount <> excluded.amount"),
        ("postgres", "UPDATE out SET amount = 0 WHERE amount IS NULL"),
        ("redshift", f"{REFRESH} {ONLY_NEW}"),
        ("redshift", f"{REFRESH} {ADD_ALL} LEFT JOIN out o ON o.id = s.id WHERE o.id IS NULL"),
        ("redshift", f"{REFRESH} {ADD_ALL} WHERE id NOT IN (SELECT id FROM out)"),
        ("redshift", "MERGE INTO out USING orders s ON out.id = s.id REMOVE DUPLICATES"),
        (
            "redshift",
            "CREATE TEMP TABLE s (LIKE out); COPY s FROM 's3://b/k' IAM_ROLE 'r'; "
            "DELETE FROM out USING s WHERE out.id = s.id; INSERT INTO out SELECT * FROM s",
        ),
        ("snowflake", f"BEGIN {CLEAR} {ADD} EXCEPTION WHEN OTHER THEN ROLLBACK; END;"),
        ("snowflake", f"{MERGE} AND t.ds >= DATEADD(day, -7, {D}) WHEN MATCHED {SET} {NEW}"),
        ("snowflake", f"{MERGE} AND t.ds = s.ds WHEN MATCHED AND s.amount > 0 {SET} {NEW}"),
        (
            "bigquery",
            f"declare days array<date>; create or replace table out__dbt_tmp as ({LOAD}); "
            "set (days) = (select as struct array_agg(distinct date(ds)) from out__dbt_tmp); "
            "merge into `shop`.`public`.`out` as d using (select * from out__dbt_tmp) as s on FALSE "
            "when not matched by source and date(d.ds) in unnest(days) then delete "
            "when not matched then insert (`id`, `amount`, `ds`) values (`id`, `amount`, `ds`); "
            "drop table if exists out__dbt_tmp",
        ),
        ("spark", f"FROM orders INSERT OVERWRITE TABLE out PARTITION (ds = {D}) SELECT id, amount"),
    ],
    ids=short,
)
def test_a_rerun_is_not_held_up(dialect, script):
    assert sql.kind_of(sql.analyse(script, dialect, SCHEMAS), OUT) != "append"


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("postgres", f"SET ROLE etl; SELECT pg_advisory_xact_lock(7); {CLEAR} {ADD} RESET ROLE"),
        ("postgres", f"ALTER TABLE out ADD COLUMN IF NOT EXISTS z int; {CLEAR} {ADD} ALTER TABLE out OWNER TO bi"),
        ("postgres", SWAP),
        ("snowflake", f'DELETE FROM "OUT" WHERE "DS" = {D}; {ADD}'),
        ("snowflake", f"SET d = {D}; {BY_VARIABLE.format('$d')}"),
        ("snowflake", f"CREATE OR REPLACE TABLE n AS {LOAD}; ALTER TABLE out SWAP WITH n; DROP TABLE n"),
        (
            "snowflake",
            f"create or replace temporary view shop.public.out__dbt_tmp as ({LOAD}); begin; {CLEAR} "
            "insert into out (select * from shop.public.out__dbt_tmp); commit; drop view shop.public.out__dbt_tmp",
        ),
        ("bigquery", f"DELETE FROM `Out` WHERE ds = {D}; INSERT INTO Out {LOAD}"),
        ("bigquery", f"DECLARE d DATE DEFAULT {D}; {BY_VARIABLE.format('d')}"),
        ("bigquery", f"DECLARE d, e DATE; SET d = '2026-03-09'; SET e = d - 1; {BY_VARIABLE.format('e')}"),
        ("spark", f"{CLEAR} {ADD} MSCK REPAIR TABLE out"),
        ("trino", f"{CLEAR} {ADD} ALTER TABLE out EXECUTE optimize"),
    ],
    ids=short,
)
def test_ordinary_scripts_prove_their_replace_and_keep_their_slice(dialect, script):
    found = sql.analyse(script, dialect, SCHEMAS)
    assert found.write(OUT).kind == "replace" and found.write(OUT).replaced.covers(DAY)
    assert found.read(ORDERS).slice == DAY and found.reads_only(SCHEMAS)


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("bigquery", f"DECLARE d DATE DEFAULT {D}; SET d = current_date; {BY_VARIABLE.format('d')}"),
        ("bigquery", f"DECLARE d DATE DEFAULT {D}; SET (d, e) = (current_date, 1); {BY_VARIABLE.format('d')}"),
        ("bigquery", f"DECLARE ds DATE DEFAULT {D}; {BY_VARIABLE.format('ds')}"),  # the column wins
        ("bigquery", f"DECLARE d DATE DEFAULT {D}; SELECT 1 FROM (SELECT ds, ds AS d FROM orders) WHERE ds = d"),
        ("bigquery", f"DECLARE d DATE DEFAULT {D}; SELECT 1 FROM orders, unreported WHERE orders.ds = d"),
        ("bigquery", f"DECLARE d DEFAULT (SELECT max(ds) FROM orders); {BY_VARIABLE.format('d')}"),
        ("snowflake", f"SET d = {D}; SET (d, e) = (current_date, 1); {BY_VARIABLE.format('$d')}"),
        ("snowflake", f"CREATE TEMP TABLE a.t AS {LOAD}; SELECT * FROM t"),
        ("snowflake", f"CREATE TABLE n AS {LOAD}; ALTER TABLE out SWAP WITH n; INSERT INTO out SELECT * FROM n"),
        ("snowflake", f"INSERT INTO n {LOAD}; ALTER TABLE out SWAP WITH n"),
    ],
    ids=short,
)
def test_names_that_may_mean_something_else_prove_nothing(dialect, script):
    found = sql.analyse(script, dialect, SCHEMAS)
    assert found.read(ORDERS) is None or found.read(ORDERS).slice.is_whole
    assert found.write(OUT) is None or found.write(OUT).replaced is None


def test_a_variable_takes_each_runs_own_value():
    for day in ("2026-03-01", "2026-03-02"):
        found = sql.analyse(f"DECLARE d DATE DEFAULT '{day}'; {BY_VARIABLE.format('d')}", "bigquery", SCHEMAS)
        assert found.write(OUT).replaced == parse_slice(f"ds = {day}")


@pytest.mark.parametrize(
    ("body", "expected"), [(ADD, {"appends"}), (CLEAR + ADD, {"unknown_write"})], ids=["append", "replace"]
)
def test_an_append_inside_a_block_waits_for_a_person(database, body, expected):
    load = task("d.load", 1, reads=["orders"], writes=["out"], sql=f"DO $$ BEGIN {body} END $$")
    assert hazards(steps(plan_for(database, load))["d.load@day1"]) == expected


def test_a_swap_by_rename_repairs_its_table(database):
    swap = {"reads": ["orders", "out"], "writes": ["out"], "sql": SWAP}
    runs = task("d.load", 1, **swap), task("d.load", 25, day=2, **swap), task("d.report", 26, day=2, reads=["out"])
    assert not plan_for(database, *runs).steps


UNSEEN = [
    "CALL load_day('2026-03-08')",
    f"{CLEAR} {ADD} call audit.log_load()",
    "DO $$ BEGIN PERFORM load_day(1); END $$",
    "DO $$ BEGIN EXECUTE format('INSERT INTO %I SELECT 1', name); END $$",
    "EXEC dbo.load_day @day = 1",
    "SET NOCOUNT ON\nEXEC dbo.load_day",
    "DECLARE @d date = '2026-01-01'\nEXEC dbo.load_day @d",
    "USE dw\nGO\nEXECUTE [dbo].[load_day]",
    "TRUNCATE TABLE log\nEXEC (@statement)",
    "BEGIN etl_pkg.load_day; END;",
    "BEGIN NULL; load_day(:day); END;",
    "{call load_day(?)}",
    "{? = call load_day(?)}",
    "\ufeffCALL load_day()",
    "EXECUTE IMMEDIATE :statement",
    "SELECT load_day(%(ds)s)",
    "SET ROLE etl; SELECT * FROM etl.load_day(%s)",
    "SET TIME ZONE 'UTC';" + "".join(f"SELECT {n};" for n in range(60)) + "SELECT load_day()",
]
UNLISTED = [
    f"INSERT INTO audit {LOAD}",
    f"SET NOCOUNT ON\nINSERT INTO audit {LOAD}",
    "DO $$ BEGIN " + "".join(f"UPDATE t{n} SET a = 0;" for n in range(60)) + f"{ADD.replace('out', 'audit', 1)} END $$",
    f"DO $$ BEGIN INSERT INTO audit {LOAD}; END $$",
]


@pytest.mark.parametrize("writes", [[], ["out"]], ids=["no outputs", "an outlet"])
@pytest.mark.parametrize("script", UNSEEN, ids=short)
def test_sql_whose_writes_are_not_seen_waits_for_a_person(database, script, writes):
    [step] = plan_for(database, task("d.load", 1, reads=["orders"], writes=writes, sql=script)).steps
    assert "unseen_writes" in hazards(step) and step.needs_person


@pytest.mark.parametrize("writes", [[], ["out"]], ids=["no outputs", "an outlet"])
@pytest.mark.parametrize("script", UNLISTED, ids=short)
def test_an_append_that_the_producer_does_not_list_waits_for_a_person(database, script, writes):
    [step] = plan_for(database, task("d.load", 1, reads=["orders"], writes=writes, sql=script)).steps
    assert "appends" in hazards(step) and step.needs_person


@pytest.mark.parametrize(
    "script",
    [
        f"{LOAD} AND note = 'call me' -- CALL x()",
        "SELECT count(*), max(call) AS exec FROM orders WHERE ds = %s",
        "SELECT pg_size_pretty(pg_total_relation_size('orders'))",
        "BEGIN NULL; dbms_output.put_line('done'); COMMIT; END;",
        "SET hive.exec.dynamic.partition = true; BEGIN TRANSACTION; ANALYZE; COMMIT;",
        "GRANT EXECUTE ON FUNCTION f() TO bi; REFRESH MATERIALIZED VIEW m",
        "CALL lake.system.rewrite_data_files('out'); ALTER TABLE out EXECUTE optimize",
        f"DO $$ BEGIN {CLEAR} {ADD} END $$",
        "DO $$ BEGIN CREATE TEMP TABLE t (n int); INSERT INTO t SELECT 1; SELECT n INTO total FROM t; END $$",
    ],
    ids=short,
)
def test_sql_that_hides_no_write_is_not_said_to(database, script):
    [step] = plan_for(database, task("d.load", 1, reads=["orders"], sql=script)).steps
    assert hazards(step).isdisjoint({"unseen_writes", "appends"})


def test_a_call_through_a_hook_waits_unless_its_author_declares_the_writes(database):
    def calling(name, *modes):
        writes = [{"namespace": WAREHOUSE, "name": f"shop.public.{name}", "mode": mode} for mode in modes]
        own = task(f"d.{name}", 1, 2, reads=["orders"], run_facets={"rentgen": {"writes": writes}})
        return own + run(f"d.{name}.query.1", 1.1, 1.2, parent=own, sql="CALL fill()", kind="AIRFLOW/QUERY")

    plan = plan_for(database, calling("bare"), calling("vague", None), calling("replaces", "replace"))
    assert {step.task_id for step in plan.steps if step.needs_person} == {"bare", "vague"}
