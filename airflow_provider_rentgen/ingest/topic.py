"""Where in Kafka the events are, and clients for it whose failures name their cause."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from airflow_provider_rentgen.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from confluent_kafka import KafkaError

Client = TypeVar("Client")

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

    @property
    def source(self) -> str:
        """Its name in dead letters, gaps and blind spots."""
        return f"kafka:{self.name}"


class KafkaClients:
    """librdkafka retries in silence and then says only "timed out". This keeps the cause that it gave on the way."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self._cause: str | None = None

    def make(
        self,
        kind: Callable[[dict[str, Any]], Client],
        defaults: Mapping[str, str],
        required: Mapping[str, str] | None = None,
    ) -> Client:
        from confluent_kafka import KafkaException

        config = {"client.id": "rentgen", "log_level": "0", **defaults, **self.topic.client_config}
        try:
            return kind({**config, **(required or {}), "error_cb": self._note})
        except (KafkaException, TypeError, ValueError) as error:
            cause = error.args[0].str() if isinstance(error, KafkaException) else error
            raise InputError(f"Kafka's client refuses its settings: {cause}. Correct the connection.") from None

    def failure(self, error: KafkaError | None = None) -> UnavailableError:
        from_broker = error is not None and error.code() > 0
        cause = (not from_broker and self._cause) or (error.str() if error is not None else "no answer in time")
        return UnavailableError(
            f"Cannot use the topic {self.topic.name} at {self.topic.servers}: {cause.rstrip('.')}. "
            "Check that Kafka is up, that the topic exists, and the connection's address and credentials."
        )

    def _note(self, error: KafkaError) -> None:
        if error.name() != "_ALL_BROKERS_DOWN":
            self._cause = error.str()
