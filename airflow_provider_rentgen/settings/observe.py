"""Settings of what is observed inside tasks."""

from airflow_provider_rentgen.settings import Setting, yes_or_no

OBSERVE_TASKS = Setting(
    "observe_tasks",
    yes_or_no,
    "true",
    "Whether tasks report the shapes of the SQL that they run through SQLAlchemy, database drivers, psql and mysql.",
)
