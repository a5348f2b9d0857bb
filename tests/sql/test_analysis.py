import json

import pytest

from airflow_provider_rentgen import sql
from airflow_provider_rentgen.events.slices import parse_slice

SCHEMAS = {
    "shop.raw.orders": ("id", "customer", "amount", "region", "ts", "ds"),
    "shop.raw.customers": ("customer", "name", "ds"),
    "shop.mart.out": ("id", "amount", "ds"),
}
ORDERS, CUSTOMERS, OUT = SCHEMAS
D, DAY, ALL = "'2026-03-08'", "ds = 2026-03-08", "all rows"
WEEK = "ds >= 2026-03-01"
TS_DAY = "ts >= 2026-03-08 and ts < 2026-03-09"
LOAD = f"SELECT id, amount, ds FROM raw.orders WHERE ds = {D}"


def analyse(query, dialect="postgres", schemas=SCHEMAS):
    return sql.analyse(query, dialect, schemas)


@pytest.mark.parametrize(
    ("dialect", "where", "expected"),
    [
        ("postgres", f"ds = {D}", DAY),
        ("postgres", f"{D} >= ds AND region IN ('eu', 'us')", "ds <= 2026-03-08 and region in (eu, us)"),
        ("postgres", f"NOT (ds < {D} OR amount > id)", "ds >= 2026-03-08"),
        ("postgres", "id NOT BETWEEN -1 AND 5", "id < -1 or id > 5"),
        ("postgres", "id = ANY(ARRAY[1, 2])", "id in (1, 2)"),
        ("postgres", f"ds BETWEEN DATE {D} - 7 AND {D}::date", "ds between 2026-03-01 and 2026-03-08"),
        ("postgres", f"ds >= {D}::date - INTERVAL '1 week'", WEEK),
        ("postgres", f"ds >= {D}::date - 7 * INTERVAL '1 day'", WEEK),
        ("postgres", f"ds >= {D}::date - '7 days'::interval", WEEK),
        ("postgres", "ts::date = '9999-12-31'", ALL),
        ("bigquery", f"_PARTITIONDATE = {D}", f"_partitiondate = {D}"),
        ("postgres", f"ds >= date_trunc('month', DATE {D})", WEEK),
        ("postgres", f"ts < TIMESTAMP {D} + INTERVAL '6 hours'", "ts < 2026-03-08 06:00"),
        ("postgres", "ds = to_date('20260308', 'YYYYMMDD')", DAY),
        ("postgres", f"ts::date = {D}", TS_DAY),
        ("postgres", f"date_trunc('day', ts) = {D}", TS_DAY),
        ("snowflake", f"ds >= DATEADD(day, -7, {D})", WEEK),
        ("snowflake", f"TO_DATE(ts) = TO_DATE({D})", TS_DAY),
        ("bigquery", f"ds >= DATE_SUB(DATE {D}, INTERVAL 7 DAY)", WEEK),
        ("bigquery", 'DATE(ts) = "2026-03-08"', TS_DAY),
        (
            "bigquery",
            "ts >= TIMESTAMP_SUB(TIMESTAMP('2026-03-08T00:00:00Z'), INTERVAL 1 DAY)",
            "ts >= 2026-03-07T00:00Z",
        ),
        ("redshift", f"ds >= DATEADD(day, -7, {D})", WEEK),
        ("trino", f"ds >= date_add('day', -7, DATE {D})", WEEK),
        ("trino", f"ds >= from_iso8601_date({D}) - INTERVAL '7' DAY", WEEK),
        ("spark", f"ds >= date_sub({D}, 7)", WEEK),
        ("spark", f"ds >= to_date({D}) - INTERVAL 7 DAYS", WEEK),
        ("spark", f"ds = date_format(date_add({D}, 1), 'yyyyMMdd')", "ds = '20260309'"),
        ("spark", "ds >= add_months('2026-04-01', -1)", WEEK),
        ("trino", f"ds >= CAST(DATE {D} - INTERVAL '7' DAY AS varchar)", WEEK),
        ("trino", "ts >= from_iso8601_timestamp('2026-03-08T00:00:00+00:00')", "ts >= 2026-03-08T00:00Z"),
        ("redshift", f"trunc(ts) = {D}", TS_DAY),
        ("redshift", "trunc(amount) = 5", ALL),
        ("bigquery", f"ds IN UNNEST([DATE {D}])", DAY),
        ("duckdb", f"ds = CAST({D} AS DATE)", DAY),
        *(
            ("postgres", where, ALL)
            for where in (
                f"ds = {D} OR amount > id",
                f"ds <> {D}",
                f"ds NOT IN ({D})",
                f"ds IN ({D}, current_date)",
                f"coalesce(ds, {D}) = {D}",
                "ds IS NULL",
                "ds = 'today'",
                "ds = '${day}'",
                "region = 'e***'",
                "ds = %(day)s",
                "id BETWEEN SYMMETRIC 5 AND 1",
                "ds = DATE '2026-03-31' - INTERVAL '1 month'",
                f"ds >= date_trunc('week', DATE {D})",
                "ts >= '2026-03-08T00:00:00+00:00'::timestamptz - INTERVAL '1 day'",
                f"(ts AT TIME ZONE 'Asia/Tokyo')::date = {D}",
            )
        ),
        ("bigquery", f"DATE(ts, 'Asia/Tokyo') = {D}", ALL),
    ],
)
def test_predicates(dialect, where, expected):
    assert analyse(f"SELECT id FROM raw.orders WHERE {where}", dialect).read(ORDERS).slice == parse_slice(expected)


