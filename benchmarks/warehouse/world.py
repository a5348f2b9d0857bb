"""A simulated warehouse that knows which cells of which tables are really bad.

It moves taint through table partitions and columns by running the tasks, and applies no
lineage rule, so it can judge a rerun plan independently of how the plan was made.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

EPOCH = datetime(2026, 6, 1, tzinfo=UTC)
LAYERS = 6
DAGS_PER_DOMAIN = 24
ROWS = "id"  # the join key: when it is bad, the set of rows is, and so is all that is made from them
WORDS = [
    "amount",
    "tax",
    "discount",
    "quantity",
    "price",
    "cost",
    "margin",
    "score",
    "weight",
    "visits",
    "clicks",
    "refunds",
    "balance",
    "duration",
    "distance",
    "rating",
    "stock",
    "fee",
    "tips",
    "credits",
]

Engine = Literal["sql", "spark", "python", "empty"]
State = Literal["success", "failed", "upstream_failed"]


@dataclass(eq=False)
class Table:
    name: str
    columns: list[str]
    snapshot: bool  # replaced whole by every run, not partitioned by day
    in_lake: bool  # has both a path and a metastore name


@dataclass(eq=False)
class Read:
    table: Table
    lookback: int | None  # days before the run's own; None reads the whole table
    filter_column: str | None = None  # decides which rows come out, so taints every column
    previous_day_only: bool = False


@dataclass(eq=False)
class Task:
    dag: Dag
    task_id: str
    engine: Engine
    upstream: list[Task] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    output: Table | None = None
    sources: dict[str, list[tuple[Table, str]]] = field(default_factory=dict)
    needs_inputs: bool = False  # fails on a bad source instead of reading it
    aliases: bool = True  # its SELECT list names the columns that it fills


@dataclass(eq=False)
class Dag:
    dag_id: str
    layer: int
    domain: int
    priority: str
    external: bool  # one Spark application that Airflow does not schedule
    tasks: list[Task] = field(default_factory=list)


@dataclass(frozen=True)
class Attempt:
    task: Task
    day: int
    number: int
    start: datetime
    end: datetime
    ok: bool
    reached_data: bool = True


@dataclass(frozen=True)
class DagRun:
    dag: Dag
    day: int
    clear_number: int
    start: datetime
    end: datetime
    attempts: list[Attempt]
    states: dict[str, State]


@dataclass(frozen=True)
class Incident:
    table: Table
    column: str | None
    since: datetime
    until: datetime
    breaks_readers: bool


Instance = tuple[Task, int]


class World:
    def __init__(self, seed: int, dags: int, days: int, noticed_after: int) -> None:
        self.days = days
        self.rng = random.Random(seed)
        self.dags = _design(self.rng, dags)
        self.incident = self._pick_incident(seed, noticed_after)
        self.bad: dict[Instance, frozenset[str]] = {}  # what each task instance last produced
        self.state: dict[Instance, State] = {}
        self.snapshot_day: dict[Table, int] = {}
        self.writer = {t.output: t for d in self.dags for t in d.tasks if t.output}
        self._tries: dict[Instance, int] = {}

    def history(self) -> Iterator[DagRun]:
        """Run every day, then a few repairs by hand, made in no useful order."""
        for day in range(self.days):
            for dag in self.dags:
                start = EPOCH + timedelta(days=day + 1, hours=3 * dag.layer, seconds=self.rng.randrange(1800))
                yield self._run_dag(dag, day, dag.tasks, start, clear_number=0)
        repairable = [
            (task, day)
            for task, day in self.dirty()
            if self.state[task, day] == "success" and task.output and not task.output.snapshot
            if not task.dag.external and not self._stagers(task)
        ]
        clears: dict[tuple[Dag, int], int] = {}
        start = EPOCH + timedelta(days=self.days, hours=19)
        for task, day in self.rng.sample(repairable, min(12, len(repairable) // 8)):
            clears[task.dag, day] = clears.get((task.dag, day), 0) + 1
            run = self._run_dag(task.dag, day, [task], start, clears[task.dag, day])
            start = run.end + timedelta(minutes=1)
            yield run

    def dirty(self) -> list[Instance]:
        """The instances whose present output is wrong."""
        found = []
        for (task, day), bad in self.bad.items():
            if task.output and task.output.snapshot:
                held = self.snapshot_day[task.output]
                if day == self.days - 1 and (held != day or bad):
                    found.append((task, day))
            elif bad:
                found.append((task, day))
        return found

    def least(self) -> set[Instance]:
        """A lower bound on any sound plan: the dirty instances, and the staging loads that they need."""
        needed, todo = set(), self.dirty()
        while todo:
            task, day = instance = todo.pop()
            if instance not in needed:
                needed.add(instance)
                if day < self.days - 1:
                    todo += [(stager, d) for stager in self._stagers(task) for d in (day, self.days - 1)]
        return needed

    def _stagers(self, task: Task) -> list[Task]:
        """Tasks of the same DAG that truncate and load a table for this one, which needs its own day there."""
        writers = (self.writer[read.table] for read in task.reads if read.table.snapshot)
        return [writer for writer in writers if writer.dag is task.dag and writer.engine == "sql"]

    def rerun(self, wave: list[Instance]) -> None:
        """Run one wave in the worst order: no step sees another's result, the oldest lands last."""
        self._pass_through(wave)
        runnable = [(task, day) for task, day in wave if task.engine != "empty" and self._upstream_ok(task, day)]
        results = [(task, day, self._compute(task, day, source_bad=False)) for task, day in runnable]
        for task, day, bad in sorted(results, key=lambda result: -result[1]):
            self._store(task, day, bad, "success")
        self._pass_through(wave)

    def _pass_through(self, wave: list[Instance]) -> None:
        for task, day in wave:
            if task.engine == "empty" and self._upstream_ok(task, day):
                self.state[task, day] = "success"

    def everything_downstream(self) -> list[Instance]:
        """What a job-level lineage graph suggests: each downstream task, on every day since."""
        tables, tasks = {self.incident.table}, []
        for task in (t for dag in self.dags for t in dag.tasks):
            if any(r.table in tables for r in task.reads) or any(up in tasks for up in task.upstream):
                tasks.append(task)
                if task.output:
                    tables.add(task.output)
        first = (self.incident.since - EPOCH).days - 1
        return [(t, day) for t in tasks if t.engine != "empty" for day in range(first, self.days)]

    def _pick_incident(self, seed: int, noticed_after: int) -> Incident:
        readers: dict[Table, list[Read]] = {}
        for read in (r for dag in self.dags for task in dag.tasks for r in task.reads):
            if read.table.name.startswith("raw"):
                readers.setdefault(read.table, []).append(read)
        table = self.rng.choice(sorted(readers, key=lambda t: -len(readers[t]))[:3])
        until = EPOCH + timedelta(days=self.days - noticed_after, hours=17)
        since = until - timedelta(days=2, hours=16)
        column = self.rng.choice(table.columns) if seed % 3 == 1 else None
        return Incident(table, column, since, until, breaks_readers=seed % 3 == 2)

    def _run_dag(self, dag: Dag, day: int, tasks: list[Task], start: datetime, clear_number: int) -> DagRun:
        attempts, now = [], start + timedelta(seconds=1)
        for task in tasks:
            if task.engine == "empty":
                self.state[task, day] = "success" if self._upstream_ok(task, day) else "upstream_failed"
                continue
            if not self._upstream_ok(task, day):
                self._store(task, day, _all_columns(task), "upstream_failed")
                continue
            flaky = not dag.external and self.rng.random() < 0.03
            for last in [False, True] if flaky else [True]:
                end = now + timedelta(seconds=self.rng.randrange(20, 240))
                source_bad = now < self.incident.until and end > self.incident.since
                broken = (
                    source_bad
                    and self.incident.breaks_readers
                    and task.needs_inputs
                    and any(r.table is self.incident.table for r in task.reads)
                )
                ok = last and not broken
                bad = self._compute(task, day, source_bad) if ok else _all_columns(task)
                self._store(task, day, bad, "success" if ok else "failed")
                self._tries[task, day] = self._tries.get((task, day), 0) + 1
                attempts.append(Attempt(task, day, self._tries[task, day], now, end, ok, reached_data=not broken))
                now = end + timedelta(seconds=2)
        states = {t.task_id: self.state[t, day] for t in dag.tasks}
        return DagRun(dag, day, clear_number, start, now, attempts, states)

    def _upstream_ok(self, task: Task, day: int) -> bool:
        return all(self.state[up, day] == "success" for up in task.upstream)

    def _store(self, task: Task, day: int, bad: frozenset[str], state: State) -> None:
        self.bad[task, day], self.state[task, day] = bad, state
        if task.output and task.output.snapshot:
            self.snapshot_day[task.output] = day

    def _compute(self, task: Task, day: int, source_bad: bool) -> frozenset[str]:
        if task.engine == "python":  # sends on its upstream task's day, from the table or from XCom
            return _all_columns(task) if any(self.bad[up, day] for up in task.upstream) else frozenset()
        if any(self.snapshot_day[stager.output] != day for stager in self._stagers(task) if stager.output):
            return _all_columns(task)
        seen = {read.table: self._see(read, day, source_bad) for read in task.reads}
        if any(seen[read.table] & {ROWS, read.filter_column} for read in task.reads):
            return _all_columns(task)
        return frozenset(out for out, origins in task.sources.items() if any(c in seen[t] for t, c in origins))

    def _see(self, read: Read, day: int, source_bad: bool) -> set[str]:
        table, incident = read.table, self.incident
        if table is incident.table and source_bad:
            return {incident.column} if incident.column else {ROWS, *table.columns}
        days = [self.snapshot_day[table]] if table.snapshot else days_read(read, day)
        return set().union(*(self.bad.get((self.writer[table], d), ()) for d in days))


