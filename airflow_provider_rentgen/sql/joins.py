"""Which rows of each table can matter to a FROM clause and its conditions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, time
from typing import NamedTuple

from airflow_provider_rentgen.events.slices.values import DAY, Kind, Value, from_moment, shift
from airflow_provider_rentgen.sql.origins import Origins
from airflow_provider_rentgen.sql.predicates import (
    ALWAYS,
    Atom,
    Constant,
    Literals,
    Predicate,
    all_of,
    any_of,
    rewritten,
)
from airflow_provider_rentgen.sql.relations import Relation
from airflow_provider_rentgen.sql.script import Script

MOST_EQUAL_COLUMNS = 32


class Reference(NamedTuple):
    source: int
    column: str
    as_date: bool = False  # CAST(column AS DATE)


class Field(NamedTuple):
    origins: Origins
    term: Reference | Constant | None = None  # what it is equal to, where that is known


class Condition(NamedTuple):
    predicate: Predicate = ALWAYS
    equal: tuple[tuple[Reference, Reference], ...] = ()


@dataclass
class Source:
    alias: str
    relation: Relation
    side: str = ""  # LEFT, RIGHT or FULL, for an outer join
    on: Condition = field(default_factory=Condition)
    is_visible: bool = True  # the right side of a semi or anti join is seen by its ON alone


class Joined:
    """Every atom rejects NULL. So a condition on the joined rows holds for the optional side of an outer join too."""

    def __init__(self, script: Script, sources: list[Source], where: Condition) -> None:
        self._script, self.sources = script, sources
        # After a RIGHT or FULL join, any table's columns may be NULL, and earlier conditions need not hold.
        self._is_plain = all(source.side in ("", "LEFT") for source in sources)
        inner = [position for position, source in enumerate(sources) if self._is_plain and not source.side]
        self._holding = [where, *(sources[position].on for position in inner)]
        self._facts = {position: _placed(sources[position].relation.facts, position) for position in inner}

    def needed(self, position: int, wanted: Predicate = ALWAYS) -> Predicate:
        """The rows of one source that can change those joined rows which satisfy `wanted`."""
        own = self.sources[position]
        conditions = [*self._holding, Condition(wanted)]
        if own.side == "LEFT" or (not own.side and not self._is_plain):
            conditions.append(own.on)
        conditions += [Condition(facts) for other, facts in self._facts.items() if other != position]
        self._script.charge(len(conditions))
        equals = _classes(conditions) if self._is_plain else {}

        def project(atom: Atom) -> Predicate:
            reference = Reference(atom.source, atom.column)
            columns = [same.column for same in equals.get(reference, (reference,)) if same.source == position]
            return all_of(atom._replace(source=0, column=column) for column in columns) if columns else None

        return self._script.spend(rewritten(all_of(condition.predicate for condition in conditions), project))

    def demand(self, wanted: Predicate = ALWAYS) -> None:
        for position, source in enumerate(self.sources):
            source.relation.demand(self.needed(position, wanted))

    def facts(self, outputs: Mapping[str, Field], also: Predicate = ALWAYS, passed: Passed | None = None) -> Predicate:
        """What is true of each output row."""
        equals = _classes(self._holding)
        carriers: dict[Reference, list[str]] = {}
        constants = []
        for name, output in outputs.items():
            if isinstance(output.term, Reference):
                carriers.setdefault(output.term, []).append(name)
            elif output.term:
                constants.append(Atom(0, name, "=", (output.term,)))

        def project(atom: Atom) -> Predicate:
            reference = Reference(atom.source, atom.column)
            found: list[Predicate] = []
            for same in equals.get(reference, (reference,)):
                found += [atom._replace(source=0, column=name) for name in carriers.get(same, ())]
                found += [_of_date(atom, name) for name in carriers.get(same._replace(as_date=True), ())]
                if passed and same.source == passed.source and same.column not in passed.but:
                    found.append(atom._replace(source=0, column=same.column))
            return all_of(found) if found else None

        known = all_of([*(condition.predicate for condition in self._holding), *self._facts.values(), also])
        return self._script.spend(all_of([*constants, rewritten(known, project)]))


class Passed(NamedTuple):
    """The columns of one source that reach the output under their own names, although they cannot be listed."""

    source: int
    but: frozenset[str]


def comparison(reference: Reference, sign: str, constants: tuple[Constant, ...]) -> Predicate:
    atom = Atom(reference.source, reference.column, sign, constants)
    if not reference.as_date:
        return atom

    def within_day(day: Constant) -> Predicate:
        start, end = _day_after(day, 0), _day_after(day, 1)
        ends = {"=": (start, end), "<": (None, start), "<=": (None, end), ">": (end, None), ">=": (start, None)}[sign]
        pairs = zip((">=", "<"), ends, strict=True)
        return all_of(atom._replace(sign=edge, constants=(constant,)) for edge, constant in pairs if constant)

    return any_of(map(within_day, constants))


def _day_after(day: Constant, days: int) -> Constant:
    def evaluate(literals: Literals) -> Value | None:
        value = day(literals)
        is_date = value and value.kind is Kind.DATE and value.key.date() < date.max
        return shift(value, days * DAY) if value and is_date else None

    return evaluate


def _of_date(atom: Atom, name: str) -> Atom:
    """What a comparison of a time says about its date."""

    def date_of(constant: Constant) -> Constant:
        def evaluate(literals: Literals) -> Value | None:
            value = constant(literals)
            if value is None or value.kind not in (Kind.DATE, Kind.LOCAL_TIME):
                return None
            day = from_moment(value.key.combine(value.key, time.min), date_only=True)
            return shift(day, -DAY) if atom.sign == "<" and day.key == value.key else day

        return evaluate

    sign = {"<": "<=", ">": ">="}.get(atom.sign, atom.sign)
    return atom._replace(source=0, column=name, sign=sign, constants=tuple(map(date_of, atom.constants)))


def _placed(predicate: Predicate, position: int) -> Predicate:
    return rewritten(predicate, lambda atom: atom._replace(source=position))


def _classes(conditions: Iterable[Condition]) -> dict[Reference, tuple[Reference, ...]]:
    classes: dict[Reference, tuple[Reference, ...]] = {}
    for condition in conditions:
        for a, b in condition.equal:
            members = tuple(dict.fromkeys((*classes.get(a, (a,)), *classes.get(b, (b,)))))
            if len(members) <= MOST_EQUAL_COLUMNS:
                classes.update(dict.fromkeys(members, members))
    return classes
