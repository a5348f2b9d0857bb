"""Questions about all of a site's tasks, whether or not an incident is known to reach them."""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, datetime

from airflow_provider_rentgen.events.facets import Definition, facets_of, owners_of
from airflow_provider_rentgen.events.keywords import keywords_of
from airflow_provider_rentgen.history.answers import answers_in_force
from airflow_provider_rentgen.history.assembly import assemble
from airflow_provider_rentgen.history.fetching import Fetcher, day_of
from airflow_provider_rentgen.history.model import History
from airflow_provider_rentgen.history.producers.airflow import LAST_REPORTED_QUERY
from airflow_provider_rentgen.history.records import Records
from airflow_provider_rentgen.history.statements import Statements
from airflow_provider_rentgen.history.tracing import UntracedTask, provably_reads_nothing
from airflow_provider_rentgen.store.catalog import Catalog
from airflow_provider_rentgen.store.database import id_array, queries

SQL = queries("coverage")


def untraced_tasks(catalog: Catalog, since: float, until: float) -> list[UntracedTask]:
    """Those that ran in the period, whatever people have answered for them."""
    database = catalog.database
    jobs = database.rows(SQL["without_reads"]) + database.rows(SQL["jobs_ending_in"], ending=LAST_REPORTED_QUERY)
    job_ids = id_array(job_id for (job_id,) in jobs)
    period = {"since": datetime.fromtimestamp(since, UTC), "until": datetime.fromtimestamp(until, UTC)}
    run_ids = [run_id for (run_id,) in database.rows(SQL["a_run_between"], ids=job_ids, **period)]
    records = Records()
    fetcher = Fetcher(catalog, records, day_of(since), by_column=False)
    fetcher.with_ancestors(run_ids)
    fetcher.take_new()
    runs = [records.runs[run_id] for run_id in run_ids]
    cut_short = {records.top(run).job.id: records.top(run) for run in runs if not run.task}
    runs = [*(run for run in runs if run.task and run.job.id not in cut_short), *cut_short.values()]
    traits = catalog.current_facets(run.job.id for run in runs)
    found = []
    for run in runs:
        if run.task and not provably_reads_nothing(run.task.operator, [Statements(run)] if run.sql else []):
            own = traits.get(run.job.id, [])
            keywords = keywords_of(" ".join(text.query for text in run.sql))
            keywords.update(*(definition.keywords for definition in facets_of(own, Definition)))
            found.append(
                UntracedTask(
                    run.task_key,
                    run.job,
                    run.task.operator,
                    frozenset(keywords),
                    owners_of(own),
                    run.job.id in cut_short,
                )
            )
    return found


def telling_history(catalog: Catalog, job_ids: Collection[int], now: float) -> History:
    """For each of these tasks, the few runs that tell most about what it reads and writes."""
    records = Records(answers=answers_in_force(catalog))
    fetcher = Fetcher(catalog, records, day_of(now), by_column=False)
    run_ids = [run_id for (run_id,) in catalog.database.rows(SQL["telling_runs"], ids=id_array(job_ids))]
    fetcher.descendants({records.top(run) for run in fetcher.with_ancestors(run_ids)})
    fetcher.take_new()
    return assemble(records, now, now)
