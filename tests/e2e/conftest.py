"""The product as a user gets it: built from a copy of the checkout, and installed in environments of its own."""

import functools
import shutil
import sys
from pathlib import Path

import pytest

from airflow_provider_rentgen.sandbox.process import run

ROOT = Path(__file__).parents[2]


def uv(*arguments, cwd=ROOT):
    return run([sys.executable, "-m", "uv", *arguments], cwd=cwd)


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """What a clone would hold if all were committed: no ignored file, and nothing left by an earlier build."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "--message=Copy the checkout"]):
        run([*git, *command], cwd=copy)
    return copy


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, so that a file missing from either shows."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--out-dir", folder, cwd=repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def install(airflow_python, tmp_path_factory):
    """`install(major, requirement)` is the interpreter of a new environment with that requirement and no other."""

    @functools.cache
    def install(major, requirement):
        folder = tmp_path_factory.mktemp(f"environment{major}-")
        uv("venv", "--no-project", "--python", airflow_python(major), folder)
        uv("pip", "install", "--python", folder, "--constraint", f"constraints/airflow-{major}.txt", requirement)
        return folder / "bin" / "python"

    return install


@pytest.fixture(scope="session")
def installed_wheel(install, wheel):
    return lambda major: install(major, f"airflow-provider-rentgen[demo] @ {wheel.as_uri()}")
