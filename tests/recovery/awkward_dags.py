"""Airflow DAGs with what makes reruns hard: empty, skipped, failed and unexpanded tasks, and a sensor."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from airflow.providers.common.compat.notifier import BaseNotifier
from airflow.providers.common.compat.sdk import DAG, Asset, task
from airflow.providers.common.compat.standard.operators import PythonOperator

from airflow_provider_rentgen.airflow_compat import AIRFLOW_3
from airflow_provider_rentgen.dags.recover import recover_dag
from airflow_provider_rentgen.operators import recover
from airflow_provider_rentgen.sensors.clean_inputs import RentgenCleanInputsSensor

if AIRFLOW_3:
    from airflow.providers.standard.operators.empty import EmptyOperator
else:
    from airflow.operators.empty import EmptyOperator

FOLDER = Path(os.environ["AWKWARD_FOLDER"])
START = datetime(2020, 1, 1, tzinfo=UTC)


def copy(source, target):
    return PythonOperator(
        task_id=f"write_{target}",
        python_callable=lambda: (FOLDER / target).write_text((FOLDER / source).read_text()),
        inlets=[Asset(f"file://{FOLDER / source}")],
        outlets=[Asset(f"file://{FOLDER / target}")],
    )


with DAG("feed", schedule=None, start_date=START, default_args={"owner": "feeders"}):

    @task
    def split():
        return [int(word) for word in (FOLDER / "fed").read_text().split()]

    @task
    def part(number):
        (FOLDER / f"part{number}").touch()

    @task
    def complain():
        with (FOLDER / "complaints").open("a") as file:
            print("Words!", file=file)

    @task.branch
    def choose():
        return "numbers" if (FOLDER / "fed").read_text()[0].isdigit() else "words"

    joint = copy("source", "fed") >> EmptyOperator(task_id="joint")
    parts = split()
    joint >> parts
    part.expand(number=parts)
    numbers, words = EmptyOperator(task_id="numbers"), EmptyOperator(task_id="words")
    joint >> choose() >> [numbers, words]
    words >> complain()

with DAG("guarded", schedule=None, start_date=START, max_active_runs=1):
    RentgenCleanInputsSensor(task_id="guard", poke_interval=2) >> copy("fed", "used") >> copy("used", "shown")

with DAG("gated", schedule=None, start_date=START):

    @task.short_circuit(inlets=[Asset(f"file://{FOLDER / 'alarm'}")])
    def is_alarming():
        return (FOLDER / "alarm").read_text() == "on"

    @task
    def describe(): ...

    @task(trigger_rule="all_done")
    def page():
        with (FOLDER / "pages").open("a") as file:
            print("Wake up!", file=file)

    is_alarming() >> describe() >> page()


class FileNotifier(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, name, text):
        super().__init__()
        self.name, self.text = name, text

    def notify(self, context):
        with (FOLDER / self.name).open("a") as file:
            print(self.text, file=file)


# So that recoveries pass from one run of the DAG to the next.
recover.RUN_LENGTH = timedelta(seconds=40)
dag = recover_dag(
    notifiers=[FileNotifier("told_all", "{{ rentgen.event }}: {{ rentgen.message }}")],
    owner_notifiers={owner: FileNotifier(f"told_{owner}", "{{ rentgen.event }}") for owner in ("feeders", "marketing")},
)
