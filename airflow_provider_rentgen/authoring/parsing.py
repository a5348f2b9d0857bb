"""Keeps questions to the database out of the top level of DAG files."""

from __future__ import annotations

import sys

from airflow_provider_rentgen.errors import InputError


def refuse_while_parsing(helper: str) -> None:
    if "airflow" not in sys.modules:
        return
    from airflow_provider_rentgen.airflow_compat import is_parsing_dag_file

    if is_parsing_dag_file():
        raise InputError(
            f"{helper}() queries the lineage database, and was called while Airflow parsed a DAG file, "
            "which it does again and again. Call it inside a task."
        )
