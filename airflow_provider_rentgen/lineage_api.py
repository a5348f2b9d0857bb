"""The lineage query, for a task, a notebook or a script."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_provider_rentgen.authoring.parsing import refuse_while_parsing
from airflow_provider_rentgen.authoring.questions import Time, name_of_dataset, time_of

if TYPE_CHECKING:
    from airflow_provider_rentgen.authoring.declarations import Asset
    from airflow_provider_rentgen.lineage.model import Direction, Grain, Graph


def lineage_of(
    start: str | Asset,
    *,
    column: str | None = None,
    direction: Direction = "both",
    depth: int | None = None,
    grain: Grain | None = None,
    since: Time | None = None,
    until: Time | None = None,
    datasets: bool = True,
    dependencies: bool = False,
    indirect: bool = True,
    show_hidden: bool = False,
) -> Graph:
    """The whole graph around a dataset, column, DAG, job or run. `lineage.model.Query` explains each argument."""
    refuse_while_parsing("lineage_of")
    from airflow_provider_rentgen import connect
    from airflow_provider_rentgen.lineage.model import Query

    query = Query(
        start=name_of_dataset(start),
        column=column,
        direction=direction,
        depth=depth,
        grain=grain,
        since=None if since is None else time_of(since),
        until=None if until is None else time_of(until),
        datasets=datasets,
        dependencies=dependencies,
        indirect=indirect,
        show_hidden=show_hidden,
    )
    with connect.open_database() as database:
        return connect.lineage(database).whole_graph(query)
