"""Checks Spark SQL expressions, types and patterns with no Spark running."""

from __future__ import annotations

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from airflow_provider_rentgen.pipelines.mistakes import DefinitionError

_JAVA_ONLY = re.compile(r"\\[pPQhHRzXGk]|\\x\{|\(\?<\w|\(\?>|[*+?}]\+|&&|.\(\?[a-zA-Z]+\)")


def columns_in(text: str) -> list[list[str]]:
    """The dotted names that an expression uses, each as its parts."""
    try:
        parsed, *rest = sqlglot.parse(text, read="spark")
    except (SqlglotError, RecursionError):
        parsed, rest = None, []
    if parsed is not None and parsed.find(exp.Query):
        # Spark's listener does not report the tables of every subquery, and a plan would then miss this task.
        raise DefinitionError("an expression cannot hold a subquery. Read the table in a step of its own, and join it.")
    if not isinstance(parsed, exp.Condition | exp.Interval | exp.Filter | exp.IgnoreNulls | exp.WithinGroup) or rest:
        raise DefinitionError(f"{text!r} is not a Spark SQL expression.")
    names = [[part.name for part in column.parts] for column in parsed.find_all(exp.Column)]
    return [parts for parts in names if not parts[0].lower().startswith("current_")]


def check_type(text: str) -> None:
    try:
        sqlglot.parse_one(text, read="spark", into=exp.DataType)
    except (SqlglotError, RecursionError):
        raise DefinitionError(
            f"{text!r} is not a type. Use one such as string, int, bigint, double, decimal(10,2), boolean, date or "
            "timestamp."
        ) from None


def check_pattern(text: str) -> None:
    """Spark uses Java's regular expressions. One with syntax that Python lacks is left for Spark to judge."""
    if _JAVA_ONLY.search(text):
        return
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise DefinitionError(f"{text!r} is not a regular expression: {error}.") from None
