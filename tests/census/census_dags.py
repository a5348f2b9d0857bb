"""DAGs with every kind of try. Tests copy this file into an Airflow's DAG folder."""

import time
from datetime import timedelta
from pathlib import Path

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

from airflow_provider_rentgen.airflow_compat import AIRFLOW_3, DAG

if AIRFLOW_3:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sdk import Asset, task
    from airflow.sdk.exceptions import AirflowSkipException
else:
    from airflow import Dataset as Asset
    from airflow.decorators import task
    from airflow.exceptions import AirflowSkipException
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator

LOAD = (
    "DELETE FROM mart.daily WHERE day = '{{ ds }}'; INSERT INTO mart.daily SELECT * FROM orders WHERE day = '{{ ds }}'"
)
BONUS_TABLE = "payroll_bonuses"


def sql(task_id, text, **more):
    return SQLExecuteQueryOperator(task_id=task_id, conn_id="warehouse", sql=text, **more)


with DAG("shop", schedule=None, tags=["P1"], default_args={"owner": "sales", "retry_delay": timedelta(0)}):

    @task(retries=1, inlets=[Asset("s3://lake/in")], outlets=[Asset("s3://lake/out")])
    def flaky(ti=None, task_state_store=None):
        if task_state_store is not None and not task_state_store.get("job"):
            task_state_store.set("job", "job-1")
        if ti.try_number == 1:
            raise RuntimeError(BONUS_TABLE)

    @task
    def broken():
        raise RuntimeError("always")

    @task
    def skips():
        raise AirflowSkipException

    copies = SQLExecuteQueryOperator.partial(task_id="copy", conn_id="warehouse").expand(
        sql=[f"INSERT INTO mart.copy_{number} SELECT * FROM mart.daily" for number in range(2)]
    )
    sql("load", LOAD) >> EmptyOperator(task_id="gate") >> copies
    broken() >> sql("blocked", "SELECT 1 FROM mart.daily")
    flaky()
    skips()

with DAG("parent", schedule=None):
    long = sql("long", "TRUNCATE mart.copy_0; SELECT " + "1 + " * 1100 + "1")
    long >> TriggerDagRunOperator(task_id="start", trigger_dag_id="child", trigger_run_id="of_{{ ds }}")

with DAG("child", schedule=None):

    @task
    def wait():
        while not Path(__file__).with_name("go").exists():
            time.sleep(0.2)

    wait()
