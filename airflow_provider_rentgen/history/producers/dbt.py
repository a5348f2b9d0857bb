"""dbt, through `dbt-ol`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_provider_rentgen.events.facets import Materialization, facets_of
from airflow_provider_rentgen.history.producers.base import Producer

if TYPE_CHECKING:
    from airflow_provider_rentgen.history.manners import Manner
    from airflow_provider_rentgen.history.operations import Write


class Dbt(Producer):
    shares_memory = False


def manner_of_model(write: Write) -> Manner | None:
    """None if no model wrote it. Cosmos puts a model's facets on an Airflow task, so any write may be one."""
    for model in facets_of(write.facets, Materialization):
        if model.name in ("table", "seed"):
            return "replace"
        if model.name == "snapshot":
            return "snapshot"
        if model.name == "incremental" and write.attempt.has_read(write.dataset):
            return "watermark"
        # The first run of a model with a key does not show the watermark that its later runs may have.
        return "append" if model.name == "incremental" and not model.has_key else "unknown"
    return None
