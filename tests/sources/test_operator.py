from unittest.mock import Mock, call

import pytest

from airflow_provider_rentgen.dags.ingest import ingest_dag
from airflow_provider_rentgen.operators import ingest
from airflow_provider_rentgen.store import partitions
from tests.support.streams import fill_inbox, history, inbox


def test_it_reports_lag_rate_and_rejects(worker, database, database_url, monkeypatch):
    stats = Mock()
    monkeypatch.setattr(ingest, "metrics", lambda: stats)
    worker.use_database(database_url)
    fill_inbox(database, [*history(4), b"{"])
    database.execute("UPDATE rentgen.inbox SET received_at = now() - interval '1 hour'")
    ingest.RentgenIngestOperator(task_id="ingest").execute({})
    stats.incr.assert_has_calls([call("rentgen.ingest.accepted", 4), call("rentgen.ingest.rejected", 1)])
    gauges = dict(each.args for each in stats.gauge.call_args_list)
    assert gauges["rentgen.ingest.lag_events.0"] == 5
    assert gauges["rentgen.ingest.lag_seconds.0"] >= 3600
    assert gauges["rentgen.ingest.rate.0"] > 0


def test_only_the_first_worker_takes_the_inbox_and_applies_retention(worker, database, database_url):
    worker.use_database(database_url)
    fill_inbox(database, history(2, first=-40_000))
    ingest.RentgenIngestOperator(task_id="ingest", worker=1, workers=2).execute({})
    assert len(inbox(database)) == 2
    first = ingest.RentgenIngestOperator(task_id="ingest", worker=0, workers=2)
    first.execute({})
    assert partitions.existing(database)
    worker.set("RENTGEN_RETENTION_DAYS", "30")
    first.execute({})
    assert not partitions.existing(database)


def test_impossible_shares_are_refused():
    with pytest.raises(ValueError, match="1 or more"):
        ingest_dag(workers=0)
    with pytest.raises(ValueError, match="less than workers"):
        ingest.RentgenIngestOperator(task_id="ingest", worker=2, workers=2)
