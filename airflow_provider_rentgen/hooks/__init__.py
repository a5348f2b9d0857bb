"""Airflow connections, turned into the plain values that the rest of the package takes."""
