"""Where in Kafka the events are."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from airflow_provider_rentgen.errors import InputError

DEFAULT_TOPIC = "openlineage"


@dataclass(frozen=True)
class Topic:
    name: str
    client_config: dict[str, str] = field(repr=False)  # librdkafka's properties, passwords among them

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]{1,249}", self.name, re.ASCII):
            raise InputError(f"{self.name!r} cannot name a Kafka topic. Use letters, digits, '.', '_' and '-'.")

    @property
    def servers(self) -> str:
        return self.client_config["bootstrap.servers"]
