import json
import zipfile

import pytest

from airflow_provider_rentgen.sandbox.process import run

pytestmark = pytest.mark.e2e

PACKAGE = "airflow_provider_rentgen"


def files_under(folder):
    paths = (path for path in (folder / PACKAGE).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_the_wheel_holds_every_file_of_the_package_and_no_other(wheel, repository):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == set(files_under(repository))


def test_an_install_from_a_git_url_with_no_extras_runs_the_main_job(install, repository, postgres, tmp_path):
    python = install(3, f"git+{repository.as_uri()}")
    site_packages = next(python.parents[1].glob("lib/python*/site-packages"))
    assert files_under(site_packages) == files_under(repository)

    def event(job, hour, reads, writes):
        return {
            "eventType": "COMPLETE",
            "eventTime": f"2026-03-01T{hour}:00:00Z",
            "run": {"runId": job},
            "job": {"namespace": "shop", "name": job},
            "inputs": [{"namespace": "file", "name": reads}],
            "outputs": [{"namespace": "file", "name": writes}],
        }

    events = [event("clean", 10, "/raw", "/clean"), event("sum", 11, "/clean", "/sums"), event("other", 12, "/a", "/b")]
    with postgres.temporary_database() as url:

        def rentgen(*arguments, **options):
            return run(
                [python.with_name("rentgen"), *arguments], env={"RENTGEN_DATABASE_URL": url}, cwd=tmp_path, **options
            )

        rentgen("db", "upgrade")
        rentgen("ingest", "-", input=json.dumps(events))
        plan = json.loads(rentgen("impact", "file//raw", "--since", "2026-03-01T00:00:00Z", "--format", "json"))
    assert [step["external_run_id"] for step in plan["steps"]] == ["clean", "sum"]
