"""Errors of pipelines, which say where the cause is."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from airflow_provider_rentgen.errors import InputError, RentgenError

if TYPE_CHECKING:
    from airflow_provider_rentgen.pipelines.report import Report


class DefinitionError(InputError):
    def __init__(self, problem: str, *places: str) -> None:
        super().__init__(f"{', '.join(places)}: {problem}" if places else problem)
        self.problem = problem
        self.places = places


class PipelineError(RentgenError):
    """A pipeline failed while it ran."""

    report: Report | None = None  # how far it got


class QualityError(PipelineError):
    """The data broke a rule. Trying again on the same data will not help."""


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except DefinitionError as error:
        raise DefinitionError(error.problem, place, *error.places) from None


def in_field(field: str, problem: str) -> DefinitionError:
    return DefinitionError(problem, f"field {field!r}")


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    choices = list(known)
    if close := difflib.get_close_matches(name[:100].lower(), choices, n=1):
        return f"there is no {kind} {name!r}. Did you mean {close[0]!r}?"
    return f"there is no {kind} {name!r}." + (f" Choose from: {', '.join(choices)}." if choices else "")
