"""dbt, through `dbt-ol`."""

from __future__ import annotations

from airflow_provider_rentgen.history.producers.base import Producer


class Dbt(Producer):
    shares_memory = False
