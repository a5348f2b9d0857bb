"""Folds events into rows, by the same minimum, maximum and union that the database merges them with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Any

import msgspec

from airflow_provider_rentgen.events.model import DagRun, Event, Job, Mention, Parent, StoredFacet
from airflow_provider_rentgen.store.archive import ChunkWriter
from airflow_provider_rentgen.store.database import copy_text, id_array

Facets = tuple[StoredFacet, ...]


class _Run(msgspec.Struct, gc=False):
    first_at: datetime
    last_at: datetime
    facets: Facets
    map_index: int | None = None
    try_number: int | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    failed_at: datetime | None = None
    aborted_at: datetime | None = None


class _Access(msgspec.Struct, gc=False):
    first_at: datetime
    last_at: datetime
    facets: Facets
    row_count: int | None
    byte_count: int | None
    failed_checks: int | None


class Rows(msgspec.Struct):
    """A batch as it goes to the database."""

    months: set[date]
    tables: dict[str, bytes]  # for COPY, by the name of the staging table


class Batch:
    def __init__(self) -> None:
        self.archive = ChunkWriter()
        # A run whose events disagree about its job, parent or DAG run gets a row for each version, and the
        # database merges those as it would across batches.
        self._runs: dict[tuple[str, date, int, Parent | None, DagRun | None], _Run] = {}
        self._accesses: dict[tuple[str, int, bool, date, int], _Access] = {}
        self._declared: list[Event] = []
        self._jobs: dict[Job, datetime] = {}
        self._mentions: dict[Mention, datetime] = {}

    def add(self, event: Event) -> None:
        time, job = event.time, event.job
        mentions = self._mentions
        for mention in (event.subject,) if event.subject else event.inputs + event.outputs:
            if mentions.setdefault(mention, time) < time:
                mentions[mention] = time
        if job is None:
            return
        if self._jobs.setdefault(job, time) < time:
            self._jobs[job] = time
        if event.run_id is None:
            self._declared.append(event)
            return
        day = time.date()
        self._add_run(event, event.run_id, day, job.id)
        for mention in event.inputs:
            self._add_access((event.run_id, mention.dataset.id, False, day, job.id), mention, time)
        for mention in event.outputs:
            self._add_access((event.run_id, mention.dataset.id, True, day, job.id), mention, time)

    def _add_run(self, event: Event, run_id: str, day: date, job_id: int) -> None:
        time, key = event.time, (run_id, day, job_id, event.parent, event.dag_run)
        run = self._runs.get(key)
        if run is None:
            run = self._runs[key] = _Run(time, time, event.facets, event.map_index, event.try_number)
        else:
            run.first_at, run.last_at = min(run.first_at, time), max(run.last_at, time)
            run.facets = _union(run.facets, event.facets)
            run.map_index = _greatest(run.map_index, event.map_index)
            run.try_number = _greatest(run.try_number, event.try_number)
        if event.type == "START":
            run.started_at = min(run.started_at or time, time)
        elif event.type == "COMPLETE":
            run.completed_at = max(run.completed_at or time, time)
        elif event.type == "FAIL":
            run.failed_at = max(run.failed_at or time, time)
        elif event.type == "ABORT":
            run.aborted_at = max(run.aborted_at or time, time)

    def _add_access(self, key: tuple[str, int, bool, date, int], mention: Mention, time: datetime) -> None:
        access = self._accesses.get(key)
        if access is None:
            self._accesses[key] = _Access(
                time, time, mention.facets, mention.row_count, mention.byte_count, mention.failed_checks
            )
            return
        access.first_at, access.last_at = min(access.first_at, time), max(access.last_at, time)
        access.facets = _union(access.facets, mention.facets)
        access.row_count = _greatest(access.row_count, mention.row_count)
        access.byte_count = _greatest(access.byte_count, mention.byte_count)
        access.failed_checks = _greatest(access.failed_checks, mention.failed_checks)

    def rows(self) -> Rows:
        chunks = self.archive.finish()
        dimensions = _Dimensions()
        for job, time in self._jobs.items():
            dimensions.add_job(job, time)
        for mention, time in self._mentions.items():
            dimensions.add_mention(mention, time)
        tables = {
            "new_run": copy_text(self._run_rows(dimensions)),
            "new_access": copy_text(self._access_rows()),
            "new_declared": copy_text(self._declared_rows(dimensions)),
            "new_chunk": copy_text(chunk.row() for chunk in chunks),
            **dimensions.tables(),
        }
        days = {key[1] for key in self._runs} | {chunk.first_at.date() for chunk in chunks}
        return Rows({day.replace(day=1) for day in days}, tables)

    def _run_rows(self, dimensions: _Dimensions) -> Iterator[tuple[Any, ...]]:
        for (run_id, day, job_id, parent, dag_run), run in self._runs.items():
            dimensions.add_facets(run.facets, run.last_at)
            if parent and parent.job:
                dimensions.add_job(parent.job, run.last_at, with_traits=False)
            yield (
                run_id,
                day,
                run.first_at,
                run.started_at,
                run.last_at,
                run.completed_at,
                run.failed_at,
                run.aborted_at,
                job_id,
                *((parent.run_id, parent.job and parent.job.id, parent.root_id) if parent else (None, None, None)),
                run.map_index,
                run.try_number,
                _id_array(run.facets),
                *_dag_run_cells(dag_run),
            )

    def _access_rows(self) -> Iterator[tuple[Any, ...]]:
        for key, access in self._accesses.items():
            counts = (access.row_count, access.byte_count, access.failed_checks)
            yield (*key, access.first_at, access.last_at, *counts, _id_array(access.facets))

    def _declared_rows(self, dimensions: _Dimensions) -> Iterator[tuple[Any, ...]]:
        for event in self._declared:
            assert event.job
            dimensions.add_facets(event.facets, event.time)
            # These exist only by declaration, so one with no datasets withdraws them. For another job, such an
            # event may just bring a description.
            if event.job.kind in ("view", "dashboard", "service") or event.job.integration == "RENTGEN":
                yield None, None, event.job.id, event.time, None
            for is_write, mentions in ((False, event.inputs), (True, event.outputs)):
                for mention in mentions:
                    facets = mention.facets + event.facets if is_write else mention.facets
                    yield mention.dataset.id, is_write, event.job.id, event.time, _id_array(facets)


class _Dimensions:
    """Jobs, datasets and facets, each with the newest time at which it was used."""

    def __init__(self) -> None:
        self._jobs: dict[Job, datetime] = {}
        self._datasets: dict[tuple[int, str, str], datetime] = {}
        self._facets: dict[StoredFacet, datetime] = {}
        self._traits: dict[tuple[int, StoredFacet], datetime] = {}
        self._aliases: set[tuple[int, int]] = set()

    def add_job(self, job: Job, time: datetime, *, with_traits: bool = True) -> None:
        _touch(self._jobs, (job,), time)
        if with_traits:
            self._add_traits(job.id, job.traits, time)

    def add_mention(self, mention: Mention, time: datetime) -> None:
        own = mention.dataset
        _touch(self._datasets, [(named.id, named.namespace, named.name) for named in (own, *mention.aliases)], time)
        self._aliases.update((own.id, alias.id) for alias in mention.aliases if alias.id != own.id)
        self._add_traits(own.id, mention.traits, time)
        self.add_facets(mention.facets, time)

    def add_facets(self, facets: Facets, time: datetime) -> None:
        _touch(self._facets, facets, time)

    def _add_traits(self, owner_id: int, traits: Facets, time: datetime) -> None:
        if traits:
            _touch(self._traits, [(owner_id, trait) for trait in traits], time)
            self.add_facets(traits, time)

    def tables(self) -> dict[str, bytes]:
        return {
            "new_job": copy_text(
                (job.id, job.namespace, job.name, job.kind, job.integration, job.dag_id, job.task_id, time)
                for job, time in self._jobs.items()
            ),
            "new_dataset": copy_text((*dataset, time.date()) for dataset, time in self._datasets.items()),
            "new_facet": copy_text(
                (facet.id, facet.kind, facet.body, time.date()) for facet, time in self._facets.items()
            ),
            "new_trait": copy_text(
                (owner, facet.kind, time, facet.id) for (owner, facet), time in self._traits.items()
            ),
            "new_alias": copy_text(self._aliases),
        }


def _dag_run_cells(run: DagRun | None) -> tuple[object, ...]:
    if run is None:
        return (None,) * 6
    return run.key, run.run_id, run.logical_at, run.interval_start, run.interval_end, run.run_after


def _touch(seen: dict[Any, datetime], keys: Iterable[object], time: datetime) -> None:
    for key in keys:
        if seen.setdefault(key, time) < time:
            seen[key] = time


def _greatest(one: int | None, other: int | None) -> int | None:
    return other if one is None or (other is not None and other > one) else one


def _union(held: Facets, new: Facets) -> Facets:
    return held if held == new else tuple({facet.id: facet for facet in held + new}.values())


def _id_array(facets: Facets) -> str:
    return id_array(sorted({facet.id for facet in facets}))