@pytest.mark.parametrize(
    ("query", "orders", "customers"),
    [
        (f"SELECT 1 FROM orders o JOIN customers c USING (ds) WHERE o.ds = {D}", DAY, DAY),
        (f"SELECT 1 FROM orders o LEFT JOIN customers c ON c.ds = o.ds WHERE o.ds = {D}", DAY, DAY),
        (f"SELECT 1 FROM orders o LEFT JOIN customers c ON o.ds = {D} AND c.ds = {D}", ALL, DAY),
        (f"SELECT 1 FROM orders o FULL JOIN customers c ON o.ds = {D} AND c.ds = {D}", ALL, ALL),
        (f"WITH o AS ({LOAD}) SELECT 1 FROM o, customers c WHERE c.ds = o.ds", DAY, DAY),
        (f"WITH o AS (SELECT * FROM orders) SELECT 1 FROM o WHERE ds = {D}", DAY, None),
        (f"WITH o AS (SELECT * FROM orders) SELECT (SELECT max(id) FROM o) FROM o WHERE ds = {D}", ALL, None),
        (f"WITH orders AS (SELECT * FROM customers) SELECT 1 FROM orders WHERE ds = {D}", None, DAY),
        (f"SELECT 1 FROM (SELECT ds FROM orders UNION SELECT ds FROM customers) u (d) WHERE d = {D}", DAY, DAY),
        (f"SELECT 1 FROM (SELECT ds, sum(amount) FROM orders GROUP BY 1) g WHERE ds = {D}", DAY, None),
        (f"SELECT 1 FROM (SELECT ds FROM orders GROUP BY ROLLUP (ds)) g WHERE ds = {D}", ALL, None),
        (f"SELECT 1 FROM (SELECT ds, sum(amount) OVER (ORDER BY ds) FROM orders) g WHERE ds = {D}", ALL, None),
        (f"SELECT 1 FROM (SELECT ds FROM orders ORDER BY id LIMIT 5) g WHERE ds = {D}", ALL, None),
        (f"SELECT 1 FROM (SELECT ds + 1 AS ds FROM orders) g WHERE ds = {D}", ALL, None),
        (f"SELECT 1 FROM orders WHERE customer IN (SELECT customer FROM customers WHERE ds = {D})", ALL, DAY),
        (f"SELECT 1 FROM orders o WHERE NOT EXISTS (SELECT 1 FROM customers WHERE o.ds = {D})", ALL, ALL),
        (f"CREATE TEMP TABLE t ON COMMIT DROP AS SELECT * FROM orders; SELECT 1 FROM t WHERE ds = {D}", DAY, None),
        (f"SELECT 1 FROM orders TABLESAMPLE SYSTEM (1) WHERE ds = {D}", ALL, None),
        (f"WITH RECURSIVE r AS ({LOAD} UNION SELECT id, 1, ds FROM r) SELECT 1 FROM r", ALL, None),
        (f"INSERT INTO out SELECT id, convert_fx(amount), ds FROM orders WHERE ds = {D}", ALL, None),
    ],
)
def test_conditions_reach_a_table_only_where_that_is_safe(query, orders, customers):
    found = analyse(query)
    for name, expected in ((ORDERS, orders), (CUSTOMERS, customers)):
        assert (found.read(name) and str(found.read(name).slice)) == expected


