"""Writes whose rerun takes other rows than the run did, and ordinary SQL that only looks like them."""

import pytest

from airflow_provider_rentgen import sql
from airflow_provider_rentgen.events.slices import parse_slice

SCHEMAS = {
    "shop.public.src": ("id", "amount", "ts", "ds", "done"),
    "shop.public.out": ("id", "amount", "ts", "ds"),
    "shop.public.rates": ("id", "rate", "valid_from", "valid_to"),
}
OUT = "shop.public.out"
D = "'2026-03-08'"
COLUMNS = "s.id, s.amount, s.ts, s.ds"
ROWS = f"SELECT {COLUMNS} FROM src s"
ADD = "INSERT INTO out (id, amount, ts, ds)"
CLEAR = f"DELETE FROM out WHERE ds = {D};"
SET = "ON CONFLICT (id) DO UPDATE SET amount = excluded.amount, ts = excluded.ts, ds = excluded.ds"
REFRESH = "UPDATE out SET amount = s.amount, ts = s.ts, ds = s.ds FROM src s WHERE s.id = out.id;"
IS_NEW = "NOT EXISTS (SELECT 1 FROM out o WHERE o.id = s.id)"
WHENS = (
    "WHEN MATCHED THEN UPDATE SET amount = s.amount, ts = s.ts, ds = s.ds "
    f"WHEN NOT MATCHED THEN INSERT (id, amount, ts, ds) VALUES ({COLUMNS})"
)
MERGE = f"MERGE INTO out t USING ({ROWS} WHERE ds = {D}) s ON t.id = s.id"


def upsert(rest, first=""):
    return f"{first} {ADD} {ROWS} {rest} {SET};"


def write(script, dialect="postgres", schemas=SCHEMAS):
    return sql.analyse(script, dialect, schemas).write(OUT)


