"""Masks credentials in SQL and errors that are shown. Airflow masks those that it knows, and Spark's listener none."""

from __future__ import annotations

import re

from airflow_provider_rentgen.events.slices.conditions import MASK

_NAME = r"(?:password|passwd|pwd|secret|token|credentials?|(?:access|account|api|private|secret)[._-]?key)"
_TEXT = r"""'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.|"")*+\""""
# An option and its quoted value. An option's own name may be quoted, and Azure's go on with the account's host.
_OPTION = re.compile(
    rf"""(?P<lead>(?:{_NAME}(?:\.[\w.-]{{1,100}}+)?(?:['"`](?=[\s=]))?|\bidentified\s++by)\s*+(?:=>?\s*+)?)"""
    rf"""(?<=[\s=>])(?P<value>{_TEXT})""",
    re.IGNORECASE | re.DOTALL,
)
_IN_URL = re.compile(
    rf"""([?;&]\w{{0,30}}{_NAME}=)[^\s;&'"]++|(://[^\s:/@'"]{{1,200}}+:)[^\s/@'"]{{1,200}}+(?=@)""", re.IGNORECASE
)


def without_credentials(text: str) -> str:
    text = _IN_URL.sub(rf"\1\2{MASK}", text)
    return _OPTION.sub(rf"\g<lead>'{MASK}'", text)