@pytest.mark.parametrize(
    ("dialect", "query", "expected"),
    [
        ("postgres", "SELECT count(*) FROM orders", ""),
        ("postgres", "SELECT o.ID FROM Orders o JOIN customers USING (customer) WHERE name > ''", "id customer"),
        (
            "postgres",
            "SELECT sum(amount) FROM orders GROUP BY ds HAVING max(id) > 1 ORDER BY min(ts)",
            "amount ds id ts",
        ),
        ("postgres", "SELECT rank() OVER w FROM orders WINDOW w AS (PARTITION BY ds ORDER BY ts)", "ds ts"),
        ("postgres", "WITH o AS (SELECT * FROM orders) SELECT id FROM o", "id"),
        ("postgres", "SELECT 1 FROM orders WHERE EXISTS (SELECT * FROM customers WHERE name = region)", "region"),
        ("postgres", "SELECT jsonb_typeof(region -> 'a'), date_trunc(customer, ts) FROM orders", "region customer ts"),
        ("postgres", "SELECT x FROM orders, unnest(region) AS u (x)", "region"),
        ("postgres", "SELECT row_to_json(o) FROM orders o", None),
        ("postgres", "SELECT * FROM orders", None),
        ("postgres", "SELECT id FROM (SELECT DISTINCT * FROM orders) o", None),
        ("postgres", "SELECT id FROM orders NATURAL JOIN customers", None),
        ("snowflake", "SELECT id FROM orders QUALIFY row_number() OVER (ORDER BY ts) = 1", "id ts"),
        ("snowflake", "SELECT f.value FROM orders, LATERAL FLATTEN(input => region) f", "region"),
        ("snowflake", "SELECT $3 FROM orders", None),
        ("bigquery", "SELECT region.city, x FROM `shop.raw.orders` o, o.customer AS x", "region customer"),
        ("bigquery", "SELECT * EXCEPT (amount, ts, ds) FROM raw.orders", "id customer region"),
        ("spark", "SELECT x FROM orders LATERAL VIEW explode(region) e AS x", "region"),
        ("spark", "SELECT my_udf(id) FROM orders LEFT ANTI JOIN customers USING (customer)", "id customer"),
        ("spark", "SELECT `(ds|ts)?+.+` FROM orders", None),
        ("postgres", "SELECT id FROM orders; INSERT INTO out (id) SELECT nextval('s')", "id"),
        ("trino", "SELECT transform(region, x -> x + id) FROM orders", "region id"),
    ],
)
def test_columns_used(dialect, query, expected):
    assert analyse(query, dialect).read(ORDERS).columns == (None if expected is None else set(expected.split()))


def test_without_schemas_a_column_counts_for_every_table_that_may_have_it():
    found = analyse(f"SELECT name, o.id FROM orders o JOIN customers c USING (customer) WHERE ds = {D}", schemas={})
    assert found.read(ORDERS) == (parse_slice(ALL), {"name", "id", "customer", "ds"}, False)
    assert found.read(CUSTOMERS).columns == {"name", "customer", "ds"}


CLEAR = f"DELETE FROM mart.out WHERE ds = {D};"
MERGE = f"MERGE INTO mart.out t USING ({LOAD}) s ON t.id = s.id"
NEW = "WHEN NOT MATCHED THEN INSERT (id, amount, ds) VALUES (s.id, s.amount, s.ds)"
UPSERT = f"INSERT INTO mart.out {LOAD} ON CONFLICT"


