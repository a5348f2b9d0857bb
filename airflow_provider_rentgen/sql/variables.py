"""Variables, which DECLARE and SET give a value. Each use of a variable is replaced by its value."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from airflow_provider_rentgen.sql.queries import Queries
from airflow_provider_rentgen.sql.script import NotUnderstoodError
from airflow_provider_rentgen.sql.syntax import is_users_function, name_of, spelling_of
from airflow_provider_rentgen.sql.targets import Target


class Variables:
    def __init__(self, queries: Queries, read: Callable[[exp.Expr], None]) -> None:
        self._read, self._stores = read, 0
        self._queries, self._style = queries, queries.script.dialect.variables
        self._values: dict[str, exp.Expr] = {}
        self._types: dict[str, exp.DataType] = {}

    def assign(self, statement: exp.Expr) -> bool:
        """False if the statement does something else."""
        if isinstance(statement, exp.Declare) and self._style in ("name", "@name"):
            for item in statement.expressions:
                for name in map(name_of, item.this):
                    if kind := item.args.get("kind"):
                        if not isinstance(kind, exp.DataType):
                            raise NotUnderstoodError("a variable that holds a table")
                        self._types[name] = kind
                    self._set(name, item.args.get("default") or exp.null())
            return True
        if not isinstance(statement, exp.Set) or not self._style:
            return False
        if self._style == "@name":
            return self._assign_each(statement)
        (item,) = statement.expressions
        if isinstance(item.this.this, exp.Parameter):  # a setting, such as @@time_zone
            return False
        if not isinstance(item.this.this, exp.Column):
            raise NotUnderstoodError("several variables at once")
        self._set(name_of(item.this.this), item.this.expression)
        return True

    def _assign_each(self, statement: exp.Set) -> bool:
        pairs = [item.this for item in statement.expressions if item.this and isinstance(item.this.this, exp.Parameter)]
        if pairs and len(pairs) < len(statement.expressions):
            raise NotUnderstoodError("variables among settings")
        for pair in pairs:
            self._set(name_of(pair.this), pair.expression)
        return bool(pairs)

    def fill(self, root: exp.Expr) -> None:
        if self._style == "@name" and any(map(_is_assigned, root.find_all(exp.Parameter))):
            raise NotUnderstoodError("a variable that a query sets")
        if not self._values:
            return
        kind = exp.Column if self._style == "name" else exp.Parameter
        uses = [use for use in root.find_all(kind) if name_of(use) in self._values and not use.args.get("table")]
        if uses and kind is exp.Column and self._may_name_columns(root, {name_of(use) for use in uses}):
            raise NotUnderstoodError("a variable, or a column that hides it")
        for use in uses:
            value = self._values[name_of(use)].copy()
            self._queries.script.charge(10 * sum(1 for _ in value.walk()))
            is_listed = kind is exp.Column and isinstance(use.parent, exp.Select)
            use.replace(exp.alias_(value, use.name, copy=False) if is_listed else value)

    def _set(self, name: str, value: exp.Expr) -> None:
        if any(map(is_users_function, value.walk())):
            raise NotUnderstoodError("a variable that a function sets")
        if value.find(exp.Query):
            value = self._stored(value)
        held = exp.Cast(this=value.copy(), to=self._types[name].copy()) if name in self._types else exp.paren(value)
        self.fill(held)
        self._values[name] = held

    def _stored(self, value: exp.Expr) -> exp.Expr:
        """A query is run where the variable is set, so its result is kept as a temporary table of one row."""
        self._stores += 1
        table = exp.table_(f"#variable {self._stores}")
        query = exp.select(exp.alias_(value, "#value"))
        self._read(exp.Create(this=table, kind="TABLE", expression=query))
        return exp.select(exp.column("#value")).from_(table.copy()).subquery()

    def _may_name_columns(self, root: exp.Expr, names: set[str]) -> bool:
        if any(isinstance(node.parent, exp.From | exp.Join) for node in root.find_all(exp.Unnest)):
            return True
        for identifier in root.find_all(exp.Identifier):
            parent = identifier.parent
            is_use = isinstance(parent, exp.Column) and not parent.table and not isinstance(parent.parent, exp.Group)
            if name_of(identifier) in names and not is_use:
                return True
        ctes = {cte.alias.lower() for cte in root.find_all(exp.CTE)}
        created = root.this if isinstance(root, exp.Create) else None
        for table in root.find_all(exp.Table):
            if table is not created and (table.db or name_of(table) not in ctes):
                columns = Target(self._queries, spelling_of(table)).columns
                if columns is None or names.intersection(columns):
                    return True
        return False


def _is_assigned(variable: exp.Parameter) -> bool:
    """As in `SELECT @n = max(id)`, `UPDATE t SET @n = id`, `@n := 1` and `INTO @n`."""
    parent = variable.parent
    is_listed = isinstance(parent, exp.EQ) and isinstance(parent.parent, exp.Select | exp.Update)
    is_set = (is_listed or isinstance(parent, exp.PropertyEQ)) and variable.arg_key == "this"
    return is_set or variable.arg_key == "alias" or variable.find_ancestor(exp.Into) is not None
