import itertools
import operator
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.events.slices import (
    EMPTY,
    WHOLE,
    SliceIndex,
    exact_from_condition,
    from_condition,
    parse_slice,
    to_condition,
    union,
)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=250)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("ds = 2026-03-01", "DS = '2026-03-02'"),
        ("ds > 2026-03-01", "ds = 2026-03-01"),
        ("ds between 2026-03-01 and 2026-03-03", "ds in (2026-02-28, 2026-03-04)"),
        ("ds = 2026-03-01 and region = eu", "ds = 2026-03-01 and region = us"),
        ("ts >= 2026-03-01 10:00 and ts < 2026-03-01 11:00", "ts >= 2026-03-01 11:00"),
        ("ts < 2026-03-01T11:00Z", "ts >= 2026-03-01T11:00+00:00"),
        ("ts = 2026-03-01", "ts >= 2026-03-02 00:00"),
        ("ts = 2026-03-01", "ts >= 2026-03-04T00:00Z"),
        ("hour = 01", "hour = 2"),
        ("ds >= '20260301'", "ds = 20260228"),
        ("n < 9", "n = 10"),
    ],
)
def test_the_same_column_proves_slices_disjoint(a, b):
    assert not parse_slice(a).overlaps(parse_slice(b))
    assert not parse_slice(b).overlaps(parse_slice(a))
    assert (parse_slice(a) & parse_slice(b)).is_empty


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("ds = 2026-03-01", "day = 2026-03-02"),
        ("ds = 2026-03-01", "ds = 20260301"),
        ("ds = 2026-03-01", "ds = 2026-03-01 10:00"),
        ("ds = 2026-02-28", "ds >= 2026-03-01T00:00Z"),
        ("ts = 2026-03-01 23:00", "ts = 2026-03-02T07:00Z"),
        ("ts = 2026-03-01T10:00+01:00", "ts = 2026-03-01T09:00Z"),
        ("ts = 2026-03-01T10:00+01:00", "ts = 2026-03-01T10:00Z"),
        ("hour = '01'", "hour = 1"),
        ("hour = '01'", "hour = '1'"),
        ("hour < '9'", "hour = '10'"),
        ("region = EU", "region = 'eu '"),
        ("city = Zürich", "city = zurich"),
        ("name < a", "name = B"),
        ("done = t", "done = true"),
        ("at = '10:00'", "at = '10:00:00'"),
        ("ds = '1 Mar 2026'", "ds = '03/01/2026'"),
        ("ds = 2026-03-01", "all rows"),
    ],
)
def test_what_is_not_surely_comparable_proves_nothing(a, b):
    for first, second in itertools.permutations((parse_slice(a), parse_slice(b))):
        assert first.overlaps(second)
        assert not first.proves_overlap(second)
        assert first.is_whole or not first.covers(second)


def test_covering_needs_proof():
    week = parse_slice("ds between 2026-03-01 and 2026-03-07")
    assert week.covers(parse_slice("ds = 2026-03-07 and region = eu"))
    assert parse_slice("ds < 2026-03-04 or ds >= 2026-03-04 and ds < 2026-04-01").covers(week)
    assert parse_slice("a = 1 and b = 1 or a = 2 and b = 1").covers(parse_slice("a in (1, 2) and b = 1"))
    assert WHOLE.covers(week) and week.covers(EMPTY)
    # The column may hold times of day, or NULL.
    assert not parse_slice("ds in (2026-03-01, 2026-03-02)").covers(parse_slice("ds between 2026-03-01 and 2026-03-02"))
    assert not parse_slice("n < 5 or n >= 5").covers(WHOLE)


def test_an_intersection_too_large_to_keep_covers_nothing():
    many = [parse_slice(" or ".join(f"{a} = {n} and {b} = {n}" for n in range(120))) for a, b in ("ab", "cd")]
    both = many[0] & many[1]
    assert both.overlaps(parse_slice("a = 1 and b = 1 and c = 2 and d = 2"))
    assert not both.covers(parse_slice("a = 1 and b = 1")) and not both.covers(parse_slice("c = 1 and d = 1"))


def test_dates_and_times_move_and_nothing_else_does():
    moved = parse_slice("ds = 2026-02-28 and ts < 2026-02-28T10:00Z and n = 5").shifted(timedelta(days=1))
    assert moved == parse_slice("ds = 2026-03-01 and ts < 2026-03-01T10:00Z and n = 5")
    assert str(parse_slice("ds <= 9999-12-31").shifted(timedelta(days=1))) == "ds <= 9999-12-31"


def test_a_typed_date_can_mean_its_whole_day():
    assert parse_slice("ts = 2026-03-01").whole_days().overlaps(parse_slice("ts > 2026-03-01"))
    assert not parse_slice("ts = 2026-03-01").whole_days().overlaps(parse_slice("ts = 2026-03-02"))


