"""Expressions whose value follows from the script's literals: casts and simple date arithmetic."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from datetime import datetime, time, timedelta
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from sqlglot import exp

from airflow_provider_rentgen.events.slices.values import (
    NUMBERS,
    TIMES,
    Kind,
    Value,
    from_moment,
    from_number,
    from_text,
    shift,
)
from airflow_provider_rentgen.sql.dialects import Dialect
from airflow_provider_rentgen.sql.predicates import Constant, Literals, Supposed
from airflow_provider_rentgen.sql.syntax import has_only, name_of

Type = exp.DataType.Type

# Text that stands for something else: a time in Postgres, a variable, or a secret that Airflow has masked.
NOT_ITSELF = re.compile(r"^\s*(now|today|tomorrow|yesterday|%s|\?|)\s*$|[$%][{(]|\{\{|\*\*\*", re.IGNORECASE)
CLOCK_WORD = re.compile(r"\s*(now|today|tomorrow|yesterday)( [\d:]+)?\s*'", re.IGNORECASE)
LOCAL_TYPES = (Type.TIMESTAMP, Type.TIMESTAMPNTZ, Type.DATETIME)
ZONED_TYPES = (Type.TIMESTAMPTZ, Type.TIMESTAMPLTZ)
DATE_CASTS = (exp.Date, exp.TsOrDsToDate, exp.FromISO8601Date, exp.DateStrToDate)
ADDITIONS = (exp.DateAdd, exp.TsOrDsAdd, exp.TimestampAdd, exp.DatetimeAdd, exp.AddMonths)
SUBTRACTIONS = (exp.DateSub, exp.TimestampSub, exp.DatetimeSub)
TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
SECONDS = {"SECOND": 1, "MINUTE": 60, "HOUR": 3600, "DAY": 86_400, "WEEK": 604_800}
MONTHS = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}
DATE_FORMATS = {"%Y-%m-%d": r"(\d{4})-(\d\d)-(\d\d)", "%F": r"(\d{4})-(\d\d)-(\d\d)", "%Y%m%d": r"(\d{4})(\d\d)(\d\d)"}


class Typed(NamedTuple):
    evaluate: Constant
    type: str  # "literal" (quoted, so typed by its use), "number", "date", "local" or "zoned"


class Constants:
    def __init__(self, dialect: Dialect, slots: Mapping[int, int]) -> None:
        """`slots` gives, by where it starts, the number of each literal that may differ from run to run."""
        self._dialect, self._slots = dialect, slots
        self.fixed: set[int] = set()
        self._parameters: dict[str, int] = {}

    def of(self, node: exp.Expr) -> Constant | None:
        found = self._typed(node)
        return found.evaluate if found else None

    def fix(self, literal: exp.Expr) -> str:
        """The text of a literal on which the analysis depends: a script with another there is another shape."""
        if (slot := self._slots.get(literal.meta.get("start", -1))) is not None:
            self.fixed.add(slot)
        return literal.name

    def period(self, truncation: exp.Expr, start: exp.Expr) -> tuple[Constant, Constant] | None:
        """The two ends of the month in `date_trunc('month', ts) = start`, or of the quarter or year."""
        if not isinstance(truncation, TRUNCATIONS) or truncation.args.get("zone"):
            return None
        unit, typed = self._unit(truncation.args.get("unit")), self._typed(start)
        if unit not in MONTHS or typed is None:
            return None

        def aligned(value: Value) -> Value | None:
            day = _truncated(value, unit)
            return day if day and day.key == value.key else None

        first = _then(typed, "date", aligned)
        return first.evaluate, _then(first, "date", lambda value: _moved(value, 1, unit, False)).evaluate

    def day_of(self, node: exp.Expr) -> exp.Expr | None:
        """The `x` of CAST(x AS DATE), or of a call that writes x's date as 2026-03-08."""
        pattern = (
            node.args.get("format") if isinstance(node, exp.TimeToStr) and has_only(node, "this", "format") else None
        )
        is_iso = isinstance(pattern, exp.Literal) and self.fix(pattern).replace("strict", "") in ("%Y-%m-%d", "%F")
        if isinstance(node, exp.Cast) and self._dialect.dates_have_times:
            return None
        if isinstance(node, exp.Convert) and has_only(node, "this", "expression") and node.this.this == Type.DATE:
            converted: exp.Expr = node.expression
            return converted
        return node.this if is_iso else _date_cast_of(node)

    def names_the_clock(self, literal: exp.Literal) -> Callable[[Literals], bool] | None:
        """Whether a literal is a word such as 'yesterday' in a given run. None: in no run."""
        if not literal.is_string or not self._dialect.has_clock_words:
            return None
        if (slot := self._slots.get(literal.meta.get("start", -1))) is not None:
            return lambda literals: bool(CLOCK_WORD.match(literals[slot], 1))
        return (lambda _: True) if CLOCK_WORD.match(f"{literal.name}'") else None

    def _typed(self, node: exp.Expr) -> Typed | None:
        if isinstance(node, exp.Paren):
            return self._typed(node.this)
        if isinstance(node, exp.Literal):
            return self._literal(node)
        if isinstance(node, exp.National):  # N'2026-03-08'
            return self._literal(exp.Literal.string(node.name))
        if isinstance(node, exp.Anonymous) and (day := _date_cast_of(node)) is not None:
            return (inner := self._typed(day)) and self._cast(inner, Type.DATE)
        if isinstance(node, exp.Convert) and has_only(node, "this", "expression"):  # T-SQL's CONVERT(date, …)
            return self._typed(exp.Cast(this=node.expression.copy(), to=node.this.copy()))
        if self._is_named_parameter(node):
            number = self._parameters.setdefault(
                self.fix(node.this) if isinstance(node.this, exp.Literal) else node.name, len(self._parameters)
            )
            return Typed(lambda literals: literals.day(number) if isinstance(literals, Supposed) else None, "literal")
        if isinstance(node, exp.Boolean):
            truth = from_text("true" if node.this else "false")
            return Typed(lambda _: truth, "literal")
        if isinstance(node, (exp.Add, exp.Sub, *ADDITIONS, *SUBTRACTIONS)):
            return self._arithmetic(node)
        inner = self._typed(node.this) if isinstance(node.this, exp.Expr) else None
        return inner and self._function(node, inner)

    def _is_named_parameter(self, node: exp.Expr) -> bool:
        """`:ds`, `@ds` or `$1`, which has one value throughout a script. To Snowflake, `$1` is a column."""
        if isinstance(node, exp.Parameter):
            return self._dialect.variables != "$name" and isinstance(node.this, exp.Var | exp.Literal)
        return isinstance(node, exp.Placeholder) and bool(node.this) and node.name != "?"

    def _literal(self, node: exp.Literal) -> Typed:
        slot = self._slots.get(node.meta.get("start", -1))
        kind = "literal" if node.is_string else "number"
        if slot is None:
            value = _text(node.name) if node.is_string else from_number(node.name)
            return Typed(lambda _: value, kind)
        if node.is_string:
            return Typed(lambda literals: _text(literals[slot][1:-1]), kind)
        return Typed(lambda literals: from_number(literals[slot]), kind)

    def _function(self, node: exp.Expr, inner: Typed) -> Typed | None:
        if isinstance(node, exp.Neg) and inner.type == "number":
            return _then(inner, "number", lambda value: from_number(str(-value.key)))
        if isinstance(node, exp.Cast) and has_only(node, "this", "to", "safe") and not node.to.expressions:
            return self._cast(inner, node.to.this)
        if isinstance(node, DATE_CASTS) and has_only(node, "this", "safe"):
            return self._cast(inner, Type.DATE)
        if isinstance(node, exp.Timestamp | exp.TsOrDsToDatetime) and has_only(node, "this", "with_tz"):
            return self._cast(inner, Type.TIMESTAMPTZ if node.args.get("with_tz") else Type.DATETIME)
        if isinstance(node, exp.TimeStrToTime | exp.FromISO8601Timestamp) and has_only(node, "this"):
            return self._cast(inner, Type.TIMESTAMPTZ)
        if isinstance(node, TRUNCATIONS) and not node.args.get("zone") and inner.type in ("date", "local"):
            unit = self._unit(node.args.get("unit"))
            return _then(inner, "local", lambda value: _truncated(value, unit))
        pattern = node.args.get("format")
        if isinstance(pattern, exp.Literal) and has_only(node, "this", "format", "default_year", "safe"):
            return _formatted(node, inner, self.fix(pattern).replace("strict", ""))  # sqlglot's mark on Spark's MM
        return None

    def _cast(self, inner: Typed, to: object) -> Typed | None:
        is_text = inner.type == "literal"
        if to == Type.DATE and self._dialect.dates_have_times:
            return _then(inner, "date", lambda value: value if value.kind is Kind.DATE else None)
        if to == Type.DATE:
            # BigQuery converts to UTC first. The others keep the date as it is written, but only in text.
            takes_zoned = is_text and not self._dialect.counts_in_utc
            return _then(inner, "date", lambda value: _date(value, takes_zoned))
        if to in LOCAL_TYPES:
            drops_zone = is_text and self._dialect.converts_times_freely
            return _then(inner, "local", lambda value: _local(value, drops_zone))
        if to in ZONED_TYPES:
            return _then(inner, "zoned", lambda value: value if value.kind in TIMES else None)
        if to in exp.DataType.INTEGER_TYPES:
            return _then(inner, "number", _integer)
        # Elsewhere a date's text depends on the session, or a date plus an interval is a time.
        is_iso = inner.type == "date" and self._dialect.writes_iso_dates
        return inner._replace(type="literal") if to in (Type.TEXT, Type.VARCHAR) and (is_text or is_iso) else None

    def _arithmetic(self, node: exp.Expr) -> Typed | None:
        start, unit = self._typed(node.this), node.args.get("unit")
        if start is None or start.type == "number" or node.args.get("zone"):
            return None
        unit = exp.var("MONTH") if isinstance(node, exp.AddMonths) else unit
        is_lenient = self._dialect.converts_times_freely
        counts_days = (start.type == "date" and self._dialect.adds_days_to_dates) or isinstance(node, exp.TsOrDsAdd)
        count, name = self._interval(node.expression) or (
            self._count(node.expression),
            self._unit(unit) if unit else "DAY" if counts_days else "",
        )
        if count is None or (name not in SECONDS and name not in MONTHS):
            return None
        if isinstance(node, exp.TsOrDsAdd | exp.AddMonths) and not is_lenient:  # Spark gives a date
            start = _then(start, "date", lambda value: _date(value, start is not None and start.type == "literal"))
        whole_days = name in MONTHS or SECONDS[name] >= SECONDS["DAY"]
        # Where the session's zone has summer time, a day is not always 24 hours. BigQuery counts in UTC.
        if start.type == "zoned" and not self._dialect.counts_in_utc:
            start = _then(start, "zoned", lambda value: None if not whole_days or value.key.tzinfo else value)
        elif not whole_days and start.type != "local" and not (is_lenient or self._dialect.counts_in_utc):
            return None
        count *= -1 if isinstance(node, (exp.Sub, *SUBTRACTIONS)) else 1
        result = start.type if start.type == "zoned" or (start.type == "date" and whole_days) else "local"
        takes_zoned = start.type == "zoned"
        return _then(start, result, lambda value: _moved(value, count, name, takes_zoned))

    def _interval(self, node: exp.Expr) -> tuple[int | None, str] | None:
        if isinstance(node, exp.Paren):
            return self._interval(node.this)
        if isinstance(node, exp.Interval):
            return self._count(node.this), self._unit(node.args.get("unit"))
        if isinstance(node, exp.Cast) and node.to.this == Type.INTERVAL and node.this.is_string:
            number, _, unit = self.fix(node.this).partition(" ")
            return self._count(exp.Literal.string(number)), self._unit(exp.Literal.string(unit))
        for a, b in permutations((node.this, node.expression)) if isinstance(node, exp.Mul) else ():
            if (interval := self._interval(a)) and (times := self._count(b)) is not None:
                return interval[0] and interval[0] * times, interval[1]
        return None

    def _count(self, node: exp.Expr | None) -> int | None:
        if isinstance(node, exp.Literal):
            text = self.fix(node).strip()
            return int(text) if re.fullmatch(r"[-+]?[0-9]{1,6}", text) else None
        if isinstance(node, exp.Paren | exp.Neg):
            count = self._count(node.this)
            return count and (-count if isinstance(node, exp.Neg) else count)
        if isinstance(node, exp.Mul):
            a, b = self._count(node.this), self._count(node.expression)
            return None if a is None or b is None else a * b
        return None

    def _unit(self, node: exp.Expr | None) -> str:
        return self.fix(node).upper().removesuffix("S") if isinstance(node, exp.Var | exp.Literal) else ""


