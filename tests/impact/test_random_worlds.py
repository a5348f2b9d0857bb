"""Plans carried out on small random warehouses with overlapping runs, appends, staging tables and late events.

The world moves rows and knows no rule of the planner. Afterwards no row may be bad, doubled, lost or out of date, and a
second plan must find nothing left.
"""

import random
from dataclasses import dataclass, field

import pytest

from airflow_provider_rentgen import connect
from airflow_provider_rentgen.impact.plan import Confirmation
from tests.support.events import at, task
from tests.support.plans import question
from tests.support.store import load

DAYS = range(1, 7)
SINCE, UNTIL = 40, 85


@dataclass(eq=False)
class Job:
    name: str
    mode: str  # daily, append, snapshot, or opaque: a daily write that says nothing about its slice
    sources: dict  # the table, and how many days it looks back; None for all of it
    upstream: "Job | None" = None

    @property
    def table(self):
        return self.name.replace(".", "_")

    def events(self, day, attempt, start, end):
        date = f"'2026-03-{day:02}'"
        selects = [
            f"SELECT {date}, total FROM {source}"
            + ("" if back is None else f" WHERE ds BETWEEN DATE {date} - {back} AND {date}")
            for source, back in self.sources.items()
        ]
        clear = {"daily": f"DELETE FROM {self.table} WHERE ds = {date};", "snapshot": f"TRUNCATE {self.table};"}
        sql = f"{clear.get(self.mode, '')} INSERT INTO {self.table} (ds, total) {' UNION ALL '.join(selects)}"
        return task(
            self.name,
            start,
            end,
            day=day,
            attempt=attempt,
            reads=list(self.sources),
            writes=[self.table],
            sql=None if self.mode == "opaque" else sql,
            upstream=[self.upstream.name.partition(".")[2]] if self.upstream else [],
        )


@dataclass
class World:
    rng: random.Random
    jobs: list = field(default_factory=list)
    rows: dict = field(default_factory=dict)  # by table: (day, is bad)
    tries: dict = field(default_factory=dict)
    events: list = field(default_factory=list)

    def design(self):
        tables = {"orders": "daily", "feed": "daily"}
        for number in range(self.rng.randint(4, 8)):
            chosen = self.rng.sample(sorted(tables), self.rng.randint(1, 2)) if number else ["orders"]
            sources = {
                name: None if tables[name] == "snapshot" else self.rng.choice([0, 0, 2, None]) for name in chosen
            }
            job = Job(f"dag{number}.load", self.rng.choice(["daily", "daily", "append", "snapshot", "opaque"]), sources)
            self.jobs.append(job)
            if job.mode == "snapshot" and self.rng.random() < 0.6:
                job = Job(f"dag{number}.publish", self.rng.choice(["daily", "append"]), {job.table: None}, job)
                self.jobs.append(job)
            tables[job.table] = job.mode
        self.rows = {job.table: [] for job in self.jobs}

    def live(self):
        """Each run reads and writes at random moments of its own. A task's runs overlap, unless it replaces a table."""
        moments, end = [], 0
        for day in DAYS:
            for job in self.jobs:
                is_brief = job.mode == "snapshot" or job.upstream
                start = end if job.upstream else 24 * (day - 1) + self.rng.uniform(0, 18)
                end = start + self.rng.uniform(0.1, 2 if is_brief else 40)
                read_at, write_at = sorted(self.rng.uniform(start, end) for _ in range(2))
                moments += [(read_at, False, job, day), (write_at, True, job, day)]
                self.report(job, day, start, end)
        seen = {}
        for time, is_write, job, day in sorted(moments, key=lambda moment: moment[:2]):
            if is_write:
                self.write(job, day, seen[job, day])
            else:
                seen[job, day] = self.read(job, day, time)

    def carry_out(self, plan):
        """Within a wave no step sees another's result, and the writes land in any order."""
        confirmations, jobs = [], {job.name: job for job in self.jobs}
        for wave in sorted({step.wave for step in plan.steps}):
            time = 1000 + wave
            due = [(jobs[step.name], int(step.run_id[3:]), step) for step in plan.steps if step.wave == wave]
            results = [(job, day, step, self.read(job, day, time)) for job, day, step in due]
            for job, day, step, bad in self.rng.sample(results, len(results)):
                if step.needs_person:
                    self.rows[job.table] = [row for row in self.rows[job.table] if row[0] != day]
                    confirmations.append(Confirmation(step.key, "rows_deleted", at(time)))
                self.write(job, day, bad)
                self.report(job, day, time, time + 0.5)
        return tuple(confirmations)

    def read(self, job, day, time):
        if job.upstream and [row[0] for row in self.rows[job.upstream.table]] != [day]:
            return True  # it would publish another day's rows
        return ("orders" in job.sources and SINCE <= time < UNTIL) or any(
            bad and (back is None or day - back <= row_day <= day)
            for source, back in job.sources.items()
            for row_day, bad in self.rows.get(source, ())
        )

    def write(self, job, day, bad):
        kept = [] if job.mode == "snapshot" else self.rows[job.table]
        self.rows[job.table] = [row for row in kept if row[0] != day or job.mode == "append"] + [(day, bad)]

    def report(self, job, day, start, end):
        self.tries[job, day] = self.tries.get((job, day), 0) + 1
        self.events += job.events(day, self.tries[job, day], start, end)

    def deliver(self, database):
        load(database, self.rng.sample(self.events, len(self.events)), batch_events=self.rng.randint(20, 200))
        self.events = []


@pytest.mark.parametrize("seed", range(25))
def test_carrying_out_the_plan_leaves_every_row_right_and_nothing_to_do(database, seed):
    world = World(random.Random(seed))
    world.design()
    world.live()
    world.deliver(database)
    plan = connect.planner(database).plan(question(since=SINCE, until=UNTIL))
    waves = {step.id: step.wave for step in plan.steps}
    assert all(waves[before] < step.wave for step in plan.steps for before in step.after)

    confirmations = world.carry_out(plan)
    for job in world.jobs:
        days = DAYS[-1:] if job.mode == "snapshot" else DAYS
        assert sorted(world.rows[job.table]) == [(day, False) for day in days], job

    world.deliver(database)
    again = connect.planner(database).plan(question(since=SINCE, until=UNTIL, confirmations=confirmations))
    assert [(step.label, step.reason.message) for step in again.steps] == []
