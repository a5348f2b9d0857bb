"""The graph at the grains of dataset, DAG, task, run and operation."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from airflow_provider_rentgen.events.facets import Flows
from airflow_provider_rentgen.lineage.context import Context, RunTouch, Touch, Window
from airflow_provider_rentgen.lineage.dependencies import Dependencies
from airflow_provider_rentgen.lineage.model import EdgeKind, Grain
from airflow_provider_rentgen.lineage.walk import DAWN, DUSK, Link, Ref, Role, Source


class _WorkSource(Source):
    """Datasets, and between them the work that reads and writes them."""

    def __init__(self, context: Context, window: Window, *, datasets: bool) -> None:
        self._context = context
        self._window = window
        self._dataset_role = Role.SHOWN if datasets else Role.NAMED

    def _role_of_dataset(self, ref: Ref) -> Role:
        return Role.NOISE if self._context.is_noise(ref.key) else self._dataset_role


class JobSource(_WorkSource):
    """What an application or a query touched counts for the task, or the DAG, that launched it."""

    def __init__(
        self, context: Context, window: Window, grain: Grain = "task", *, datasets: bool = True, order: bool = False
    ) -> None:
        super().__init__(context, window, datasets=datasets or grain == "dataset")
        self._grain = grain
        self._dependencies = Dependencies(context, window) if order and grain != "dataset" else None
        self._flows: dict[Ref, dict[int, set[int]]] = {}

    def unit(self, owner_id: int, job_id: int | None = None) -> Ref:
        """At the grain of datasets each job stays apart, so that an input leads only to the outputs made from it."""
        if self._grain == "dag" and (dag_id := self._context.jobs[owner_id].dag_id):
            return Ref("dag", dag_id)
        return Ref("job", owner_id, str(job_id) if job_id is not None and self._grain == "dataset" else "")

    def role(self, ref: Ref) -> Role:
        if ref.type == "dataset":
            return self._role_of_dataset(ref)
        context = self._context
        if not (context.viewer.may_read(ref.key) if ref.type == "dag" else context.jobs.may_read_owner(ref.key)):
            return Role.RESTRICTED
        return Role.NAMED if self._grain == "dataset" else Role.SHOWN

    def connects(self, before: Ref, through: Ref, after: Ref) -> bool:
        if through.type == "dataset":
            return True
        sources = self._flows.get(through, {}).get(after.key)
        return sources is None or before.key in sources

    def load(self, refs: Collection[Ref], downstream: bool) -> Iterable[tuple[Ref, Link]]:
        context = self._context
        dataset_ids = [ref.key for ref in refs if ref.type == "dataset"]
        rolls_up = self._grain != "dataset"
        for touch in context.touches_of_datasets(dataset_ids, not downstream, self._window, with_families=rolls_up):
            unit = self.unit(touch.owner_id, touch.job_id)
            yield Ref("dataset", touch.dataset_id), _link(unit, not downstream, touch)

        owners = self._owners([ref for ref in refs if ref.type != "dataset"])
        members = context.jobs.members({owner for ref, ids in owners.items() if not ref.part for owner in ids})
        job_ids = {int(ref.part) for ref in owners if ref.part}.union(*members.values())
        touches = context.touches_of_jobs(job_ids, downstream, self._window)
        for touch in touches:
            for unit in {self.unit(touch.owner_id, touch.job_id), self.unit(touch.owner_id)} & owners.keys():
                yield unit, _link(Ref("dataset", touch.dataset_id), downstream, touch)
        if not rolls_up:
            self._load_flows(touches)
        if self._dependencies and owners:
            asked = {owner for ids in owners.values() for owner in ids}
            for job_id, other_id, kind in self._dependencies.next_to(asked, downstream):
                # A task's order is no path for data, so it does not lead on through a task that is left out.
                if context.jobs.may_read_owner(job_id) and context.jobs.may_read_owner(other_id):
                    yield self.unit(job_id), Link(self.unit(other_id), kind)

    def _owners(self, units: list[Ref]) -> dict[Ref, list[int]]:
        dags = self._context.jobs.of_dags([ref.key for ref in units if ref.type == "dag"])
        return {ref: [job.id for job in dags[ref.key]] if ref.type == "dag" else [ref.key] for ref in units}

    def _load_flows(self, touches: list[Touch]) -> None:
        """The `lineage` facet says which inputs feed which outputs. Without it, all feed all."""
        context = self._context
        run_ids = {touch.run_id for touch in touches if touch.run_id}
        by_run = context.run_facet_ids(run_ids)
        by_unit: dict[Ref, set[int]] = {}
        for touch in touches:
            facet_ids = by_run[touch.run_id] if touch.run_id else touch.facet_ids
            by_unit.setdefault(self.unit(touch.owner_id, touch.job_id), set()).update(facet_ids)
        context.catalog.facets(set().union(*by_unit.values()))
        for unit, facet_ids in by_unit.items():
            for flows in context.facets(Flows, facet_ids):
                context.load_datasets(set(flows.sources).union(*flows.sources.values()))
                for output, inputs in flows.sources.items():
                    known = self._flows.setdefault(unit, {}).setdefault(context.datasets[output].id, set())
                    known.update(context.datasets[each].id for each in inputs)


class RunSource(_WorkSource):
    """Attempts, each with all that it launched; or, as operations, the runs that did the reading and writing."""

    def __init__(self, context: Context, window: Window, grain: Grain, *, datasets: bool = True) -> None:
        super().__init__(context, window, datasets=datasets)
        self._rolls_up = grain == "run"

    def role(self, ref: Ref) -> Role:
        if ref.type == "dataset":
            return self._role_of_dataset(ref)
        return Role.SHOWN if self._context.runs.may_read(ref.key) else Role.RESTRICTED

    def load(self, refs: Collection[Ref], downstream: bool) -> Iterator[tuple[Ref, Link]]:
        context, runs = self._context, self._context.runs
        dataset_ids = [ref.key for ref in refs if ref.type == "dataset"]
        for access in context.accesses_of_datasets(dataset_ids, not downstream, self._window):
            unit = runs.attempt(access.run_id).id if self._rolls_up else access.run_id
            yield Ref("dataset", access.dataset_id), self._link(Ref("run", unit), unit, access)

        asked = [ref.key for ref in refs if ref.type == "run"]
        units = (
            {member: top for top, member in runs.members(asked)} if self._rolls_up else {each: each for each in asked}
        )
        for access in context.accesses_of_runs(units, is_write=downstream):
            unit = units[access.run_id]
            yield Ref("run", unit), self._link(Ref("dataset", access.dataset_id), unit, access)

    def _link(self, to: Ref, unit: str, access: RunTouch) -> Link:
        run = self._context.runs[unit]
        # With no START, a run may have begun at any time before its first event.
        began = run.first_at if run.first_at and run.first_at != run.ended_at else DAWN
        ended = max(run.ended_at, access.last_at) if run.ended_at else DUSK
        kind: EdgeKind = "write" if access.is_write else "read"
        return Link(to, kind, access.last_at, rows=access.rows, bytes=access.bytes, began=began, ended=ended)


def _link(to: Ref, is_write: bool, touch: Touch) -> Link:
    return Link(to, "write" if is_write else "read", touch.last_at, declared=touch.run_id is None)
