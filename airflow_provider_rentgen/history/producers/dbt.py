"""dbt, through `dbt-ol`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from airflow_provider_rentgen.events.model import KnownDataset, dataset_id
from airflow_provider_rentgen.events.naming import normalise
from airflow_provider_rentgen.history.producers.base import Producer

if TYPE_CHECKING:
    from airflow_provider_rentgen.history.operations import Operation


class Dbt(Producer):
    shares_memory = False
    may_read_own_outputs_unlisted = True  # a model may read a seed of the same invocation

    def unlisted_reads(self, operation: Operation, known: Mapping[int, KnownDataset]) -> Iterator[KnownDataset]:
        """dbt leaves seeds and an incremental model's own table out of its inputs, but its SQL names them in full."""
        if not operation.statements or not operation.writes:
            return
        listed = {read.dataset for read in operation.reads}
        namespace = operation.writes[0].dataset.namespace
        for name in sorted(operation.statements.tables_read()):
            dataset = known.get(dataset_id(*normalise(namespace, name)))
            if dataset and dataset not in listed:
                yield dataset
