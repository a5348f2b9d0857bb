"""Plans carried out on small random warehouses: overlapping runs, appends, merges, staging tables, mapped tasks,
retries, failures, repairs by hand and late events.

The world moves rows and knows no rule of the planner. Afterwards no row may be bad, doubled, lost or out of date, and a
second plan must find nothing left. RENTGEN_TEST_WORLDS sets the number of worlds.
"""

import os
import random
from dataclasses import dataclass, field

import pytest

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.history.words import Confirmation
from airflow_provider_rentgen.impact.rules import ordering
from tests.support.events import at, task
from tests.support.plans import question
from tests.support.store import load

DAYS = range(1, 7)
SINCE, UNTIL = 40, 85
BY_HAND_AT, PLAN_AT = 300, 1000


@dataclass(eq=False)
class Job:
    name: str
    mode: str  # daily, append, snapshot, merge, or opaque: a daily write that says nothing about its slice
    sources: dict  # the table, and how many days it looks back; None for all of it
    upstream: "Job | None" = None
    parts: tuple = (-1,)  # the map indexes; each instance writes rows of its own

    @property
    def table(self):
        return self.name.replace(".", "_")

    @property
    def keeps_one_day(self):
        return self.mode in ("snapshot", "merge")

    def sql(self, day, part):
        date = f"'2026-03-{day:02}'"
        selects = [
            f"SELECT {date}, {part}, total FROM {source}"
            + ("" if back is None else f" WHERE ds BETWEEN DATE {date} - {back} AND {date}")
            for source, back in self.sources.items()
        ]
        insert = f"INSERT INTO {self.table} (ds, part, total) {' UNION ALL '.join(selects)}"
        return {
            "daily": f"DELETE FROM {self.table} WHERE ds = {date} AND part = {part}; {insert}",
            "snapshot": f"TRUNCATE {self.table}; {insert}",
            "merge": f"{insert} ON CONFLICT (part) DO UPDATE SET ds = excluded.ds, total = excluded.total",
            "append": insert,
        }.get(self.mode)


