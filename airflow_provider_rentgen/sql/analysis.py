"""What one script did to each table."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from airflow_provider_rentgen.events.slices import EMPTY, WHOLE, Slice, union
from airflow_provider_rentgen.sql.origins import Origins
from airflow_provider_rentgen.sql.predicates import Bound, Literals, bind
from airflow_provider_rentgen.sql.script import Action, Effect, Table, may_be_one
from airflow_provider_rentgen.sql.summary import Columns, Summary

WriteKind = Literal["replace", "append", "merge", "delete", "unknown"]

RISKIEST_FIRST: tuple[WriteKind, ...] = ("append", "unknown", "merge", "replace", "delete")
KINDS: dict[Action, WriteKind] = {
    Action.DELETE_MATCHES: "delete",
    Action.DROP: "delete",
    Action.OVERWRITE: "replace",
    Action.CREATE: "unknown",
    Action.MERGE: "merge",
    Action.ACCUMULATE: "append",
}


class TableRead(NamedTuple):
    slice: Slice  # at least every row that can matter
    columns: frozenset[str] | None  # in lower case, all that are used in any way; None: any
    after_replace: bool  # it is read only where the script itself had replaced it

    def uses(self, column: str) -> bool:
        """Takes a nested field too, such as `address.city`."""
        name = column.lower()
        return self.columns is None or name in self.columns or name.partition(".")[0] in self.columns


class TableWrite(NamedTuple):
    kind: WriteKind  # "append": a rerun duplicates or accumulates, or leaves bad rows in place
    slice: Slice  # at least every row written or deleted
    replaced: Slice | None  # at most the rows that were surely removed
    # The tables and columns that feed each column, also by way of other tables that the script writes. None: unknown.
    sources: Mapping[str, Columns] | None
    row_sources: Columns  # these decide the rows, so they feed every column
    # For drawing lineage: one step back, with the type of each use. It may be incomplete where `sources` is None.
    lineage: Mapping[str, Origins]
    row_lineage: Origins
    tables: frozenset[str]
    keeps: frozenset[str]  # the columns that a merge fills in new rows but does not update, so that a rerun leaves them
    is_view: bool

    def fed_by(self, table: str, columns: Iterable[str]) -> frozenset[str] | None:
        """The columns that are bad if those of that table are. None: all of them."""
        name = table.lower()
        bad = {part for column in columns for part in (column.lower(), column.lower().partition(".")[0])}

        def is_fed(sources: Columns) -> bool:
            return any(column in bad and may_be_one(source.lower(), name) for source, column in sources)

        if self.sources is None or is_fed(self.row_sources):
            return None
        return frozenset(column for column, sources in self.sources.items() if is_fed(sources))


class Analysis:
    __slots__ = ("_literals", "_summary")

    def __init__(self, summary: Summary, literals: Literals) -> None:
        self._summary, self._literals = summary, literals

    @property
    def understood(self) -> bool:
        return self._summary.understood

    @property
    def reads(self) -> tuple[str, ...]:
        """The lasting tables that it reads, under their names in `schemas` where one matches."""
        return self._summary.reads

    @property
    def writes(self) -> tuple[str, ...]:
        return self._summary.writes

    def is_temporary(self, name: str) -> bool:
        """Whether a dataset that a producer reported is only a temporary table of this script."""
        lowered, summary = name.lower(), self._summary
        is_lasting = any(may_be_one(known.lower(), lowered) for known in summary.tables)
        return summary.understood and lowered.rpartition(".")[2] in summary.temporary and not is_lasting

    def reads_only(self, names: Collection[str]) -> bool:
        """False if it reads something else, such as a view, behind which may be more of these tables."""
        lowered = [name.lower() for name in names]
        return all(any(may_be_one(read.lower(), name) for name in lowered) for read in self.reads)

    def read(self, name: str) -> TableRead | None:
        """None if the script does not provably account for reading that table: assume all rows and columns."""
        table = self._summary.find(name)
        if table is None or not table.readings:
            return None
        if self._summary.hides_reads:
            return TableRead(WHOLE, None, after_replace=False)
        parts = [bind(reading.rows, self._literals, Bound.AT_LEAST) for reading in table.readings]
        after_replace = bool(table.effects) and self._old_rows_read(table).is_empty
        return TableRead(union(parts), self._summary.columns[table.name], after_replace)

    def write(self, name: str) -> TableWrite | None:
        """None if the script does not provably account for writing that table."""
        table = self._summary.find(name)
        if table is None or not table.effects:
            return None
        flow, outcome = self._summary.flows[table.name], _Outcome(table.effects, self._literals)
        kind, touched, replaced = outcome.kind, outcome.touched, outcome.removed
        if kind == "replace" and flow.feeds_itself:
            # Old rows are copied into the new ones, so bad ones survive.
            old = WHOLE if self._summary.hides_reads else self._old_rows_read(table)
            if old.overlaps(touched):
                kind = "append" if touched.covers(old) or touched.proves_overlap(old) else "unknown"
                replaced = EMPTY
        return TableWrite(
            kind,
            touched,
            None if replaced.is_empty else replaced,
            flow.sources,
            flow.row_sources,
            flow.lineage,
            flow.row_lineage,
            flow.tables,
            flow.keeps,
            table.is_view,
        )

    def _old_rows_read(self, table: Table) -> Slice:
        old, so_far, later = [], _Outcome((), self._literals), table.effects[::-1]
        for statement, rows in sorted(table.readings, key=lambda reading: reading.statement):
            while later and later[-1].statement < statement:
                so_far.add(later.pop())
            part = bind(rows, self._literals, Bound.AT_LEAST)
            if not so_far.removed.covers(part):
                old.append(part)
        return union(old)


class _Outcome:
    """The sum of what the statements, in order, did to one table."""

    def __init__(self, effects: Iterable[Effect], literals: Literals) -> None:
        self._literals = literals
        self.touched = self.removed = self._deleted = EMPTY
        self._kinds: set[WriteKind] = set()
        self._has_moved_rows = self._deletes_matches = False
        for effect in effects:
            self.add(effect)

    def add(self, effect: Effect) -> None:
        if effect.action is Action.CLEAR:
            self._clear(effect)
        else:
            self._change(effect)

    @property
    def kind(self) -> WriteKind:
        return next(kind for kind in RISKIEST_FIRST if kind in self._kinds)

    def _clear(self, effect: Effect) -> None:
        surely = bind(effect.rows, self._literals, Bound.AT_MOST)
        rows = bind(effect.rows, self._literals, Bound.AT_LEAST)
        if surely.is_whole:
            self._kinds.clear()
        if surely.is_whole or not self._has_moved_rows:  # an update may have moved old rows out of harm's way
            self.removed |= surely
        self._deleted |= rows
        self.touched |= rows
        self._kinds.add("delete")

    def _change(self, effect: Effect) -> None:
        action = effect.action
        if self.removed.is_whole:
            self._kinds.add("delete" if KINDS.get(action) == "delete" else "replace")
            return
        as_written = bind(effect.rows, self._literals, Bound.AS_WRITTEN)
        rows = bind(effect.rows, self._literals, Bound.AT_LEAST, self._deleted.columns)
        if not self.touched.covers(rows):
            self.touched |= rows
        if KINDS.get(action) != "delete" and not self.removed.is_empty and self.removed.covers(as_written):
            self._kinds.add("replace")
            return
        self._kinds.add(self._kind_of_insert(as_written) if action is Action.INSERT else KINDS[action])
        self._has_moved_rows |= action in (Action.MERGE, Action.ACCUMULATE)
        self._deletes_matches |= action is Action.DELETE_MATCHES

    def _kind_of_insert(self, rows: Slice) -> WriteKind:
        """For rows that are not proven to lie where the script had deleted."""
        if self._deletes_matches:
            return "merge"
        if not self._deleted.overlaps(rows):
            return "append"
        comparable = self._deleted.without(self._deleted.columns - rows.columns)
        return "append" if comparable.proves_overlap(rows) and not comparable.covers(rows) else "unknown"
