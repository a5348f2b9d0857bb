"""The table that a statement changes, which is lasting or temporary."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from airflow_provider_rentgen.sql.origins import Origins
from airflow_provider_rentgen.sql.predicates import ALWAYS, Predicate, rewritten
from airflow_provider_rentgen.sql.queries import Queries
from airflow_provider_rentgen.sql.relations import UNNAMED, Blend, Empty, Relation, Renamed, Stack
from airflow_provider_rentgen.sql.script import DELETIONS, Action, Effect


class Target:
    def __init__(self, queries: Queries, spelling: tuple[str, ...]) -> None:
        self._queries, self._script = queries, queries.script
        self.spelling = spelling
        self._temporary = queries.temporary_name(spelling)
        self.table = None if self._temporary else self._script.table(spelling)

    @property
    def columns(self) -> Sequence[str] | None:
        if self.table:
            return self.table.columns
        current = self._queries.temporary[self._temporary or ""]
        return None if current.is_open else current.names

    def relation(self) -> Relation:
        return self._queries.named(self.spelling)

    def record(self, action: Action, rows: Predicate = ALWAYS, **signs: Any) -> None:
        if self.table:
            self.table.effects.append(Effect(self._script.statement, action, rows, **signs))
            if action is Action.CLEAR and rows == ALWAYS:
                self.table.contents = []
            elif self.table.contents is not None and action not in DELETIONS:
                self.table.contents.append(self.table.effects[-1].filled)

    def feed(
        self, columns: Mapping[str, Origins] | None, rows: Origins, tables: Iterable[str], adds_rows: bool = True
    ) -> None:
        """Records what the changed columns are made from. None: which column gets what is not known."""
        origins = rows.union(*(columns or {}).values())
        self._script.use(origins)
        if self._temporary:
            old = self.relation()
            changed = Blend([old], origins, old.names, old.is_open)
            if columns is not None and not adds_rows:
                changed.facts = rewritten(old.facts, lambda atom: None if atom.column in columns else atom)
            changed.rows |= rows
            changed.tables |= frozenset(tables)
            self._queries.define(self._temporary, changed)
        elif self.table:
            self.table.lineage_is_whole &= columns is not None
            self.table.row_lineage |= rows
            self.table.fed_by.update(tables, (origin.table for origin in origins))
            for name, found in (columns or {}).items():
                self.table.lineage.setdefault(name, set()).update(found)

    def fill(self, relation: Relation, names: Sequence[str] | None) -> Predicate:
        """Adds the rows of a relation under the names of the target's columns. Returns what is true of them."""
        is_placed = names is not None and not relation.is_open and len(names) == len(relation.names)
        placed = Renamed(relation, names or (), is_stored=True) if is_placed else Blend([relation])
        if self._temporary:
            old = self.relation()
            both = Blend([old, placed]) if old.is_open else Stack([old, placed])
            if isinstance(old, Empty):
                both.facts = placed.facts
            self._queries.define(self._temporary, both)
            return ALWAYS
        placed.demand(ALWAYS)
        self._script.use(placed.everything())
        is_named = is_placed and not any(name.startswith(UNNAMED) for name in placed.names)
        columns = {name: placed.origins(name) for name in placed.names} if is_named else None
        self.feed(columns, placed.rows, placed.tables)
        return placed.facts or ALWAYS
