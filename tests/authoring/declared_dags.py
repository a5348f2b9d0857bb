"""DAGs for test_in_airflow.py. No task depends on another, so only data can put one in a plan."""

import os
from datetime import timedelta

from airflow.providers.common.compat.sdk import DAG, Asset, task
from airflow.providers.common.compat.standard.operators import PythonOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

import airflow_provider_rentgen as rentgen
from airflow_provider_rentgen import appends, declare, never_rerun, reads, replaces

RAW = Asset("postgres://dwh.example:5432/shop/raw/orders")
DAY = "ds = {{ ds }}"

try:
    rentgen.impacted_by(RAW, since="1h")
except rentgen.RentgenError as error:
    AT_PARSE_TIME = str(error)

with DAG("daily", schedule=None, is_paused_upon_creation=False):

    @task
    def two_days():
        pass

    @task
    def by_region(region):
        pass

    PythonOperator(task_id="undeclared", python_callable=lambda: None, inlets=[RAW])
    declare(
        PythonOperator(task_id="python", python_callable=lambda: None, inlets=[RAW]),
        reads(RAW, DAY),
        replaces("s3://lake/staged", DAY),
    )
    declare(two_days(), reads(RAW, DAY, lookback=timedelta(days=1)))
    declare(
        by_region.expand(region=["eu", "us"]),
        reads(RAW, DAY + " and region = '{{ task.op_kwargs.region }}'"),
        appends("s3://lake/audit", DAY),
    )
    declare(
        SQLExecuteQueryOperator(task_id="procedure", conn_id="warehouse", sql="DO $$ BEGIN END $$"),
        reads(RAW, DAY),
        never_rerun("It pays suppliers."),
    )

with DAG("asks", schedule=None, is_paused_upon_creation=False):

    @task
    def ask():
        plan = rentgen.impacted_by(RAW, since="1d")
        return [AT_PARSE_TIME, len(plan.steps), sorted(node.name for node in rentgen.downstream_of(RAW))]

    ask()

with DAG("spark", schedule=None, is_paused_upon_creation=False):
    LAKE = os.environ.get("LAKE", "/lake")

    @task
    def copy(ds):
        with rentgen.spark_session("copy") as spark:
            rows = spark.read.schema("ds string, amount int").csv(f"{LAKE}/in")
            rows.where(rows.ds == ds).write.mode("overwrite").partitionBy("ds").csv(f"{LAKE}/out")

    declare(copy(), reads(f"file://{LAKE}/in", DAY), rentgen.writes(f"file://{LAKE}/out", DAY))
