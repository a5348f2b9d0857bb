"""Signs in a condition of what a rerun would do. They decide the kind of a write, and never a slice."""

from __future__ import annotations

import re
from collections.abc import Mapping

from sqlglot import exp

from airflow_provider_rentgen.sql.conditions import operands
from airflow_provider_rentgen.sql.joins import Field
from airflow_provider_rentgen.sql.scope import Scope
from airflow_provider_rentgen.sql.syntax import name_of

CLOCKS = (
    *(exp.CurrentDate, exp.CurrentDatetime, exp.CurrentTimestamp, exp.CurrentTimestampLTZ, exp.Localtimestamp),
    *(exp.Systimestamp, exp.UtcDate, exp.UtcTimestamp),
)
CLOCK_NAMES = re.compile(
    r"now(64)?|today|yesterday|curdate|get(utc)?date|sys(utc)?date(time(offset)?)?|timeofday"
    r"|(clock|statement|transaction|get_current)_timestamp"
)
LESS, GREATER = (exp.LT, exp.LTE), (exp.GT, exp.GTE)
CHOOSERS = (exp.EQ, exp.NullSafeEQ, exp.In, exp.Between, exp.Like, exp.Func, exp.Boolean, *LESS, *GREATER)


def only_tidies(where: exp.Expr | None) -> bool:
    """Whether a DELETE removes old or faulty rows (`ds < …`, `id IS NULL`), and not those of the last run."""
    parts = _conjuncts(where)
    if bounds := [part for part in parts if isinstance(part, (*LESS, *GREATER))]:
        return all(isinstance(bound, LESS) == bool(bound.this.find(exp.Column)) for bound in bounds)  # upper ones
    leaves = [leaf for part in parts for leaf in operands(part, exp.Or)]
    return bool(leaves) and not any(isinstance(leaf, CHOOSERS) for leaf in leaves)


def bound_by_clock(condition: exp.Expr | None) -> frozenset[str]:
    """The columns that it compares with the current time."""
    parts = [part for part in _conjuncts(condition) if any(map(is_clock, part.walk()))]
    return frozenset(name_of(column) for part in parts for column in part.find_all(exp.Column))


def updates_once(condition: exp.Expr | None, scope: Scope, target: int, assigned: Mapping[str, Field]) -> bool:
    """As with `s.updated_at > t.updated_at` or `t.score IS NULL`, which are false on a rerun, so bad values stay."""
    for part in _conjuncts(condition):
        if not isinstance(part, exp.LT | exp.GT) and not is_null(part):
            continue
        columns = [scope.reference(side) for side in part.iter_expressions() if not isinstance(side, exp.Null)]
        own = [column.column for column in columns if column and column.source == target]
        if all(columns) and len(own) == 1 and own[0] in assigned and assigned[own[0]].origins:
            return True
    return False


def is_clock(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        is_age = name_of(node) == "age" and len(node.expressions) == 1
        return is_age or bool(CLOCK_NAMES.fullmatch(name_of(node)))
    if isinstance(node, exp.Column):
        return not node.table and name_of(node) in ("sysdate", "systimestamp", "current_date", "current_timestamp")
    return isinstance(node, CLOCKS) or (isinstance(node, exp.StrToUnix) and is_clock(node.this or exp.CurrentDate()))


def negation(node: exp.Expr) -> exp.Expr | None:
    """The query of `<> ALL (…)`, which is how some dialects keep NOT IN."""
    is_all = isinstance(node, exp.NEQ) and isinstance(node.expression, exp.All)
    return node.expression.this if is_all and isinstance(node.expression.this, exp.Query) else None


def beside_anti_join(where: exp.Expr | None) -> list[exp.Expr] | None:
    """The other conditions, if one is NOT IN or NOT EXISTS."""

    def is_anti_join(part: exp.Expr) -> bool:
        inner = part.this.unnest() if isinstance(part, exp.Not) else None
        return bool(negation(part) or isinstance(inner, exp.Exists) or (inner and inner.args.get("query")))

    parts = _conjuncts(where)
    others = [part for part in parts if not is_anti_join(part)]
    return others if len(others) < len(parts) else None


def is_null(node: exp.Expr) -> bool:
    return isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and not node.args.get("negate")


def _conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    condition = condition.this if isinstance(condition, exp.Where) else condition
    return operands(condition, exp.And) if condition else []
