"""Lineage inside Apache Airflow: which tasks must rerun after bad data, and in what order."""

__version__ = "0.1.0"
