"""CTEs that only name constants, as in `WITH p AS (SELECT DATE '2026-03-08' AS day)`. Their uses get the values."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from airflow_provider_rentgen.sql.queries import Queries
from airflow_provider_rentgen.sql.syntax import column_names, has_only, name_of


def fill_settings(queries: Queries, root: exp.Expr) -> None:
    ctes = list(root.find_all(exp.CTE))
    names = [cte.alias.lower() for cte in ctes]
    for cte, name in zip(ctes, names, strict=True):
        is_one_row = isinstance(cte.this, exp.Select) and has_only(cte.this, "expressions")
        if not is_one_row or names.count(name) > 1 or column_names(cte):
            continue
        items = [item for item in cte.this.expressions if isinstance(item, exp.Alias)]
        values = {item.alias.lower(): item.this for item in items if queries.constants.of(item.this)}
        for use, column in [use for table in _tables_named(cte) for use in _uses(table)]:
            if column in values:
                queries.script.charge(10)
                value = exp.paren(values[column].copy(), copy=False)
                is_listed = isinstance(use, exp.Column) and isinstance(use.parent, exp.Select)
                use.replace(exp.alias_(value, column, copy=False) if is_listed else value)


def _tables_named(cte: exp.CTE) -> Iterator[exp.Table]:
    """Within the CTE itself and those before it, the name still means a table."""
    clause = cte.parent
    if clause is None or clause.parent is None:
        return
    body = [part for part in clause.parent.iter_expressions() if part is not clause]
    for part in [*clause.expressions[(cte.index or 0) + 1 :], *body]:
        yield from (table for table in part.find_all(exp.Table) if not table.db and name_of(table) == cte.alias.lower())


def _uses(table: exp.Table) -> Iterator[tuple[exp.Expr, str]]:
    select = table.parent_select
    if select is None or table.parent is None or table.parent.parent is not select or column_names(table):
        return
    joins = select.args.get("joins") or ()
    # An outer join may turn the values into NULL.
    if table.parent.args.get("side") or any(join.side in ("RIGHT", "FULL") or join.args.get("using") for join in joins):
        return
    if has_only(select, "expressions", "from_") and len(select.expressions) == 1:
        (item,), subquery = select.expressions, select.parent
        is_value = isinstance(subquery, exp.Subquery) and isinstance(
            subquery.parent, exp.Binary | exp.Between | exp.Alias
        )
        if subquery and is_value and isinstance(item, exp.Column):
            yield subquery, name_of(item)
            return
    for part in [*select.expressions, *joins, *filter(None, [select.args.get("where")])]:
        for column in part.find_all(exp.Column):
            if column.parent_select is select and column.table.lower() in ("", table.alias_or_name.lower()):
                yield column, name_of(column)
