"""The page, its files, and what it needs to know at the start."""

from __future__ import annotations

import mimetypes
from pathlib import Path

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.staticfiles import StaticFiles

from airflow_provider_rentgen.web.access import ViewerDep
from airflow_provider_rentgen.web.exchange import SCHEMAS_KEY, described, reply

router = APIRouter(tags=["pages"])

# Browsers refuse a module of any other type, and some systems' tables say text/plain.
mimetypes.add_type("text/javascript", ".js")
_files = StaticFiles(directory=Path(__file__).parents[1] / "static")


class Session(msgspec.Struct):
    name: str
    is_admin: bool
    may_operate: bool
    airflow_major: int


@router.get("/", include_in_schema=False)
async def page(request: Request) -> Response:
    return await static_file(request, "index.html")


@router.get("/static/{path:path}", include_in_schema=False)
async def static_file(request: Request, path: str) -> Response:
    response = await _files.get_response(path, request.scope)
    response.headers["Cache-Control"] = "private, no-cache"  # so that an upgrade never mixes old and new modules
    return response


@router.get("/api/session", openapi_extra=described(gives=Session))
def session(request: Request, viewer: ViewerDep) -> Response:
    """Who is logged in, and what they may do."""
    return reply(Session(viewer.name, viewer.is_admin, viewer.may_operate, request.app.state.airflow_major))


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Response:
    app = request.app
    servers = [{"url": request.scope.get("root_path") or "/"}]
    document = get_openapi(title=app.title, version=app.version, routes=app.routes, servers=servers)
    schemas = document.setdefault("components", {}).setdefault("schemas", {})
    for operations in document["paths"].values():
        for operation in operations.values():
            schemas.update(operation.pop(SCHEMAS_KEY, {}))
    return reply(document)
