"""Databases that last as long as one measurement."""

import contextlib
import uuid
from urllib.parse import urlsplit

from airflow_provider_rentgen.store.database import Database
from airflow_provider_rentgen.store.schema import upgrade


@contextlib.contextmanager
def empty_database(admin_url):
    name = f"benchmark_{uuid.uuid4().hex[:12]}"
    with Database(admin_url) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(admin_url)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextlib.contextmanager
def empty_store(admin_url):
    with empty_database(admin_url) as url:
        upgrade(url)
        yield url
