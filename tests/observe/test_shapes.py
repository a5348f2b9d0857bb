from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_provider_rentgen.observe.journal import Journal, Place
from airflow_provider_rentgen.observe.sessions import Session

DAY = date(2026, 3, 2)


def journal_of(*calls, dialect="postgres"):
    journal = Journal()
    session = Session(journal, Place("db://host", dialect))
    for text, parameters in calls:
        session.ran(text, parameters, 0, in_transaction=False)
    return journal


def shapes(*calls, **options):
    return [each.text for each in journal_of(*calls, **options).statements.values()]


@pytest.mark.parametrize(
    ("text", "parameters", "shape"),
    [
        ("DELETE FROM t WHERE ds = %s AND a = %s", (DAY, "x"), "DELETE FROM t WHERE ds = '2026-03-02' AND a = ?"),
        ("DELETE FROM t WHERE ds = %(d)s::date", {"d": "2026-03-02"}, "DELETE FROM t WHERE ds = '2026-03-02'::date"),
        ("DELETE FROM t WHERE a = $2 AND ds = $1", [DAY, 7], "DELETE FROM t WHERE a = ? AND ds = '2026-03-02'"),
        ("DELETE FROM t WHERE ds = :d AND a = :a", {"d": DAY}, "DELETE FROM t WHERE ds = '2026-03-02' AND a = ?"),
        ("DELETE FROM t WHERE ds IN %s", ((DAY,),), "DELETE FROM t WHERE ds IN ('2026-03-02')"),
        ("DELETE FROM t WHERE ds = ANY(%s)", ([DAY],), "DELETE FROM t WHERE ds = ANY(ARRAY['2026-03-02'])"),
        (
            "DELETE FROM t WHERE ts < ?",
            (datetime(2026, 3, 2, 4, tzinfo=UTC),),
            "DELETE FROM t WHERE ts < '2026-03-02 04:00:00+00:00'",
        ),
        ("DELETE FROM t WHERE a = '%s' AND ds = %s", (DAY, "x"), "DELETE FROM t WHERE a = ? AND ds = ?"),
        ("SELECT a FROM t2 WHERE id IN (5, 6, 7) -- for ann", None, "SELECT a FROM t2 WHERE id IN (?)"),
        (
            "SELECT a, sum(b) FROM t WHERE pin = 4711 GROUP BY 1",
            None,
            "SELECT a, sum(b) FROM t WHERE pin = ? GROUP BY 1",
        ),
        ("SELECT a FROM t WHERE ts > now() - interval '1 day'", None, None),
        ("SELECT a FROM t WHERE b BETWEEN -47 AND -11", None, "SELECT a FROM t WHERE b BETWEEN -? AND -?"),
        ("SELECT number, 47 FROM t ORDER BY field(a, 11)", None, "SELECT number, ? FROM t ORDER BY field(a, ?)"),
        ("SELECT a::numeric(10, 2) FROM t WHERE ds > current_date - 7", None, None),
        ("SELECT date_trunc('day', ts)::varchar(10) FROM t", None, None),
        ("UPDATE t SET born = '1980-01-02', n = 1 WHERE id = 99", None, "UPDATE t SET born = ?, n = ? WHERE id = ?"),
        ("INSERT INTO t (a, b) VALUES ('1980-01-02', -5), (NULL, true)", None, "INSERT INTO t (a, b) VALUES (?, ?)"),
        ("INSERT INTO t SELECT %s, %s", (DAY, 1), "INSERT INTO t SELECT ?, ?"),
        (
            "INSERT INTO t SELECT %(d)s FROM s WHERE ds = %(d)s",
            {"d": DAY},
            "INSERT INTO t SELECT '2026-03-02' FROM s WHERE ds = '2026-03-02'",
        ),
        ("SELECT E'a\\'b', $$c'd$$, x'ff', 1.5e3 FROM t", None, "SELECT ?, ?, ?, ? FROM t"),
        ("COPY t FROM 's3://b/k' CREDENTIALS 'key=abc'", None, "COPY t FROM '' CREDENTIALS ''"),
        ("ALTER ROLE a PASSWORD 'x'; DELETE FROM t; DELETE FROM t", None, "DELETE FROM t"),
    ],
)
def test_only_the_dates_that_choose_rows_stay(text, parameters, shape):
    assert shapes((text, parameters)) == [shape or text]


@pytest.mark.parametrize(
    "text", ["SELECT 'a FROM t", "DO $x$ ann $x$", "SELECT /* a /* b */ ann */ 1", "SELECT q'[a'b]'"]
)
def test_nothing_is_kept_of_a_statement_whose_values_have_no_sure_end(text):
    journal = journal_of((text, None))
    assert not journal.statements
    assert journal.unseen == ["ran a statement that could not be read"]


@given(st.text("'\"\\`$;-/*#%s() ,\n"), st.text("'\"\\`$;-/*#%s() ,\n"), st.sampled_from(["postgres", "mysql"]))
def test_no_text_leaves_however_it_is_quoted(before, after, dialect):
    value = f"{before}hunter2{after}".replace("'", "''")
    value = value.replace("\\", "\\\\") if dialect == "mysql" else value
    text = f"INSERT INTO t (a) SELECT '{value}' FROM s WHERE b = '{value}'"
    assert shapes((text, None), dialect=dialect) == ["INSERT INTO t (a) SELECT ? FROM s WHERE b = ?"]


def test_a_date_is_noticed_after_many_calls_without_one():
    text = "DELETE FROM t WHERE a = %s"
    calls = [(text, (value,)) for value in (5, 6, "x", DAY, 7, "2026-03-03", 20260304, None)]
    assert [each.rpartition(" ")[2] for each in shapes(*calls)] == ["?", "'2026-03-02'", "'2026-03-03'", "'20260304'"]


def test_loops_stay_bounded_and_then_claim_less():
    journal = journal_of(*((f"DELETE FROM t WHERE ds = '{date.fromordinal(730000 + n)}'", None) for n in range(3000)))
    assert len(journal.statements) == 121
    assert list(journal.statements.values())[-1].text == "DELETE FROM t WHERE ds = ?"
    assert not journal.unseen

    journal = journal_of(*((f"DELETE FROM t{n}", None) for n in range(3000)))
    assert len(journal.statements) == 200
    assert journal.unseen == ["ran more or longer statements than are kept"]


def test_a_long_loop_still_notices_another_table_day_or_row():
    inserts = [(f"INSERT INTO t (ds, a) VALUES ('2026-03-02', 'a{n}')", None) for n in range(50)]
    bound = [("INSERT INTO u (ds, a) VALUES (%s, %s)", (DAY if n < 49 else None, n)) for n in range(50)]
    journal = journal_of(
        *((f"DELETE FROM t WHERE ds = '2026-03-02' AND id = {n}", None) for n in range(2, 50)),
        ("DELETE FROM t2 WHERE ds = '2026-03-02' AND id = 5", None),
        ("DELETE FROM t WHERE ds = '2026-03-03' AND id = 5", None),
        *inserts,
        ("INSERT INTO t (ds, a) VALUES ('2026-03-04', 'a')", None),
        *bound,
    )
    *deletes, into_t, into_u = journal.statements.values()
    assert [each.count for each in deletes] == [48, 1, 1]
    assert [first for first, _ in into_t.rows["ds"].values()] == ["2026-03-02", "2026-03-04"]
    assert into_u.rows == {}