def days_read(read: Read, day: int) -> range:
    if read.previous_day_only:
        return range(day - 1, day)
    return range(0 if read.lookback is None else day - read.lookback, day + 1)


def _all_columns(task: Task) -> frozenset[str]:
    return frozenset([ROWS, *task.output.columns] if task.output else [ROWS])


def _design(rng: random.Random, count: int) -> list[Dag]:
    """DAGs in layers and domains. Most read their own domain; some read the first, which is a hub."""
    domains = max(1, count // DAGS_PER_DOMAIN)
    tables: dict[int, list[tuple[int, Table]]] = {d: [] for d in range(domains)}
    dags = []
    for index in range(count):
        layer, domain = index * LAYERS // count, index % domains
        external = layer > 1 and rng.random() < 0.08
        priority = rng.choices(["P0", "P1", "P2"], [1, 2, 7])[0]
        dag = Dag(f"d{domain:03}_l{layer}_{index:04}", layer, domain, priority, external)
        for position in range(1 if external else rng.randint(3, 7)):
            home = 0 if rng.random() < 0.05 else domain
            task = _add_task(rng, dag, position, [t for made, t in tables[home] if made < layer])
            if task.output:
                tables[domain].append((layer, task.output))
        dags.append(dag)
    return dags


def _add_task(rng: random.Random, dag: Dag, position: int, earlier: list[Table]) -> Task:
    writers = [t for t in dag.tasks if t.output]
    daily = [t for t in writers if t.output and not t.output.snapshot]
    if daily and dag.layer and rng.random() < 0.15:
        task = Task(dag, f"export_{position}", "python", upstream=[rng.choice(daily)])
        if (exported := task.upstream[0].output) and rng.random() < 0.5:
            task.reads = [Read(exported, 0)]
        dag.tasks.append(task)
        return task

    engine: Engine = "spark" if dag.external or (dag.layer and rng.random() < 0.3) else "sql"
    schema = ["raw", "staging", "core", "core", "mart", "mart"][dag.layer]
    columns = rng.sample(WORDS, rng.randint(4, 10))
    table = Table(
        f"{schema}.{dag.dag_id}_t{position}", columns, bool(dag.layer) and rng.random() < 0.15, engine == "spark"
    )
    group = "build." if rng.random() < 0.2 else ""
    task = Task(dag, f"{group}load_{position}", engine, output=table, needs_inputs=rng.random() < 0.5)
    task.aliases = rng.random() < 0.5

    inputs = rng.sample(earlier, min(len(earlier), rng.randint(1, 2)))
    if inputs and writers and rng.random() < 0.6:
        before = rng.choice(writers)
        assert before.output
        inputs[0] = before.output
        if rng.random() < 0.25:
            before = Task(dag, f"join_{position}", "empty", upstream=[before])
            dag.tasks.append(before)
        task.upstream = [before]
    for source in inputs:
        lookback = None if source.snapshot else rng.choices([0, 2, 6, None], [84, 6, 7, 3])[0]
        task.reads.append(Read(source, lookback, rng.choice(source.columns) if rng.random() < 0.3 else None))
    if inputs:
        task.sources = {column: [(t := rng.choice(inputs), rng.choice(t.columns))] for column in columns}
        if not table.snapshot and rng.random() < 0.08:  # a running total
            task.reads.append(Read(table, 1, previous_day_only=True))
            task.sources[columns[0]].append((table, columns[0]))
    dag.tasks.append(task)
    return task
