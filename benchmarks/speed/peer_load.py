"""Runs in Data.Rentgen's environment: feeds a file to what its consumer calls, and prints the seconds taken."""

import asyncio
import itertools
import logging
import sys
import time
from pathlib import Path

from data_rentgen.consumer.extractors import BatchExtractor
from data_rentgen.consumer.saver import DatabaseSaver
from data_rentgen.consumer.subscribers import OpenLineageRunEventAdapter
from data_rentgen.db.factory import create_session_factory
from data_rentgen.db.settings import DatabaseApplicationSettings


async def load(path, batch_events):
    new_session = create_session_factory(DatabaseApplicationSettings().database)
    started = time.perf_counter()
    with path.open("rb") as file:
        while lines := list(itertools.islice(file, batch_events)):
            extractor = BatchExtractor()
            extractor.add_events([OpenLineageRunEventAdapter.validate_json(line) for line in lines])
            async with new_session() as session:
                await DatabaseSaver(session, logging.getLogger("peer")).save(extractor.result)
    print(time.perf_counter() - started)


asyncio.run(load(Path(sys.argv[1]), int(sys.argv[2])))
