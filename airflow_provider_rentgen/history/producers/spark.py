"""Spark's OpenLineage listener."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_provider_rentgen.events.facets import Schema, facets_of
from airflow_provider_rentgen.history.producers.base import Producer

if TYPE_CHECKING:
    from airflow_provider_rentgen.history.manners import Manner
    from airflow_provider_rentgen.history.operations import Write
    from airflow_provider_rentgen.history.records import RunRecord

# Spark reports reading a file's footer, for its schema, as a job of this name. It never ends, and names one file.
SCHEMA_PROBE = "map_partitions_parallel_collection"


class Spark(Producer):
    sql_dialect = "spark"
    sql_may_be_a_part = True
    lists_indirect_use = True

    def is_probe(self, run: RunRecord) -> bool:
        return run.job.name.endswith(SCHEMA_PROBE)

    def manner_of(self, write: Write) -> Manner:
        """The listener, which always gives a schema, reports a lifecycle change for every mode but append.

        CREATE shows nothing: appends through JDBC, to a Delta path and with `saveAsTable` say it too.
        """
        has_changes = any(other.changes for other in write.attempt.removals if other.dataset is write.dataset)
        return "append" if facets_of(write.facets, Schema) and not has_changes else super().manner_of(write)
