"""What people have said where events are silent."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

import msgspec


class Confirmation(msgspec.Struct, frozen=True):
    """A person's word about a step, which events cannot give."""

    step: str  # `Instance.key`
    # Before the rerun of an append; a step outside Airflow; a step that its recovery rightly did not run.
    kind: Literal["rows_deleted", "rerun_by_hand", "not_run"]
    at: datetime
