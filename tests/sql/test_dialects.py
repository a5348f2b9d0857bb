"""What the same words mean in each database, and that an unknown dialect proves nothing."""

import pytest

from airflow_provider_rentgen import sql
from airflow_provider_rentgen.events.slices import parse_slice
from airflow_provider_rentgen.sql.dialects import KNOWN
from tests.support.events import task
from tests.support.plans import hazards, plan_for, steps

D = "'2026-03-08'"
DAY = parse_slice("ds = 2026-03-08")
LOAD = "INSERT INTO sales (id, v, ds) SELECT id, v, ds FROM orders WHERE ds = {0}"
RELOAD = "DELETE FROM sales WHERE ds = {0}; " + LOAD
ADD, REPLACE_DAY = LOAD.format(D), RELOAD.format(D)


def kind(dialect, script):
    return sql.kind_of(sql.analyse(script, dialect), "sales") or "unknown"


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        *((dialect.name, REPLACE_DAY) for dialect in KNOWN),
        ("mssql", f"SET NOCOUNT ON;\nDELETE FROM [sales] WHERE [ds] = {D}\n{ADD}"),
        ("mssql", f"DELETE s FROM sales s WHERE s.ds = CONVERT(date, {D}); {ADD}"),
        ("mssql", f"DECLARE @d date = {D}; {RELOAD.format('@d')}"),
        (
            "mssql",
            f"SELECT id, v, ds INTO #sales FROM orders WITH (NOLOCK) WHERE ds = {D}; DELETE FROM sales WHERE ds = {D}; "
            "INSERT INTO sales (id, v, ds) SELECT id, v, ds FROM #sales; DROP TABLE #sales",
        ),
        ("mssql", f"DECLARE @d date\nSET @d = N{D}\nBEGIN TRAN\n{RELOAD.format('@d').replace(';', '')}\nCOMMIT"),
        ("clickhouse", RELOAD.format(f"toDate({D})")),
        ("mysql", f"SET @d = {D}; {RELOAD.format('@d')}"),
        ("oracle", RELOAD.format(f"TO_DATE({D}, 'YYYY-MM-DD')")),
        ("oracle", RELOAD.format(f"DATE {D}")),
        ("clickhouse", f"ALTER TABLE sales DELETE WHERE ds = {D}; {ADD}"),
        ("hive", f"INSERT OVERWRITE TABLE sales PARTITION (ds = {D}) SELECT id, v FROM orders WHERE ds = {D}"),
        ("postgres", f"WITH gone AS (DELETE FROM sales WHERE ds = {D} RETURNING 1) {ADD}"),
    ],
)
def test_a_day_is_replaced(dialect, script):
    found = sql.analyse(script, dialect)
    write = found.write("sales")
    assert (write.kind, write.replaced, found.read("orders").slice) == ("replace", DAY, DAY)


