"""What the store lacks of the DAG runs that Airflow has recorded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from airflow_provider_rentgen.events.model import dag_run_key, job_id
from airflow_provider_rentgen.ingest.census.records import DagRunRecord, Try
from airflow_provider_rentgen.store.database import Database, id_array, queries

ROUNDING = timedelta(seconds=1)
# A DAG run that is deleted and made again repeats its tries' numbers and ids. An end from well before a try's start
# is that of such a namesake.
NAMESAKE_GAP = timedelta(minutes=1)


class StoredRun(NamedTuple):
    run_id: str
    has_start: bool
    ended_at: datetime | None
    failed_at: datetime | None
    has_parent: bool
    is_resumed: bool


@dataclass(slots=True)
class MissingTry:
    recorded: Try
    stored: StoredRun | None
    lacks_start: bool
    lacks_end: bool


@dataclass(slots=True)
class MissingRun:
    """A DAG run of which something is not stored."""

    recorded: DagRunRecord
    lacks_start: bool
    lacks_end: bool
    tries: list[MissingTry]

    @property
    def newest_at(self) -> datetime | None:
        """When the last of the missing events was due."""
        parts: list[MissingRun | MissingTry] = [self, *self.tries]
        starts = [part.recorded.started_at for part in parts if part.lacks_start]
        ends = [part.recorded.ended_at for part in parts if part.lacks_end]
        return max(filter(None, starts + ends), default=None)


def find_missing(
    database: Database, namespace: str, runs: Sequence[DagRunRecord], kept_since: datetime
) -> Iterator[MissingRun]:
    """Tries that ended before `kept_since` are not missed: retention has dropped them."""
    keys = [dag_run_key(namespace, run.dag_id, run.run_id) for run in runs]
    stored: dict[tuple[int, int, int | None, int | None], list[StoredRun]] = defaultdict(list)
    for key, job, map_index, number, *rest in database.rows(queries("census")["stored_runs"], keys=id_array(keys)):
        stored[key, job, map_index, number].append(StoredRun(*rest))
    for key, run in zip(keys, runs, strict=True):
        tries = []
        for one in run.tries:
            found = stored.get((key, job_id(namespace, f"{run.dag_id}.{one.task_id}"), one.map_index, one.number), [])
            if (one.ended_at is None or one.ended_at >= kept_since) and (missing := _compare_try(one, found)):
                tries.append(missing)
        passes = stored.get((key, job_id(namespace, run.dag_id), None, None), [])
        ends = [each.ended_at for each in passes if each.ended_at]
        lacks_end = run.ended_at is not None and run.ended_at >= kept_since and not _any_since(ends, run.ended_at)
        # Airflow 3 sends no START after a clear, so that of any pass will do: they all bring the task graph.
        lacks_graph = not any(each.has_start for each in passes)
        lacks_start = run.started_at is not None and run.started_at >= kept_since and (lacks_end or lacks_graph)
        if tries or lacks_start or lacks_end:
            yield MissingRun(run, lacks_start, lacks_end, tries)


def _compare_try(one: Try, found: list[StoredRun]) -> MissingTry | None:
    # Marking a failed try a success sends COMPLETE. Without its FAIL, that would pass for a repair.
    ends = [end for each in found if (end := each.failed_at if one.outcome == "failed" else each.ended_at)]
    has_end = _any_since(ends, one.started_at - NAMESAKE_GAP)
    lacks_start = not any(each.has_start for each in found)
    # No event says "skipped". As on Airflow 2, such a try has only a START, and its DAG run's end tells the rest.
    lacks_end = one.outcome not in ("running", "skipped") and not has_end
    lacks_mark = one.resumed and not any(each.is_resumed for each in found)
    if lacks_start or lacks_end or lacks_mark:
        return MissingTry(one, found[0] if found else None, lacks_start, lacks_end)
    return None


def _any_since(times: list[datetime], since: datetime) -> bool:
    return any(time >= since - ROUNDING for time in times)
