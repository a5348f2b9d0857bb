"""Tells without parsing that a script reads nothing. A plan asks this of hundreds of loads of different shapes."""

from __future__ import annotations

import re

_NAME = r"[a-z_][\w.]*"
_VALUE = r"(?:'[^'\\]*'|-?\d+(?:\.\d+)?|null)"
_PLAIN_WRITE = re.compile(
    rf"\s*(?:truncate (?:table )?{_NAME}"
    rf"|delete from {_NAME}(?: where \w+ = {_VALUE})?"
    rf"|insert into {_NAME}(?: \(\w+(?:, \w+)*\))?\svalues \({_VALUE}(?:, {_VALUE})*\))\s*",
    re.IGNORECASE,
)


def is_plain_write(script: str) -> bool:
    """False says nothing: the full analysis may still find that it reads nothing."""
    return all(map(_PLAIN_WRITE.fullmatch, script.rstrip().removesuffix(";").split(";")))
