"""Reads CSV files by the names in their header. Spark alone goes by position, and takes what it finds."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_

from msgspec.structs import replace
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from airflow_provider_rentgen.pipelines.engine.columns import as_declared, column, refuse
from airflow_provider_rentgen.pipelines.mistakes import in_field
from airflow_provider_rentgen.pipelines.steps import Read

DIALECT = {"escape": '"', "multiLine": "true"}  # RFC 4180, which is not Spark's default

_DELIMITERS = ",;\t|"
_HEAD_LINES = 30
_UNREADABLE = "\ufffd"
_BROKEN_ROW = "_corrupt_record"


@dataclass(frozen=True)
class _Header:
    delimiter: str
    cells: list[str]
    rows_above: int


def read_csv(spark: SparkSession, reader: DataFrameReader, path: str, step: Read) -> DataFrame:
    # Nothing splits or quotes here, so that each row is a line.
    lines = spark.read.csv(path, "line string", sep="\x01", quote="", multiLine=True, encoding=step.encoding)
    in_folders = {name.lower() for name in [*step.partition, *lines.columns[1:]]}
    in_file = [name for name in step.columns if name.lower() not in in_folders]
    header = _find_header([row[0] or "" for row in lines.head(_HEAD_LINES)], in_file, step)
    if len(lines.inputFiles()) > 1:
        _check_other_files(lines, header)
    names = _field_names(header, in_file)
    frame = reader.options(**DIALECT).csv(
        path,
        T.StructType([T.StructField(name, T.StringType()) for name in [*names, _BROKEN_ROW]]),
        sep=header.delimiter,
        encoding=step.encoding,
        header=not header.rows_above,
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        columnNameOfCorruptRecord=_BROKEN_ROW,
    )
    if header.rows_above:
        # Spark passes over some blank lines, so the header's place is found again among the rows that it gives.
        rows = [[_key(cell or "") for cell in row[: len(names)]] for row in frame.head(_HEAD_LINES)]
        frame = frame.offset(rows.index(list(map(_key, header.cells))) + 1)
    return _typed(frame, dict(zip(names, header.cells, strict=True)), replace(step, delimiter=header.delimiter))


def _check_other_files(lines: DataFrame, header: _Header) -> None:
    first_lines = lines.groupBy(F.col("_metadata.file_name"), F.col("_metadata.file_path")).agg(
        F.first("line").alias("line")
    )
    for line, file in first_lines.groupBy("line").agg(F.min("file_name")).head(_HEAD_LINES):
        if list(map(_key, _rows([line or ""], header.delimiter)[0])) != list(map(_key, header.cells)):
            raise in_field("path", f"each of its files must start with the same header, but {file} has {line!r:.500}.")


def _typed(frame: DataFrame, titles: dict[str, str], step: Read) -> DataFrame:
    names = list(titles)
    # Exports that were joined end to end repeat their header.
    repeats = reduce(and_, (F.coalesce(column(name), F.lit("")) == title.strip() for name, title in titles.items()))
    has_content = reduce(or_, (column(name).isNotNull() for name in names))
    wanted = F.concat_ws(" ", *(column(name) for name in step.columns))
    advice = f", which is not {step.encoding}. Save it as UTF-8, or give the step its encoding, such as windows-1252."
    unlike = f", which does not have the header's {len(names)} fields. Look for a stray delimiter or quote."
    keep = (
        F.when(~has_content | (repeats & F.lit(len(names) > 1)), False)
        .when(F.col(_BROKEN_ROW).isNotNull(), refuse(step, "the file holds the row", F.trim(_BROKEN_ROW), unlike))
        .when(wanted.contains(_UNREADABLE), refuse(step, "the file holds the text", wanted, advice))
        .otherwise(True)
    )
    return as_declared(frame.where(keep), step)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip("\ufeff").strip()).casefold()


def _find_header(lines: list[str], wanted: list[str], step: Read) -> _Header:
    if not lines:
        raise in_field("path", "the file is empty, without even a header.")
    keys = {_key(name) for name in wanted}
    candidates = [
        _Header(delimiter, cells, number)
        for delimiter in step.delimiter or _DELIMITERS
        for number, cells in enumerate(_rows(lines, delimiter))
    ]
    best = max(candidates, key=lambda found: (len(keys & set(map(_key, found.cells))), -found.rows_above))
    if missing := [name for name in wanted if _key(name) not in map(_key, best.cells)]:
        if any(_UNREADABLE in cell or "\0" in cell for cell in best.cells):
            raise in_field("encoding", f"the file is not {step.encoding}. Save it as UTF-8, or give its encoding.")
        raise in_field("columns", f"the file has no column {missing[0]!r}. Its header reads {str(best.cells)[:500]}.")
    return best


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        text = (line.removeprefix("\ufeff") + "\n" for line in lines)
        return list(csv.reader(text, delimiter=delimiter, skipinitialspace=delimiter != " "))
    except csv.Error:
        return [lines[:1]]


def _field_names(header: _Header, wanted: list[str]) -> list[str]:
    by_key = {_key(name): name for name in wanted}
    keys = [_key(cell) for cell in header.cells]
    names = [
        by_key.get(key) or (cell.strip() if key and keys.count(key) == 1 else f"_c{position}")
        for position, (key, cell) in enumerate(zip(keys, header.cells, strict=True))
    ]
    if twice := next((name for name in wanted if names.count(name) > 1), None):
        raise in_field("columns", f"the file's header has {twice!r} twice. Rename one.")
    return names
