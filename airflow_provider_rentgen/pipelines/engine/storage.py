"""Reads sources and writes sinks."""

from __future__ import annotations

import uuid
from functools import reduce
from operator import and_
from typing import Any
from urllib.parse import unquote, urlsplit

from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from airflow_provider_rentgen.pipelines import locations
from airflow_provider_rentgen.pipelines.engine import csv_files
from airflow_provider_rentgen.pipelines.engine.columns import column, convert, quoted, type_of
from airflow_provider_rentgen.pipelines.mistakes import in_field
from airflow_provider_rentgen.pipelines.parameters import sql_text
from airflow_provider_rentgen.pipelines.steps import Read, Write

# Spark's defaults trim text and round times to milliseconds.
_TIMES = {"timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"}
_WRITE_OPTIONS = {
    "csv": {**csv_files.DIALECT, **_TIMES, "header": "true"}
    | {"ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"},
    "json": _TIMES,
    "parquet": {},
}


def read(spark: SparkSession, step: Read) -> DataFrame:
    if step.table:
        frame = spark.table(step.table).where(in_partition(step))
    else:
        path = locations.partition_path(step)
        reader = spark.read.option("basePath", locations.base_path(step)) if step.partition else spark.read
        if step.format == "csv":
            return csv_files.read_csv(spark, reader, path, step)
        frame = _read_json(spark, reader, path, step) if step.format == "json" else reader.parquet(path)
    if not step.columns:
        return frame
    typed = [
        convert(step, column(name), type_of(frame, name), name, kind).alias(name) for name, kind in step.columns.items()
    ]
    return frame.select(*typed, *(column(name) for name in step.partition if name not in step.columns))


def _read_json(spark: SparkSession, reader: DataFrameReader, path: str, step: Read) -> DataFrame:
    start = spark.read.text(path).select(F.regexp_extract("value", r"[\[{]", 0).alias("bracket"))
    first = start.where("bracket != ''").first()
    reader = reader.option("mode", "FAILFAST").option("multiLine", first is not None and first[0] == "[")
    if step.encoding != "UTF-8":
        reader = reader.option("encoding", step.encoding)
    if step.columns:
        # Single values are read as text, so that they are converted as those of a CSV file are.
        kinds = {name: T.DataType.fromDDL(kind) for name, kind in step.columns.items()}
        fields = [
            T.StructField(name, T.StringType() if isinstance(kind, T.AtomicType) else kind)
            for name, kind in kinds.items()
        ]
        reader = reader.schema(T.StructType(fields))
    return reader.json(path)


def in_partition(step: Read | Write, among: list[str] | None = None) -> Column:
    """Whether a row belongs to the step's partition, going by the columns `among`."""
    names = [name for name in step.partition if among is None or name.lower() in map(str.lower, among)]
    return reduce(and_, (column(name).eqNullSafe(str(step.partition[name])) for name in names), F.lit(True))


def prepare(spark: SparkSession, frame: DataFrame, step: Write) -> None:
    """Refuses a sink whose replacement would destroy more than an earlier run's output."""
    if step.table:
        _prepare_table(spark, frame, step)
        return
    target = locations.partition_path(step)
    path, files = _locate(spark, target)
    own = ("part-", "_", ".", *(f"{name}=" for name in step.split_by[:1]))
    for status in files.listStatus(path) if files.exists(path) else ():
        if not (name := status.getPath().getName()).startswith(own):
            advice = "Give the step its partition" if "=" in name else "Choose a folder of its own"
            raise in_field("path", f"writing to {target} would delete {name}. {advice}, or remove that yourself.")


def _prepare_table(spark: SparkSession, frame: DataFrame, step: Write) -> None:
    table = _table(step)
    if not spark.catalog.tableExists(table):
        for name, value in step.partition.items():
            if name.lower() not in map(str.lower, frame.columns):
                frame = frame.withColumn(name, F.lit(value))
        split = ", ".join(map(quoted, [*step.partition, *step.split_by]))
        layout = f"PARTITIONED BY ({split})" if split else ""
        fields = T.StructType([T.StructField(field.name, field.dataType) for field in frame.schema])
        spark.sql(f"CREATE TABLE IF NOT EXISTS {table} ({fields.toDDL()}) USING {step.format} {layout}")
    held = {name.lower() for name in spark.table(table).columns}
    if differing := held ^ {name.lower() for name in [*frame.columns, *step.partition]}:
        raise in_field("table", f"{step.table} and these rows differ in the columns {', '.join(sorted(differing))}.")
    split_by = [each.name.lower() for each in spark.catalog.listColumns(table) if each.isPartition]
    if set(split_by) != {name.lower() for name in [*step.partition, *step.split_by]}:
        raise in_field("partition", f"{step.table} is partitioned by {split_by}. With split_by, name just those.")


def write(spark: SparkSession, frame: DataFrame, step: Write) -> None:
    frame = frame.drop(*step.partition)
    if step.table:
        view = f"rentgen_{uuid.uuid4().hex}"
        frame.createTempView(view)
        values = ", ".join(f"{quoted(name)} = {sql_text(str(value))}" for name, value in step.partition.items())
        fixed = set(map(str.lower, step.partition))
        names = ", ".join(quoted(name) for name in spark.table(_table(step)).columns if name.lower() not in fixed)
        split = ", ".join(filter(None, [values, *map(quoted, step.split_by)]))
        spark.sql(
            f"INSERT OVERWRITE {_table(step)} {f'PARTITION ({split})' if values else ''} SELECT {names} FROM {view}"
        )
    else:
        writer = frame.write.format(step.format).options(**_WRITE_OPTIONS[step.format]).mode("overwrite")
        writer.save(locations.partition_path(step), partitionBy=step.split_by or None)


def dataset_name(spark: SparkSession, step: Read | Write) -> tuple[str, str] | None:
    """The namespace and name that Spark's listener gives it. None for a view, or for a pattern of paths."""
    if step.table:
        details = spark.sql(f"DESCRIBE TABLE EXTENDED {_table(step)}").collect()
        location = next((row[1] for row in reversed(details) if row[0] == "Location"), None)
    else:
        location = locations.base_path(step)
    if not location or any(character in location for character in "*?[{"):
        return None
    path, files = _locate(spark, location)
    url = urlsplit(files.makeQualified(path).toUri().toString())
    return f"{url.scheme}://{url.netloc}" if url.netloc else url.scheme, unquote(url.path)


def _locate(spark: SparkSession, location: str) -> tuple[Any, Any]:
    """Hadoop's path and its file system, which PySpark does not wrap."""
    path = spark._jvm.org.apache.hadoop.fs.Path(location)  # type: ignore[union-attr]
    return path, path.getFileSystem(spark._jsc.hadoopConfiguration())


def _table(step: Read | Write) -> str:
    return ".".join(map(quoted, (step.table or "").split(".")))
