"""Names in the terminal: made safe to print, set in tables, and matched with what was typed."""

from __future__ import annotations

import re
from collections.abc import Sequence

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A name must not move the cursor, recolour the screen or start a line of its own."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    widths = [min(100, max(len(str(cell)) for cell in column)) for column in zip(*rows, strict=True)]
    return ["  ".join(f"{cell:<{width}}" for cell, width in zip(row, widths, strict=True)) for row in rows]


def matching(typed: str, names: Sequence[str]) -> list[str]:
    """The name itself or, if there is none such, all that it matches as a pattern with `*`."""
    typed = typed.strip()
    pattern = re.compile(".*".join(map(re.escape, typed.split("*"))), re.DOTALL)
    return [typed] if typed in names else list(filter(pattern.fullmatch, names))