@pytest.mark.parametrize(
    ("dialect", "script", "expected"),
    [
        ("mssql", "INSERT INTO [dbo].[sales] ([id], [v]) SELECT id, v FROM [dbo].[orders]", "append"),
        ("mssql", "INSERT INTO [dbo].[sales] WITH (TABLOCK) ([id]) SELECT id FROM orders", "append"),
        ("mssql", "IF 1 = 1 BEGIN INSERT [dbo].[sales] SELECT * FROM orders END", "append"),
        ("mssql", "UPDATE s SET s.v = o.v FROM dbo.sales s JOIN dbo.orders o ON o.id = s.id", "merge"),
        ("mssql", "UPDATE s SET v = s.v + o.v FROM orders o JOIN sales s ON o.id = s.id", "append"),
        ("mssql", f"DELETE s FROM sales s JOIN orders o ON o.id = s.id; {ADD}", "merge"),
        ("mysql", f"{ADD} ON DUPLICATE KEY UPDATE v = v + VALUES(v)", "append"),
        ("mysql", f"{ADD} ON DUPLICATE KEY UPDATE sales.v = sales.v + orders.v", "append"),
        ("mysql", "INSERT INTO sales (id, v) VALUES (1, 2) AS n ON DUPLICATE KEY UPDATE v = v + n.v", "append"),
        ("mysql", "INSERT INTO sales (id, v) VALUES (1, 2) AS n ON DUPLICATE KEY UPDATE v = n.v", "merge"),
        ("mysql", f"{ADD} ON DUPLICATE KEY UPDATE v = VALUES(v), ds = VALUES(ds)", "merge"),
        ("mysql", ADD.replace("INSERT", "REPLACE"), "merge"),
        ("mysql", ADD.replace("INSERT", "INSERT IGNORE"), "append"),
        ("mysql", "UPDATE sales s JOIN orders o ON o.id = s.id SET s.v = o.v", "merge"),
        ("mysql", "UPDATE sales s JOIN orders o ON o.id = s.id SET s.v = s.v + o.v", "append"),
        (
            "mysql",
            "CREATE TABLE n AS SELECT * FROM orders; RENAME TABLE sales TO old, n TO sales; DROP TABLE old",
            "replace",
        ),
        ("mysql", "RENAME TABLE sales TO t, n TO sales, t TO n", "unknown"),
        ("snowflake", "DROP TABLE IF EXISTS sales; ALTER TABLE n RENAME TO sales", "unknown"),
        ("mysql", "REPLACE INTO sales (id, v) SELECT id, s.v + o.v FROM sales s JOIN orders o USING (id)", "append"),
        (
            "mssql",
            "IF OBJECT_ID(N'dbo.sales', 'U') IS NOT NULL DROP TABLE dbo.sales; SELECT * INTO dbo.sales FROM orders",
            "replace",
        ),
        ("mssql", "DROP TABLE IF EXISTS sales; SELECT * INTO sales FROM orders", "replace"),
        ("duckdb", ADD.replace("INSERT", "INSERT OR REPLACE"), "merge"),
        ("duckdb", ADD.replace("INSERT", "INSERT OR IGNORE"), "append"),
        ("teradata", ADD, "append"),
        ("teradata", REPLACE_DAY, "unknown"),
        (None, f"TRUNCATE TABLE sales; {ADD}", "unknown"),
    ],
)
def test_kinds(dialect, script, expected):
    assert kind(dialect, script) == expected


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        *((dialect, f"DELETE FROM sales PARTITION (p2); {ADD}") for dialect in ("oracle", "mysql", "postgres", None)),
        ("oracle", f"DELETE FROM sales SUBPARTITION (p2); {ADD}"),
        ("oracle", f"ALTER TABLE sales TRUNCATE PARTITION p2; {ADD}"),
        ("oracle", f"DELETE FROM sales WHERE CAST(ds AS DATE) = DATE {D}; {ADD}"),
        ("oracle", f"DELETE FROM sales WHERE ROWNUM < 10; {ADD}"),
        ("mssql", f"TRUNCATE TABLE sales WITH (PARTITIONS (2)); {ADD}"),
        ("mssql", f"DELETE TOP (10) FROM sales; {ADD}"),
        ("mssql", f"SET ROWCOUNT 10; DELETE FROM sales; {ADD}"),
        ("mssql", f"IF @full = 1 DELETE FROM sales\n{ADD}"),
        ("mssql", f"TRUNCATE TABLE #sales; {ADD}"),
        ("mssql", f"DELETE FROM ##sales; {ADD}"),
        ("mssql", f"DELETE s FROM sales s LEFT JOIN orders o ON o.id = s.id WHERE o.id IS NULL; {ADD}"),
        ("mssql", f"DECLARE @d date = {D}; SELECT @d = max(ds) FROM orders; {RELOAD.format('@d')}"),
        ("mysql", f"SET @d = {D}; SELECT max(ds) INTO @d FROM orders; {RELOAD.format('@d')}"),
        ("mssql", f"SET NOCOUNT ON\nIF @full = 1\nDELETE FROM sales\n{ADD}"),
        ("mssql", f"SELECT 1\nRETURN\nDELETE FROM sales\n{ADD}"),
        ("mssql", "IF OBJECT_ID('other') IS NOT NULL DROP TABLE sales; SELECT * INTO sales FROM orders"),
        ("mysql", f"DELETE FROM sales /*! WHERE ds = {D} */; {ADD}"),
        ("mssql", f"SET NOCOUNT ON BEGIN TRY DELETE FROM sales END TRY BEGIN CATCH SELECT 1 END CATCH {ADD}"),
        ("mysql", f"DELETE FROM sales LIMIT 10; {ADD}"),
        ("mysql", RELOAD.format("DATE '2026-03-31' + 1")),
        ("postgres", f"WITH gone AS (DELETE FROM sales WHERE ds = {D}) INSERT INTO sales SELECT * FROM sales"),
        ("db2", REPLACE_DAY),
    ],
)
def test_no_rows_are_proven_gone(dialect, script):
    write = sql.analyse(script, dialect).write("sales")
    assert write is None or (write.replaced is None and write.kind != "replace")


