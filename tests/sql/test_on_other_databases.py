"""Runs scripts on MariaDB and DuckDB, and checks each claim of the analysis against what happens."""

import contextlib
import os
import random
import subprocess
from collections import Counter

import pymysql
import pytest
import sqlglot

from airflow_provider_rentgen import sql
from airflow_provider_rentgen.sandbox.tools import conda_package
from tests.sql.test_on_postgres import inside
from tests.support.random_sql import COLUMNS, LISTED, Scripts, rows

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("RENTGEN_TEST_SQL_SCRIPTS", "80")))
SCHEMAS = {"db.a": COLUMNS, "db.b": COLUMNS, "db.t": (*COLUMNS, "id", "is_old")}
TYPES = "k int, v decimal(12, 2), r varchar(20), ts datetime, ds date"
OLD_ROWS = ", ".join(f"{rows(random.Random(number), 1)[:-1]}, {number}, true)" for number in range(1, 41))
SETUP = (
    f"CREATE OR REPLACE TABLE a ({TYPES}); CREATE OR REPLACE TABLE b ({TYPES}); "
    f"CREATE OR REPLACE TABLE t ({TYPES}, id int UNIQUE, is_old boolean NOT NULL DEFAULT false); "
    f"INSERT INTO a VALUES {rows(random.Random(1), 16)}; INSERT INTO b VALUES {rows(random.Random(2), 16)}; "
    f"INSERT INTO t VALUES {OLD_ROWS}"
)
EVERYTHING = "SELECT * FROM t"


class RefusedError(Exception):
    """Not every random script can be spelled in every dialect."""


class DuckDB:
    dialect = "duckdb"

    def __init__(self, _request):
        self._program = conda_package("duckdb-cli") / "bin" / "duckdb"

    def run(self, *statements):
        """On the tables as they are at first. Gives the rows of the last statement."""
        script = "; ".join(["SET threads = 1", SETUP, *statements])
        command = [self._program, "-no-init", "-bail", "-csv", "-noheader"]
        done = subprocess.run(command, input=f"{script};", capture_output=True, text=True, check=False)
        if done.returncode:
            raise RefusedError(done.stderr)
        return Counter(done.stdout.splitlines())


class MariaDB:
    dialect = "mysql"

    def __init__(self, request):
        self._login = request.getfixturevalue("mariadb_server")

    def run(self, *statements):
        fresh = "CREATE OR REPLACE DATABASE db; USE db; SET default_storage_engine = MEMORY"
        with pymysql.connect(**self._login) as connection, connection.cursor() as cursor:
            try:
                for statement in "; ".join([fresh, SETUP, *statements]).split(";"):
                    cursor.execute(statement)
            except pymysql.DatabaseError as error:
                raise RefusedError(error) from None
            return Counter(cursor.fetchall())


@pytest.fixture(scope="module", params=[MariaDB, DuckDB])
def engine(request):
    return request.param(request)


def random_scripts(engine, make):
    for seed in SEEDS:
        script = "; ".join(sqlglot.transpile(make(Scripts(seed, seed)), "postgres", engine.dialect))
        analysis = sql.analyse(script, engine.dialect, SCHEMAS if seed % 3 else {})
        # In place of DISTINCT ON, sqlglot ranks rows by constants, which picks any of them.
        if analysis.understood and "_row_number" not in script:
            yield script, analysis


def without_needless_rows(analysis):
    reads = {table: analysis.read(f"db.{table}") for table in "ab"}
    return [f"DELETE FROM {table} WHERE NOT {inside(read.slice) if read else 'false'}" for table, read in reads.items()]


def check_write(engine, script, analysis):
    write = analysis.write("db.t")
    result = engine.run(script, EVERYTHING)
    assert engine.run(*without_needless_rows(analysis), script, EVERYTHING) == result, script
    outside = f"{EVERYTHING} WHERE NOT {inside(write.slice)}"
    assert engine.run(script, outside) == engine.run(outside), script
    if write.replaced:
        assert not engine.run(f"UPDATE t SET is_old = {inside(write.replaced)}", script, f"{EVERYTHING} WHERE is_old")
    if write.kind == "replace" and "tmp" not in script:
        assert engine.run(script, script, EVERYTHING) == result, script
    return write


