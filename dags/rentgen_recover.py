"""Copy this file into Airflow's DAG folder to carry out approved recoveries. It needs a triggerer."""

from airflow_provider_rentgen.dags.recover import recover_dag

# For example: notifiers=[SlackNotifier(channel="#data-on-call", text="{{ rentgen.message }}")]
dag = recover_dag(notifiers=[])
