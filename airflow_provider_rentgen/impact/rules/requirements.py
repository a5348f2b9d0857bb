"""What each step requires of the others, so that a recovery can tell what comes of leaving one out."""

from __future__ import annotations

from collections.abc import Mapping

from airflow_provider_rentgen.events.model import KnownDataset
from airflow_provider_rentgen.history.model import TaskRun
from airflow_provider_rentgen.impact.rules.ordering import Order
from airflow_provider_rentgen.impact.rules.selection import Group, Selection, group_of


class Requirements:
    """By group, since a list for each pair of instances of two mapped tasks could run to millions."""

    def __init__(self, ids: Mapping[TaskRun, int], selection: Selection, order: Order) -> None:
        """`ids` are in ascending order."""
        self._ids, self._selection, self._order = ids, selection, order
        self._groups: dict[Group, int] = {}
        for step, number in ids.items():
            self._groups.setdefault(group_of(step), number)
        self._partners: dict[tuple[Group, KnownDataset], set[int]] = {}

    def group(self, step: TaskRun) -> int:
        return self._groups[group_of(step)]

    def needs(self, step: TaskRun) -> list[int]:
        needed = self._selection.needs.get(group_of(step), ())
        stagers = self._order.staged_by.get(step, ())
        if not needed and not stagers:
            return []
        return sorted({*(self._groups[each] for each in needed), *map(self.group, stagers)} - {self.group(step)})

    def prepared_by(self, step: TaskRun) -> list[int]:
        """Two tasks of one run that write one dataset are a pair, such as a DELETE and the INSERT that relies on it."""
        found: set[int] = set()
        for write in step.writes if step.dag_run else ():
            key = (group_of(step), write.dataset)
            if key not in self._partners:
                above = (each.attempt.task_run for each in step.writes_above(write.dataset))
                self._partners[key] = {self.group(each) for each in above if each in self._ids}
            found |= self._partners[key]
        return sorted(found)

    def follows(self, step: TaskRun) -> list[int]:
        """The steps of its own DAG run, the one that triggered that run, and those that its sensors wait for."""
        if step.dag_run is None:
            return []
        own, sensed = step.dag_run, self._order.sensed.get(step, ())
        return sorted(
            self._ids[other]
            for other in self._order.after[step]
            if (other.dag_run is own and other.task_id != step.task_id) or other in own.triggered_by or other in sensed
        )
