"""`rentgen doctor`."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

from airflow_provider_rentgen.cli.terminal import printable
from airflow_provider_rentgen.doctor import examine, flow
from airflow_provider_rentgen.settings import DATABASE_URL_VARIABLE, without_airflow

EXIT_FAILED = 1
AIRFLOW_SKIPPED = f"Not looked at, as {DATABASE_URL_VARIABLE} is set. Add --airflow to check it too."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It changes nothing, and exits with 1 if a check failed."
    parser.add_argument("--airflow", action="store_true", help=f"check Airflow even if {DATABASE_URL_VARIABLE} is set")
    parser.add_argument("--format", choices=["text", "json"], default="text")


def run(arguments: argparse.Namespace) -> int:
    checks = flow.checks()
    if without_airflow() and not arguments.airflow:
        checks["airflow"] = lambda: [("skipped", AIRFLOW_SKIPPED)]
    else:
        from airflow_provider_rentgen.doctor import in_airflow

        checks |= in_airflow.checks()
    findings = []
    for finding in examine(checks):
        findings.append(finding)
        if arguments.format == "text":
            print(f"{finding.level:<8} {finding.check:<10} {printable(finding.message)}", flush=True)
    if arguments.format == "json":
        print(json.dumps([asdict(finding) for finding in findings]))
    return EXIT_FAILED if any(finding.level == "failed" for finding in findings) else 0
