"""From a table's name as a file spells it to the dataset that producers report. A wrong guess would cut an edge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp
from sqlglot.errors import SqlglotError

from airflow_provider_rentgen.errors import InputError, NotFoundError
from airflow_provider_rentgen.events import naming
from airflow_provider_rentgen.events.naming import Name
from airflow_provider_rentgen.sql.dialects import UNKNOWN, dialect_of
from airflow_provider_rentgen.sql.listing import parts_of
from airflow_provider_rentgen.sql.parser import grammar_of
from airflow_provider_rentgen.store.catalog import Catalog

BARE_NAMESPACES = ("asset/", "bigquery/", "dbfs/", "file/", "pubsub/")


@dataclass(frozen=True)
class Place:
    """Where short names lie."""

    namespace: str = ""
    database: str = ""
    schema: str = ""
    dialect: str = ""

    @property
    def system(self) -> str:
        return naming.normalise(self.namespace, "")[0].partition(":")[0]

    @property
    def sql_dialect(self) -> str | None:
        dialect = dialect_of(self.dialect or self.system)
        if (grammar := grammar_of(dialect)) is None and self.dialect and dialect is not UNKNOWN:
            raise InputError(f"{self.dialect!r} is no SQL dialect that is known. Try postgres, snowflake or bigquery.")
        return grammar

    def parts(self, table: exp.Table) -> list[str]:
        return parts_of(table, dialect_of(self.sql_dialect))

    def completed(self, parts: Sequence[str]) -> list[str] | None:
        """None if the defaults do not reach that far."""
        dialect = dialect_of(self.system)
        if not dialect.has_schemas:
            defaults = [self.schema or self.database]
        else:
            defaults = [self.database, self.schema or dialect.default_schema]
        missing = defaults[: max(len(defaults) + 1 - len(parts), 0)]
        return [*missing, *parts] if self.namespace and all(missing) else None


@dataclass
class Names:
    catalog: Catalog
    new: set[Name] = field(default_factory=set)  # those that no event has named, which may be misspelt
    _resolved: dict[tuple[str, Place], Name] = field(default_factory=dict)

    def of_text(self, text: str, place: Place) -> Name:
        """A full name, an asset's URI, or a table's name as SQL would have it."""
        if (text, place) not in self._resolved:
            self._resolved[text, place] = self._of_text(text, place)
        return self._resolved[text, place]

    def of_table(self, table: exp.Table, place: Place) -> Name:
        parts = place.parts(table)
        whole = place.completed(parts)
        typed = ".".join(whole or parts)
        if (typed, place) not in self._resolved:
            name = naming.normalise(place.namespace, typed)
            found = self.catalog.datasets_named([name]) if whole else []
            self._resolved[typed, place] = name if found else self._by_ending(typed, place, name if whole else None)
        return self._resolved[typed, place]

    def _of_text(self, text: str, place: Place) -> Name:
        if "://" in text or text.startswith(BARE_NAMESPACES):
            namespace, _, name = text.partition("/")
            return self._by_ending(
                text, Place(), naming.from_uri(text) if "://" in text else naming.normalise(namespace, name)
            )
        try:
            table = exp.to_table(text, dialect=place.sql_dialect)
        except (SqlglotError, ValueError):
            return self._by_ending(text, place, None)
        is_plain = all(isinstance(part, exp.Identifier) for part in table.parts) and not table.alias and "/" not in text
        return self.of_table(table, place) if is_plain else self._by_ending(text, place, None)

    def _by_ending(self, typed: str, place: Place, otherwise: Name | None) -> Name:
        namespace = naming.normalise(place.namespace, "")[0]
        found = [
            dataset
            for dataset in self.catalog.datasets_called(typed)
            if not namespace or any(space == namespace for space, _ in dataset.names)
        ]
        if len(found) == 1:
            return found[0].names[0]
        if otherwise:
            self.new.add(otherwise)
            return otherwise
        try:
            problem = f"{self.catalog.find_dataset(typed).full_name} is not in {namespace}."
        except NotFoundError as error:
            problem = str(error)
        raise InputError(
            f"{problem} For a new dataset, write NAMESPACE/NAME, or give the namespace, database and schema."
        )
