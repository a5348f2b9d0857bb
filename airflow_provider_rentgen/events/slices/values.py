"""Constants in slices, and how two of them may be ordered when the type of their column is not known."""

from __future__ import annotations

import re
import unicodedata
from datetime import UTC, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

# `order` answers with the set of orders that are possible, as bits.
LESS, EQUAL, GREATER = 1, 2, 4
UNKNOWN = LESS | EQUAL | GREATER

DAY = timedelta(days=1)
WIDEST_OFFSET = timedelta(hours=14)

NUMERAL = re.compile(r"[-+]?\d{1,38}(\.\d{1,38})?", re.ASCII)
MOMENT = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)"
    r"(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,6})0*)?)? ?(?:(Z|UTC)|([-+])(\d\d)(?::?(\d\d))?)?)?",
    re.ASCII,
)
OTHER_DATE = re.compile(r"\d+[-/. ]\w+[-/., ]+\d|\d{8}|[a-z]{3,9}[-. ]+\d+[-, ]+\d", re.IGNORECASE)
PADDING = re.compile(r"(?<=:)0+")  # '10:00' and '10:00:00' are one time of day
BOOLEANS = dict.fromkeys(("t", "y", "yes", "on"), "true") | dict.fromkeys(("f", "n", "no", "off"), "false")


class Kind(IntEnum):
    DATE = 1
    LOCAL_TIME = 2
    ZONED_TIME = 3
    NUMBER = 4
    NUMERAL = 5  # digits in quotes: the column may hold numbers or text
    TEXT = 6


TIMES = (Kind.DATE, Kind.LOCAL_TIME, Kind.ZONED_TIME)
NUMBERS = (Kind.NUMBER, Kind.NUMERAL)


class Value(NamedTuple):
    kind: Kind
    key: Any  # a datetime, a Decimal, or text without what a collation may ignore
    text: str
    family: str  # within a family, values with different keys are surely different


@lru_cache(maxsize=16_384)
def from_text(text: str) -> Value:
    """The constant that quoted text stands for."""
    if found := MOMENT.fullmatch(text):
        try:
            return from_moment(_moment(found), date_only=found[4] is None)
        except ValueError:
            pass
    if NUMERAL.fullmatch(text):
        return Value(Kind.NUMERAL, Decimal(text), text, "number")
    # '1 Mar 2026' and '03/01/2026' may be one date, so each way of writing one is a family of its own.
    layout = re.sub(r"[^\W\d]+", "a", re.sub(r"\d", "9", text)) if OTHER_DATE.match(text) else ""
    return Value(Kind.TEXT, _folded(text), text, f"text {layout}")


@lru_cache(maxsize=4096)
def from_number(text: str) -> Value | None:
    return Value(Kind.NUMBER, Decimal(text), text, "number") if NUMERAL.fullmatch(text) else None


def from_moment(moment: datetime, date_only: bool = False) -> Value:
    if date_only:
        return Value(Kind.DATE, moment, moment.date().isoformat(), "time")
    if moment.tzinfo is None:
        return Value(Kind.LOCAL_TIME, moment, moment.isoformat(), "time")
    return Value(Kind.ZONED_TIME, moment, moment.isoformat(), f"time {moment.utcoffset()}")


def shift(value: Value, delta: timedelta) -> Value:
    if value.kind not in TIMES:
        return value
    try:
        moved = value.key + delta
    except OverflowError:  # 9999-12-31 stands for "no end", and stays so
        return value
    return from_moment(moved, date_only=value.kind is Kind.DATE and moved.time() == time.min)


def order(a: Value, b: Value) -> int:
    """Every way in which a database might order the two constants against one column."""
    if a.kind is b.kind and a.text == b.text:
        return EQUAL
    if a.kind in TIMES and b.kind in TIMES:
        return _order_times(a, b)
    if a.kind in NUMBERS and b.kind in NUMBERS:
        return _order_numbers(a, b)
    if a.family == b.family and a.key != b.key:
        return LESS | GREATER  # which of the two depends on the collation
    return UNKNOWN


def _plain_order(a: Any, b: Any) -> int:
    return LESS if a < b else GREATER if a > b else EQUAL


def _order_times(a: Value, b: Value) -> int:
    if a.kind is b.kind and a.family == b.family:
        return _plain_order(a.key, b.key)
    clock_a, clock_b = a.key.replace(tzinfo=None), b.key.replace(tzinfo=None)
    if a.kind is b.kind:  # a column without a zone ignores the offsets
        return _plain_order(a.key, b.key) | _plain_order(clock_a, clock_b)
    if a.family == b.family:
        if clock_a.date() != clock_b.date():
            return _plain_order(clock_a, clock_b)
        return EQUAL | (LESS if a.kind is Kind.DATE else GREATER)  # a date column drops the time of day
    # The constant without a zone is read in the session's, which may be any.
    earlier = a if clock_a < clock_b else b
    doubt = WIDEST_OFFSET + abs(a.key.utcoffset() or b.key.utcoffset() or timedelta())
    if abs(clock_a - clock_b) > doubt + (DAY if earlier.kind is Kind.DATE else timedelta()):
        return _plain_order(clock_a, clock_b)
    return UNKNOWN


def _order_numbers(a: Value, b: Value) -> int:
    numeric = _plain_order(a.key, b.key)
    if a.kind is Kind.NUMBER and b.kind is Kind.NUMBER:
        return numeric
    if a.text.isdigit() and b.text.isdigit() and (a.kind is b.kind or len(a.text) == len(b.text)):
        return numeric | _plain_order(a.text, b.text)  # as text, '10' comes before '9'
    return numeric | LESS | GREATER


def _moment(found: re.Match[str]) -> datetime:
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    zone = UTC if found[8] else None
    if found[9]:
        offset = timedelta(hours=int(found[10]), minutes=int(found[11] or 0))
        zone = timezone(offset if found[9] == "+" else -offset)
    return datetime(year, month, day, hour, minute, second, int((found[7] or "").ljust(6, "0")), zone)


def _folded(text: str) -> str:
    """Drops case, accents, punctuation and padding: collations and casts may ignore each of them."""
    unpadded = PADDING.sub("", unicodedata.normalize("NFKD", text).casefold())
    letters = "".join(filter(str.isalnum, unpadded))
    return BOOLEANS.get(letters, letters)
