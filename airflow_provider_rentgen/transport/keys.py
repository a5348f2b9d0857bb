"""Kafka's key for an event, as OpenLineage's own transport makes it: a tree of runs stays in one partition."""

from __future__ import annotations

import msgspec


class _Name(msgspec.Struct):
    namespace: str = ""
    name: str = ""


class _Root(msgspec.Struct):
    job: _Name | None = None


class _Parent(_Root):
    root: _Root | None = None


class _Facets(msgspec.Struct):
    parent: _Parent | None = None


class _Part(_Name):
    facets: _Facets | None = None


class _Event(msgspec.Struct):
    run: _Part | None = None
    job: _Part | None = None
    dataset: _Name | None = None


_DECODER = msgspec.json.Decoder(_Event)


def message_key(data: bytes) -> str | None:
    """None for what cannot be read. It is sent all the same, and ingest says what is wrong with it."""
    try:
        event = _DECODER.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    if event.job is None:
        return _key("dataset", event.dataset) if event.dataset else None
    if event.run is None:
        return _key("job", event.job)
    for part in (event.run, event.job):
        if part.facets and (parent := part.facets.parent):
            top = (parent.root or parent).job
            return _key("run", top if top and top.namespace and top.name else event.job)
    return _key("run", event.job)


def _key(kind: str, named: _Name) -> str:
    return f"{kind}:{named.namespace}/{named.name}"
