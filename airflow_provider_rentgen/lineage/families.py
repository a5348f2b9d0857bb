"""Who launched what. Parents may arrive late, never arrive or form a cycle, so this is worked out when asked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from itertools import dropwhile

import msgspec

from airflow_provider_rentgen.events.model import dag_run_key, run_state
from airflow_provider_rentgen.store.database import Row, id_array, queries, text_array
from airflow_provider_rentgen.store.lookups import Lookups
from airflow_provider_rentgen.viewer import UNKNOWN_DAG, Viewer

SQL = queries("lineage")


class Job(msgspec.Struct, gc=False):
    id: int
    namespace: str
    name: str
    kind: str | None
    dag_id: str | None
    task_id: str | None
    parents: list[int]

    @property
    def guarding_dag(self) -> str | None:
        """Whose readers may see it. Work of Airflow's whose events name no DAG could be of any."""
        return self.dag_id or (UNKNOWN_DAG if self.kind in ("task", "dag") else None)


class Jobs:
    """A job's owners are the tasks that launch it, or else the top-level jobs outside Airflow, perhaps itself."""

    def __init__(self, lookups: Lookups, viewer: Viewer) -> None:
        self._lookups = lookups
        self._viewer = viewer
        self._jobs: dict[int, Job] = {}
        self._unheard: dict[int, bool] = {}
        self._owners: dict[int, frozenset[int]] = {}
        self._launched: dict[int, list[int]] = {}
        self._of_dag: dict[str, list[Job]] = {}

    def __getitem__(self, job_id: int) -> Job:
        return self._jobs[job_id]

    def __contains__(self, job_id: int) -> bool:
        return job_id in self._jobs

    def load(self, ids: Iterable[int]) -> None:
        if missing := set(ids).difference(self._jobs):
            self._keep(self._lookups.rows(SQL["jobs_upward"], ids=id_array(missing)))

    def load_families(self, ids: Iterable[int]) -> None:
        """As `load`, and with it the members of their owners."""
        if missing := set(ids).difference(self._launched):
            family = {job.id for job in self._keep(self._lookups.rows(SQL["job_families"], ids=id_array(missing)))}
            children = self._children(family)
            self._launched.update((job_id, children[job_id]) for job_id in family | missing)

    def owners(self, job_id: int) -> frozenset[int]:
        if job_id not in self._owners:
            self._find_owners(self._jobs.keys() - self._owners.keys())
        return self._owners[job_id]

    def members(self, ids: Collection[int]) -> dict[int, set[int]]:
        """Each job with all that it launched."""
        self.load_families(ids)
        return {top: _reached([top], self._launched.__getitem__) for top in ids}

    def of_dags(self, dag_ids: Collection[str]) -> dict[str, list[Job]]:
        """Each DAG's own job and its tasks."""
        if missing := set(dag_ids).difference(self._of_dag):
            self._of_dag.update((dag_id, []) for dag_id in missing)
            for job in self._keep(self._lookups.rows(SQL["jobs_of_dags"], dag_ids=list(missing))):
                self._of_dag[job.dag_id or ""].append(job)
        return {dag_id: self._of_dag[dag_id] for dag_id in dag_ids}

    def may_read_owner(self, owner_id: int) -> bool:
        """A parent that has sent nothing yet could be a task of any DAG."""
        owner = self._jobs[owner_id]
        return self._viewer.may_read(owner.guarding_dag) and (
            owner.kind is not None or self._viewer.may_read(UNKNOWN_DAG) or not self._is_unheard(owner_id)
        )

    def may_read(self, job_id: int) -> bool:
        return job_id in self._jobs and any(map(self.may_read_owner, self.owners(job_id)))

    def may_read_traits(self, job_id: int) -> bool:
        """The description, tags and owners of a job that several tasks launch may have come from any of them."""
        return all(map(self.may_read_owner, self.owners(job_id)))

    def _is_unheard(self, job_id: int) -> bool:
        if job_id not in self._unheard:
            asked = {job.id for job in self._jobs.values() if job.kind is None}.difference(self._unheard)
            unheard = {found for (found,) in self._lookups.rows(SQL["jobs_unheard"], ids=id_array(asked))}
            self._unheard.update((each, each in unheard) for each in asked)
        return self._unheard[job_id]

    def _find_owners(self, ids: Collection[int]) -> None:
        """From the tops down. Where a cycle leaves no top, its least member stands for it."""
        line = _reached(ids, self._launchers)
        children = self._children(line)
        # No candidate is below an earlier one, so one that is below no later one is at the top.
        candidates, seen = [], set[int]()
        for job_id in line:
            if job_id not in seen:
                candidates.append(job_id)
                seen.update(_reached([job_id], lambda each: set(children[each]) - seen))
        owners: dict[int, set[int]] = {}
        for job_id in reversed(candidates):
            if job_id not in owners:
                top = min(_reached([job_id], self._launchers))
                for member in _reached([top], children.__getitem__):
                    owners.setdefault(member, set()).add(top)
        self._owners.update((member, frozenset(tops)) for member, tops in owners.items())

    def _children(self, ids: Iterable[int]) -> dict[int, list[int]]:
        children = defaultdict(list)
        for job_id in ids:
            for parent in self._launchers(job_id):
                children[parent].append(job_id)
        return children

    def _launchers(self, job_id: int) -> list[int]:
        job = self._jobs[job_id]
        if job.kind in ("task", "dag"):
            return []
        return [parent for parent in job.parents if parent != job_id and parent in self._jobs]

    def _keep(self, rows: list[Row]) -> list[Job]:
        jobs = [Job(*row) for row in rows]
        new = [job for job in jobs if job.id not in self._jobs]
        self._jobs.update((job.id, job) for job in new)
        self.load(parent for job in new if job.kind not in ("task", "dag") for parent in job.parents)
        return jobs