@pytest.mark.parametrize(
    ("dialect", "query", "kind", "touched", "replaced"),
    [
        ("postgres", f"INSERT INTO out {LOAD}", "append", DAY, None),
        ("postgres", f"INSERT INTO out VALUES (1, 2, {D})", "append", DAY, None),
        ("postgres", f"INSERT INTO out SELECT * FROM ({LOAD}) s", "append", DAY, None),
        ("postgres", f"INSERT INTO out SELECT id, 1.5, ts::date FROM orders WHERE ts::date = {D}", "append", DAY, None),
        ("postgres", f"INSERT INTO out SELECT id, amount, ts FROM orders WHERE ts > {D}", "append", f"ds >= {D}", None),
        ("postgres", f"BEGIN; {CLEAR} INSERT INTO mart.out {LOAD}; ANALYZE mart.out; COMMIT", "replace", DAY, DAY),
        ("postgres", f"{CLEAR} INSERT INTO mart.out SELECT id, amount, ds FROM orders", "unknown", ALL, DAY),
        ("postgres", f"{CLEAR} INSERT INTO mart.out {LOAD.replace('=', '<=')}", "append", f"ds <= {D}", DAY),
        ("postgres", f"DELETE FROM out WHERE ds = {D} AND id > amount; INSERT INTO out {LOAD}", "unknown", DAY, None),
        ("postgres", f"DELETE FROM out USING orders o WHERE o.id = out.id; INSERT INTO out {LOAD}", "merge", ALL, None),
        ("postgres", f"START TRANSACTION; LOCK out; DELETE FROM out; INSERT INTO out {LOAD}; END", "replace", ALL, ALL),
        ("postgres", f"TRUNCATE out; INSERT INTO out {LOAD}", "replace", ALL, ALL),
        ("postgres", f"DELETE FROM out WHERE 1 = 1; INSERT INTO out {LOAD}", "replace", ALL, ALL),
        ("postgres", f"DROP TABLE IF EXISTS out; CREATE TABLE out AS {LOAD}", "replace", ALL, ALL),
        ("postgres", f"CREATE TABLE n AS {LOAD}; DROP TABLE out; ALTER TABLE n RENAME TO out", "replace", ALL, ALL),
        ("postgres", f"CREATE TABLE out AS {LOAD}", "unknown", ALL, None),
        ("postgres", f"CREATE TABLE IF NOT EXISTS out AS {LOAD}", "append", DAY, None),
        ("postgres", f"CREATE TABLE IF NOT EXISTS out (x int); INSERT INTO out {LOAD}", "append", DAY, None),
        ("postgres", f"CREATE OR REPLACE VIEW out AS {LOAD}", "replace", ALL, None),
        ("postgres", "TRUNCATE ONLY out", "delete", ALL, None),
        ("postgres", "DROP TABLE out", "delete", ALL, None),
        ("postgres", CLEAR, "delete", DAY, DAY),
        ("postgres", f"UPDATE out SET amount = 0 WHERE ds = {D}", "merge", DAY, None),
        ("postgres", f"UPDATE out SET amount = amount + 1 WHERE ds = {D}", "append", DAY, None),
        ("postgres", f"UPDATE out SET ds = '2026-03-09' WHERE ds = {D}", "merge", f"ds in ({D}, 2026-03-09)", None),
        ("postgres", f"UPDATE mart.out SET ds = NULL; {CLEAR}", "merge", ALL, None),
        ("postgres", f"{UPSERT} DO NOTHING", "append", DAY, None),
        ("postgres", f"{UPSERT} (id, ds) DO UPDATE SET amount = excluded.amount", "merge", DAY, None),
        ("postgres", f"{UPSERT} (id) DO UPDATE SET amount = excluded.amount", "merge", ALL, None),
        ("postgres", f"{UPSERT} (id, ds) DO UPDATE SET amount = out.amount + excluded.amount", "append", DAY, None),
        ("postgres", f"{MERGE} {NEW}", "append", DAY, None),
        ("postgres", "COPY out FROM '/data/out.csv'", "append", ALL, None),
        ("snowflake", f"{MERGE} WHEN MATCHED THEN UPDATE SET t.amount = s.amount {NEW}", "merge", ALL, None),
        ("trino", f"{MERGE} AND t.ds = s.ds WHEN MATCHED THEN UPDATE SET amount = s.amount {NEW}", "merge", DAY, None),
        ("snowflake", f"CREATE OR REPLACE TRANSIENT TABLE MART.OUT AS {LOAD}", "replace", ALL, ALL),
        ("snowflake", f"USE WAREHOUSE w; INSERT OVERWRITE INTO out {LOAD}", "replace", ALL, ALL),
        ("snowflake", f"CREATE OR REPLACE TABLE out AS SELECT * FROM out UNION ALL {LOAD}", "append", ALL, None),
        ("bigquery", f"DELETE mart.out WHERE TRUE; INSERT mart.out {LOAD}", "replace", ALL, ALL),
        (
            "bigquery",
            f"MERGE mart.out t USING ({LOAD}) s ON FALSE WHEN NOT MATCHED BY SOURCE AND t.ds IN ({D}) THEN DELETE "
            "WHEN NOT MATCHED THEN INSERT ROW",
            "replace",
            DAY,
            DAY,
        ),
        (
            "redshift",
            f"CREATE TABLE #s (LIKE mart.out); INSERT INTO #s {LOAD}; {CLEAR} INSERT INTO mart.out SELECT * FROM #s",
            "replace",
            DAY,
            DAY,
        ),
        (
            "spark",
            f"INSERT OVERWRITE TABLE out PARTITION (ds = {D}) SELECT id, amount FROM orders",
            "replace",
            DAY,
            DAY,
        ),
        ("spark", f"INSERT OVERWRITE out PARTITION (ds = {D}, id) SELECT id, amount FROM orders", "replace", DAY, None),
        ("spark", f"INSERT OVERWRITE TABLE out {LOAD}", "replace", ALL, None),
        ("spark", f"INSERT INTO out PARTITION (ds = {D}) SELECT id, amount FROM orders", "append", DAY, None),
        ("spark", f"{MERGE} WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *", "merge", ALL, None),
        ("spark", f"TRUNCATE TABLE out PARTITION (ds = {D})", "delete", DAY, DAY),
        ("databricks", f"INSERT INTO out REPLACE WHERE ds = {D} {LOAD}", "replace", DAY, DAY),
    ],
)
def test_writes(dialect, query, kind, touched, replaced):
    write = analyse(query, dialect).write(OUT)
    assert (write.kind, write.slice, write.replaced) == (kind, parse_slice(touched), replaced and parse_slice(replaced))


