"""What Airflow lists about this provider. It is read before Airflow's configuration, so it imports no Airflow."""

from __future__ import annotations

from typing import Any

from airflow_provider_rentgen import __version__
from airflow_provider_rentgen.settings import SECTION, all_settings

CONNECTION_TYPES = {
    "rentgen": "database.RentgenHook",
    "rentgen_kafka": "kafka.RentgenKafkaHook",
    "rentgen_airflow_api": "airflow_api.RentgenAirflowApiHook",
}


def get_provider_info() -> dict[str, Any]:
    options = {
        setting.name: {
            "description": setting.description,
            "version_added": None,
            "type": "string",
            "example": None,
            # Airflow formats defaults, to fill in names such as {AIRFLOW_HOME}.
            "default": setting.default.replace("{", "{{").replace("}", "}}"),
            "sensitive": setting.sensitive,
        }
        for setting in all_settings()
    }
    return {
        "package-name": "airflow-provider-rentgen",
        "name": "Rentgen",
        "description": "Lineage inside Airflow: which tasks must rerun after bad data, and in what order.",
        "versions": [__version__],
        "connection-types": [
            {"connection-type": name, "hook-class-name": f"{__package__}.hooks.{hook}"}
            for name, hook in CONNECTION_TYPES.items()
        ],
        "cli": [f"{__package__}.cli.airflow_command.commands"],
        "config": {SECTION: {"description": "Lineage, rerun plans and recovery.", "options": options}},
    }