def _reached(starts: Iterable[int], next_to: Callable[[int], Iterable[int]]) -> set[int]:
    seen = set(starts)
    todo = list(seen)
    while todo:
        for each in next_to(todo.pop()):
            if each not in seen:
                seen.add(each)
                todo.append(each)
    return seen


class Run(msgspec.Struct, gc=False):
    id: str
    job_id: int
    parent_id: str | None = None
    parent_job_id: int | None = None
    dag_run_key: int | None = None
    dag_run_id: str | None = None
    map_index: int | None = None
    try_number: int | None = None
    first_at: datetime | None = None  # None for a parent that has sent no event
    last_at: datetime | None = None
    completed_at: datetime | None = None
    failed_at: datetime | None = None
    aborted_at: datetime | None = None

    @property
    def state(self) -> str:
        return run_state(self.completed_at, self.failed_at, self.aborted_at) if self.first_at else "unknown"

    @property
    def ended_at(self) -> datetime | None:
        return self.failed_at or self.aborted_at or self.completed_at


class Runs:
    """A run's attempt is the try of a task that launched it, or else its top-level run, perhaps itself."""

    def __init__(self, lookups: Lookups, viewer: Viewer, jobs: Jobs) -> None:
        self._lookups = lookups
        self._viewer = viewer
        self._jobs = jobs
        self._runs: dict[str, Run] = {}
        self._attempts: dict[str, Run] = {}

    def __getitem__(self, run_id: str) -> Run:
        return self._runs[run_id]

    def __contains__(self, run_id: str | None) -> bool:
        return run_id in self._runs

    def load(self, ids: Iterable[str]) -> None:
        if not (missing := set(ids).difference(self._runs)):
            return
        runs = [Run(*row) for row in self._lookups.rows(SQL["runs_upward"], ids=text_array(missing))]
        self._runs.update((run.id, run) for run in runs)
        absent = [
            Run(run.parent_id, run.parent_job_id)
            for run in runs
            if run.parent_id and run.parent_job_id and run.dag_run_key is None and run.parent_id not in self._runs
        ]
        self._runs.update((run.id, run) for run in absent)
        self._jobs.load(run.job_id for run in runs + absent)

    def attempt(self, run_id: str) -> Run:
        if known := self._attempts.get(run_id):
            return known
        line: dict[str, None] = {}
        while run_id not in self._attempts and run_id not in line:
            line[run_id] = None
            run_id = self._launcher(run_id) or run_id
        if run_id not in self._attempts:
            # A top-level run is a cycle of one. The least member of a cycle stands for it.
            self._attempts[run_id] = self._runs[min(dropwhile(run_id.__ne__, line))]
        self._attempts.update(dict.fromkeys(line, self._attempts[run_id]))
        return self._attempts[run_id]

    def members(self, ids: Collection[str]) -> list[tuple[str, str]]:
        """Each run beside itself and each run that it launched."""
        return self._lookups.rows(SQL["runs_downward"], ids=text_array(ids)) if ids else []

    def work_of(self, run_id: str) -> list[str]:
        """The run and all that it launched, oldest first. That is its tasks for a DAG run, but no triggered DAG run."""
        run, own = self._runs[run_id], [run_id]
        if self._jobs[run.job_id].kind == "dag":
            own += [each for (each,) in self._lookups.rows(SQL["run_children"], id=run_id, offset=0, limit=None)]
        ids = {member for _, member in self.members(own)}
        self.load(ids)
        return sorted(ids, key=lambda each: (str(self._runs[each].first_at), each))

    def of_dag_runs(self, keys: Iterable[int]) -> list[str]:
        """Their own runs and those of their tasks, in every try and clear."""
        ids = [each for (each,) in self._lookups.rows(SQL["runs_of_dag_run"], keys=id_array(keys))]
        self.load(ids)
        return ids

    def place(self, run_id: str) -> tuple[str | None, str | None]:
        """Its DAG and task."""
        attempt = self.attempt(run_id)
        job = self._jobs[attempt.job_id]
        if (
            attempt.dag_run_id
            and job.dag_id
            and dag_run_key(job.namespace, job.dag_id, attempt.dag_run_id) != attempt.dag_run_key
        ):
            # The task `a.b` of the DAG `x` and the task `b` of the DAG `x.a` are one job. The run's key tells which.
            cuts = [*(index for index, letter in enumerate(job.name) if letter == "."), len(job.name)]
            for cut in cuts:
                if dag_run_key(job.namespace, job.name[:cut], attempt.dag_run_id) == attempt.dag_run_key:
                    return job.name[:cut], job.name[cut + 1 :] or None
        return job.dag_id, job.task_id

    def may_read(self, run_id: str) -> bool:
        if run_id not in self._runs:
            return False
        attempt = self.attempt(run_id)
        if dag_id := self.place(run_id)[0] or self._jobs[attempt.job_id].guarding_dag:
            return self._viewer.may_read(dag_id)
        if attempt.first_at is None:
            return all(map(self._jobs.may_read_owner, self._jobs.owners(attempt.job_id)))
        return attempt.parent_id is None or attempt.parent_id in self._runs or self._viewer.may_read(UNKNOWN_DAG)

    def _launcher(self, run_id: str) -> str | None:
        run = self._runs[run_id]
        is_top = run.parent_id not in self._runs or self._jobs[run.job_id].kind in ("task", "dag")
        return None if is_top else run.parent_id
