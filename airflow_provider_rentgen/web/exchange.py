"""What routes share: the database, and requests and replies typed with msgspec."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

import msgspec
from fastapi import Depends, Request, Response
from starlette.requests import ClientDisconnect

from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.store.database import Database

MAX_BODY_BYTES = 16 * 2**20
SCHEMAS_KEY = "x-schemas"


class TooLargeError(InputError):
    """A request's body is past the limit."""


async def _database(request: Request) -> AsyncIterator[Database]:
    async with request.app.state.connections.lend() as database:
        yield database


DatabaseDep = Annotated[Database, Depends(_database)]


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def download(content: str | bytes, filename: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(filename, safe='')}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


async def read_start(request: Request, size: int) -> bytes:
    """The body's first `size` bytes. Of a sender that hangs up, all that came."""
    data = bytearray()
    with suppress(ClientDisconnect):
        async for chunk in request.stream():
            data += chunk
            if len(data) >= size:
                break
    del data[size:]
    return bytes(data)


async def read_body(request: Request) -> bytes:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise TooLargeError(f"The request is larger than {MAX_BODY_BYTES // 2**20} MB. Send less at a time.")
    return bytes(data)


def body(kind: type) -> Any:
    """`Annotated[Kind, body(Kind)]`. Unlike FastAPI's own body parameters, it is read only after the login check."""

    async def decode(request: Request) -> object:
        try:
            return msgspec.json.decode(await read_body(request) or b"{}", type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"The request's JSON is not valid: {error}.") from error

    return Depends(decode)


def described(*, takes: object = None, gives: object = None, status: int = 200) -> dict[str, Any]:
    """A route's `openapi_extra`, from the msgspec types of its body and its reply."""
    (taken, given), schemas = msgspec.json.schema_components([takes, gives], ref_template="#/components/schemas/{name}")
    extra: dict[str, Any] = {SCHEMAS_KEY: schemas}
    if takes is not None:
        extra["requestBody"] = {"required": True, "content": {"application/json": {"schema": taken}}}
    if gives is not None:
        extra["responses"] = {str(status): {"description": "OK", "content": {"application/json": {"schema": given}}}}
    return extra
