import copy
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airflow_provider_rentgen.events.decode import MAX_EVENT_BYTES, decode, latest_plausible_time
from airflow_provider_rentgen.events.model import UnusableEvent
from tests.support.events import run, table, task
from tests.support.store import load

FIXTURES = Path(__file__).parents[1] / "fixtures"
[START, _] = task("a.build", 1, reads=["orders"], writes=["sales"])


def read(event):
    return decode(event if isinstance(event, bytes) else json.dumps(event).encode(), latest_plausible_time())


def kinds(facets):
    return {facet.kind for facet in facets}


@pytest.mark.parametrize(
    "time",
    ["2026-03-01T01:00:00Z", "2026-03-01T01:00:00", "2026-03-01T03:00:00.000000000+02:00", "2026-03-01T01:00Z[UTC]"],
)
def test_times_as_producers_write_them(time):
    assert read(START | {"eventTime": time}).time == datetime(2026, 3, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (b"", "empty"),
        (b'{"eventTime": "2026', "not valid JSON"),
        (b'{"a": "\xff"}', "not UTF-8"),
        (b"[1]", "not an OpenLineage event"),
        (b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested too deeply"),
        (b" " * (MAX_EVENT_BYTES + 1), "larger than the limit"),
        (START | {"eventTime": None}, "no eventTime"),
        (START | {"eventTime": "yesterday"}, "'yesterday' is not a time"),
        (START | {"eventTime": "1970-01-01T00:00:00Z"}, "before 2000"),
        (START | {"eventTime": "9999-12-31T23:59:59Z"}, "more than a year ahead"),
        (START | {"run": {}}, "runId is missing"),
        (START | {"job": {}}, "neither a job nor a dataset"),
        (START | {"inputs": [table("x" * 9000)]}, "the limit is 8,192"),
        (START | {"inputs": [0] * 1_100_000}, "which is the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_event_says_why(event, reason):
    with pytest.raises(UnusableEvent, match=reason):
        read(event)


def test_large_and_deep_events_within_the_limits_are_read():
    deep = json.loads("[" * 490 + "]" * 490)
    [event, _] = run("job", 1, 2, reads=["orders"], sql="SELECT " + "1, " * (11 << 20), run_facets={"plan": deep})
    assert kinds(read(event).facets) == {"Sql"}


@pytest.mark.parametrize("broken", [None, 7, "text", [], [1], {"fields": 7}, {"fields": [None]}])
def test_a_broken_facet_costs_only_itself(broken):
    names = ("schema", "columnLineage", "symlinks", "dataQualityAssertions", "outputStatistics", "ownership")
    output = table("sales", lifecycleStateChange={"lifecycleStateChange": "TRUNCATE"}, **dict.fromkeys(names, broken))
    run_facets = dict.fromkeys(("parent", "errorMessage", "rentgen", "airflowState"), broken)
    job_facets = dict.fromkeys(("sql", "tags", "lineage", "airflow"), broken)
    inputs = [table("orders") | {"facets": broken}]
    event = read(task("a.b", 1, reads=inputs, writes=[output], run_facets=run_facets, job_facets=job_facets)[0])
    assert (event.job.task_id, len(event.inputs), kinds(event.outputs[0].facets)) == ("b", 1, {"Lifecycle"})


@pytest.mark.parametrize("broken", [None, 7, "text", [], [1]])
def test_a_run_whose_facets_are_no_object_is_kept(broken):
    assert read(START | {"run": {"runId": "r", "facets": broken}}).run_id == "r"


def test_what_python_writes_beyond_json_does_not_cost_the_event():
    metrics = {"rowCount": 3, "columnMetrics": {"total": {"min": float("nan")}}}
    error = {"errorMessage": {"message": "bad \udcff and \0"}}
    event = read(run("job", 1, 2, reads=[table("orders", dataQualityMetrics=metrics)], run_facets=error)[0])
    assert (event.inputs[0].row_count, kinds(event.facets)) == (3, {"Error"})


def test_declared_assets_are_read_from_the_task():
    fields = {"inlets": "[{'uri': 's3://in/a.csv', 'extra': {'at': datetime(2026, 1, 1)}}]", "outlets": "[]"}
    [mention] = read(task("a.b", 1, fields=fields)[0]).inputs
    assert (mention.dataset.namespace, mention.dataset.name) == ("s3://in", "a.csv")


def test_flinks_job_local_names_are_no_aliases():
    links = [{"namespace": "kafka://k:9092", "name": name} for name in ("default_catalog.db.input", "shop.orders")]
    [mention] = read(run("job", 1, 2, reads=[table("t", symlinks={"identifiers": links})])[0]).inputs
    assert [alias.name for alias in mention.aliases] == ["shop.orders"]


@pytest.mark.parametrize("place", ["facets", "inputFacets"])
def test_checks_are_found_in_either_place(place):
    checks = {"assertions": [{"assertion": "unique", "success": False}, {"assertion": "not_null", "success": True}]}
    dataset = table("orders") | {place: {"dataQualityAssertions": checks}}
    assert read(run("job", 1, 2, reads=[dataset])[0]).inputs[0].failed_checks == 1


RECORDED = [
    json.loads(line)
    for path in (
        FIXTURES / "airflow/airflow-3.3.jsonl",
        FIXTURES / "spark/listener.jsonl",
        *sorted(FIXTURES.glob("cases/[is]*.jsonl")),
    )
    for line in path.read_text().splitlines()[:40]
]
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=20)
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
)


@st.composite
def mutated_events(draw):
    event = node = copy.deepcopy(RECORDED[draw(st.integers(0, len(RECORDED) - 1))])
    for _ in range(draw(st.integers(0, 8))):
        inner = [
            value
            for value in (node.values() if isinstance(node, dict) else node)
            if value and isinstance(value, dict | list)
        ]
        node = draw(st.sampled_from(inner)) if inner else node
    node[draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))] = draw(JSON)
    return json.dumps(event).encode()


@settings(max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(mutated_events() | st.binary(), min_size=20, max_size=20))
def test_no_event_can_fail_its_batch(database, events):
    loader = load(database, events)
    assert loader.accepted + loader.rejected == len(events)
