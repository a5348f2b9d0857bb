"""Random Postgres scripts. Every table and subquery has the same columns, so that they nest freely."""

import random

COLUMNS = ("k", "v", "r", "ts", "ds")
LISTED = ", ".join(COLUMNS)
TYPES = "k int, v numeric, r text, ts timestamp, ds date"


def value(rng, column):
    day = f"2026-03-0{rng.randint(1, 5)}"
    return {
        "k": str(rng.randint(1, 4)),
        "v": rng.choice(["1", "1.6", "2", "2.4", "3"]),
        "r": f"'{rng.choice(['eu', 'EU', 'us', '01', '1', '9', '10'])}'",
        "ts": f"'{day} {rng.choice(['00', '09', '23'])}:00:00'",
        "ds": f"'{day}'",
    }[column]


def rows(rng, count):
    cells = ([value(rng, column) if rng.random() > 0.08 else "NULL" for column in COLUMNS] for _ in range(count))
    return ", ".join(f"({', '.join(row)})" for row in cells)


class Scripts:
    """One seed for the shape and another for the constants, so that a shape can be repeated."""

    def __init__(self, shape, constants):
        self.rng, self.constants = random.Random(shape), random.Random(constants)
        self.tables = ["a", "b"]
        self.count = 0

    def pick(self, *makers):
        chosen = self.rng.choice(makers)
        return chosen() if callable(chosen) else chosen

    def name(self):
        self.count += 1
        return f"x{self.count}"

    def value(self, column):
        return value(self.constants, column)

    def constant(self, column):
        day = self.value("ds")
        if column == "ds":
            return self.pick(day, day, f"DATE {day} - 1", f"{day}::date + INTERVAL '1 day'")
        if column == "ts":
            return self.pick(day, self.value("ts"), f"TIMESTAMP {self.value('ts')} - INTERVAL '9 hours'")
        return self.value(column)

    def condition(self, aliases, depth=2):
        if depth and self.rng.random() < 0.45:
            a, b = self.condition(aliases, depth - 1), self.condition(aliases, depth - 1)
            return self.pick(f"({a} AND {b})", f"({a} AND {b})", f"({a} OR {b})", f"NOT ({a} OR {b})", f"NOT {a}")
        alias, column = self.rng.choice(aliases), self.pick(*COLUMNS, "ds", "ds", "ds")
        name, sign = f"{alias}.{column}", self.pick("=", "=", "=", "<", "<=", ">", ">=", "<>")
        plain = f"{name} {sign} {self.constant(column)}"
        return self.pick(
            *[plain] * 6,
            lambda: f"{self.constant(column)} {sign} {name}",
            lambda: f"{name} {self.pick('', 'NOT')} IN ({self.value(column)}, {self.value(column)})",
            lambda: f"{name} {self.pick('', 'NOT')} BETWEEN {self.constant(column)} AND {self.constant(column)}",
            lambda: f"{alias}.ts::date {sign} {self.constant('ds')}",
            lambda: f"{name} = {self.rng.choice(aliases)}.{column}",
            f"({name} IS NULL)",
            lambda: self.subquery_condition(name, column, aliases) if depth == 2 else plain,
        )

    def subquery_condition(self, name, column, aliases):
        inner = self.name()
        rest = f"FROM {self.rng.choice(self.tables)} {inner} WHERE {self.condition([inner, inner, *aliases], 1)}"
        return self.pick(
            f"{name} {self.pick('', 'NOT')} IN (SELECT {column} {rest})",
            f"{self.pick('', 'NOT')} EXISTS (SELECT * {rest} AND {inner}.{column} = {name})",
            f"{name} >= (SELECT min({inner}.{column}) {rest})",
        )

    def source(self, depth):
        return f"({self.query(depth - 1)})" if depth and self.rng.random() < 0.6 else self.rng.choice(self.tables)

    def joined(self, depth):
        aliases = [self.name()]
        text = f"{self.source(depth)} {aliases[0]}"
        for _ in range(self.pick(0, 0, 1, 1, 2)):
            alias, column = self.name(), self.pick("k", "ds", "ds")
            equal = f"{alias}.{column} = {self.rng.choice(aliases)}.{column}"
            using = f"USING ({column})" if len(aliases) == 1 else f"ON {equal}"
            aliases.append(alias)
            on = self.pick(using, f"ON {equal}", lambda: f"ON {equal} AND {self.condition(aliases, 1)}")  # noqa: B023
            text += f" {self.pick('', '', 'LEFT', 'LEFT', 'RIGHT', 'FULL')} JOIN {self.source(depth)} {alias} {on}"
        return text, aliases

    def outputs(self, aliases):
        def output(column):
            alias = self.rng.choice(aliases)
            other = {
                "k": (f"{alias}.k + 1", f"{self.value('k')}::int", f"CASE WHEN {alias}.r = 'eu' THEN 1 END"),
                "v": (f"{alias}.k", f"sum({alias}.v) OVER (PARTITION BY {alias}.r)", "2.4"),
                "r": (f"{self.value('r')}::text", f"lower({alias}.r)"),
                "ts": (f"{alias}.ds::timestamp", f"TIMESTAMP {self.value('ts')}"),
                "ds": (f"{alias}.ts::date", f"DATE {self.value('ds')}", f"{alias}.ds + 1"),
            }[column]
            return f"{alias}.{column}" if self.rng.random() < 0.7 else f"{self.pick(*other)} AS {column}"

        return ", ".join(map(output, COLUMNS))

    def query(self, depth=2):
        shape = self.rng.random()
        if depth and shape < 0.12:
            joiner = self.pick("UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT")
            return f"({self.query(depth - 1)}) {joiner} ({self.query(depth - 1)})"
        if depth and shape < 0.25:
            name, body = self.name(), self.query(depth - 1)
            self.tables += [name, name]
            text = f"WITH {name} AS ({body}) SELECT * FROM ({self.query(depth - 1)}) {self.name()}"
            del self.tables[-2:]
            return text
        source, aliases = self.joined(depth)
        rest = f"FROM {source}" + (f" WHERE {self.condition(aliases)}" if self.rng.random() < 0.75 else "")
        x = self.rng.choice(aliases)
        grouped = f"SELECT {x}.k, sum({x}.v) AS v, max({x}.r) AS r, min({x}.ts) AS ts, {x}.ds {rest} GROUP BY"
        plain = f"SELECT {self.outputs(aliases)} {rest}"
        return self.pick(
            *[plain] * 5,
            f"SELECT {x}.* {rest}",
            f"SELECT DISTINCT {self.outputs(aliases)} {rest}",
            f"SELECT DISTINCT ON (1) {self.outputs(aliases)} {rest} ORDER BY 1, 5, 4, 3, 2",
            f"{plain} ORDER BY 5, 4, 3, 2, 1 LIMIT 3",
            f"{grouped} {self.pick('1, 5', f'{x}.ds, {x}.k', f'ROLLUP ({x}.k, {x}.ds)')}",
        )

    def with_temporary_table(self):
        if self.rng.random() < 0.75:
            return ""
        first = self.pick(
            lambda: f"CREATE TEMP TABLE tmp AS {self.query(1)};",
            lambda: f"CREATE TEMP TABLE tmp ({TYPES}); INSERT INTO tmp {self.query(1)};",
        )
        second = self.pick(
            "",
            "",
            lambda: f"INSERT INTO tmp (k, ds) SELECT v, ts FROM ({self.query(0)}) q;",
            lambda: f"DELETE FROM tmp WHERE {self.condition(['tmp'])};",
            lambda: f"UPDATE tmp SET ds = ts WHERE {self.condition(['tmp'])};",
        )
        self.tables += ["tmp", "tmp"]
        return first + second

    def reading(self):
        return self.with_temporary_table() + self.query()

    def change(self):
        """One statement that changes the table t."""
        day = self.value("ds")
        unique = f"SELECT DISTINCT ON (k) * FROM ({self.query(0)}) q ORDER BY {LISTED}"
        assignment = self.pick("v = s.v", "ds = s.ds", "ds = s.ts", f"ds = {day}", "k = s.v, v = t.v + 1")
        insert = f"INSERT INTO t ({LISTED})"
        return self.pick(
            lambda: f"{insert} {self.query(1)}",
            lambda: f"INSERT INTO t (ds, k, r) SELECT ts, v, r FROM ({self.query(1)}) q",
            lambda: f"{insert} VALUES {rows(random.Random(self.constants.random()), 2)}",
            lambda: f"DELETE FROM t WHERE {self.condition(['t'])}",
            lambda: f"DELETE FROM t USING a s WHERE s.ds = t.ds AND {self.condition(['s', 't'])}",
            lambda: f"DELETE FROM t WHERE ds = {day}; {insert} SELECT * FROM ({self.query(1)}) q WHERE ds = {day}",
            lambda: f"UPDATE t SET {assignment} FROM ({unique}) s WHERE s.k = t.k AND {self.condition(['s', 't'])}",
            lambda: (
                f"MERGE INTO t USING ({unique}) s ON s.k = t.k AND {self.pick('s.ds = t.ds', self.condition('st', 1))} "
                f"WHEN MATCHED AND {self.condition('st', 1)} THEN {self.pick('DELETE', f'UPDATE SET {assignment}')} "
                + self.pick("", f"WHEN NOT MATCHED THEN INSERT ({LISTED}) VALUES (k, v, r, ts, ds)")
            ),
            lambda: (
                f"INSERT INTO t (id, {LISTED}) SELECT k, * FROM ({unique}) q WHERE k > {self.value('k')} "
                f"ON CONFLICT (id) DO {self.pick('NOTHING', 'UPDATE SET ds = excluded.ds, v = excluded.v')}"
            ),
        )

    def writing(self):
        first = self.with_temporary_table() + self.pick(*[""] * 9, "TRUNCATE t;")
        return first + "; ".join(self.change() for _ in range(self.pick(1, 1, 2)))
