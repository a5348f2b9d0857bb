"""What one run's SQL says about other runs: the sources of a materialized view, and the parent of a partition."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from airflow_provider_rentgen.events.model import KnownDataset
from airflow_provider_rentgen.events.naming import Name
from airflow_provider_rentgen.history.records import AccessRecord, RunRecord
from airflow_provider_rentgen.history.statements import is_unplaced, table_name
from airflow_provider_rentgen.sql.moves import definitions_in
from airflow_provider_rentgen.sql.script import may_be_one


class Definitions:
    """A definition may be loaded before or after the runs that it explains."""

    def __init__(self) -> None:
        self._sources: dict[KnownDataset, set[KnownDataset]] = defaultdict(set)
        self._refreshes: dict[str, dict[RunRecord, KnownDataset]] = defaultdict(dict)  # by the name's last part
        self._parents: dict[str, set[tuple[str, str]]] = defaultdict(set)  # child and parent, by the child's last part

    def note(self, run: RunRecord) -> None:
        for text in run.sql:
            found = definitions_in(text.query)
            for view in found.views:
                for written in _written(run, view):
                    self._sources[written].update(each.dataset for each in run.accesses if not each.is_write)
            for view in found.refreshed:
                self._refreshes[_last(view)].update((run, written) for written in _written(run, view))
            for child, parent in found.partitions:
                self._parents[_last(child)].add((child, parent))

    def complete_refreshes(self) -> Iterator[RunRecord]:
        """A refresh names only its view, and reads the view's sources. Yields the runs that gained something."""
        for view, sources in self._sources.items():
            for run, named in self._refreshes.get(_last(table_name(view)), {}).items():
                is_guess = is_unplaced(named) or is_unplaced(view)
                if named is view or (is_guess and may_be_one(table_name(named), table_name(view))):
                    held = {(access.dataset, access.is_write) for access in run.accesses}
                    wanted = [(view, True), *((each, False) for each in sorted(sources, key=lambda each: each.id))]
                    if missing := tuple(AccessRecord(*each, False, []) for each in wanted if each not in held):
                        run.accesses += missing
                        yield run

    def partitions(
        self, datasets: set[KnownDataset], find: Callable[[list[Name]], list[KnownDataset]]
    ) -> Iterator[tuple[KnownDataset, KnownDataset]]:
        """Those of the datasets that are partitions, each with its parent."""
        for dataset in datasets if self._parents else ():
            for child, parent in self._parents.get(_last(table_name(dataset)), ()):
                if may_be_one(child, table_name(dataset)):
                    home = dataset.name.split(".")[: -len(parent.split("."))]
                    yield from ((dataset, each) for each in find([(dataset.namespace, ".".join([*home, parent]))]))


def _written(run: RunRecord, name: str) -> list[KnownDataset]:
    return [each.dataset for each in run.accesses if each.is_write and may_be_one(table_name(each.dataset), name)]


def _last(name: str) -> str:
    return name.rpartition(".")[2]