@dataclass
class World:
    rng: random.Random
    jobs: list = field(default_factory=list)
    rows: dict = field(default_factory=dict)  # by table: (day, part, is bad)
    missing: set = field(default_factory=set)  # (table, day, part) that a failure left unwritten
    tries: dict = field(default_factory=dict)
    events: list = field(default_factory=list)

    def design(self):
        tables = {"orders": None, "feed": None}
        for number in range(self.rng.randint(4, 8)):
            chosen = self.rng.sample(sorted(tables), self.rng.randint(1, 2)) if number else ["orders"]
            sources = {
                name: None if tables[name] and tables[name].keeps_one_day else self.rng.choice([0, 0, 2, None])
                for name in chosen
            }
            mode = self.rng.choice(["daily", "daily", "append", "snapshot", "opaque", "merge"])
            job = Job(f"dag{number}.load", mode, sources)
            self.jobs.append(job)
            if job.mode == "snapshot" and self.rng.random() < 0.6:
                job = Job(f"dag{number}.publish", self.rng.choice(["daily", "append"]), {job.table: None}, job)
                self.jobs.append(job)
            if job.mode != "snapshot" and self.rng.random() < 0.3:
                job.parts = (0, 1)
            tables[job.table] = job
        self.rows = {job.table: [] for job in self.jobs}

    def live(self):
        """Each run reads and writes at random moments of its own. A task's runs overlap, unless they share rows."""
        moments, ends = [], {}
        for day in DAYS:
            for job in self.jobs:
                for part in job.parts:
                    start = ends[job.upstream] if job.upstream else 24 * (day - 1) + self.rng.uniform(0, 17)
                    if self.rng.random() < 0.15:
                        self.report((job, day, part), start, start + 0.1, failed=True)
                        start += 0.2
                    end = ends[job] = start + self.rng.uniform(0.1, 2 if job.keeps_one_day or job.upstream else 40)
                    read_at, write_at = sorted(self.rng.uniform(start, end) for _ in range(2))
                    moments += [
                        (read_at, False, (job, day, part), None),
                        (write_at, True, (job, day, part), (start, end)),
                    ]
        seen = {}
        for time, is_write, instance, span in sorted(moments, key=lambda moment: moment[:2]):
            job, day, part = instance
            if not is_write:
                seen[instance] = self.read(job, day, time)
            elif seen[instance] and day == 3 and job.mode in ("daily", "opaque") and self.rng.random() < 0.5:
                self.missing.add((job.table, day, part))
                self.report(instance, *span, failed=True)
            else:
                self.write(instance, seen[instance])
                self.report(instance, *span)

    def repair_by_hand(self):
        """Someone clears a few instances that the incident reached, in no sensible order."""
        bad = [
            (job, day, part)
            for job in self.jobs
            for day, part, is_bad in self.rows[job.table]
            if is_bad and not job.upstream
        ]
        for time, instance in enumerate(self.rng.sample(bad, min(len(bad), self.rng.randint(0, 4))), BY_HAND_AT):
            self.write(instance, self.read(*instance[:2], time))
            self.report(instance, time, time + 0.5)

    def carry_out(self, plan):
        """Within a wave no step sees another's result, and the writes land in any order."""
        confirmations, jobs = [], {job.name: job for job in self.jobs}
        waves = {}  # the earliest that a recovery allows, which does not wait for stand-ins
        for step in plan.steps:
            shared = (each for first in step.stand_ins for each in plan.steps[first - 1].shared_after)
            waves[step.id] = 1 + max(map(waves.get, {*step.after} - {*step.stand_ins} | {*shared}), default=0)
        for wave in sorted(set(waves.values())):
            time = PLAN_AT + wave
            due = {
                (jobs[f"{step.dag_id}.{step.task_id}"], int(step.run_id[3:]), step.map_index): step
                for step in plan.steps
                if waves[step.id] == wave
            }
            results = [(instance, self.read(*instance[:2], time)) for instance in due]
            for instance, bad in self.rng.sample(results, len(results)):
                if due[instance].needs_person:
                    table = instance[0].table
                    self.rows[table] = [row for row in self.rows[table] if row[:2] != instance[1:]]
                    confirmations.append(Confirmation(due[instance].key, "rows_deleted", at(time)))
                self.write(instance, bad)
                self.report(instance, time, time + 0.5)
        return tuple(confirmations)

    def read(self, job, day, time):
        if job.upstream and [row[0] for row in self.rows[job.upstream.table]] != [day]:
            return True  # it would publish another day's rows
        wrong = [(table, row[0]) for table in job.sources for row in self.rows.get(table, ()) if row[2]]
        wrong += [gap[:2] for gap in self.missing if gap[0] in job.sources]
        return ("orders" in job.sources and SINCE <= time < UNTIL) or any(
            job.sources[table] is None or day - job.sources[table] <= wrong_day <= day for table, wrong_day in wrong
        )

    def write(self, instance, bad):
        job, day, part = instance
        kept = [
            row
            for row in self.rows[job.table]
            if job.mode == "append" or row[1] != part or (row[0] != day and not job.keeps_one_day)
        ]
        self.rows[job.table] = [*kept, (day, part, bad)]
        self.missing.discard((job.table, day, part))

    def report(self, instance, start, end, failed=False):
        job, day, part = instance
        self.tries[instance] = self.tries.get(instance, 0) + 1
        done = {"reads": list(job.sources), "writes": [job.table], "sql": job.sql(day, part)}
        self.events += task(
            job.name,
            start,
            end,
            day=day,
            attempt=self.tries[instance],
            map_index=None if part == -1 else part,
            upstream=[job.upstream.name.partition(".")[2]] if job.upstream else [],
            state="FAIL" if failed else "COMPLETE",
            **({} if failed and self.rng.random() < 0.7 else done),
        )

    def deliver(self, database):
        load(database, self.rng.sample(self.events, len(self.events)), batch_events=self.rng.randint(60, 300))
        self.events = []


@pytest.mark.parametrize("seed", range(int(os.environ.get("RENTGEN_TEST_WORLDS", "25"))))
def test_carrying_out_the_plan_leaves_every_row_right_and_nothing_to_do(database, monkeypatch, seed):
    if seed % 3 == 0:  # order it as a very large plan would be
        monkeypatch.setattr(ordering, "MAX_REPEATED_EDGES", 1)
    world = World(random.Random(seed))
    world.design()
    world.live()
    world.repair_by_hand()
    world.deliver(database)
    plan = connect.planner(database).plan(question(since=SINCE, until=UNTIL))
    waves = {step.id: step.wave for step in plan.steps}
    assert all(waves[before] < step.wave for step in plan.steps for before in step.after)

    confirmations = world.carry_out(plan)
    for job in world.jobs:
        days = DAYS[-1:] if job.keeps_one_day else DAYS
        assert sorted(world.rows[job.table]) == [(day, part, False) for day in days for part in job.parts], job

    world.deliver(database)
    again = connect.planner(database).plan(question(since=SINCE, until=UNTIL, confirmations=confirmations))
    assert [(step.label, step.reason.message) for step in again.steps] == []
