"""The sum of what a script's statements, in order, did to one table."""

from __future__ import annotations

from typing import Literal

from airflow_provider_rentgen.events.slices import EMPTY, Slice, union
from airflow_provider_rentgen.sql.predicates import Bound, Literals, bind
from airflow_provider_rentgen.sql.script import Action, Effect

WriteKind = Literal["replace", "append", "merge", "delete", "unknown"]

RISKIEST_FIRST: tuple[WriteKind, ...] = ("append", "unknown", "merge", "replace", "delete")
KINDS: dict[Action, WriteKind] = {
    Action.DELETE_MATCHES: "delete",
    Action.DROP: "delete",
    Action.OVERWRITE: "replace",
    Action.CREATE: "unknown",
    Action.ACCUMULATE: "append",
}


class Outcome:
    def __init__(self) -> None:
        self.touched = self.removed = self.filled = EMPTY
        self._matched: list[Effect] = []  # the deletes of rows that other tables choose
        self.by_key: list[tuple[Effect, Effect]] = []  # each delete by the new rows' keys, with its insert
        self._loads: list[tuple[Effect, Slice]] = []
        self._kinds: set[WriteKind] = set()
        self._ways: list[tuple[Effect, Slice]] = []  # the deletes that may make way for later rows
        self._has_moved_rows = self._is_new = False

    def add(self, effect: Effect, literals: Literals) -> None:
        if effect.action is Action.CLEAR:
            self._clear(effect, literals)
        else:
            self._change(effect, literals)

    @property
    def kind(self) -> WriteKind:
        return next((kind for kind in RISKIEST_FIRST if kind in self._kinds), "unknown")

    @property
    def deletes_by_match(self) -> bool:
        return not all(map(self._refills, self._matched))

    @property
    def loads_what_it_removed(self) -> bool:
        return self.kind == "replace" and union([rows for _, rows in self._loads]).covers(self.removed)

    def deletes_missing(self, literals: Literals) -> bool:
        mirrors = [
            (delete, bind(delete.missing, literals, Bound.AT_MOST)) for delete in self._matched if delete.missing
        ]
        return bool(self._loads) and all(
            any(_share_source(delete, load) and area.covers(rows) for delete, area in mirrors)
            for load, rows in self._loads
        )

    def _refills(self, delete: Effect) -> list[Effect]:
        """The loads that put back what it deleted, once their source is right."""
        loads = [load for load, _ in self._loads if _share_source(delete, load) and not delete.is_final]
        return [load for load in loads if delete.missing or load.statement > delete.statement]

    def _clear(self, effect: Effect, literals: Literals) -> None:
        surely = bind(effect.rows, literals, Bound.AT_MOST)
        rows = bind(effect.rows, literals, Bound.AT_LEAST)
        if surely.is_whole:
            self._start_anew()
        if surely.is_whole or not self._has_moved_rows:  # an update may have moved old rows out of harm's way
            self.removed |= surely
        if not effect.only_tidies:
            self._ways.append((effect, rows))
        self.touched |= rows
        self._kinds.add("delete")

    def _change(self, effect: Effect, literals: Literals) -> None:
        action = effect.action
        if action is Action.DROP:  # whatever was added before is gone
            self._start_anew()
        keys = {column for way, deleted in self._ways if way.action is Action.CLEAR for column in deleted.columns}
        if KINDS.get(action) != "delete":
            self.filled |= bind(effect.filled, literals, Bound.AT_LEAST, keys)
        if effect.added:
            self._loads.append((effect, bind(effect.added, literals, Bound.AS_WRITTEN)))
        if self.removed.is_whole:
            self._kinds.add("delete" if KINDS.get(action) == "delete" else "replace")
            return
        as_written = bind(effect.rows, literals, Bound.AS_WRITTEN)
        rows = bind(effect.rows, literals, Bound.AT_LEAST, keys)
        if not self.touched.covers(rows):
            self.touched |= rows
        if KINDS.get(action) != "delete" and not self.removed.is_empty and self.removed.covers(as_written):
            self._kinds.add("replace")
            return
        if action is Action.INSERT:
            self._kinds.add(self._kind_of_insert(effect, as_written))
        elif action is Action.MERGE:
            within = bind(effect.within, literals, Bound.AS_WRITTEN)
            is_lost = effect.by_clock & as_written.columns or _escapes(as_written, within)
            self._kinds.add("append" if is_lost else "merge")
        else:
            self._kinds.add(KINDS[action])
        self._has_moved_rows |= action in (Action.MERGE, Action.ACCUMULATE)
        self._is_new |= action is Action.CREATE
        if action is Action.DELETE_MATCHES and not effect.only_tidies:
            if not self.removed.covers(rows):
                self._matched.append(effect)
            if not effect.missing:
                self._ways.append((effect, rows))

    def _start_anew(self) -> None:
        self._kinds.clear()
        self._matched.clear()
        self.by_key.clear()

    def _kind_of_insert(self, insert: Effect, rows: Slice) -> WriteKind:
        """For rows that are not proven to lie where the script had deleted."""
        if self._is_new:
            return "unknown"
        deleted = EMPTY
        for delete, part in self._ways:
            # A delete by the keys of some other table, such as customers to forget, leaves the last run's rows.
            if delete.action is Action.DELETE_MATCHES:
                if _share_source(delete, insert) and not _escapes(rows, part):
                    self.by_key.append((delete, insert))
                    return "merge"
                continue
            # By the time of a rerun, `ds >= current_date - 3` has moved on from a day that is written out.
            if not delete.by_clock & rows.columns:
                deleted |= part
        return "append" if _escapes(rows, deleted) else "unknown"


def _share_source(delete: Effect, load: Effect) -> bool:
    """A temporary table that is filled from a file, or from VALUES, has no tables behind it."""
    return not delete.tables or bool(delete.tables & load.tables)


def _escapes(rows: Slice, area: Slice) -> bool:
    """Whether the columns that both constrain show that some of the rows may lie outside the area."""
    if rows.is_empty or not area.overlaps(rows):
        return not rows.is_empty
    comparable = area.without(area.columns - rows.columns)
    return comparable.proves_overlap(rows) and not comparable.covers(rows)