PICKS = {
    "watermark": [
        upsert("WHERE ts > (SELECT max(ts) FROM out)"),
        upsert("WHERE ts >= (SELECT coalesce(max(ts), '1970-01-01') - interval '1 hour' FROM out)"),
        upsert("WHERE coalesce((SELECT max(id) FROM out), 0) < id"),
        upsert("WHERE ts > (SELECT ts FROM out ORDER BY ts DESC LIMIT 1)"),
        upsert("WHERE ts > (SELECT max(o.ts) FROM out o WHERE o.id = s.id)"),
        upsert(f"WHERE ds = {D} AND ts > (SELECT max(ts) FROM out WHERE ds = {D})"),
        upsert("JOIN w ON s.ts > w.mark", "WITH w AS (SELECT max(ts) AS mark FROM out)"),
        upsert(", w WHERE s.ts > mark", "CREATE TEMP TABLE w AS SELECT max(ts) AS mark FROM out;"),
        upsert("WHERE ts > (SELECT upto FROM marks WHERE job = 'out')") + "UPDATE marks SET upto = now()",
        upsert("JOIN etl_control c ON c.job = 'out' WHERE s.ts > c.upto"),
        upsert("WHERE ts > (SELECT last_loaded_at FROM jobs WHERE job = 'out')"),
        upsert("LEFT JOIN out o ON o.id = s.id WHERE o.id IS NULL OR s.ts > o.ts"),
        f"CREATE TEMP TABLE t AS {ROWS} WHERE ts > (SELECT max(ts) FROM out); "
        f"DELETE FROM out USING t WHERE t.id = out.id; {ADD} SELECT * FROM t",
        f"CREATE TEMP TABLE t AS {ROWS}; DELETE FROM t WHERE ts <= (SELECT max(ts) FROM out); {ADD} SELECT * FROM t",
        f"MERGE INTO out t USING ({ROWS} WHERE ts > (SELECT max(ts) FROM out)) s ON t.id = s.id {WHENS}",
        f"TRUNCATE out; {ADD} {ROWS} WHERE ts > (SELECT max(ts) FROM history); INSERT INTO history SELECT * FROM out",
    ],
    "not_yet_loaded": [
        f"{ADD} {ROWS} WHERE {IS_NEW}",
        upsert("WHERE id NOT IN (SELECT id FROM out)"),
        upsert("LEFT JOIN out o ON o.id = s.id WHERE o.id IS NULL"),
        f"{ADD} {ROWS} EXCEPT SELECT * FROM out",
        upsert("WHERE NOT done") + "UPDATE src SET done = true WHERE NOT done",
        upsert("JOIN todo q ON q.id = s.id") + "DELETE FROM todo",
        upsert("WHERE ds NOT IN (SELECT ds FROM seen)") + "INSERT INTO seen SELECT DISTINCT ds FROM src",
        f"CREATE TEMP TABLE t AS {ROWS} WHERE ds = {D} AND {IS_NEW}; {CLEAR} {ADD} SELECT * FROM t",
    ],
    "newest": [
        upsert("WHERE ds = (SELECT max(ds) FROM src)"),
        upsert("WHERE ds IN (SELECT DISTINCT ds FROM src ORDER BY 1 DESC LIMIT 3)"),
        upsert("JOIN (SELECT max(ds) AS ds FROM src) m USING (ds)"),
        upsert("WHERE ds > (SELECT max(ds) - 3 FROM src WHERE id = 7)"),
        upsert("ORDER BY ts DESC LIMIT 1"),
        f"{ADD} SELECT {COLUMNS} FROM (SELECT *, rank() OVER (ORDER BY ds DESC) AS r FROM src) s WHERE r = 1 {SET}",
        f"{ADD} SELECT {COLUMNS} FROM (SELECT *, max(ds) OVER () AS m FROM src) s WHERE ds = m {SET}",
        f"TRUNCATE out; {ADD} {ROWS} WHERE ds = (SELECT max(ds) FROM src)",
        f"CREATE TABLE n AS {ROWS} WHERE ds = (SELECT max(ds) FROM src); DROP TABLE out; ALTER TABLE n RENAME TO out",
    ],
    "clock": [
        upsert("WHERE ds = current_date - 1"),
        upsert("WHERE ds = 'yesterday'"),
        upsert("WHERE ts >= 'today'::date"),
        upsert("WHERE ts BETWEEN now() - interval '1 day' AND now()"),
        upsert("WHERE now() - ts < interval '1 day'"),
        upsert("WHERE age(ts) < interval '1 day'"),
        upsert("WHERE ds IN (current_date, current_date - 1)"),
        upsert("JOIN p ON s.ds = p.day", "WITH p AS (SELECT current_date - 1 AS day)"),
        upsert("JOIN generate_series(current_date - 3, current_date, '1 day') g (day) ON s.ds = g.day"),
        f"DELETE FROM out WHERE ds = current_date; {ADD} SELECT id, amount, ts, current_date FROM src",
        f"{ADD} SELECT id, amount, ts, current_date FROM src ON CONFLICT (id, ds) DO UPDATE SET amount = 1",
        f"DROP TABLE out; CREATE TABLE out AS {ROWS} WHERE ds >= current_date - 7",
        f"TRUNCATE t; INSERT INTO t {ROWS} WHERE ds = current_date; TRUNCATE out; {ADD} SELECT * FROM t",
    ],
    None: [
        f"{CLEAR} {ADD} SELECT id, amount, now(), ds FROM src WHERE ds = {D}",
        f"DELETE FROM out WHERE ds < current_date - 90; {CLEAR} {ADD} {ROWS} WHERE ds = {D}",
        upsert("") + "DELETE FROM out WHERE ds < (SELECT max(ds) - 90 FROM out)",
        upsert("") + "DELETE FROM out WHERE ctid NOT IN (SELECT max(ctid) FROM out GROUP BY id)",
        upsert(f"WHERE ds = {D} AND ts <= now()"),
        upsert(f"WHERE ds = {D}") + "DELETE FROM src WHERE ds < current_date - 90",
        upsert("WHERE ts = (SELECT max(ts) FROM src x WHERE x.id = s.id)"),
        upsert("WHERE (id, ts) IN (SELECT id, max(ts) FROM src GROUP BY id)"),
        upsert("JOIN (SELECT id, max(ts) AS ts FROM src GROUP BY id) m USING (id, ts)"),
        f"{ADD} SELECT {COLUMNS} FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY ts DESC) AS n FROM src) s "
        f"WHERE n = 1 {SET}",
        upsert(f"WHERE ds = (SELECT max(ds) FROM src WHERE ds <= {D})"),
        upsert(f"WHERE ts = (SELECT max(ts) FROM src WHERE ds = {D})"),
        upsert("WHERE ds = (SELECT max(ds) FROM src WHERE ds <= %(ds)s)"),
        upsert(", p WHERE ds = (SELECT max(ds) FROM src, p WHERE ds <= p.day)", f"WITH p AS (SELECT DATE {D} AS day)"),
        upsert(f"WHERE ds = (SELECT ds FROM src WHERE ds <= {D} ORDER BY ds DESC LIMIT 1)"),
        upsert(", LATERAL (SELECT * FROM rates r WHERE r.valid_from <= s.ds ORDER BY valid_from DESC LIMIT 1) r"),
        upsert("JOIN rates r ON s.ts >= r.valid_from AND coalesce(r.valid_to, now()) > s.ts"),
        upsert("WHERE amount > (SELECT avg(amount) FROM src)"),
        upsert("WHERE amount > (SELECT threshold FROM settings)"),
        upsert("WHERE amount = (SELECT max(amount) FROM src)"),
        upsert("ORDER BY amount DESC LIMIT 10"),
        upsert("WHERE id NOT IN (SELECT id FROM erased)"),
        upsert("LEFT JOIN out o ON o.id = s.id WHERE o.id IS NULL OR o.amount <> s.amount"),
        upsert("EXCEPT SELECT id, amount, ts, ds FROM out"),
        upsert(f"WHERE ds = {D}") + "UPDATE src SET done = true; INSERT INTO etl_log VALUES (now())",
        f"{REFRESH} {ADD} {ROWS} WHERE {IS_NEW}",
        f"{CLEAR} {ADD} {ROWS} WHERE ds = {D} AND {IS_NEW}",
        f"TRUNCATE t; INSERT INTO t {ROWS}; TRUNCATE out; {ADD} SELECT * FROM t; TRUNCATE t",
        f"{MERGE} {WHENS.replace('ts = s.ts', 'ts = now()')}",
    ],
}


