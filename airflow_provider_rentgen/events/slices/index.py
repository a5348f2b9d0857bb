"""Finds the slices that overlap a given one without trying each."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar

from airflow_provider_rentgen.events.slices.algebra import Slice

T = TypeVar("T")


class SliceIndex(Generic[T]):
    def __init__(self) -> None:
        self._items: list[T] = []
        self._positions: dict[Slice, list[int]] = {}
        # Slices that constrain the same columns in the same way are kept together, under each of their keys.
        self._shelves: dict[frozenset[tuple[str, str]], _Shelf] = {}

    def __len__(self) -> int:
        return len(self._items)

    def add(self, part: Slice, item: T) -> None:
        if part not in self._positions:
            self._positions[part] = []
            self._shelves.setdefault(frozenset(part.buckets), _Shelf()).add(part)
        self._positions[part].append(len(self._items))
        self._items.append(item)

    def overlapping(self, part: Slice) -> list[T]:
        """The items whose slices may share a row with `part`, in the order in which they were added."""
        found = (known for shelf in self._shelves.values() for known in shelf.near(part) if known.overlaps(part))
        return [self._items[position] for position in sorted(p for known in found for p in self._positions[known])]


class _Shelf:
    def __init__(self) -> None:
        self._all: list[Slice] = []
        self._by_key: dict[tuple[str, str], dict[Hashable, list[Slice]]] = {}

    def add(self, part: Slice) -> None:
        self._all.append(part)
        for group, keys in part.buckets.items():
            by_key = self._by_key.setdefault(group, {})
            for key in keys:
                by_key.setdefault(key, []).append(part)

    def near(self, part: Slice) -> list[Slice]:
        choices = [
            [self._by_key[group].get(key, []) for key in keys]
            for group, keys in part.buckets.items()
            if group in self._by_key
        ]
        if not choices:
            return self._all
        fewest = min(choices, key=lambda lists: sum(map(len, lists)))
        return list({known for listed in fewest for known in listed})
