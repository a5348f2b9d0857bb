"""Look-ups by key that a question repeats level after level. Planning one takes longer than running it."""

from __future__ import annotations

import functools
import hashlib
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager

from airflow_provider_rentgen.store.database import Database, Row, queries

# Past this, planning is a small share of the work, and a plan made for the values may be far better.
MOST_CHARACTERS = 20_000

_PARAMETER = re.compile(r"%\((\w+)\)s")


class Lookups:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._prepared: set[str] | None = None

    @contextmanager
    def planned_once(self) -> Iterator[None]:
        """For use inside a transaction. The server is asked what it has, as a pooler may have swapped it."""
        self._prepared = {name for (name,) in self._database.rows(queries("catalog")["prepared_statements"])}
        try:
            yield
        finally:
            self._prepared = None

    def rows(self, query: str, /, **parameters: object) -> list[Row]:
        size = sum(len(value) for value in parameters.values() if isinstance(value, str))
        if self._prepared is None or size > MOST_CHARACTERS:
            return self._database.rows(query, **parameters)
        name, prepare, execute = _statements(query)
        if name not in self._prepared:
            self._database.execute(prepare)
            self._prepared.add(name)
        return self._database.rows(execute, **parameters)


@functools.cache
def _statements(query: str) -> tuple[str, str, str]:
    """Each use of a parameter gets a number of its own, so that one may be a date here and a time there."""
    name, numbers = f"rentgen_{hashlib.sha256(query.encode()).hexdigest()[:16]}", itertools.count(1)
    numbered = _PARAMETER.sub(lambda _: f"${next(numbers)}", query)
    values = ", ".join(match[0] for match in _PARAMETER.finditer(query))
    return name, f"PREPARE {name} AS {numbered}", f"EXECUTE {name}({values})"
