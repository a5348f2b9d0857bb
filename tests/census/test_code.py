"""Which edits to a DAG's file change a task's code, and so end the answers that people gave about it."""

import json

import pytest

from airflow_provider_rentgen.ingest.census.code import DagFile
from airflow_provider_rentgen.ingest.census.serialized import read_dag

SOURCE = '''
"""The shop."""
from airflow.sdk import DAG, dag, task
from helpers import publish, other

TABLE = "raw.orders"
LIMITS = {"rows": 10}
LIMITS["days"] = 3
COLUMNS = ["id"]
COLUMNS.append("amount")
WAREHOUSE = "warehouse"
UNUSED = 1
if STAGE == "test":
    SUFFIX = "_test"

def query():
    return f"SELECT {COLUMNS} FROM {TABLE}{SUFFIX} LIMIT {LIMITS}"

def export():
    """Sends the orders."""
    publish(PostgresHook(WAREHOUSE).get_records(query()))

def tidy():
    other("tidy")

def python(name, function):
    return PythonOperator(task_id=name, python_callable=function)

def stamp():
    return "stamp"

with DAG("shop", schedule="@daily", user_defined_macros={"stamp": stamp}) as shop:
    first = PythonOperator(task_id="export", python_callable=export, retries=1, dag=shop)
    BashOperator(task_id="report", bash_command="report", env={"rows": first.output}, append_env=True)
    python("made", tidy)
    for region in ["north", "south"]:
        SQLExecuteQueryOperator(task_id=f"load_{region}", sql="load.sql", autocommit=True)
    for name in NAMES:
        PythonOperator(task_id=name, python_callable=tidy)

@dag(schedule=None)
def flow():
    factor = 2

    @task(retries=2)
    def extract():
        return "extracted"

    @task(task_id="scaled")
    def scale(rows):
        return rows * factor

    @task
    def store(rows):
        print("stored")

    store.override(task_id="again")(extract())
    store(scale(extract()))
'''
TASKS = ["export", "report", "made", "load_north", "extract", "group.scaled", "store__1", "again"]


def codes(source):
    file = DagFile(source)
    return {task_id: file.code_of(task_id, None).text for task_id in TASKS}


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("def export():", "# A comment.\n\ndef export( ):", []),
        ("Sends the orders.", "Sends them.", []),
        ("UNUSED = 1", "UNUSED = 2", []),
        ("retries=1", "retries=5, pool='slow'", []),
        ("retries=2", "retries=5", []),
        ('"@daily"', '"@hourly"', []),
        ("publish, other", "publish, more, other", []),
        ('    python("made"', '    BashOperator(task_id="new", bash_command="x")\n    python("made"', []),
        ('"raw.orders"', '"raw.refunds"', ["export"]),
        ('["days"] = 3', '["days"] = 4', ["export"]),
        ('append("amount")', 'append("price")', ["export"]),
        ('STAGE == "test"', 'STAGE != "test"', ["export"]),
        ("from helpers", "from new_helpers", ["export", "made"]),
        ("append_env=True", "append_env=False", ["report"]),
        ('other("tidy")', 'other("drop")', ["made"]),
        ('python("made", tidy)', 'python("made", export)', ["made"]),
        ("autocommit=True", "autocommit=False", ["load_north"]),
        ('"extracted"', '"more"', ["extract"]),
        ("factor = 2", "factor = 3", ["group.scaled"]),
        ('"stored"', '"lost"', ["store__1", "again"]),
        ('return "stamp"', 'return "now"', TASKS),
    ],
)
def test_an_edit_changes_the_code_of_the_tasks_that_it_bears_on(old, new, changed):
    assert old in SOURCE
    before, after = codes(SOURCE), codes(SOURCE.replace(old, new))
    assert [task_id for task_id in TASKS if before[task_id] != after[task_id]] == changed


@pytest.mark.parametrize(
    "source",
    [
        "X = 1\nfor name in NAMES:\n    PythonOperator(task_id=name, python_callable=f)",
        "X = 1\ndef f():\n    globals()['X']\nPythonOperator(task_id='a', python_callable=f)",
        "X = 1\ndef make(f):\n    PythonOperator(task_id='a', python_callable=f)",
        "X = 1\nnot Python at all",
    ],
)
def test_the_whole_file_counts_where_a_task_cannot_be_told_apart(source):
    assert DagFile(source).code_of("a", None).text != DagFile(source.replace("1", "2")).code_of("a", None).text


def test_a_hook_in_the_code_names_its_connection():
    file = DagFile(SOURCE)
    assert (file.code_of("export", "export").conn_ids, file.code_of("report", None).conn_ids) == ({"warehouse"}, set())


def test_a_mapped_task_has_its_arguments_and_assets_but_not_its_schedule():
    asset = {"__type": "dataset", "__var": {"uri": "s3://lake/out"}}
    task = {
        "task_id": "copy",
        "_task_type": "SQLExecuteQueryOperator",
        "partial_kwargs": {"conn_id": "warehouse", "retries": 3, "owner": "sales", "outlets": [asset]},
        "expand_input": {"value": {"__type": "dict", "__var": {"sql": ["SELECT 1"]}}},
    }
    read = read_dag("shop", "shop", {"dag": {"tasks": [{"__var": task}]}}).tasks["copy"]
    assert (read.operator, read.owner, read.outlets) == ("SQLExecuteQueryOperator", "sales", ["s3://lake/out"])
    assert read.arguments.keys() == {"conn_id", "expand_input"}
    assert "SELECT 1" in json.dumps(read.arguments)
