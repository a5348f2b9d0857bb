"""Five days of a small warehouse, whose raw.orders was bad on the second to the fourth.

raw.orders → orders → finance → payroll → orders_audit, with a mapped task, an append and a job outside Airflow.
"""

from tests.support.events import WAREHOUSE, at, dag_run, run, table, task

SOURCE = f"{WAREHOUSE}/shop.public.raw_orders"
SINCE, UNTIL = at(24), at(96)
QUESTION = {"dataset": "raw_orders", "since": SINCE.isoformat(), "until": UNTIL.isoformat()}
DRAFT = {"datasets": ["raw_orders"], "since": SINCE.isoformat(), "until": UNTIL.isoformat()}
# Each stands only in the events of the DAG `payroll`.
PAYROLL_WORDS = ("payroll", "pay_bonuses", "4242.42")
SECRET = "hunter2"
BROKEN_EVENT = b'{"password": "%s"}' % SECRET.encode()

COLUMNS = ["ds", "order_id", "amount"]


def _copy(source, target, day, extra=""):
    where = f"ds = '2026-03-0{day}'"
    return {
        "reads": [table(source, columns=COLUMNS)],
        "writes": [table(target, columns=COLUMNS)],
        "sql": f"DELETE FROM shop.public.{target} WHERE {where}; INSERT INTO shop.public.{target} "
        f"SELECT ds, order_id, amount FROM shop.public.{source} WHERE {where}{extra}",
        "day": day,
    }


def _day(day):
    hour = 24 * (day - 1)
    append = "INSERT INTO shop.public.audit_log SELECT * FROM shop.public.bonuses WHERE ds = '2026-03-0%d'"
    password = {"custom": {"password": SECRET}}
    return [
        *task("landing.load", hour + 0.5, day=day, writes=[table("raw_orders", columns=COLUMNS)], run_facets=password),
        *dag_run("orders", hour + 1, hour + 2, {"clean": ["publish"], "publish": []}, day=day),
        *task("orders.clean", hour + 1, tags=["P1"], **_copy("raw_orders", "clean_orders", day)),
        *task("orders.publish", hour + 1.5, upstream=["clean"], tags=["P1"], **_copy("clean_orders", "orders", day)),
        *task("finance.totals", hour + 3, map_index=0, tags=["P0"], **_copy("orders", "totals_eu", day)),
        *task("finance.totals", hour + 3, map_index=1, tags=["P0"], **_copy("orders", "totals_us", day)),
        *task("payroll.pay_bonuses", hour + 4, **_copy("totals_eu", "bonuses", day, " AND amount < 4242.42")),
        *task(
            "orders.audit", hour + 5, day=day, tags=["P1"], reads=["bonuses"], writes=["audit_log"], sql=append % day
        ),
        *task("customers.publish", hour + 1, **_copy("raw_customers", "customers", day)),
    ]


def events():
    forecast = run("forecast", 60, 61, reads=[table("orders", day="2026-03-03")], writes=["forecast"])
    return [*(event for day in range(1, 6) for event in _day(day)), *forecast, BROKEN_EVENT]
