"""A private Postgres server, and throwaway databases on it or on another."""

from __future__ import annotations

import os
import pwd
import re
import secrets
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from airflow_provider_rentgen.errors import UnavailableError
from airflow_provider_rentgen.sandbox.process import HOST, Process, free_port, run
from airflow_provider_rentgen.sandbox.tools import conda_package
from airflow_provider_rentgen.store.database import Database
from airflow_provider_rentgen.store.schema import OLDEST_POSTGRES

CONDA_VERSION = 17
# Root's server runs as `nobody`, who cannot read root's home.
ROOT_CACHE = Path("/var/cache/rentgen")
SETTINGS = {"listen_addresses": HOST, "unix_socket_directories": "", "max_connections": "200", "fsync": "off"}


class PostgresServer:
    """A running server, given by the URL of a user who may create databases."""

    def __init__(self, url: str) -> None:
        self.url = url

    def database_url(self, name: str) -> str:
        return urlsplit(self.url)._replace(path=f"/{name}").geturl()

    def create_database(self, name: str | None = None, *, template: str = "template0") -> str:
        """Returns its URL."""
        name = name or f"sandbox_{secrets.token_hex(6)}"
        self._execute(f'CREATE DATABASE "{name}" TEMPLATE "{template}"')
        return self.database_url(name)

    def drop_database(self, url: str) -> None:
        self._execute(f'DROP DATABASE IF EXISTS "{_name_in(url)}" WITH (FORCE)')

    @contextmanager
    def temporary_database(self, *, template: str = "template0") -> Iterator[str]:
        url = self.create_database(template=template)
        try:
            yield url
        finally:
            self.drop_database(url)

    def template(self, name: str, fill: Callable[[str], object]) -> str:
        """Make a database to copy others from, unless the server has it. `fill` gets its URL. Returns `name`."""
        with Database(self.url) as server:
            server.execute("SELECT pg_advisory_lock(hashtext(%(name)s))", name=name)
            if not server.value("SELECT true FROM pg_database WHERE datname = %(name)s", name=name):
                with self.temporary_database() as url:
                    fill(url)
                    server.execute(
                        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %(name)s",
                        name=_name_in(url),
                    )
                    server.execute(f'ALTER DATABASE "{_name_in(url)}" RENAME TO "{name}"')
        return name

    def _execute(self, statement: str) -> None:
        with Database(self.url) as server:
            server.execute(statement)


class Postgres(PostgresServer):
    """Use it in a `with` block. It keeps its port and its data from `stop` or `kill` to the next `start`."""

    def __init__(self, version: int | None = None) -> None:
        self.port = free_port()
        self._password = secrets.token_hex(12)
        super().__init__(f"postgresql://postgres:{self._password}@{HOST}:{self.port}/postgres")
        self._programs = find_programs(version)
        self._process: Process | None = None
        self._options: dict[str, Any] = {}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        # Root's own TMPDIR may be closed to `nobody`.
        self.folder = Path(tempfile.mkdtemp(prefix="rentgen-postgres-", dir="/tmp" if self._options else None))
        if self._options:
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        self._options["cwd"] = self.folder

    def __enter__(self) -> Postgres:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stop()
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def start(self) -> None:
        if not (self.folder / "data").exists():
            self._initialise()
        settings = [f"--{name}={value}" for name, value in {**SETTINGS, "port": self.port}.items()]
        command = [str(self._programs / "postgres"), "-D", "data", *settings]
        self._process = Process("Postgres", command, self.folder / "postgres.log", **self._options)
        self._process.wait_until(self._accepts_connections)

    def stop(self) -> None:
        if self._process:
            self._process.stop(signal.SIGINT)  # SIGTERM would wait for every client to leave
            self._process = None

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process = None

    def _initialise(self) -> None:
        password = self.folder / "password"
        password.write_text(self._password, encoding="ascii")
        password.chmod(0o644)
        flags = "--username=postgres --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --locale=C --no-sync"
        run([self._programs / "initdb", *flags.split(), "data"], **self._options)

    def _accepts_connections(self) -> bool:
        try:
            Database(self.url).close()
        except UnavailableError:
            return False
        return True


def find_programs(version: int | None = None) -> Path:
    """The folder of the machine's newest Postgres, or of the given major version; else of conda-forge's."""
    candidates = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *Path("/usr").glob("pgsql-*/bin/initdb")]
    if on_path := shutil.which("initdb"):
        candidates.append(Path(on_path).resolve())
    as_root = os.geteuid() == 0
    found = {}
    for initdb in candidates:
        usable = not as_root or all(folder.stat().st_mode & 0o001 for folder in initdb.parents)
        if usable and initdb.with_name("postgres").exists() and (major := re.search(r"\d+", run([initdb, "-V"]))):
            found[int(major[0])] = initdb.parent
    wanted = version or max(found, default=0)
    if wanted in found and wanted >= OLDEST_POSTGRES:
        return found[wanted]
    return conda_package(f"postgresql={version or CONDA_VERSION}", cache=ROOT_CACHE if as_root else None) / "bin"


def _name_in(url: str) -> str:
    return urlsplit(url).path.lstrip("/")
