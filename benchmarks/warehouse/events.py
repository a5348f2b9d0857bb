"""Writes the simulated history as the Airflow provider and the Spark listener would report it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from .world import EPOCH, ROWS, Attempt, Dag, DagRun, Read, Table, Task, days_read

Json = dict[str, Any]

AIRFLOW = "https://github.com/apache/airflow/tree/providers-openlineage/2.20.3"
SPARK = "https://github.com/OpenLineage/OpenLineage/tree/1.40.0/integration/spark"
SPEC = "https://openlineage.io/spec"
AIRFLOW_NAMESPACE = "http://airflow.example:8080"
LOGICAL_NODES = "org.apache.spark.sql.catalyst.plans.logical"
SPARK_NAMESPACE = "yarn://spark.example:8032"
LAKE = "s3://lake"
FACET_SCHEMAS = {
    "columnLineage": "1-2-0/ColumnLineageDatasetFacet",
    "dataSource": "1-0-1/DatasourceDatasetFacet",
    "errorMessage": "1-0-1/ErrorMessageRunFacet",
    "jobType": "2-0-3/JobTypeJobFacet",
    "lifecycleStateChange": "1-0-1/LifecycleStateChangeDatasetFacet",
    "nominalTime": "1-0-1/NominalTimeRunFacet",
    "outputStatistics": "1-0-2/OutputStatisticsOutputDatasetFacet",
    "ownership": "1-0-1/OwnershipJobFacet",
    "parent": "1-1-0/ParentRunFacet",
    "processing_engine": "1-1-1/ProcessingEngineRunFacet",
    "schema": "1-1-1/SchemaDatasetFacet",
    "sql": "1-1-0/SQLJobFacet",
    "subset": "1-0-0/BaseSubsetDatasetFacet",
    "symlinks": "1-0-1/SymlinksDatasetFacet",
    "tags": "1-0-0/TagsJobFacet",
}


def table_name(table: Table) -> Json:
    if table.in_lake:
        return {"namespace": "hive://metastore.example:9083", "name": table.name}
    return {"namespace": "postgres://dwh.example:5432", "name": f"dwh.{table.name}"}


def airflow_run_id(day: int) -> str:
    return f"scheduled__{_midnight(day + 1).isoformat()}"  # Airflow 3 names the interval's end


def application_run_id(task: Task, day: int, number: int) -> str:
    return _uuid(_midnight(day + 1), task.dag.dag_id, task.task_id, number, "application")


def render(run: DagRun, slices: bool) -> Iterator[Json]:
    """With `slices`, each read and write names its partitions in the standard `subset` facet."""
    if run.dag.external:
        for attempt in run.attempts:
            yield from _spark(attempt, None, slices)
        return
    dag_ref = _ref(_uuid(_midnight(run.day), run.dag.dag_id, run.clear_number), AIRFLOW_NAMESPACE, run.dag.dag_id)
    yield _dag_event(run, dag_ref, "START")
    for attempt in run.attempts:
        task = attempt.task
        run_id = _uuid(_midnight(run.day), run.dag.dag_id, task.task_id, attempt.number)
        task_ref = _ref(run_id, AIRFLOW_NAMESPACE, f"{run.dag.dag_id}.{task.task_id}")
        yield _task_event(run, attempt, task_ref, dag_ref, "START", slices)
        if task.engine == "spark":
            yield from _spark(attempt, {**task_ref, "root": dag_ref}, slices)
        yield _task_event(run, attempt, task_ref, dag_ref, "COMPLETE" if attempt.ok else "FAIL", slices)
    yield _dag_event(run, dag_ref, "COMPLETE" if set(run.states.values()) == {"success"} else "FAIL")


def _dag_event(run: DagRun, ref: Json, kind: str) -> Json:
    run_facets = {
        "airflowDagRun": {"dag": _dag_info(run.dag), "dagRun": _dag_run_info(run)},
        **_airflow_run_facets(run),
    }
    job_facets = _airflow_job_facets(run.dag, "DAG")
    if kind == "START":
        tasks = {
            task.task_id: {
                "operator": _operator(task),
                "task_group": task.task_id.rpartition(".")[0] or None,
                "emits_ol_events": task.engine != "empty",
                "ui_label": task.task_id.rpartition(".")[2],
                "is_setup": False,
                "is_teardown": False,
                "downstream_task_ids": _downstream(task),
            }
            for task in run.dag.tasks
        }
        job_facets["airflow"] = {"taskTree": {}, "taskGroups": {}, "tasks": tasks}
    else:
        state = "success" if kind == "COMPLETE" else "failed"
        run_facets["airflowState"] = {"dagRunState": state, "tasksState": run.states}
    return _event(AIRFLOW, kind, run.start if kind == "START" else run.end, ref, run_facets, job_facets)


def _task_event(run: DagRun, attempt: Attempt, ref: Json, dag_ref: Json, kind: str, slices: bool) -> Json:
    task = attempt.task
    airflow = {
        "dag": _dag_info(run.dag),
        "dagRun": _dag_run_info(run),
        "task": {
            "task_id": task.task_id,
            "operator_class": _operator(task).rpartition(".")[2],
            "operator_class_path": _operator(task),
            "upstream_task_ids": str([t.task_id for t in task.upstream]),
            "downstream_task_ids": str(_downstream(task)),
            "depends_on_past": False,
            "inlets": "[]",
            "outlets": "[]",
            "mapped": False,
            "owner": _owner(run.dag),
            "retries": 1,
            "trigger_rule": "all_success",
        },
        "taskInstance": {"try_number": attempt.number, "pool": "default_pool"},
        "taskUuid": ref["run"]["runId"],
    }
    run_facets = {"airflow": airflow, "parent": {**dag_ref, "root": dag_ref}, **_airflow_run_facets(run)}
    if kind == "FAIL":
        run_facets["errorMessage"] = {"message": "the task failed", "programmingLanguage": "python"}
    job_facets = _airflow_job_facets(run.dag, "TASK")
    event = _event(AIRFLOW, kind, attempt.start if kind == "START" else attempt.end, ref, run_facets, job_facets)
    if task.engine != "spark":
        event["inputs"] = [_input(AIRFLOW, read, attempt.day, slices) for read in task.reads]
    if task.engine == "sql" and task.output:
        event["job"]["facets"] |= _facets(AIRFLOW, {"sql": {"query": _sql(task, attempt.day)}})
        # Like the provider's SQL parser, this omits join and filter columns, and names each output
        # after the SELECT list, whichever column of the target it fills.
        fields: Json = {}
        for position, (out, origins) in enumerate(task.sources.items()):
            label = out if task.aliases else origins[0][1] if len(origins) == 1 else f"_{position}"
            inputs = [{**table_name(table), "field": column} for table, column in origins]
            fields.setdefault(label, {"inputFields": []})["inputFields"] += inputs
        event["outputs"] = [_output(AIRFLOW, task.output, attempt.day, slices, {"fields": fields})]
    return event


def _spark(attempt: Attempt, parent: Json | None, slices: bool) -> Iterator[Json]:
    """An application of two operations: sources to a scratch path, then that path to the table."""
    task, table = attempt.task, attempt.task.output
    assert table
    name = f"{task.dag.dag_id}_{task.task_id}".replace(".", "_")
    app = _ref(application_run_id(task, attempt.day, attempt.number), SPARK_NAMESPACE, name)
    engine = {"processing_engine": {"version": "3.5.6", "name": "spark", "openlineageAdapterVersion": "1.40.0"}}
    details = {
        "appName": name,
        "applicationId": f"application_{app['run']['runId'][-12:]}",
        "master": "yarn",
        "deployMode": "cluster",
        "driverHost": "driver.example",
        "userName": "etl",
    }
    app_facets = {**engine, "spark_applicationDetails": details, **({"parent": parent} if parent else {})}
    at = [attempt.start + (attempt.end - attempt.start) * step / 7 for step in range(1, 7)]
    yield _event(SPARK, "START", at[0], app, app_facets, _job_type("SPARK", "APPLICATION"))

    if attempt.reached_data:
        scratch = {"namespace": LAKE, "name": f"tmp/{app['run']['runId']}"}
        filters = [
            _field(_spark_name(r.table), r.filter_column, "INDIRECT", "FILTER") for r in task.reads if r.filter_column
        ]
        filters += [_field(_spark_name(r.table), ROWS, "INDIRECT", "JOIN") for r in task.reads if len(task.reads) > 1]
        derived = {
            out: {"inputFields": [_field(_spark_name(t), column, "DIRECT") for t, column in origins]}
            for out, origins in task.sources.items()
        }
        copied = {column: {"inputFields": [_field(scratch, column, "DIRECT")]} for column in table.columns}
        staged = {"schema": _schema(table), "columnLineage": {"fields": derived, "dataset": filters}}
        operations = [
            (
                [_input(SPARK, r, attempt.day, slices) for r in task.reads],
                {**scratch, "facets": _facets(SPARK, staged)},
            ),
            ([scratch], _output(SPARK, table, attempt.day, slices, {"fields": copied})),
        ]
        nodes = [{"class": f"{LOGICAL_NODES}.{node}"} for node in ("Filter", "Join", "Project")]
        op_facets = {
            **engine,
            "parent": {**app, "root": parent["root"] if parent else app},
            "spark.logicalPlan": {"plan": nodes},
        }
        for index, (inputs, output) in enumerate(operations):
            start, end = at[1 + 2 * index], at[2 + 2 * index]
            job = f"{name}.execute_insert_into_hadoop_fs_relation_command.{'target' if index else 'tmp'}"
            ref = _ref(_uuid(start, job), SPARK_NAMESPACE, job)
            for kind, time in (("START", start), ("COMPLETE" if attempt.ok or not index else "FAIL", end)):
                event = _event(SPARK, kind, time, ref, op_facets, _job_type("SPARK", "SQL_JOB"))
                event["inputs"], event["outputs"] = inputs, [output]
                if kind == "COMPLETE":
                    rows = 90_000 + int(ref["run"]["runId"][-3:], 16)
                    statistics = _facets(SPARK, {"outputStatistics": {"rowCount": rows, "size": rows * 64}})
                    event["outputs"] = [{**output, "outputFacets": output.get("outputFacets", {}) | statistics}]
                yield event
    yield _event(SPARK, "COMPLETE" if attempt.ok else "FAIL", at[5], app, app_facets, _job_type("SPARK", "APPLICATION"))


def _sql(task: Task, day: int) -> str:
    table = task.output
    assert table
    name, today = table_name(table)["name"], _date(day)
    clean = f"TRUNCATE TABLE {name}" if table.snapshot else f"DELETE FROM {name} WHERE ds = '{today}'"
    insert = f"{clean};\nINSERT INTO {name} (ds, id, {', '.join(table.columns)})\n"
    if not task.reads:
        return f"{insert}VALUES ('{today}', 1, {', '.join('0' for _ in table.columns)})"
    alias = {read.table: f"t{index}" for index, read in enumerate(task.reads)}
    values = [" + ".join(f"{alias[t]}.{column}" for t, column in task.sources[out]) for out in table.columns]
    if task.aliases:
        values = [f"{value} AS {out}" for value, out in zip(values, table.columns, strict=True)]
    first, *others = (f"{table_name(read.table)['name']} AS {alias[read.table]}" for read in task.reads)
    joins = "".join(f"\nJOIN {other} USING (id)" for other in others)
    conditions = [f"{alias[r.table]}.{r.filter_column} > 0" for r in task.reads if r.filter_column]
    for read in (r for r in task.reads if not r.table.snapshot):
        days, ds = days_read(read, day), f"{alias[read.table]}.ds"
        if read.lookback is None:
            conditions.append(f"{ds} <= '{today}'")
        elif len(days) == 1:
            conditions.append(f"{ds} = '{_date(days[0])}'")
        else:
            conditions.append(f"{ds} BETWEEN '{_date(days[0])}' AND '{today}'")
    where = f"\nWHERE {' AND '.join(conditions)}" if conditions else ""
    return f"{insert}SELECT '{today}', t0.id, {', '.join(values)}\nFROM {first}{joins}{where}"


def _input(producer: str, read: Read, day: int, slices: bool) -> Json:
    dataset = _dataset(producer, read.table, {})
    if slices and not read.table.snapshot:
        condition = _partitions(days_read(read, day))
        if read.lookback is None:
            left, right = {"type": "field", "field": "ds"}, {"type": "literal", "value": _date(day)}
            condition = {"type": "compare", "comparison": "LESS_EQUAL_THAN", "left": left, "right": right}
        dataset["inputFacets"] = _facets(producer, {"subset": {"inputCondition": condition}})
    return dataset


def _output(producer: str, table: Table, day: int, slices: bool, column_lineage: Json) -> Json:
    facets: Json = {"columnLineage": column_lineage}
    if slices and table.snapshot:
        facets["lifecycleStateChange"] = {"lifecycleStateChange": "TRUNCATE"}
    elif producer == SPARK:  # the listener says OVERWRITE for one partition as for a whole table
        facets["lifecycleStateChange"] = {"lifecycleStateChange": "OVERWRITE"}
    dataset = _dataset(producer, table, facets)
    if slices and not table.snapshot:
        dataset["outputFacets"] = _facets(producer, {"subset": {"outputCondition": _partitions(range(day, day + 1))}})
    return dataset


def _dataset(producer: str, table: Table, extra: Json) -> Json:
    name = _spark_name(table) if producer == SPARK else table_name(table)
    facets = {"dataSource": {"name": name["namespace"], "uri": name["namespace"]}, "schema": _schema(table), **extra}
    if name["namespace"] == LAKE:
        facets["symlinks"] = {"identifiers": [{**table_name(table), "type": "TABLE"}]}
    return {**name, "facets": _facets(producer, facets)}


def _spark_name(table: Table) -> Json:
    if table.in_lake:
        return {"namespace": LAKE, "name": "warehouse/" + table.name.replace(".", ".db/")}
    return table_name(table)


def _schema(table: Table) -> Json:
    keys = [{"name": "ds", "type": "date"}, {"name": "id", "type": "bigint"}]
    return {"fields": keys + [{"name": column, "type": "numeric"} for column in table.columns]}


def _field(dataset: Json, column: str, kind: str, subtype: str = "TRANSFORMATION") -> Json:
    how = {"type": kind, "subtype": subtype, "masking": False}
    return {**dataset, "field": column, "transformations": [how]}


def _partitions(days: range) -> Json:
    return {"type": "partition", "partitions": [{"dimensions": {"ds": _date(day)}} for day in days]}


def _dag_info(dag: Dag) -> Json:
    timetable = {"expression": f"0 {3 * dag.layer} * * *", "timezone": "UTC"}
    return {"dag_id": dag.dag_id, "owner": _owner(dag), "tags": str([dag.priority]), "timetable": timetable}


def _dag_run_info(run: DagRun) -> Json:
    return {
        "conf": {},
        "dag_id": run.dag.dag_id,
        "run_id": airflow_run_id(run.day),
        "run_type": "scheduled",
        "clear_number": run.clear_number,
        "logical_date": _midnight(run.day).isoformat(),
        "run_after": _midnight(run.day + 1).isoformat(),
        "data_interval_start": _midnight(run.day).isoformat(),
        "data_interval_end": _midnight(run.day + 1).isoformat(),
        "start_date": run.start.isoformat(),
    }


def _airflow_run_facets(run: DagRun) -> Json:
    interval = {
        "nominalStartTime": _midnight(run.day).isoformat(),
        "nominalEndTime": _midnight(run.day + 1).isoformat(),
    }
    engine = {"name": "Airflow", "version": "3.3.2", "openlineageAdapterVersion": "2.20.3"}
    return {"nominalTime": interval, "processing_engine": engine}


def _airflow_job_facets(dag: Dag, kind: str) -> Json:
    tags = [{"key": dag.priority, "value": dag.priority, "source": "AIRFLOW"}]
    return {**_job_type("AIRFLOW", kind), "ownership": {"owners": [{"name": _owner(dag)}]}, "tags": {"tags": tags}}


def _job_type(integration: str, kind: str) -> Json:
    processing = "NONE" if kind == "APPLICATION" else "BATCH"
    return {"jobType": {"integration": integration, "jobType": kind, "processingType": processing}}


def _operator(task: Task) -> str:
    return {
        "sql": "airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator",
        "spark": "airflow.providers.apache.spark.operators.spark_submit.SparkSubmitOperator",
        "python": "airflow.providers.standard.operators.python.PythonOperator",
        "empty": "airflow.providers.standard.operators.empty.EmptyOperator",
    }[task.engine]


def _downstream(task: Task) -> list[str]:
    return [other.task_id for other in task.dag.tasks if task in other.upstream]


def _owner(dag: Dag) -> str:
    return f"team-{dag.domain:03}"


def _event(producer: str, kind: str, time: datetime, ref: Json, run_facets: Json, job_facets: Json) -> Json:
    return {
        "eventTime": time.isoformat(),
        "eventType": kind,
        "inputs": [],
        "job": {**ref["job"], "facets": _facets(producer, job_facets)},
        "outputs": [],
        "producer": producer,
        "run": {**ref["run"], "facets": _facets(producer, run_facets)},
        "schemaURL": f"{SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
    }


def _facets(producer: str, bodies: Json) -> Json:
    return {name: {"_producer": producer, "_schemaURL": _schema_url(name), **body} for name, body in bodies.items()}


def _schema_url(facet: str) -> str:
    if schema := FACET_SCHEMAS.get(facet):
        return f"{SPEC}/facets/{schema}.json#/$defs/{schema.partition('/')[2]}"
    return f"{SPEC}/2-0-2/OpenLineage.json#/$defs/BaseFacet"


def _ref(run_id: str, namespace: str, name: str) -> Json:
    return {"run": {"runId": run_id}, "job": {"namespace": namespace, "name": name}}


def _uuid(time: datetime, *parts: object) -> str:
    """A UUIDv7. As in the Airflow provider, its clock may be the logical date, not the time of the run."""
    clock = f"{int(time.timestamp() * 1000):012x}"
    rest = hashlib.sha256(repr((clock, parts)).encode()).hexdigest()
    return f"{clock[:8]}-{clock[8:]}-7{rest[:3]}-8{rest[3:6]}-{rest[6:18]}"


def _midnight(day: int) -> datetime:
    return EPOCH + timedelta(days=day)


def _date(day: int) -> str:
    return _midnight(day).date().isoformat()
