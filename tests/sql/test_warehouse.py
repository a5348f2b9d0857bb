import json
import os
import re
import subprocess
import sys
from pathlib import Path

from airflow_provider_rentgen import sql
from airflow_provider_rentgen.events.slices import WHOLE, from_condition


def test_the_simulated_sql_gives_the_slices_that_the_simulator_knows():
    command = [sys.executable, "-m", "warehouse", "events", "--seed", "3", "--slices"]
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2] / "benchmarks")}
    lines = subprocess.run(command, env=environment, capture_output=True, check=True).stdout.splitlines()
    checked = 0
    for event in map(json.loads, lines):
        query = event["job"]["facets"].get("sql", {}).get("query")
        if not query or not event.get("outputs"):
            continue
        (output,) = event["outputs"]
        schemas = {d["name"]: [f["name"] for f in d["facets"]["schema"]["fields"]] for d in (output, *event["inputs"])}
        found = sql.analyse(query, "postgres", schemas)
        write = found.write(output["name"])
        truth = from_condition(output.get("outputFacets", {}).get("subset", {}).get("outputCondition"))
        assert (write.kind, write.slice, write.replaced) == ("replace", truth, truth)
        for dataset in event["inputs"]:
            read = found.read(dataset["name"])
            days = read.slice.without(read.slice.columns - {"ds"})
            truth = from_condition(dataset.get("inputFacets", {}).get("subset", {}).get("inputCondition"))
            assert days.covers(truth) and (days == WHOLE) == (truth == WHOLE)
            assert days.buckets == truth.buckets  # the same days, whether they are listed or a range
            alias = re.search(rf"{dataset['name']} AS (\w+)", query)[1]
            assert read.columns == {"id", *re.findall(rf"\b{alias}\.(\w+)", query)}
            checked += 1
    assert checked > 100
