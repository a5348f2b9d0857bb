"""Checks Spark SQL expressions, types, and patterns of text and of times, with no Spark running."""

from __future__ import annotations

import re
from collections.abc import Iterable

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from airflow_provider_rentgen.pipelines.mistakes import DefinitionError

RANKS = {"rank", "dense_rank", "percent_rank", "cume_dist"}
PLACES = {"row_number", "ntile", "lag", "lead"}

_JAVA_ONLY = re.compile(r"\\[pPQhHRzXGk]|\\x\{|\(\?<\w|\(\?>|[*+?}]\+|&&|.\(\?[a-zA-Z]+\)")
# The parser also takes the types of other databases.
_TYPE_WORDS = re.compile(
    r"string|(var)?char|(tiny|small|big)?int|integer|byte|short|long|float|real|double|dec(imal)?|numeric|boolean|"
    r"date|time|timestamp(_[nl]tz)?|binary|array|map|variant",
    re.IGNORECASE,
)
# Spark takes most of these, and gives a wrong time.
_TIME_MISTAKES = {
    r"%": "Spark's patterns have no %",
    r"^[^HhKk]*m[^HhKk]*$": "m is the minute, and M the month",
    r"[Hh]:M": "M is the month, and m the minute",
    r"Y|D.*M|M.*D": "the year is y, and the day of the month d",
    r"^[^a]*h[^a]*$": "h is the hour from 1 to 12, and H that from 0 to 23",
}


def columns_in(text: str) -> list[list[str]]:
    """The dotted names that an expression uses, each as its parts."""
    return _names(_parse(text).find_all(exp.Column))


def bare_columns_in(text: str) -> list[list[str]]:
    """Those that stand outside any function."""
    columns = _parse(text).find_all(exp.Column)
    return _names(each for each in columns if not each.find_ancestor(exp.Func, exp.Any, exp.Filter, exp.WithinGroup))


def function_of(text: str) -> str | None:
    """The name of the function, if the expression is one call."""
    call = re.match(r"\s*(\w+)\s*\(", text)
    parsed = _parse(text)
    goes_on = isinstance(parsed, exp.Binary | exp.Window) and not isinstance(parsed, exp.AggFunc)
    return call[1].lower() if call and not goes_on else None


def _names(columns: Iterable[exp.Column]) -> list[list[str]]:
    names = [[part.name for part in column.parts] for column in columns]
    return [parts for parts in names if not parts[0].lower().startswith("current_")]


def _parse(text: str) -> exp.Expr:
    try:
        parsed, *rest = sqlglot.parse(text, read="spark")
    except (SqlglotError, RecursionError):
        parsed, rest = None, []
    if parsed is not None and parsed.find(exp.Query):
        # Spark's listener does not report the tables of every subquery, and a plan would then miss this task.
        raise DefinitionError("an expression cannot hold a subquery. Read the table in a step of its own, and join it.")
    if not isinstance(parsed, exp.Condition | exp.Interval | exp.Filter | exp.IgnoreNulls | exp.WithinGroup) or rest:
        raise DefinitionError(f"{text!r} is not a Spark SQL expression.")
    return parsed


def check_type(text: str) -> None:
    try:
        sqlglot.parse_one(text, read="spark", into=exp.DataType)
        is_type = bool(re.search(r"struct|interval", text, re.IGNORECASE)) or all(
            map(_TYPE_WORDS.fullmatch, re.findall(r"[^\W\d]\w*", text))
        )
    except (SqlglotError, RecursionError):
        is_type = False
    if not is_type:
        raise DefinitionError(
            f"{text!r} is not a type. Use one such as string, int, bigint, double, decimal(10,2), boolean, date or "
            "timestamp."
        )
    if text.strip().lower() in ("decimal", "dec", "numeric"):
        raise DefinitionError(f"{text!r} would round to whole numbers. Give its digits, as in decimal(10,2).")


def check_time_pattern(text: str) -> None:
    letters = re.sub(r"'[^']*'", "", text)
    for mistake, explanation in _TIME_MISTAKES.items():
        if re.search(mistake, letters):
            raise DefinitionError(f"in {text!r}, {explanation}. Write it like dd/MM/yyyy HH:mm:ss.")


def check_pattern(text: str) -> None:
    """Spark uses Java's regular expressions. One with syntax that Python lacks is left for Spark to judge."""
    if _JAVA_ONLY.search(text):
        return
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise DefinitionError(f"{text!r} is not a regular expression: {error}.") from None
