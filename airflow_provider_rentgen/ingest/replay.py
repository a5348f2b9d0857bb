"""Loads again what the database already holds: dead letters, or the whole raw archive."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from airflow_provider_rentgen.ingest.loader import Loader
from airflow_provider_rentgen.store import archive, dead_letters
from airflow_provider_rentgen.store.database import Database, queries


def replay_dead_letters(database: Database, ids: Sequence[int]) -> dict[int, str]:
    """Those that are usable now leave the table with their batch. Returns the reasons for the others."""
    still_dead: dict[int, str] = {}
    revived: list[int] = []
    with Database(database.dsn) as reading, Loader(database) as loader:
        for letter_id in ids:
            if reason := loader.offer(dead_letters.body(reading, letter_id)):
                still_dead[letter_id] = reason
            else:
                revived.append(letter_id)
            if loader.full or letter_id == ids[-1]:
                loader.flush(functools.partial(dead_letters.remove, ids=revived))
                revived = []
    return still_dead


def rebuild(database: Database) -> Loader:
    """Derive all facts afresh. It is one transaction: readers wait for it, and never see a part of history."""
    with Database(database.dsn) as reading, database.transaction():
        sql = queries("partitions")
        database.execute(sql["lock_out_writers"])
        database.execute(sql["forget_facts"] + sql["sweep_links"], kept_since=database.value(sql["kept_since"]))
        with Loader(database, archive=False) as loader:
            for position, data in enumerate(archive.all_events(reading), 1):
                loader.add(data, "raw archive", position)
                if loader.full:
                    loader.flush()
    return loader
