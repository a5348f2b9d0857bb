"""The trigger of the sensor."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack

from airflow_provider_rentgen.triggers.polling import PollingTrigger


class CleanInputsTrigger(PollingTrigger):
    """Takes `gate`, the fields of a `recovery.holds.Gate`. It goes by stored plans, so the task checks again."""

    def connect(self, resources: ExitStack) -> Callable[[], bool]:
        from airflow_provider_rentgen import connect
        from airflow_provider_rentgen.recovery import holds

        gate = holds.Gate(**self.arguments["gate"])

        def poll() -> bool:
            # Hundreds of sensors may wait at once, so none keeps a connection.
            with connect.open_database() as database:
                return not holds.update(connect.incidents(database), gate, connect.planner(database).usual_inputs)

        return poll
