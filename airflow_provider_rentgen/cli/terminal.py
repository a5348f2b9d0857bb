"""Text from events, made safe to print."""

from __future__ import annotations

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A name must not move the cursor, recolour the screen or start a line of its own."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