@pytest.mark.parametrize(
    "query",
    [
        f"{CLEAR} CALL reload()",
        f"{CLEAR} SELECT reload()",
        f"{CLEAR} DO $$ BEGIN PERFORM 1; END $$",
        f"BEGIN; {CLEAR} ROLLBACK",
        f"SET TIME ZONE 'Asia/Tokyo'; {CLEAR}",
        f"{CLEAR} SET search_path TO other",
        f"{CLEAR} SELECT FROM WHERE",
        f"{CLEAR} WITH gone AS (DELETE FROM orders RETURNING id) SELECT 1",
        "DROP TABLE mart.out; CREATE EXTERNAL TABLE mart.out (id int) LOCATION 's3://b/out'",
        "SELECT " + "(" * 5000 + "1" + ")" * 5000,
        CLEAR * 501,
        CLEAR + " " * 200_000,
        "",
    ],
    ids=lambda query: query[-40:],
)
def test_a_script_that_is_not_accounted_for_proves_nothing(query, caplog):
    found = analyse(query)
    assert found.write(OUT) is None and found.read(ORDERS) is None
    assert not caplog.records


def test_pipes_prove_nothing_since_sqlglot_reorders_them():
    assert analyse(f"FROM raw.orders |> LIMIT 5 |> WHERE ds = {D} |> SELECT id", "bigquery").read(ORDERS) is None


