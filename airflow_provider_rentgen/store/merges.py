"""Rules that say which names are one dataset. They act when a name is looked up, so they cover all history."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from airflow_provider_rentgen.events import naming
from airflow_provider_rentgen.events.naming import Name

Rules = Sequence[Sequence[str]]


class Merges:
    """Each rule lists the namespaces, or the full names, of one thing. Its last is the one to show."""

    def __init__(self, namespaces: Rules = (), datasets: Rules = (), distinct: Iterable[str] = ()) -> None:
        """`distinct` are the namespaces that are never guessed to be another."""
        self._distinct = {naming.normalise(namespace, "")[0] for namespace in distinct}
        self._namespaces: dict[str, set[str]] = {}
        self._datasets: dict[Name, set[Name]] = {}
        self._outranked: set[str | Name] = set()
        for rule in namespaces:
            spaces = [naming.normalise(side, "")[0] for side in rule]
            for space in spaces:
                self._namespaces.setdefault(space, set()).update(spaces)
            self._outranked.update(set(spaces) - {spaces[-1]})
        for rule in datasets:
            names = {name for side in rule for name in readings(side)}
            for name in names:
                self._datasets.setdefault(name, set()).update(names)
            self._outranked.update(names.difference(readings(rule[-1])))

    def __bool__(self) -> bool:
        return bool(self._namespaces or self._datasets)

    def spellings(self, names: Iterable[Name]) -> set[Name]:
        """These names and all that the rules make the same, whether or not an event has used them."""
        found = set(names)
        todo = list(found)
        while todo:
            namespace, name = each = todo.pop()
            new = {(other, name) for other in self._namespaces.get(namespace, ())}.union(self._datasets.get(each, ()))
            todo += new - found
            found |= new
        return found

    def keeps_apart(self, *namespaces: str) -> bool:
        return len(set(namespaces)) > 1 and not self._distinct.isdisjoint(namespaces)

    def is_outranked(self, namespace: str, name: str) -> bool:
        return namespace in self._outranked or (namespace, name) in self._outranked


def readings(full_name: str) -> list[Name]:
    """Both a namespace and a name may hold slashes, so any slash may be the one between them."""
    cuts = [match.start() for match in re.finditer("/", full_name)][:32]
    found = [naming.normalise(full_name[:cut], full_name[cut + skip :]) for cut in cuts for skip in (1, 0)]
    return [*found, naming.from_uri(full_name)] if cuts else []