@pytest.mark.parametrize("schemas", [SCHEMAS, {}], ids=["schemas", "no schemas"])
@pytest.mark.parametrize(("expected", "script"), [(pick, script) for pick in PICKS for script in PICKS[pick]])
def test_what_picks_the_rows(expected, script, schemas):
    assert write(script, schemas=schemas).picks == expected


@pytest.mark.parametrize(
    ("dialect", "script", "expected"),
    [
        ("redshift", f"{ADD} {ROWS} WHERE ts > dateadd(day, -1, getdate())", "clock"),
        ("redshift", f"{ADD} {ROWS} WHERE ds = trunc(sysdate)", "clock"),
        ("snowflake", f"{ADD} {ROWS} WHERE ts > sysdate() - interval '1 day'", "clock"),
        ("snowflake", f"SET d = current_date; {ADD} {ROWS} WHERE ds = $d", "clock"),
        ("snowflake", f"SET m = (SELECT max(ts) FROM out); {ADD} {ROWS} WHERE ts > $m", "watermark"),
        ("snowflake", f"{ADD} {ROWS} WHERE id NOT IN (SELECT id FROM out)", "not_yet_loaded"),
        ("snowflake", f"{ADD} {ROWS} QUALIFY ds = max(ds) OVER ()", "newest"),
        ("snowflake", f"{ADD} {ROWS} QUALIFY row_number() OVER (PARTITION BY id ORDER BY ts DESC) = 1", None),
        ("bigquery", f"DECLARE d DATE DEFAULT current_date(); {ADD} {ROWS} WHERE ds = d", "clock"),
        ("bigquery", f"DECLARE m DEFAULT (SELECT max(ts) FROM out); {ADD} {ROWS} WHERE ts > m", "watermark"),
        ("spark", f"{ADD} {ROWS} LEFT ANTI JOIN out o ON o.id = s.id", "not_yet_loaded"),
        ("spark", "INSERT OVERWRITE out PARTITION (ds) SELECT id, amount, ts, current_date() FROM src", "clock"),
        ("snowflake", f"{ADD} {ROWS} ORDER BY datediff(minute, ds, ts) DESC LIMIT 1", None),
        ("snowflake", f"{ADD} {ROWS} WHERE datediff(day, ts, current_date) <= 3", "clock"),
        ("mysql", f"{ADD} {ROWS} WHERE ds = curdate()", "clock"),
    ],
)
def test_other_dialects(dialect, script, expected):
    assert write(script, dialect).picks == expected


