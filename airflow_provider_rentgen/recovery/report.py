"""An incident's whole story as one HTML file, with no scripts and nothing to fetch."""

from __future__ import annotations

import jinja2

from airflow_provider_rentgen.recovery.history import counted
from airflow_provider_rentgen.recovery.recoveries import Recoveries
from airflow_provider_rentgen.times import format_duration, format_time, now


def as_html(recoveries: Recoveries, incident_id: int) -> str:
    incidents = recoveries.incidents
    incident = incidents.get(incident_id)
    rounds = [(recoveries.get(each.id), recoveries.plan(each.id).plan) for each in reversed(incident.recoveries)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(time=format_time, duration=format_duration, counted=counted)
    return environment.get_template("report.html.jinja").render(
        incident=incident,
        rounds=rounds,
        current=incidents.preview(incident_id),
        history=incidents.history(incident_id),
        made_at=now(),
        made_by=incidents.viewer.name,
    )
