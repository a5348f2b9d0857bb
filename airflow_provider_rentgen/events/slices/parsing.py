"""Slices as people type them: `ds = 2026-03-01 and region in (eu, us)`."""

from __future__ import annotations

import re
from typing import NoReturn

from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.events.slices.algebra import (
    ALL_ROWS,
    EMPTY,
    KEYWORDS,
    NO_ROWS,
    WHOLE,
    Slice,
    compare,
    one_of,
    union,
)
from airflow_provider_rentgen.events.slices.values import MOMENT, Kind, Value, from_number, from_text

LONGEST = 200_000
DEEPEST = 50
EXAMPLES = "ds = 2026-03-01, or ds between 2026-03-01 and 2026-03-07 and region in (eu, us)"
# Unquoted, these would be taken for text that is the same on every day.
NOT_VALUES = re.compile(r"now|today|yesterday|tomorrow|current_\w+|(prev_|next_)?ds(_nodash)?|(logical|execution)_date")
QUOTES = {"'": "'", '"': '"', "`": "`", "\u2018": "\u2019", "\u201c": "\u201d"}
TOKEN = re.compile(
    r"'(?:[^']|'')*'|\"(?:[^\"]|\"\")*\"|`[^`]*`|\u2018[^\u2019]*\u2019|\u201c[^\u201d]*\u201d"
    rf"|(?a:{MOMENT.pattern})(?=$|[\s,)/])"
    r"|[<>=!]=|<>|[-+]?\w[-\w.:+@]*|\S"
)


def parse_slice(text: str) -> Slice:
    """Takes =, <, <=, >, >=, BETWEEN, IN, AND, OR and brackets, and partition paths such as `ds=2026-03-01/hour=07`."""
    if len(text) > LONGEST:
        raise InputError(f"A slice may be {LONGEST:,} characters long, and this one has {len(text):,}. Use a range.")
    words = " ".join(text.lower().split())
    if words in (ALL_ROWS, NO_ROWS):
        return WHOLE if words == ALL_ROWS else EMPTY
    parser = _Parser(text)
    found = parser.alternatives(0)
    if parser.tokens:
        parser.refuse("AND or OR")
    if found.is_empty:
        raise InputError(
            f"No row can be in the slice {_excerpt(text)}. Put the earlier end of a range first, "
            "and join several values of one column with OR or IN."
        )
    if found.widened:
        raise InputError(f"The slice {_excerpt(text)} has too many combinations. Use ranges or IN.")
    return found


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [found[0] for found in TOKEN.finditer(text.strip().rstrip("/"))][::-1]

    def alternatives(self, depth: int) -> Slice:
        parts = [self._conjunction(depth)]
        while self._take("or"):
            parts.append(self._conjunction(depth))
        return union(parts)

    def refuse(self, expected: str) -> NoReturn:
        found = _excerpt(self.tokens[-1]) if self.tokens else "the end"
        raise InputError(
            f"Cannot read the slice {_excerpt(self.text)}: expected {expected}, found {found}. For example: {EXAMPLES}."
        )

    def _conjunction(self, depth: int) -> Slice:
        found = self._term(depth)
        while self._take("and", "/"):
            found &= self._term(depth)
        return found

    def _term(self, depth: int) -> Slice:
        if depth < DEEPEST and self._take("("):
            found = self.alternatives(depth + 1)
            self._expect(")")
            return found
        column = self._column()
        if self._take("between"):
            low = self._value()
            self._expect("and")
            return compare(column, ">=", low) & compare(column, "<=", self._value())
        if self._take("in"):
            self._expect("(")
            values = [self._value()]
            while self._take(","):
                values.append(self._value())
            self._expect(")")
            return one_of(column, values)
        sign = self._take("=", "==", "<", "<=", ">", ">=") or self.refuse("=, <, <=, >, >=, BETWEEN or IN")
        return compare(column, sign.replace("==", "="), self._value())

    def _column(self) -> str:
        token = self._next()
        if not (_unquoted(token) or (re.match(r"[^\W\d]", token) and token.lower() not in KEYWORDS)):
            self.refuse("a column's name")
        return _unquoted(self.tokens.pop()) or token

    def _value(self) -> Value:
        token = self._next()
        if (quoted := _unquoted(token)) is not None:
            value = from_text(quoted)
        elif not re.match(r"[-+]?\w", token) or token.lower() in KEYWORDS:
            self.refuse("a value")
        else:
            value = (None if re.match(r"0\d", token) else from_number(token)) or from_text(token)
            if value.kind is Kind.TEXT and (
                re.match(r"\d+[-.]\d+[-.]|\d{4}-\d+-?$", token) or NOT_VALUES.fullmatch(token.lower())
            ):
                self.refuse("a date such as 2026-03-01, or text in quotes")
        self.tokens.pop()
        return value

    def _next(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def _take(self, *words: str) -> str | None:
        return self.tokens.pop() if self._next().lower() in words else None

    def _expect(self, word: str) -> None:
        if not self._take(word):
            self.refuse(word.upper())


def _unquoted(token: str) -> str | None:
    if len(token) < 2 or token[0] not in QUOTES:
        return None
    return token[1:-1].replace(token[-1] * 2, token[-1])


def _excerpt(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:80] + "…")
