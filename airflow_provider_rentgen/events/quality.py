"""Row counts, metrics and the results of quality checks."""

from __future__ import annotations

from typing import Any

import msgspec

from airflow_provider_rentgen.events import facets
from airflow_provider_rentgen.events.values import Shape, read_count


class _Assertion(msgspec.Struct):
    success: bool
    assertion: str | None = None
    column: str | None = None
    name: str | None = None
    severity: str | None = None
    expected: str | float | None = None
    actual: str | float | None = None


class _Assertions(msgspec.Struct):
    assertions: list[_Assertion]


class _Statistics(msgspec.Struct, rename="camel", gc=False):
    row_count: Any = None
    size: Any = None
    bytes: Any = None
    column_metrics: dict[str, dict[str, Any]] | None = None


_ASSERTIONS, _STATISTICS = Shape(_Assertions), Shape(_Statistics)


def read_checks(piece: msgspec.Raw) -> facets.Checks | None:
    found = _ASSERTIONS.read(piece)
    if not found or not found.assertions:
        return None
    return facets.Checks(
        tuple(
            facets.Check(
                check.assertion or check.name or "check",
                check.success,
                check.column,
                check.name,
                check.severity,
                None if check.expected is None else str(check.expected),
                None if check.actual is None else str(check.actual),
            )
            for check in found.assertions
        )
    )


def read_statistics(*pieces: msgspec.Raw) -> tuple[int | None, int | None, facets.Metrics | None]:
    """Rows, bytes and column metrics, each from the first piece that has it."""
    rows = size = metrics = None
    for found in filter(None, map(_STATISTICS.read, filter(None, pieces))):
        if rows is None:
            rows = read_count(found.row_count)
        if size is None:
            size = read_count(found.bytes if found.size is None else found.size)
        if metrics is None and found.column_metrics:
            metrics = facets.Metrics(found.column_metrics)
    return rows, size, metrics
