"""One spelling for each dataset, whichever producer or person names it.

Ids are hashes of these names, so a change here needs a migration that rebuilds the stored facts.
"""

from __future__ import annotations

import functools
import re
from typing import Any
from urllib.parse import unquote

UNKNOWN_NAMESPACE = "unknown"
ASSET_NAMESPACE = "asset"  # for Airflow assets that have a name and no URI

SCHEME_SPELLINGS = {
    "abfs": "abfss",
    "gcs": "gs",
    "postgresql": "postgres",
    "s3a": "s3",
    "s3n": "s3",
    "sqlserver": "mssql",
    "wasb": "wasbs",
}
DEFAULT_PORTS = {"hive": 9083, "mssql": 1433, "mysql": 3306, "oracle": 1521, "postgres": 5432, "redshift": 5439}
OBJECT_STORES = {"abfss", "gs", "oss", "s3", "wasbs"}
FILE_SYSTEMS = {"dbfs", "file", "ftp", "hdfs", "sftp", "viewfs"}
# These ignore the case of names that are not quoted, and producers pass on whatever the query had.
UPPER_CASE = {"oracle", "snowflake"}
LOWER_CASE = {"awsathena", "databricks", "duckdb", "hive", "mssql", "redshift", "spark", "trino", "unitycatalog"}
# Airflow's asset URIs for these part the table's name with slashes.
TABLE_STORES = {*DEFAULT_PORTS, *UPPER_CASE, *LOWER_CASE, "bigquery", "clickhouse"}

_URI = re.compile(r"(?:jdbc:)?([a-z][a-z0-9+.-]*):(?://([^/]*)|(?=/))(.*)", re.IGNORECASE | re.DOTALL)
_PARTITION = re.compile(r"(\w+)=(.*)")
_GLOB = re.compile(r"[*?\[{]")


def normalise(namespace: str, name: str) -> tuple[str, str]:
    return locate(namespace, name)[:2]


def locate(namespace: str, name: str) -> tuple[str, str, dict[str, str] | None]:
    """The normal name, and the partition values of the part of it that a path picks out, if it picks one."""
    scheme, namespace, folder = _split_namespace(namespace)
    if scheme in OBJECT_STORES or scheme in FILE_SYSTEMS:
        path, partition = _split_partition([part for part in f"{folder}/{name}".split("/") if part])
        return namespace, (path or "/") if scheme in OBJECT_STORES else f"/{path}", partition
    if scheme in UPPER_CASE:
        name = name.upper()
    elif scheme in LOWER_CASE:
        name = name.lower()
    return namespace + folder, name, None


def partition_condition(values: dict[str, str] | None) -> dict[str, Any] | None:
    """As the `subset` facet would give it."""
    return {"type": "partition", "partitions": [{"dimensions": values}]} if values else None


def from_uri(uri: str) -> tuple[str, str]:
    return normalise(*split_uri(uri))


def split_uri(uri: str) -> tuple[str, str]:
    """The namespace and name that OpenLineage gives to an Airflow asset, before they are normalised."""
    match = _URI.fullmatch(uri)
    if not match:
        return ASSET_NAMESPACE, uri
    scheme, authority, path = match[1].lower(), match[2] or "", match[3].partition("?")[0].strip("/")
    if scheme == "bigquery":
        return scheme, f"{authority}.{path}".strip(".").replace("/", ".")
    if SCHEME_SPELLINGS.get(scheme, scheme) in TABLE_STORES:
        path = path.replace("/", ".")
    return f"{scheme}://{authority}", path or "/"


def full_name(namespace: str, name: str) -> str:
    return f"{namespace}/{name.lstrip('/')}"


def name_in_sql(name: str) -> str:
    """Glue writes `table/DATABASE/TABLE`, and Spark with no metastore puts a folder in front."""
    return name.removeprefix("table/").replace("/", ".") if name.startswith("table/") else name.rpartition("/")[2]


def is_path(namespace: str) -> bool:
    scheme = namespace.partition(":")[0]
    return scheme in OBJECT_STORES or scheme in FILE_SYSTEMS


@functools.lru_cache(maxsize=1024)
def _split_namespace(namespace: str) -> tuple[str, str, str]:
    """Its scheme, its normal form up to the authority, and any path that follows."""
    match = _URI.fullmatch(namespace)
    if not match:
        return namespace.partition(":")[0].lower(), namespace.rstrip("/") or namespace, ""
    scheme = SCHEME_SPELLINGS.get(match[1].lower(), match[1].lower())
    authority = match[2] or ""
    if scheme not in ("abfss", "wasbs"):  # theirs is container@account; elsewhere it is a login
        authority = authority.rpartition("@")[2]
    authority = authority.lower()
    if authority and scheme in DEFAULT_PORTS and not re.search(r":\d+$", authority):
        authority += f":{DEFAULT_PORTS[scheme]}"
    return scheme, f"{scheme}://{authority}" if authority else scheme, match[3].rstrip("/")


def _split_partition(parts: list[str]) -> tuple[str, dict[str, str] | None]:
    """`orders/dt=1/part-0.parquet` and `orders/*.csv` both lie in the dataset `orders`."""
    end = len(parts)
    if end > 1 and "=" not in parts[-1] and (_GLOB.search(parts[-1]) or ("." in parts[-1] and "=" in parts[-2])):
        end -= 1
    values = {}
    while end > 1:
        if match := _PARTITION.fullmatch(parts[end - 1]):
            if not _GLOB.search(match[2]):
                values[match[1]] = unquote(match[2])
        elif not _GLOB.search(parts[end - 1]):
            break
        end -= 1
    return "/".join(parts[:end]), values if end < len(parts) else None
