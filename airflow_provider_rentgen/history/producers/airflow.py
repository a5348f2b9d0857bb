"""Airflow's OpenLineage provider: tasks, and the queries of their hooks."""

from __future__ import annotations

from airflow_provider_rentgen.history.producers.base import Producer


class Airflow(Producer):
    may_split_a_statement = False
