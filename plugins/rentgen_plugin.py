"""Copy this into Airflow's plugins folder if your deployment does not read entry points. Harmless if it does."""

from importlib.metadata import entry_points

# Airflow 3 reports a plugin that is found twice as an import error.
if not entry_points(group="airflow.plugins", name="rentgen"):
    from airflow_provider_rentgen.plugin import RentgenPlugin  # noqa: F401
