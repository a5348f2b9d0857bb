"""Times the ingest DAG's first census of 100,000 task instances, and the next one, in a real Airflow.

The DAGs are real, and one real run of one of them is copied in Airflow's database to make a month of history. Every
copy keeps its rendered SQL, each with its own date, which is more than Airflow would keep.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from airflow_provider_rentgen.sandbox import postgres
from airflow_provider_rentgen.sandbox.airflow import Airflow
from airflow_provider_rentgen.store import census
from airflow_provider_rentgen.store.database import Database
from airflow_provider_rentgen.store.schema import upgrade

DAGS, TASKS = 100, 10
DAG_FILE = f"""
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow_provider_rentgen.airflow_compat import DAG
from airflow_provider_rentgen.dags.ingest import ingest_dag

ingest = ingest_dag(schedule=None)
DAY = "day = '{{{{ ds }}}}'"
for number in range({DAGS}):
    with DAG(f"dag_{{number}}", schedule=None):
        for step in range({TASKS}):
            source, target = (f"public.dag_0_{{each}}" for each in (step, step + 1))
            sql = f"DELETE FROM {{target}} WHERE {{DAY}}; INSERT INTO {{target}} SELECT * FROM {{source}} WHERE {{DAY}}"
            SQLExecuteQueryOperator(task_id=f"step_{{step}}", conn_id="warehouse", sql=sql)
"""
COLUMNS = "SELECT column_name FROM information_schema.columns WHERE table_schema = 'public' AND table_name = %(table)s"


def copy_the_run(airflow, runs_of_each):
    earlier = f"- n * interval '{29 * 86400 // runs_of_each} seconds'"
    times = ("start_date", "end_date", "updated_at", "queued_dttm", "dttm", "run_after")
    version = "(SELECT id FROM dag_version WHERE dag_id = 'dag_' || d)"
    changed = {
        **{name: f"{name} {earlier}" for name in times},
        **{name: f"{name} - n * interval '1 day'" for name in ("logical_date", "execution_date")},
        **dict.fromkeys(("dag_version_id", "created_dag_version_id"), version),
        "dag_id": "'dag_' || d",
        "run_id": "'copy_' || n",
        "id": "gen_random_uuid()",
        "rendered_fields": "replace(replace(rendered_fields::text, '2026-01-01', (date '2026-01-01' - n)::text),"
        " 'dag_0', 'dag_' || d)::json",
    }
    with Database(airflow.metadata_url) as metadata:
        for table in ("dag_run", "task_instance", "rendered_task_instance_fields", "log"):
            names = [
                name for (name,) in metadata.rows(COLUMNS, table=table) if name != "id" or table == "task_instance"
            ]
            metadata.execute(
                f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(changed.get(n, n) for n in names)}"
                f" FROM {table}, generate_series(0, {DAGS - 1}) AS d, generate_series(1, {runs_of_each}) AS n"
                " WHERE dag_id = 'dag_0' AND run_id = 'real'"
            )
        metadata.execute("VACUUM ANALYZE")


def time_ingest(airflow, database, what):
    run_id = airflow.trigger("rentgen_ingest")
    airflow.wait_for_run("rentgen_ingest", run_id)
    [(seconds,)] = airflow.query("SELECT duration FROM task_instance WHERE run_id = %(run_id)s", run_id=run_id)
    [status] = census.statuses(database)
    tries = database.value("SELECT count(*) FROM rentgen.run WHERE try_number > 0 AND completed_at IS NOT NULL")
    touches = database.value("SELECT count(*) FROM rentgen.access")
    print(f"{what}: {seconds:.1f} s; stored: {tries:,} tries, {touches:,} reads and writes. {status.failure or ''}")


def measure(python, instances, folder):
    postgres.SETTINGS["fsync"] = "on"  # the sandbox turns it off
    with postgres.Postgres() as server, Airflow(folder, server, python=python) as airflow:
        url, warehouse_url = server.create_database(), server.create_database()
        upgrade(url)
        with Database(warehouse_url) as warehouse:
            warehouse.execute(";".join(f"CREATE TABLE dag_0_{step} (day date)" for step in range(TASKS + 1)))
        airflow.use_rentgen(url)
        airflow.settings["openlineage.disabled"] = "True"
        airflow.connections["warehouse"] = warehouse_url.replace("postgresql:", "postgres:")
        (airflow.dags_folder / "site.py").write_text(DAG_FILE)
        airflow.start()
        airflow.wait_for_dags("rentgen_ingest", *(f"dag_{number}" for number in range(DAGS)))
        airflow.wait_for_run("dag_0", airflow.trigger("dag_0", logical_date="2026-01-01T00:00:00Z", run_id="real"))
        copy_the_run(airflow, max(1, instances // (DAGS * TASKS)))
        print(f"Airflow {airflow.version}", flush=True)
        with Database.connect(url) as database:
            time_ingest(airflow, database, "the first run of the ingest task")
            time_ingest(airflow, database, "the next, with nothing new")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, default=Path(sys.executable), help="of the Airflow to measure")
    parser.add_argument("--instances", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rentgen-census-") as home:
        measure(arguments.python.absolute(), arguments.instances, Path(home))
