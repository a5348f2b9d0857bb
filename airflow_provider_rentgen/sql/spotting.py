"""Spots the names that may be tables, by the words before them. It needs no sqlglot, and errs towards too many."""

from __future__ import annotations

import re

from airflow_provider_rentgen.sql.dialects import Dialect
from airflow_provider_rentgen.sql.skimming import code_of

PART = r'(?:"[^"]*"|`[^`]*`|\[[^\]]*\]|[\w$#@{}-]++)'
TOKEN = re.compile(rf"'[^']*'|{PART}(?: ?\.+ ?{PART})*+|[(),;]")
BEFORE_READS = {"from", "join", "using", "clone"}
BEFORE_WRITES = {"into", "update", "delete", "insert", "merge", "table", "view", "overwrite", "truncate", "copy"}
BETWEEN = {"if", "not", "exists", "only", "lateral", "ignore"}
ENDS_A_LIST = {"select", "where", "group", "order", "having", "set", "values", "returning", "window", "qualify", ";"}
TAKE_A_FROM = {"extract", "substring", "trim", "overlay"}
KEYWORDS = BEFORE_READS | BEFORE_WRITES | BETWEEN | ENDS_A_LIST | {"(", ")", ","}

DOLLAR_QUOTED = re.compile(r"(\bdo (?:language \w+ )?|\bimmediate )?(\$\w*\$)(.*?)(?:\2|$)", re.IGNORECASE)
ROUTINE = re.compile(
    r"\b(?:create|alter) (?:or \w+ |definer\S* |temp\w* )*(?:function|proc\w*|trigger) [^;]*", re.IGNORECASE
)
UNLOADED_QUERY = re.compile(r"\bunload\s*\(\s*'((?:[^'\\]|\\.|'')*+)'\s*\)", re.IGNORECASE | re.DOTALL)
VALUE = re.compile(r"'[^']*'|(?<![\w.$-])\d+(?![\w.])|%s|%\(\w+\)s")


def running_code(query: str, dialect: Dialect) -> str:
    """On one line, without comments, and without the bodies of routines that it only defines."""
    code = code_of(UNLOADED_QUERY.sub(_as_code, query) if "unload" in query.lower() else query, dialect)
    if "$" in code:
        code = DOLLAR_QUOTED.sub(lambda found: f"; {found[3]};" if found[1] else "''", code)
    lowered = code.lower()
    if "create " in lowered or "alter " in lowered:
        for routine in ROUTINE.finditer(code):
            if re.search(r"\bbegin\b", routine[0], re.IGNORECASE):  # its body has statements, and no sure end
                return code[: routine.start()]
        code = ROUTINE.sub("", code)
    return code


def without_values(code: str) -> str:
    """What stays the same from run to run. The value of a setting stays, as it may be a schema."""
    statements = code.split(";")
    return ";".join(each if "search_path" in each else VALUE.sub(_any_value, each) for each in statements)


def spot_tables(code: str) -> list[tuple[str, bool]]:
    """Each name as it is spelled, and whether it stands where a table is written."""
    found = []
    expected: bool | None = None  # what a name here would be: written, read, or no table
    in_list: bool | None = None  # the same after a comma
    outer: list[tuple[bool | None, str]] = []
    last = ""
    for token in TOKEN.findall(code):
        word = token.lower()
        if word not in KEYWORDS:
            if expected is not None and word[0] != "'":
                found.append((token, expected))
            expected = None
        elif word == ",":
            expected = in_list
        elif word == "(":
            outer.append((in_list, last))
            # A bracket may hold joined tables, but after a written table or USING it holds columns or a query.
            in_list = expected = None if expected or last == "using" else expected
        elif word == ")":
            in_list, expected = outer.pop()[0] if outer else None, None
        elif word in ENDS_A_LIST:
            in_list = expected = None
        elif word in BEFORE_WRITES or (word, last) == ("from", "delete"):
            in_list = expected = True
        elif word in BEFORE_READS and last != "distinct" and not (outer and outer[-1][1] in TAKE_A_FROM):
            in_list = expected = False
        last = word
    return found


def _as_code(found: re.Match[str]) -> str:
    """Redshift's UNLOAD takes its query as a text."""
    return "UNLOAD ({}\n)".format(found[1].replace("''", "'").replace("\\'", "'"))


def _any_value(found: re.Match[str]) -> str:
    return "'1'" if found[0][0] == "'" else "1"