def _date_cast_of(node: exp.Expr) -> exp.Expr | None:
    """The `x` of CAST(x AS DATE), however the dialect spells that."""
    if isinstance(node, exp.Anonymous):  # ClickHouse's, and Oracle's
        return node.expressions[0] if name_of(node) in ("todate", "trunc") and len(node.expressions) == 1 else None
    is_cast = isinstance(node, exp.Cast) and node.to.this == Type.DATE and has_only(node, "this", "to", "safe")
    is_call = isinstance(node, (*DATE_CASTS, exp.Trunc)) and has_only(node, "this", "safe")  # TRUNC is Redshift's
    unit = node.args.get("unit") if isinstance(node, TRUNCATIONS) and not node.args.get("zone") else None
    is_day = unit is not None and "start" not in unit.meta and unit.name.upper() in ("DAY", "DD")
    return node.this if is_cast or is_call or is_day else None


def _then(inner: Typed, result: str, change: Callable[[Value], Value | None]) -> Typed:
    evaluate = inner.evaluate

    def changed(literals: Literals) -> Value | None:
        value = evaluate(literals)
        try:
            return value and change(value)
        except (ValueError, OverflowError):  # no such date
            return None

    return Typed(changed, result)


@lru_cache(maxsize=4096)
def _text(text: str) -> Value | None:
    value = from_text(text)
    return None if value.kind is Kind.TEXT and NOT_ITSELF.search(text) else value