def test_an_output_clause_adds_rows_to_its_table():
    script = "TRUNCATE TABLE sales; INSERT INTO sales OUTPUT inserted.id INTO audit SELECT * FROM orders"
    assert sql.appended_tables(sql.analyse(script, "mssql")) == ["audit"]


@pytest.mark.parametrize(("column", "expected"), [("ds", "clock"), ("loaded_at", None)])
@pytest.mark.parametrize("upsert", ["REPLACE {}", "INSERT {} ON DUPLICATE KEY UPDATE v = VALUES(v)"])
def test_todays_date_may_be_the_key_that_an_upsert_does_not_name(upsert, column, expected):
    script = upsert.format(f"INTO sales ({column}, v) SELECT CURDATE(), sum(v) FROM orders")
    assert sql.analyse(script, "mysql").write("sales").picks == expected


@pytest.mark.parametrize(
    ("dialect", "query"),
    [
        ("clickhouse", f"SELECT ds + 1 AS ds FROM orders WHERE ds = {D}"),
        ("clickhouse", "SELECT c.id FROM customers c LEFT JOIN orders o ON o.id = c.id WHERE o.v = 0"),
        ("vertica", f"SELECT id FROM orders WHERE ds = {D}"),
    ],
)
def test_a_read_is_not_narrowed(dialect, query):
    assert sql.analyse(query, dialect).read("orders").slice.is_whole


@pytest.mark.parametrize(
    ("dialect", "parameter"),
    [
        *((dialect.name, style) for dialect in KNOWN for style in ("%(ds)s", ":ds")),
        *(("bigquery", "@ds"), ("mssql", "@ds"), ("duckdb", "$ds"), ("postgres", "$1"), ("clickhouse", "{ds:Date}")),
    ],
)
def test_one_named_parameter_is_one_day(dialect, parameter):
    write = sql.analyse(RELOAD.format(parameter), dialect).write("sales")
    assert (write.kind, write.replaced) == ("replace", None)
    other = parameter.replace("ds", "other").replace("1", "2")
    assert kind(dialect, f"DELETE FROM sales WHERE ds = {other}; {LOAD.format(parameter)}") == "unknown"


@pytest.mark.parametrize(
    ("dialect", "parameter"), [*((each.name, style) for each in KNOWN for style in ("%s", "?")), ("oracle", ":1")]
)
def test_two_positional_parameters_may_differ(dialect, parameter):
    assert sql.analyse(RELOAD.format(parameter), dialect).write("sales").kind == "unknown"
    assert kind(dialect, f"TRUNCATE TABLE sales; {LOAD.format(parameter)}") == "replace"
    assert kind(dialect, LOAD.format(parameter)) == "append"


@pytest.mark.parametrize(
    ("namespace", "stated", "is_held"),
    [("db2://host:50000", None, True), ("db2://host:50000", "postgres", False), ("mysql://host", "generic", False)],
)
def test_the_facets_dialect_counts_and_an_unknown_one_waits_for_a_person(database, namespace, stated, is_held):
    orders, sales = ({"namespace": namespace, "name": f"shop.{name}"} for name in ("orders", "sales"))
    export = {"namespace": "s3://lake", "name": "settings"}
    facets = {"sql": {"query": REPLACE_DAY, "dialect": stated}}
    plan = plan_for(database, task("d.t", 1, reads=[export, orders], writes=[sales], job_facets=facets))
    assert ("unknown_write" in hazards(steps(plan)["d.t@day1"])) == is_held
