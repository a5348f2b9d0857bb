"""Copy this file into Airflow's DAG folder to store lineage events every minute."""

from airflow_provider_rentgen.dags.ingest import ingest_dag

dag = ingest_dag(workers=1)
