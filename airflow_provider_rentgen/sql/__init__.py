"""What a SQL script reads, writes, filters and replaces. No I/O, and sqlglot loads only when a script is parsed."""

from airflow_provider_rentgen.sql.analysis import Analysis, TableRead, TableWrite
from airflow_provider_rentgen.sql.dialects import dialect_of
from airflow_provider_rentgen.sql.origins import Origin
from airflow_provider_rentgen.sql.shapes import analyse
from airflow_provider_rentgen.sql.skimming import kind_of

__all__ = ["Analysis", "Origin", "TableRead", "TableWrite", "analyse", "dialect_of", "kind_of"]
