"""Statements that move rows with no query: swaps, exchanged partitions, refreshes, loads and unloads.

sqlglot parses few of them, so they are found by their words, in text from `spotting.running_code`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from airflow_provider_rentgen.sql.skimming import NAME

_ALTER = rf"\balter table (?:if exists )?(?:only )?(?P<one>{NAME})"
_BOTH_WAYS = re.compile(
    rf"{_ALTER} (?:swap with|exchange (?:sub)?partition [^;]{{1,200}}? with table) (?P<other>{NAME})", re.IGNORECASE
)
_INTO_IT = re.compile(
    rf"{_ALTER} (?:append from|(?:attach|replace) partition [^;]{{1,200}}? from(?! ?\()|attach partition(?! '))"
    rf" (?P<other>{NAME})",
    re.IGNORECASE,
)
_OUT_OF_IT = re.compile(
    rf"{_ALTER} (?:switch(?: partition \S+)? to|move partition [^;]{{1,200}}? to table|detach partition(?! '))"
    rf" (?P<other>{NAME})",
    re.IGNORECASE,
)
REFRESH = re.compile(
    rf"\b(?:refresh materialized view(?: concurrently)?|alter dynamic table(?= \S+ refresh\b)"
    rf"|alter materialized view(?= \S+ rebuild\b)) (?P<one>{NAME})",
    re.IGNORECASE,
)
_URI = re.compile(r"'((?:s3[an]?|gcs|gs|abfss?|wasbs?|hdfs|dbfs):/[^'\s]+)'", re.IGNORECASE)
_BEFORE_WRITTEN = re.compile(r"(?:\binto|\bto|\bdirectory|\buri ?=) ?$", re.IGNORECASE)
_BEFORE_READ = re.compile(
    r"(?:\bfrom|\bjoin|\binpath|(?:\buris ?= ?\[|\b(?:read_\w+|\w+_scan) ?\( ?\[?)(?: ?'[^']*' ?,)*) ?$", re.IGNORECASE
)
_LOOK_BACK = 2000
_WORDS = re.compile(r"\b(?:swap|exchange|rename|partition|append|switch|refresh|rebuild|restore) ", re.IGNORECASE)


def may_move_rows(code: str) -> bool:
    return bool(_WORDS.search(code))


def moved_tables(statement: str) -> Iterator[tuple[str, bool]]:
    """Each name as it is spelled, and whether it is written."""
    if found := _BOTH_WAYS.search(statement):
        yield from ((found[name], is_write) for name in ("one", "other") for is_write in (False, True))
    elif found := _INTO_IT.search(statement):
        yield from ((found["other"], False), (found["one"], True))
    elif found := _OUT_OF_IT.search(statement):
        yield from ((found["one"], False), (found["one"], True), (found["other"], True))
    elif found := REFRESH.search(statement):
        yield found["one"], True


def named_paths(code: str) -> Iterator[tuple[str, bool]]:
    """The URI of each file or folder that it loads or unloads, and whether it is written."""
    for found in _URI.finditer(code) if ":/" in code else ():
        before = code[max(found.start() - _LOOK_BACK, 0) : found.start()]
        if _BEFORE_WRITTEN.search(before[-20:]):
            yield found[1], True
        elif _BEFORE_READ.search(before):
            yield found[1], False
