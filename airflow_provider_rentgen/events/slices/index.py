"""Finds the slices that overlap a given one without trying each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable
from typing import Generic, TypeVar

from airflow_provider_rentgen.events.slices.algebra import Slice

T = TypeVar("T")


class SliceIndex(Generic[T]):
    """Items in groups, one for each slice. Groups and their items keep the order in which they were added."""

    def __init__(self) -> None:
        self.groups: dict[Slice, list[T]] = {}
        self._entries: list[tuple[Slice, list[T]]] = []
        # Slices that constrain the same columns in the same way are kept together, under each of their keys.
        self._shelves: dict[frozenset[tuple[str, str]], _Shelf] = defaultdict(_Shelf)

    def add(self, part: Slice, item: T) -> None:
        if group := self.groups.get(part):
            group.append(item)
            return
        group = self.groups[part] = [item]
        self._shelves[frozenset(part.buckets)].add(part, len(self._entries))
        self._entries.append((part, group))

    def overlapping(self, part: Slice) -> list[list[T]]:
        """The groups whose slices may share a row with `part`."""
        near: list[int] = []
        for shelf in self._shelves.values():
            near += shelf.near(part)
        near.sort()
        found = []
        for position in near:
            known, group = self._entries[position]
            if known.overlaps(part):
                found.append(group)
        return found


class _Shelf:
    def __init__(self) -> None:
        self._all: list[int] = []
        self._by_key: dict[tuple[str, str], dict[Hashable, list[int]]] = defaultdict(dict)

    def add(self, part: Slice, position: int) -> None:
        self._all.append(position)
        for column, keys in part.buckets.items():
            by_key = self._by_key[column]
            for key in keys:
                by_key.setdefault(key, []).append(position)

    def near(self, part: Slice) -> Collection[int]:
        """By the column that rules out the most."""
        fewest, count = [self._all], len(self._all)
        for column, keys in part.buckets.items():
            if by_key := self._by_key.get(column):
                lists = [by_key[key] for key in keys if key in by_key]
                if (size := sum(map(len, lists))) < count:
                    fewest, count = lists, size
        return fewest[0] if len(fewest) == 1 else set().union(*fewest)
