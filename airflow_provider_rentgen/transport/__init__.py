"""Gets events out of a task quickly and safely. It loads for every event, so it imports little, and late."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from airflow_provider_rentgen.transport.openlineage import RentgenTransport

__all__ = ["RentgenTransport"]


def __getattr__(name: str) -> object:
    # Commands use the spool and the buffers, and OpenLineage's client is slow to import.
    if name != "RentgenTransport":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from airflow_provider_rentgen.transport.openlineage import RentgenTransport

    return RentgenTransport
