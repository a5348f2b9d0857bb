"""WHERE and ON clauses as predicates."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from airflow_provider_rentgen.sql.joins import Condition, comparison
from airflow_provider_rentgen.sql.predicates import ALWAYS, Constant, Predicate, all_of, any_of
from airflow_provider_rentgen.sql.scope import Scope
from airflow_provider_rentgen.sql.syntax import has_only

SIGNS: dict[type[exp.Expr], str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
NEGATED = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def condition_of(node: exp.Expr | None, scope: Scope) -> Condition:
    if node is None:
        return Condition()
    node = node.this if isinstance(node, exp.Where) else node
    equal = []
    for part in operands(node, exp.And):
        if isinstance(part, exp.EQ):
            a, b = scope.reference(part.this), scope.reference(part.expression)
            if a and b and not a.as_date and not b.as_date:
                equal.append((a, b))
    return Condition(_predicate(node, scope, negated=False), tuple(equal))


def value_required(value: exp.Expr, where: exp.Expr | None, scope: Scope) -> Constant | None:
    """The constant of `WHERE f(x) = constant`, for an `f(x)` in the SELECT list."""
    for part in operands(where.this, exp.And) if where else ():
        is_alike = isinstance(part, exp.EQ) and _outline(part.this) == _outline(value)
        if is_alike and (constant := scope.constants.of(part.expression)):
            # The two are the same only as long as their literals are.
            texts = [list(map(scope.constants.fix, side.find_all(exp.Literal))) for side in (part.this, value)]
            if (
                texts[0] == texts[1]
                and part.this == value
                and not value.find(exp.Rand, exp.Uuid, exp.Anonymous, exp.Placeholder, exp.Query)
            ):
                return constant
    return None


def _outline(node: exp.Expr) -> list[str]:
    return [part.key for part in node.walk()]


def operands(root: exp.Expr, joiner: type[exp.Expr]) -> list[exp.Expr]:
    found, stack = [], [root]
    while stack:
        node = stack.pop()
        if isinstance(node, exp.Paren):
            stack.append(node.this)
        elif isinstance(node, joiner):
            stack += [node.expression, node.this]
        else:
            found.append(node)
    return found


def _predicate(node: exp.Expr, scope: Scope, negated: bool) -> Predicate:
    if isinstance(node, exp.Paren | exp.Not):
        return _predicate(node.this, scope, negated != isinstance(node, exp.Not))
    if isinstance(node, exp.And | exp.Or):
        parts = [_predicate(part, scope, negated) for part in operands(node, type(node))]
        return all_of(parts) if isinstance(node, exp.And) != negated else any_of(parts)
    if isinstance(node, exp.Between) and has_only(node, "this", "low", "high"):
        ends = (("<" if negated else ">=", node.args["low"]), (">" if negated else "<=", node.args["high"]))
        return (any_of if negated else all_of)([_compared(node.this, sign, [end], scope) for sign, end in ends])
    if isinstance(node, exp.In) and has_only(node, "this", "expressions") and not negated:
        return _compared(node.this, "=", node.expressions, scope)
    if isinstance(node, exp.In) and node.args.get("unnest") and not negated:
        return _in_array(node.this, node.args["unnest"].expressions[0], scope)
    if type(node) in SIGNS:
        return _binary(node, scope, negated)
    return ALWAYS if isinstance(node, exp.Boolean) and bool(node.this) != negated else None


def _binary(node: exp.Expr, scope: Scope, negated: bool) -> Predicate:
    sign = NEGATED[SIGNS[type(node)]] if negated else SIGNS[type(node)]
    left, right = node.this, node.expression
    if sign == "<>":
        return None
    if sign == "=" and left.is_int and right.is_int:  # WHERE 1 = 1
        return ALWAYS if scope.constants.fix(left) == scope.constants.fix(right) and left == right else None
    if isinstance(right, exp.Any):
        return _in_array(left, right.this, scope) if sign == "=" and not negated else None
    return _compared(left, sign, [right], scope) or _compared(right, MIRRORED.get(sign, sign), [left], scope)


def _in_array(column: exp.Expr, array: exp.Expr, scope: Scope) -> Predicate:
    listed = array.unnest()
    is_plain = isinstance(listed, exp.Array) and has_only(listed, "expressions", "struct_name_inheritance")
    return _compared(column, "=", listed.expressions, scope) if is_plain else None


def _compared(column: exp.Expr, sign: str, values: Sequence[exp.Expr], scope: Scope) -> Predicate:
    period = scope.constants.period(column, values[0]) if sign == "=" and len(values) == 1 else None
    if period and (inner := scope.reference(column.this)) and not inner.as_date:
        return all_of([comparison(inner, ">=", period[:1]), comparison(inner, "<", period[1:])])
    reference = scope.reference(column)
    constants = tuple(constant for value in values if (constant := scope.constants.of(value))) if reference else ()
    return comparison(reference, sign, constants) if reference and 0 < len(constants) == len(values) else None
