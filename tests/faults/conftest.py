import pytest

from airflow_provider_rentgen.ingest.loader import Loader
from tests.support.emitting import worker

__all__ = ["worker"]


@pytest.fixture
def after_batch(monkeypatch):
    """Makes batches small. `after_batch[n] = action` runs while the n-th is on its way to the database."""
    actions = {}
    flushes = iter(range(1, 10**9))
    flush = Loader.flush

    def flush_then_act(loader, checkpoint=None):
        flush(loader, checkpoint)
        actions.pop(next(flushes), lambda: None)()

    monkeypatch.setattr(Loader, "full", property(lambda loader: loader._events >= 25))
    monkeypatch.setattr(Loader, "flush", flush_then_act)
    return actions
