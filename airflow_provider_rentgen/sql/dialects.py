"""The sqlglot dialect for a dataset's namespace."""

from __future__ import annotations

DIALECTS = {
    "postgres": "postgres",
    "postgresql": "postgres",
    "snowflake": "snowflake",
    "bigquery": "bigquery",
    "redshift": "redshift",
    "trino": "trino",
    "presto": "presto",
    "athena": "trino",
    "awsathena": "trino",
    "databricks": "databricks",
    "unitycatalog": "databricks",
    "mysql": "mysql",
    "mariadb": "mysql",
    **dict.fromkeys(("spark", "hive", "iceberg", "delta", "dbfs", "hdfs", "file"), "spark"),
    **dict.fromkeys(("s3", "s3a", "gs", "abfs", "abfss", "wasbs"), "spark"),
}
DEFAULT_SCHEMAS = {"duckdb": "main", "mssql": "dbo", "postgres": "public", "redshift": "public", "snowflake": "PUBLIC"}


def dialect_of(namespace: str) -> str | None:
    """Also takes a dialect's name, as in the `sql` facet. None stands for standard SQL."""
    lowered = namespace.lower()
    return "spark" if lowered.startswith("arn:aws:glue") else DIALECTS.get(lowered.partition(":")[0])


def grammar_of(namespace: str) -> str:
    """For listing tables, which sqlglot can do in more dialects than are analysed. It may not know the result."""
    system = namespace.lower().partition(":")[0]
    return dialect_of(namespace) or {"mssql": "tsql"}.get(system, system)
