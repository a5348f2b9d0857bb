"""Results by the JSON that they were read from: producers repeat most of what they say."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from msgspec import Raw
from xxhash import xxh3_128_digest

MAX_PIECE_BYTES = 256 << 10  # a larger one seldom comes again
BUDGET_BYTES = 100 << 20  # for all memos together
OBJECT_BYTES = 400  # about what a result takes beyond its text, and so does each item of a tuple

_SEED = secrets.randbits(64)  # so that nobody can prepare two pieces with one digest

Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)


class Reader(Protocol[Result_co]):
    def __call__(self, piece: Raw | bytes, /, *context: str) -> Result_co: ...


class _Budget:
    """When the memos outgrow it, the largest is emptied. That is the one whose pieces seldom repeat."""

    def __init__(self) -> None:
        self._memos: list[dict[Any, Any]] = []
        self._sizes: list[int] = []
        self._total = 0

    def enrol(self, results: dict[Any, Any]) -> int:
        self._memos.append(results)
        self._sizes.append(0)
        return len(self._memos) - 1

    def spend(self, number: int, size: int) -> None:
        self._sizes[number] += size
        self._total += size
        if self._total > BUDGET_BYTES:
            largest = self._sizes.index(max(self._sizes))
            self._memos[largest].clear()
            self._sizes[largest] = 0
            self._total = sum(self._sizes)


_budget = _Budget()


def memo(read: Callable[..., Result]) -> Reader[Result]:
    """For a function of a piece of JSON, and of any names that its result also depends on."""
    results: dict[object, Result] = {}
    number = _budget.enrol(results)

    def remembered(piece: Raw | bytes, /, *context: str) -> Result:
        key: object = xxh3_128_digest(piece, _SEED) if piece else None
        if context:
            key = (key, context)
        try:
            return results[key]
        except KeyError:
            pass
        result = read(piece, *context)
        if (size := len(piece)) <= MAX_PIECE_BYTES:
            results[key] = result
            objects = 1 + len(result) if isinstance(result, tuple) else 1
            _budget.spend(number, size + sum(map(len, context)) + objects * OBJECT_BYTES)
        return result

    return remembered
