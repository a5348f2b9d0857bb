from tests.support.emitting import worker

__all__ = ["worker"]
