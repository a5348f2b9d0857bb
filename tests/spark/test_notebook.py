import csv
import runpy
from decimal import Decimal

import nbformat
import pytest
from nbclient import NotebookClient

from airflow_provider_rentgen.pipelines import Pipeline
from tests.support.spark import EXAMPLES

pytestmark = pytest.mark.spark


def rows(*paths):
    return [row for path in paths for row in csv.DictReader(path.read_text().splitlines())]


def test_the_tutorial_goes_from_data_to_lineage_to_a_dag(spark_variables, tmp_path):
    notebook = nbformat.read(EXAMPLES / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, startup_timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, tmp_path / "executed.ipynb")

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "Did you mean 'country'?" in printed
    assert "rejected 0" in printed
    assert "rentgen: " not in printed
    tables, columns = (picture for output in outputs if (picture := output.get("data", {}).get("image/svg+xml")))
    assert "orders.csv" in tables and "customers.csv" in tables
    assert "total" in columns

    home = tmp_path / "tutorial"
    totals = {row["order_id"]: row["total"] for row in rows(home / "shop/orders.csv") if "01-05 " in row["ordered_at"]}
    revenue = rows(*home.glob("revenue/dt=2026-01-05/*.csv"))
    assert sum(Decimal(row["revenue"]) for row in revenue) == sum(map(Decimal, filter(None, totals.values()))) > 0
    dag = runpy.run_path(str(home / "revenue_by_country.py"))["dag"]
    assert dag.tasks[0].pipeline == Pipeline.load(home / "revenue_by_country.yaml")
