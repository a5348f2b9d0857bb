"""An Airflow DAG of Spark jobs: bronze users and visits, their join in silver, and totals in gold.

Copy this folder into the DAGs folder. The connection spark_default says where Spark runs.
"""

import os
from datetime import UTC, datetime
from pathlib import Path

from airflow_provider_rentgen.airflow_compat import DAG
from airflow_provider_rentgen.operators.spark import RentgenSparkSubmitOperator

LAKE = os.environ.get("MEDALLION_LAKE", str(Path.home() / "medallion-lake"))


def spark_task(job):
    return RentgenSparkSubmitOperator(
        task_id=job,
        name=job,
        application=str(Path(__file__).with_name("medallion_jobs.py")),
        application_args=[job, LAKE, "{{ ds }}"],
    )


with DAG("medallion", schedule=None, start_date=datetime(2026, 1, 1, tzinfo=UTC), max_active_runs=1):
    users, visits = spark_task("load_users"), spark_task("load_visits")
    [users, visits] >> spark_task("enrich_visits") >> spark_task("aggregate_visits")
    users >> spark_task("count_users")