def test_what_lies_outside_a_read_never_changes_the_result(engine):
    narrowed = 0
    for script, analysis in random_scripts(engine, Scripts.reading):
        with contextlib.suppress(RefusedError):
            assert engine.run(script) == engine.run(*without_needless_rows(analysis), script), script
            narrowed += any(not analysis.read(name).slice.is_whole for name in analysis.reads)
    assert narrowed > len(SEEDS) / 10


def test_writes_stay_within_their_slices_and_replace_what_they_claim(engine):
    seen = Counter()
    for script, analysis in random_scripts(engine, Scripts.writing):
        with contextlib.suppress(RefusedError):
            write = check_write(engine, script, analysis)
            seen.update(narrow=not write.slice.is_whole, replaces=bool(write.replaced))
    assert len(seen) == 2 and min(seen.values()) > len(SEEDS) / 20, seen


DAY = "'2026-03-02'"
TOTALS = f"(SELECT k, sum(v) AS total FROM a WHERE ds = {DAY} AND k IS NOT NULL GROUP BY k) s"
BY_KEY = f"INTO t (id, v) SELECT k, total FROM {TOTALS}"
RELOAD = f"INSERT INTO t ({LISTED}) SELECT * FROM a WHERE ds = "
OWN_SPELLINGS = {
    "mysql": {
        f"INSERT {BY_KEY} ON DUPLICATE KEY UPDATE v = VALUES(v)": "merge",
        f"INSERT {BY_KEY} ON DUPLICATE KEY UPDATE v = s.total": "merge",
        f"INSERT {BY_KEY} ON DUPLICATE KEY UPDATE v = v + VALUES(v)": "append",
        f"INSERT {BY_KEY} ON DUPLICATE KEY UPDATE t.v = t.v + total": "append",
        f"REPLACE {BY_KEY}": "merge",
        f"UPDATE t JOIN {TOTALS} ON s.k = t.id SET t.v = s.total": "merge",
        f"UPDATE t JOIN {TOTALS} ON s.k = t.id SET t.v = t.v + s.total": "append",
        f"DELETE t FROM t JOIN {TOTALS} ON s.k = t.id; INSERT {BY_KEY}": "merge",
        f"SET @d = {DAY}; DELETE FROM `t` WHERE `ds` = @d; {RELOAD} @d": "replace",
        f"DELETE FROM t WHERE ds = DATE_SUB(DATE {DAY}, INTERVAL 1 DAY); {RELOAD} '2026-03-01'": "replace",
    },
    "duckdb": {
        f"INSERT OR REPLACE {BY_KEY}": "merge",
        f"INSERT {BY_KEY} ON CONFLICT (id) DO UPDATE SET v = excluded.v": "merge",
        f"INSERT {BY_KEY} ON CONFLICT (id) DO UPDATE SET v = v + excluded.v": "append",
        f"INSERT INTO t BY NAME FROM a WHERE ds = {DAY}": "append",
        f"DELETE FROM t WHERE ds = {DAY}; INSERT INTO t BY NAME FROM a WHERE ds = {DAY}": "replace",
        f"DELETE FROM t WHERE ds = DATE {DAY} - 1; {RELOAD} '2026-03-01'": "replace",
    },
}


def test_a_rerun_changes_rows_only_after_an_append(engine):
    for script, kind in OWN_SPELLINGS[engine.dialect].items():
        assert check_write(engine, script, sql.analyse(script, engine.dialect, SCHEMAS)).kind == kind, script
        is_repeatable = engine.run(script, script, EVERYTHING) == engine.run(script, EVERYTHING)
        assert is_repeatable == (kind != "append"), script