def test_each_run_of_a_shape_is_judged_by_its_own_literals():
    assert [write(upsert(f"WHERE ds = '{day}'")).picks for day in ("2026-03-08", "today", "x")] == [None, "clock", None]
    newest = upsert("WHERE ts = (SELECT max(ts) FROM src WHERE ds = '{}')")
    assert [write(newest.format(value)).picks for value in ("2026-03-08", "eu")] == [None, "newest"]


GONE = "id NOT IN (SELECT id FROM src)"


@pytest.mark.parametrize(
    ("script", "kind", "by_match", "missing"),
    [
        ("DELETE FROM out WHERE id IN (SELECT id FROM erased)", "delete", True, False),
        (f"DELETE FROM out WHERE {GONE}", "delete", True, False),
        (upsert("") + "DELETE FROM out USING erased e WHERE e.id = out.id", "merge", True, False),
        (f"{MERGE} WHEN MATCHED AND s.amount < 0 THEN DELETE {WHENS}", "merge", True, False),
        (f"DELETE FROM out USING src s WHERE s.id = out.id; {ADD} {ROWS}", "merge", False, False),
        (upsert("") + "DELETE FROM out a USING out b WHERE a.id = b.id AND a.ts < b.ts", "merge", False, False),
        (
            f"TRUNCATE out CASCADE; {ADD} {ROWS}; DELETE FROM out USING erased e WHERE e.id = out.id",
            "replace",
            False,
            False,
        ),
        (upsert("") + f"DELETE FROM out WHERE {GONE}", "merge", False, True),
        (f"DELETE FROM out WHERE ds = {D} AND {GONE};" + upsert(f"WHERE ds = {D}"), "merge", False, True),
        (f"DELETE FROM out WHERE ds = {D} AND {GONE};" + upsert(""), "merge", False, False),
        (f"DELETE FROM out WHERE amount > id AND {GONE};" + upsert(""), "merge", False, False),
        (f"DELETE FROM out WHERE {GONE}; {ADD} {ROWS}", "append", False, False),
        (f"DELETE FROM out WHERE {GONE}; {REFRESH} {ADD} {ROWS} WHERE {IS_NEW}", "merge", False, True),
        (f"{MERGE} {WHENS} WHEN NOT MATCHED BY SOURCE AND t.ds = {D} THEN DELETE", "merge", False, True),
        (f"{MERGE} {WHENS}", "merge", False, False),
    ],
)
def test_deletes(script, kind, by_match, missing):
    found = write(script)
    assert (found.kind, found.deletes_by_match, found.deletes_missing) == (kind, by_match, missing)


@pytest.mark.parametrize(
    "script",
    [
        f"TRUNCATE out; {ADD} {ROWS} WHERE ds = {D}",
        f"DELETE FROM out WHERE ds < '2026-01-01'; {ADD} {ROWS} WHERE ds = {D}",
        f"DROP TABLE out; CREATE TABLE out AS {ROWS} WHERE ds = {D}",
        f"DROP TABLE out; CREATE TABLE out (id int, amount int, ts timestamp, ds date); {ADD} {ROWS} WHERE ds = {D}",
        f"CREATE TABLE n AS {ROWS} WHERE ds = {D}; DROP TABLE out; ALTER TABLE n RENAME TO out",
    ],
)
def test_filled_leaves_out_what_was_only_deleted(script):
    assert write(script).filled == parse_slice("ds = 2026-03-08") != write(script).slice
