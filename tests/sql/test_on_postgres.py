"""Runs random scripts on Postgres, and checks each claim of the analysis against what happens."""

import contextlib
import os
import random
from collections import Counter

import psycopg2
import pytest

from airflow_provider_rentgen import sql
from tests.support.random_sql import COLUMNS, TYPES, Scripts, rows, value

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("RENTGEN_TEST_SQL_SCRIPTS", "300")))
SCHEMAS = {"db.public.a": COLUMNS, "db.public.b": COLUMNS, "db.public.t": (*COLUMNS, "id", "is_old")}


@pytest.fixture(scope="module")
def cursor(postgres):
    with postgres.temporary_database() as url, contextlib.closing(psycopg2.connect(url)) as connection:
        cursor = connection.cursor()
        cursor.execute(
            f"CREATE TABLE a ({TYPES}); CREATE TABLE b ({TYPES}); "
            f"CREATE TABLE t ({TYPES}, id int UNIQUE, is_old boolean NOT NULL DEFAULT false); SET jit = off; "
            f"INSERT INTO a VALUES {rows(random.Random(1), 16)}; INSERT INTO b VALUES {rows(random.Random(2), 16)}; "
            f"INSERT INTO t VALUES {rows(random.Random(3), 40)}; "
            "UPDATE t SET is_old = true, id = n FROM (SELECT ctid, row_number() OVER () AS n FROM t) x "
            "WHERE x.ctid = t.ctid; ANALYZE"
        )
        cursor.execute("SET statement_timeout = '60s'")  # a few random joins in ten thousand would run for minutes
        connection.commit()
        yield cursor


def run(cursor, *statements):
    try:
        cursor.execute("; ".join(statements))
        return Counter(cursor.fetchall())
    finally:
        cursor.connection.rollback()


def inside(part):
    def ends(column, span):
        for end, sign, is_open in ((span.low, ">", span.low_open), (span.high, "<", span.high_open)):
            if end:
                literal = end.text if column in ("k", "v", "id") else f"'{end.text}'"
                yield f"{column} {sign}{'' if is_open else '='} {literal}"

    def term(column, ranges):
        return "(" + " OR ".join(" AND ".join(ends(column, span)) for span in ranges) + ")"

    boxes = [" AND ".join(["true", *(term(*one) for one in box)]) for box in part.boxes]
    return f"coalesce({' OR '.join(['false', *boxes])}, false)"


def analysed(seed, make):
    """The same shape with other constants goes first, so that the cache is checked too."""
    schemas = SCHEMAS if seed % 3 else {}
    sql.analyse(make(Scripts(seed, -seed - 1)), "postgres", schemas)
    script = make(Scripts(seed, seed))
    analysis = sql.analyse(script, "postgres", schemas)
    assert analysis.understood, script
    return script, analysis


def scrambled(rng, table, columns):
    cases = (f"{c} = CASE WHEN random() < 0.5 THEN {value(rng, c)} ELSE (NULL::{table}).{c} END" for c in columns)
    return f"SELECT setseed(0.5); UPDATE {table} SET {', '.join(cases)}"


def needless_changes(rng, analysis, seen):
    """Statements that change all that the analysis says cannot matter, in both tables at once."""
    for table in "ab":
        if read := analysis.read(f"db.public.{table}"):
            seen["narrow reads"] += not read.slice.is_whole
            yield (
                f"DELETE FROM {table} WHERE NOT {inside(read.slice)}; "
                f"CREATE TEMP TABLE new_{table} ({TYPES}); INSERT INTO new_{table} VALUES {rows(rng, 12)}; "
                f"INSERT INTO {table} SELECT * FROM new_{table} WHERE NOT {inside(read.slice)}"
            )
            if unused := [c for c in COLUMNS if not read.uses(c)]:
                seen["unused columns"] += 1
                yield scrambled(rng, table, unused)
        else:
            yield f"DELETE FROM {table}"


def test_what_lies_outside_a_read_never_changes_the_result(cursor):
    seen = Counter()
    for seed in SEEDS:
        script, analysis = analysed(seed, Scripts.reading)
        result = run(cursor, script)
        seen["results with rows"] += bool(result)
        assert run(cursor, *needless_changes(random.Random(seed), analysis, seen), script) == result, (seed, script)
    assert len(seen) == 3 and min(seen.values()) > len(SEEDS) / 10, seen


def test_writes_stay_within_their_slices_and_replace_what_they_claim(cursor):
    seen, everything = Counter(), "SELECT * FROM t"
    for seed in SEEDS:
        script, analysis = analysed(seed, Scripts.writing)
        rng, write, where = random.Random(seed), analysis.write("db.public.t"), (seed, script)
        result = run(cursor, script, everything)
        assert run(cursor, *needless_changes(rng, analysis, Counter()), script, everything) == result, where

        outside = f"{everything} WHERE NOT {inside(write.slice)}"
        seen["narrow writes"] += not write.slice.is_whole
        assert run(cursor, script, outside) == run(cursor, outside), where

        unfilled = f"{everything} WHERE NOT {inside(write.filled)}"
        assert not run(cursor, script, unfilled) - run(cursor, unfilled), where

        if write.replaced:
            seen["replaces"] += 1
            mark = f"UPDATE t SET is_old = {inside(write.replaced)}"
            assert not run(cursor, mark, script, f"{everything} WHERE is_old"), where
        if write.kind == "replace" and "tmp" not in script:
            assert run(cursor, script, script, everything) == result, where

        table, bad = rng.choice("ab"), rng.choice(COLUMNS)
        if (fed := write.fed_by(f"db.public.{table}", [bad])) is not None:
            seen["columns spared"] += 1
            spared = f"SELECT 1, {', '.join(c for c in (*COLUMNS, 'is_old') if c not in fed)} FROM t"
            assert run(cursor, scrambled(rng, table, [bad]), script, spared) == run(cursor, script, spared), where
    assert len(seen) == 3 and min(seen.values()) > len(SEEDS) / 10, seen