def _integer(value: Value) -> Value | None:
    return from_number(str(int(value.key))) if value.kind in NUMBERS and "." not in value.text else None


@lru_cache(maxsize=4096)
def _date(value: Value, takes_zoned: bool) -> Value | None:
    if value.kind not in TIMES or (value.key.tzinfo and not takes_zoned):
        return None
    return from_moment(datetime.combine(value.key, time.min), date_only=True)


def _local(value: Value, drops_zone: bool) -> Value | None:
    if value.kind is Kind.ZONED_TIME:
        return from_moment(value.key.replace(tzinfo=None)) if drops_zone else None
    return value if value.kind in TIMES else None


def _truncated(value: Value, unit: str) -> Value | None:
    day = _date(value, takes_zoned=False)
    if day is None or unit not in ("DAY", *MONTHS):  # weeks start on different days in different databases
        return None
    if unit == "DAY":
        return day
    month = day.key.month - (day.key.month - 1) % MONTHS[unit]
    return from_moment(day.key.replace(month=month, day=1), date_only=True)


@lru_cache(maxsize=4096)
def _moved(value: Value, count: int, unit: str, takes_zoned: bool) -> Value | None:
    if value.kind not in TIMES or (value.key.tzinfo and not takes_zoned):
        return None
    if unit in SECONDS:
        moved = shift(value, timedelta(seconds=count * SECONDS[unit]))
        return None if count and moved == value else moved
    if value.key.day > 27:  # databases disagree about the ends of months
        return None
    year, month = divmod(value.key.year * 12 + value.key.month - 1 + count * MONTHS[unit], 12)
    return from_moment(value.key.replace(year=year, month=month + 1), date_only=value.kind is Kind.DATE)


def _formatted(node: exp.Expr, inner: Typed, pattern: str) -> Typed | None:
    def parse(value: Value) -> Value | None:
        found = re.fullmatch(DATE_FORMATS[pattern], value.text)
        return _date(from_text("-".join(found.groups())), takes_zoned=False) if found else None

    def write(value: Value) -> Value | None:
        day = _date(value, takes_zoned=False)
        return day and from_text(day.text.replace("-", "") if pattern == "%Y%m%d" else day.text)

    if pattern in DATE_FORMATS and isinstance(node, exp.StrToDate | exp.TsOrDsToDate) and inner.type == "literal":
        return _then(inner, "date", parse)
    return _then(inner, "literal", write) if pattern in DATE_FORMATS and isinstance(node, exp.TimeToStr) else None