def test_names():
    assert analyse(f"{CLEAR} INSERT INTO out {LOAD}").write(OUT) is None  # two spellings may be two tables
    assert analyse("SELECT 1 FROM orders", schemas={"a.orders": (), "b.orders": ()}).read("a.orders") is None
    assert analyse("SELECT 1 FROM dev.orders").read(ORDERS) is None
    assert analyse("SELECT 1 FROM raw.orders", "snowflake", {}).read("SHOP.RAW.ORDERS").columns == set()
    through_view = analyse(f"SELECT 1 FROM orders, recent WHERE orders.ds = {D}")
    assert through_view.reads == (ORDERS, "recent") and not through_view.reads_only(SCHEMAS)


def test_sources_follow_the_target_not_the_select_list():
    write = analyse(
        "INSERT INTO mart.out (amount, id) SELECT sum(CASE WHEN region = 'eu' THEN amount END) AS id, o.id AS amount "
        "FROM raw.orders o JOIN raw.customers c USING (customer) WHERE c.name <> '' GROUP BY o.id"
    ).write(OUT)
    assert write.sources == {"amount": {(ORDERS, "amount"), (ORDERS, "region")}, "id": {(ORDERS, "id")}}
    assert {(origin.column, origin.how) for origin in write.lineage["amount"] | write.row_lineage} == {
        ("amount", "DIRECT/AGGREGATION"),
        ("region", "INDIRECT/CONDITIONAL"),
        ("customer", "INDIRECT/JOIN"),
        ("name", "INDIRECT/FILTER"),
        ("id", "INDIRECT/GROUP_BY"),
    }
    assert write.fed_by(ORDERS, ["Region"]) == {"amount"}
    assert write.fed_by(ORDERS, ["ts"]) == set()
    assert write.fed_by(CUSTOMERS, ["name"]) is None


def test_sources_are_unknown_where_positions_are():
    assert analyse(f"INSERT INTO out {LOAD}", schemas={}).write(OUT).sources is None
    assert analyse("CREATE TABLE out AS SELECT * FROM orders", schemas={}).write(OUT).sources is None


def test_temporary_tables_are_resolved_away_and_lasting_ones_are_followed():
    found = analyse(
        f"DROP TABLE IF EXISTS t; CREATE TEMP TABLE t AS {LOAD}; TRUNCATE mart.out; "
        "INSERT INTO mart.out SELECT * FROM t; INSERT INTO totals (total) SELECT sum(amount) FROM mart.out"
    )
    assert (found.reads, found.writes) == ((ORDERS, OUT), (OUT, "totals"))
    assert found.is_temporary("shop.public.t") and not found.is_temporary(OUT)
    assert found.read(OUT).after_replace and not found.read(ORDERS).after_replace
    assert found.write("totals").sources == {"total": {(OUT, "amount"), (ORDERS, "amount")}}
    assert found.write("totals").fed_by(ORDERS, ["ds"]) is None


def test_a_delete_after_the_insert_decides_its_rows():
    write = analyse("INSERT INTO out SELECT id, amount, ds FROM orders; DELETE FROM out WHERE amount < 0").write(OUT)
    assert write.fed_by(ORDERS, ["amount"]) is None


def test_temporary_tables_that_are_empty_or_of_unknown_columns():
    assert analyse("CREATE TEMP TABLE t (n int); INSERT INTO out SELECT count(*) FROM t").write(OUT).slice.is_whole
    found = analyse("CREATE TEMP TABLE t (LIKE x); INSERT INTO t (a) SELECT id FROM orders; SELECT * FROM t")
    assert found.read(ORDERS).columns == {"id"}


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark"])
@pytest.mark.parametrize("block", ["BEGIN {} END", "IF x THEN SELECT 1; {} END IF", "WHILE x DO {} END WHILE"])
def test_blocks_are_not_followed(dialect, block):
    assert analyse(block.format(CLEAR), dialect).write(OUT) is None


