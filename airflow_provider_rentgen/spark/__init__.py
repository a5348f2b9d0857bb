"""Sends a Spark job's lineage to where Airflow's goes."""

from airflow_provider_rentgen.spark.lineage import spark_lineage, spark_session

__all__ = ["spark_lineage", "spark_session"]
