"""What approvals need to know about plans: whether two are the same, and what comes of leaving steps out."""

from __future__ import annotations

import functools
import hashlib
import operator
from collections import defaultdict
from collections.abc import Collection, Iterable

import msgspec
import zstandard

from airflow_provider_rentgen.impact.plan import JobName, Plan, Step


def pack(plan: Plan) -> bytes:
    return zstandard.compress(msgspec.json.encode(plan))


def unpack(data: bytes | memoryview) -> Plan:
    return msgspec.json.decode(zstandard.decompress(bytes(data)), type=Plan)


def digest(plan: Plan) -> str:
    """Covers what was asked and what would run, in what order and at what risk. Estimates and wording may drift."""
    keys = {step.id: step.key for step in plan.steps}
    steps = sorted((step.key, sorted(keys[each] for each in step.after), _risks(step)) for step in plan.steps)
    question = plan.question
    asked = (question.datasets, question.columns, question.slice, question.rerun_writers)
    window = [moment and moment.timestamp() for moment in (question.since, question.until)]
    return hashlib.sha256(msgspec.json.encode([asked, window, steps])).hexdigest()


def still_holds(approved: Plan, fresh: Plan) -> bool:
    """Whether the approved steps are still needed, and as safe as they were.

    Schedules go on, and each new run may spread the damage a little further. Such runs are left to the next
    round, or a busy Airflow could never start. Anything else that is new asks again.
    """
    before = {step.key: step for step in approved.steps}
    new = [step for step in fresh.steps if step.key not in before]
    restored_at = approved.question.until or approved.made_at
    if any(_only_protects(step) or (step.started_at and step.started_at < restored_at) for step in new):
        return False
    gone = before.keys() - {step.key for step in fresh.steps}
    overwritten_by_bad_run = {step.job for step in new}
    if any(before[key].job not in overwritten_by_bad_run for key in gone):
        return False
    if not gone.isdisjoint(entry.key for entry in fresh.repaired):
        return False
    keys_before = {step.id: step.key for step in approved.steps}
    keys = {step.id: step.key for step in fresh.steps}
    for step in fresh.steps:
        if old := before.get(step.key):
            added = {keys[each] for each in step.after} - {keys_before[each] for each in old.after}
            reordered = bool(added) and (step.needs_person or not before.keys().isdisjoint(added))
            if reordered or not set(_risks(step)) <= set(_risks(old)):
                return False
    return True


def with_dependants(plan: Plan, excluded: Collection[int]) -> set[int]:
    """The excluded steps, and those that would break good data if they ran without them."""
    ids = {step.key: step.id for step in plan.steps}
    needed_by: dict[int, set[int]] = defaultdict(set)
    runs_of_task: dict[JobName, list[Step]] = defaultdict(list)
    for step in _in_order(plan.steps):
        runs_of_task[step.job].append(step)
        for earlier in step.staged_by:
            needed_by[earlier].add(step.id)
        if step.reason.kind in ("prepares", "restores") and step.reason.source in ids:
            needed_by[step.id].add(ids[step.reason.source])
        if step.reason.kind == "prepares" and step.reason.dataset and step.reason.source in ids:
            # It deletes rows that only the other step would put back.
            needed_by[ids[step.reason.source]].add(step.id)
    staging = {writer for step in plan.steps for writer in step.staged_by}
    for *older, newest in runs_of_task.values():
        if newest.reason.kind == "newest_run" or newest.id in staging:
            needed_by[newest.id].update(step.id for step in older)
    left_out, added = set[int](), set(excluded)
    while added:
        left_out |= added
        added = {each for step_id in added for each in needed_by[step_id]} - left_out
        added = added or unprepared(plan, left_out).keys() - left_out
    return left_out


def unprepared(plan: Plan, left_out: Collection[int]) -> dict[int, Step]:
    """The steps that follow one that is left out and share a write with it, each with that partner.

    Two tasks of one run that write one dataset are a pair, such as a DELETE and the INSERT that relies on it.
    `after` may name the partner only through other steps.
    """
    steps = {step.id: step for step in plan.steps}
    missing: dict[int, dict[tuple[JobName, str], Step]] = {}  # what a step and its ancestors in its run leave unwritten
    partners = {}
    for step in _in_order(plan.steps):
        above: dict[tuple[JobName, str], Step] = {}
        for earlier in step.after:
            if earlier in missing and _same_run(steps[earlier], step):
                above |= missing[earlier]
        for (job, dataset), partner in above.items():
            if job != step.job and dataset in step.writes:
                partners[step.id] = partner
        if step.id in left_out:
            above |= {(step.job, dataset): step for dataset in step.writes}
        if above:
            missing[step.id] = above
    return partners


def staying_wrong(plan: Plan, left_out: Collection[int]) -> tuple[set[int], set[str]]:
    """The steps and datasets that may stay wrong. Slices are not weighed, so it errs toward too many."""
    steps = {step.id: step for step in plan.steps}
    staging = {writer for step in plan.steps for writer in step.staged_by}
    bits: dict[str, int] = defaultdict(lambda: 1 << len(bits))
    bad_after: dict[int, int] = {}  # the datasets that a step or its ancestors leave bad, one bit each
    wrong: set[int] = set()
    datasets: set[str] = set()
    for step in _in_order(plan.steps):
        bad = functools.reduce(operator.or_, (bad_after[each] for each in step.after), 0)
        for writer in set(step.staged_by) - wrong:
            bad &= bad_after[writer] | ~sum(bits[name] for name in set(steps[writer].writes))
        written = sum(bits[name] for name in set(step.writes))
        if step.id in left_out:
            is_wrong = not _only_protects(step)
        else:
            follows = any(each in wrong and _same_run(steps[each], step) for each in step.after)
            triggered = step.reason.kind == "triggered" and not wrong.isdisjoint(step.after)
            is_wrong = follows or triggered or any(bad & bits[name] for name in step.reads)
        if is_wrong:
            wrong.add(step.id)
            datasets.update(step.writes)
            bad |= written
        elif step.id in staging and step.id not in left_out and len(step.writes) == 1:
            datasets.difference_update(step.writes)
            bad &= ~written
        bad_after[step.id] = bad
    return wrong, datasets


def _only_protects(step: Step) -> bool:
    """The step read nothing bad. It is in the plan to keep the reruns of others from doing harm."""
    return step.reason.kind in ("newest_run", "stages", "prepares", "restores")


def _same_run(one: Step, other: Step) -> bool:
    return one.dag_id is not None and (one.dag_id, one.run_id) == (other.dag_id, other.run_id)


def _in_order(steps: Iterable[Step]) -> list[Step]:
    return sorted(steps, key=lambda step: step.wave)


def _risks(step: Step) -> list[str]:
    return sorted({hazard.kind for hazard in step.hazards if hazard.kind != "still_running"})
