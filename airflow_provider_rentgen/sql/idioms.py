"""Signs in a condition of what a rerun would do. They decide the kind of a write, and never a slice."""

from __future__ import annotations

from collections.abc import Mapping

from sqlglot import exp

from airflow_provider_rentgen.sql.conditions import operands
from airflow_provider_rentgen.sql.joins import Field
from airflow_provider_rentgen.sql.scope import Scope
from airflow_provider_rentgen.sql.syntax import name_of

CLOCKS = (exp.CurrentDate, exp.CurrentDatetime, exp.CurrentTimestamp, exp.Localtimestamp)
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
    parts = [part for part in _conjuncts(condition) if part.find(*CLOCKS)]
    return frozenset(name_of(column) for part in parts for column in part.find_all(exp.Column))


def updates_once(condition: exp.Expr | None, scope: Scope, target: int, assigned: Mapping[str, Field]) -> bool:
    """As with `s.updated_at > t.updated_at` or `t.score IS NULL`, which are false on a rerun, so bad values stay."""
    for part in _conjuncts(condition):
        if not isinstance(part, exp.LT | exp.GT) and not _is_null(part):
            continue
        columns = [scope.reference(side) for side in part.iter_expressions() if not isinstance(side, exp.Null)]
        own = [column.column for column in columns if column and column.source == target]
        if all(columns) and len(own) == 1 and own[0] in assigned and assigned[own[0]].origins:
            return True
    return False


def skips_rows_of(query: exp.Expr, table: exp.Table) -> bool:
    """Whether a query keeps only what the table lacks: by NOT EXISTS, NOT IN, or a LEFT JOIN and IS NULL."""

    def is_table(node: exp.Expr) -> bool:
        return isinstance(node, exp.Table) and list(map(name_of, node.parts)) == list(map(name_of, table.parts))

    select = query.unnest()
    joins = select.args.get("joins") or ()
    optional = {join.this.alias_or_name.lower() for join in joins if join.side == "LEFT" and is_table(join.this)}
    for part in _conjuncts(select.args.get("where")):
        inner = part.this
        if isinstance(part, exp.Not) and isinstance(inner, exp.Exists | exp.In) and any(map(is_table, inner.walk())):
            return True
        if _is_null(part) and isinstance(inner, exp.Column) and inner.table.lower() in optional:
            return True
    return False


def _is_null(node: exp.Expr) -> bool:
    return isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and not node.args.get("negate")


def _conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    condition = condition.this if isinstance(condition, exp.Where) else condition
    return operands(condition, exp.And) if condition else []
