"""Switches on Rentgen's two Airflow DAGs."""

from airflow_provider_rentgen.dags.ingest import ingest_dag
from airflow_provider_rentgen.dags.recover import recover_dag

ingest = ingest_dag()
recover = recover_dag()