def test_a_running_total_replaces_its_day_and_reads_the_one_before():
    found = analyse(f"{CLEAR} INSERT INTO mart.out SELECT id, amount + 1, {D} FROM mart.out WHERE ds = DATE {D} - 1")
    assert found.read(OUT) == (parse_slice("ds = 2026-03-07"), {"id", "amount", "ds"}, False)
    assert found.write(OUT)[:3] == ("replace", parse_slice(DAY), parse_slice(DAY))


def test_a_merge_names_the_columns_that_a_rerun_leaves():
    assert analyse(f"{MERGE} WHEN MATCHED THEN UPDATE SET amount = s.amount {NEW}").write(OUT).keeps == {"ds"}


def test_a_shape_is_parsed_once(monkeypatch):
    from airflow_provider_rentgen.sql import parser

    query = "-- for {0}\nSELECT id FROM orders /* run {0} */ WHERE ds = '{0}' AND id > {1} AND region = '{2}'"
    analyse(query.format("2026-01-01", 1, "eu"))
    monkeypatch.delattr(parser, "parse")
    found = analyse(query.format("2026-03-08", 250, "the north"))
    assert found.read(ORDERS).slice == parse_slice(f"{DAY} and id > 250 and region = 'the north'")


@pytest.mark.parametrize(
    ("query", "first", "second"),
    [
        (f"SELECT 1 FROM orders WHERE ds >= DATE {D} - INTERVAL '{{}}'", "1 day", "7 days"),
        (f"SELECT 1 FROM orders WHERE ds >= DATE {D} - {{}}", "1", "7"),
        ("INSERT INTO out SELECT DISTINCT ON ({}) id, amount, ds FROM orders", "1", "2"),
        ("DELETE FROM out WHERE 1 = {}", "1", "0"),
        ("SELECT 1 FROM orders WHERE region = 'it''{}'", "s", "self"),
        ('SELECT "x -- {}" FROM orders', "a", "b"),
        ("SET x = '{}'; DELETE FROM out", "a", "timezone"),
    ],
)
def test_a_literal_that_shapes_the_analysis_is_not_shared(query, first, second):
    one, other = (analyse(query.format(value)) for value in (first, second))
    assert (one.read(ORDERS), one.write(OUT)) != (other.read(ORDERS), other.write(OUT))


def test_ctes_that_double_at_each_link_are_given_up():
    links = "".join(f", c{n + 1} AS (SELECT ds FROM c{n} UNION ALL SELECT ds FROM c{n})" for n in range(60))
    assert not analyse(f"WITH c0 AS ({LOAD}){links} SELECT * FROM c60").understood


def test_brackets_on_which_the_parser_backtracks_are_given_up():
    assert not analyse("SELECT " + "ARRAY[" * 39 + "1" + "]" * 39).understood


def test_too_many_alternatives_widen_and_keep_the_plain_comparison():
    alternatives = " AND ".join(f"(a{n} = 1 OR b{n} = 1)" for n in range(100))
    write = analyse(f"DELETE FROM out WHERE {alternatives} AND ds = {D}").write(OUT)
    assert write.replaced is None and parse_slice(DAY).covers(write.slice)


def test_dialects_of_namespaces():
    namespaces = ("postgres://dwh:5432", "bigquery", "hive://metastore:9083", "arn:aws:glue:eu:1", "kafka://k")
    assert [sql.dialect_of(each).name for each in namespaces] == ["postgres", "bigquery", "hive", "spark", "kafka"]


def test_all_recorded_airflow_sql_is_exact(shared):
    checked = 0
    for line in (shared / "events/airflow/airflow-3.3.jsonl").read_text().splitlines():
        event = json.loads(line)
        if query := event["job"]["facets"].get("sql", {}).get("query"):
            schemas = {
                dataset["name"]: [field["name"] for field in dataset["facets"].get("schema", {}).get("fields", ())]
                for dataset in event["inputs"] + event["outputs"]
            }
            found = analyse(query, schemas=schemas)
            assert found.understood
            assert all(found.read(name).columns for name in found.reads)
            assert all(found.write(name).sources and found.write(name).kind != "unknown" for name in found.writes)
            if "order_date = " in query:
                assert all("order_date" in found.write(name).slice.columns for name in found.writes)
            checked += 1
    assert checked > 20
