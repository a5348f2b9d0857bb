import json
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

import jinja2
import pytest

import airflow_provider_rentgen as rentgen
from airflow_provider_rentgen import appends, declare, never_rerun, reads, replaces, writes
from airflow_provider_rentgen.authoring.facets import add_to_event
from airflow_provider_rentgen.authoring.rendering import rendered
from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.events.slices import from_condition
from tests.support import events

ORDERS = f"{events.WAREHOUSE}/shop.public.orders"
DAY = "ds = {{ ds }}"


def render(text):
    return jinja2.Template(text, undefined=jinja2.StrictUndefined).render(ds="2026-03-08", nothing=None, empty="")


def outcome(statement):
    declaration = rendered([statement], render)
    (entry,) = declaration.reads + declaration.writes
    return entry.name, str(from_condition(entry.condition)), entry.mode


@pytest.mark.parametrize(
    ("statement", "rows", "mode"),
    [
        (reads(ORDERS, DAY, lookback=timedelta(days=7)), "ds between 2026-03-01 and 2026-03-08", None),
        (reads(ORDERS, "ts >= {{ ds }}T10:00Z", lookback=timedelta(hours=3)), "ts >= 2026-03-08T07:00:00+00:00", None),
        (writes(ORDERS, DAY), "ds = 2026-03-08", None),
        (appends(ORDERS, DAY), "ds = 2026-03-08", "append"),
        (replaces(ORDERS, DAY), "ds = 2026-03-08", "replace"),
        (replaces(ORDERS), "all rows", "replace"),
    ],
)
def test_statements_are_rendered(statement, rows, mode):
    assert outcome(statement) == ("shop.public.orders", rows, mode)


@pytest.mark.parametrize(
    "where",
    [
        "ds = {{ missing }}",
        "ds = {{ nothing }}",
        "{{ empty }}",
        "ds = {{ ds",
        "ds = '{{ nothing }}'",
        "ds = '{{ empty }}'",
    ],
)
def test_a_slice_that_cannot_be_rendered_never_becomes_a_whole_replace(where, caplog):
    assert outcome(replaces(ORDERS, where)) == ("shop.public.orders", "all rows", None)
    assert outcome(appends(ORDERS, where)) == ("shop.public.orders", "all rows", "append")
    assert "cannot use the slice" in caplog.text


def test_a_lookback_that_has_no_date_to_start_from_reads_everything():
    assert outcome(reads(ORDERS, "ds = {{ ds | replace('-', '') }}", lookback=timedelta(days=1)))[1] == "all rows"


def test_a_path_within_a_dataset_replaces_no_more_than_it_names():
    assert outcome(replaces("s3a://lake/orders/ds={{ ds }}")) == ("orders", "ds = 2026-03-08", "replace")
    assert outcome(replaces("s3://lake/orders/ds={{ ds }}/part-0.csv")) == ("orders", "ds = 2026-03-08", None)
    assert outcome(replaces("s3://lake/orders/*.csv")) == ("orders", "all rows", None)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: reads("raw.orders"), "does not name a dataset in full"),
        (lambda: reads(ORDERS, "ds == == 1"), "Cannot read the slice"),
        (lambda: reads(ORDERS, {"ds": "{{ ds }}"}), "A slice is text"),
        (lambda: reads(ORDERS, DAY, lookback=7), "lookback is a timedelta"),
        (lambda: reads(ORDERS, lookback=timedelta(days=1)), "counted back from a slice"),
        (lambda: reads(ORDERS, "ds = 2026-03-01", lookback=timedelta(hours=1)), "whole days"),
        (lambda: replaces(ORDERS, "ds = '{ ds }'"), "f-string"),
        (lambda: replaces("s3://lake/orders/ds={ ds }"), "f-string"),
        (lambda: replaces(ORDERS, "ds = '%(ds)s'"), "two braces"),
        (lambda: replaces(ORDERS, "ds = ds"), "a date such as"),
        (lambda: replaces(ORDERS, "ds = current_date"), "a date such as"),
        (lambda: reads(ORDERS, "WHERE ds = {{ ds }}"), "Cannot read the slice"),
        (lambda: reads(ORDERS, "ds = DATE '{{ds}}'"), "Cannot read the slice"),
        (lambda: reads(ORDERS, "ds = {{ ds_nodash }}", lookback=timedelta(days=1)), "Cannot look back"),
        (lambda: reads([ORDERS, ORDERS]), "one statement for each"),
        (lambda: never_rerun(" "), "the reason"),
        (lambda: declare(print, reads(ORDERS)), "Call a TaskFlow function"),
        (lambda: declare(SimpleNamespace(task_id="t"), never_rerun), "not a function"),
    ],
)
def test_mistakes_are_reported_while_the_file_is_parsed(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_only_the_tasks_own_events_get_the_standard_facets():
    declared = {("d", "day1", "t", -1): rendered([reads(ORDERS, DAY), replaces("bigquery/p.d.out", DAY)], render)}
    own, other = (json.dumps(events.task(name, 1, reads=["orders"])[0]).encode() for name in ("d.t", "d.other"))
    assert add_to_event(other, declared) == other
    event = json.loads(add_to_event(own, declared))
    (read,), (write,) = event["inputs"], event["outputs"]
    condition = {"type": "partition", "partitions": [{"dimensions": {"ds": "2026-03-08"}}]}
    assert read["inputFacets"]["subset"]["inputCondition"] == condition
    assert write["outputFacets"]["subset"]["outputCondition"] == condition
    assert write["facets"]["lifecycleStateChange"]["lifecycleStateChange"] == "OVERWRITE"
    assert (write["namespace"], write["name"]) == ("bigquery", "p.d.out")


def test_every_public_name_loads():
    assert all(callable(getattr(rentgen, name)) for name in rentgen.__all__)
    assert not hasattr(rentgen, "impacted")


def test_importing_the_helpers_loads_nothing_heavy():
    program = (
        "import sys; from airflow_provider_rentgen import declare, reads, impacted_by, upstream_of; "
        f"reads({ORDERS!r}, 'ds = 2026-03-01'); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"airflow", "sqlglot", "psycopg2", "sqlalchemy", "msgspec"} & set(loaded)