@pytest.mark.parametrize(
    "typed",
    [
        "ds=2026-03-01 AND hour=07",
        "\u00a0DS == \u20182026-03-01\u2019\r\n and `hour` = \u201c07\u201d ",
        "ds=2026-03-01/hour=07/",
        "(ds in (2026-03-01)) and \"hour\" between '07' and '07'",
    ],
)
def test_ways_of_typing_one_slice(typed):
    assert str(parse_slice(typed)) == "ds = 2026-03-01 and hour = '07'"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "expected a column's name, found the end"),
        ("2026-03-01", "expected a column's name"),
        ("ds = 2026-02-30", "a date such as"),
        ("ds = 2026-3-1", "a date such as"),
        ("ds = 2026-03-01..2026-03-05", "a date such as"),
        ("ds = 2026-03-01, 2026-03-02", "expected AND or OR"),
        ("ds != 2026-03-01", "found '!='"),
        ("region = null", "expected a value"),
        ("region = 'eu", "expected a value"),
        ("ds between 2026-03-05 and 2026-03-01", "earlier end"),
        ("(" * 5000, "Cannot read"),
        ("x" * 200_001, "200,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_slices_are_refused_with_the_cause(typed, message):
    with pytest.raises(InputError, match=message):
        parse_slice(typed)


def partitions(*dimensions):
    return {"type": "partition", "partitions": [{"dimensions": one} for one in dimensions]}


def locations(*paths):
    return {"type": "location", "locations": list(paths)}


LITERAL_FIRST = {
    "type": "compare",
    "comparison": "LESS_THAN",
    "left": {"type": "literal", "value": "2026-03-01"},
    "right": {"type": "field", "field": "DS"},
}


@pytest.mark.parametrize(
    ("condition", "text", "is_exact"),
    [
        (partitions({"ds": "2026-03-01"}, {"ds": "2026-03-02"}), "ds in (2026-03-01, 2026-03-02)", True),
        (partitions({"ds": "2026-03-01", "n": 7}), "ds = 2026-03-01 and n = 7", True),
        (partitions({"ds": "2026-03-01", "n": None}), "ds = 2026-03-01", False),
        (partitions({"ds": "2026-03-01"}, {"ds": "__HIVE_DEFAULT_PARTITION__"}), "all rows", False),
        (partitions(), "all rows", False),
        (LITERAL_FIRST, "ds > 2026-03-01", True),
        ({"type": "binary", "operator": "AND", "left": LITERAL_FIRST, "right": {}}, "ds > 2026-03-01", False),
        ({"type": "binary", "operator": "OR", "left": LITERAL_FIRST, "right": {}}, "all rows", False),
        (locations("s3://b/t/ts=2026-03-01 10%3A00%3A00/"), "ts = 2026-03-01T10:00:00", True),
        (locations("/t/ds=2026-03-01/part-0.parquet"), "ds = 2026-03-01", False),
        (locations("/t/ds=2026-03-01/h=0*"), "ds = 2026-03-01", False),
        (locations("/t/ds=2026-03-01", "/t"), "all rows", False),
    ],
)
def test_conditions_of_the_subset_facet(condition, text, is_exact):
    assert str(from_condition(condition)) == text
    assert exact_from_condition(condition) == (from_condition(condition) if is_exact else None)


@seeded
@given(
    st.recursive(
        st.none()
        | st.floats()
        | st.sampled_from(["binary", "partition", "location", "compare", "AND", "EQUAL", "a=b"]),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(st.sampled_from(["type", "left", "partitions", "dimensions", "locations"]), inner)
        ),
    )
)
def test_no_condition_raises_or_comes_out_empty(condition):
    assert not from_condition(condition).is_empty


@seeded
@given(st.text("dsx=<>(),'\" 0123-:/andorin", max_size=30))
def test_any_text_is_a_slice_or_an_input_error(text):
    try:
        found = parse_slice(text)
    except InputError:
        return
    assert parse_slice(str(found)).covers(found)


SIGNS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ROWS = [dict(zip(("ds", "n"), row, strict=True)) for row in itertools.product([None, *range(1, 12)], repeat=2)]


def atom(column, sign, value):
    """Constants are even, so that rows lie between them too."""
    text = f"2026-03-{value:02}" if column == "ds" else value
    rows = {at for at, row in enumerate(ROWS) if row[column] is not None and SIGNS[sign](row[column], value)}
    return parse_slice(f"{column} {sign} {text}"), rows


slices_with_rows = st.recursive(
    st.builds(atom, st.sampled_from(["ds", "n"]), st.sampled_from(list(SIGNS)), st.sampled_from([2, 4, 6, 8, 10])),
    lambda inner: st.builds(
        lambda join, a, b: (join(a[0], b[0]), join(a[1], b[1])),
        st.sampled_from([operator.and_, operator.or_]),
        inner,
        inner,
    ),
    max_leaves=6,
)


@seeded
@given(slices_with_rows, slices_with_rows)
def test_the_algebra_agrees_with_sets_of_rows(first, second):
    (a, in_a), (b, in_b) = first, second
    assert a.overlaps(b) == bool(in_a & in_b)
    assert a.is_empty == (not in_a)
    assert not a.covers(b) or in_a >= in_b
    assert not a.proves_overlap(b) or in_a & in_b
    assert (a | b).covers(a)
    typed = parse_slice(str(a))
    assert typed.covers(a) and a.covers(typed)
    assert from_condition(to_condition(a)).overlaps(b) or not in_a & in_b


@seeded
@given(st.lists(slices_with_rows, max_size=8), slices_with_rows)
def test_the_index_finds_what_trying_each_finds(entries, query):
    parts = [part for part, _ in entries] + [WHOLE, parse_slice("ds = 2026-03-04T10:00Z"), parse_slice("n = '04'")]
    index = SliceIndex()
    for position, part in enumerate(parts * 2):
        index.add(part, position)
    overlapping = [part for part in dict.fromkeys(parts) if part.overlaps(query[0])]
    groups = [[at for at, part in enumerate(parts * 2) if part == each] for each in overlapping]
    assert index.overlapping(query[0]) == groups


def test_thousands_of_partitions_survive_the_facet():
    days = union(parse_slice("ds = 2020-01-01").shifted(timedelta(days=n)) for n in range(3000))
    assert exact_from_condition(to_condition(days)) == days
