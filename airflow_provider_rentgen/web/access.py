"""Who is asking, and what Airflow lets them do."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from airflow_provider_rentgen.errors import ForbiddenError, RentgenError

# A page on another site cannot set a header without a CORS preflight, which is not granted.
WRITE_HEADER = "X-Requested-With"


class LoginError(RentgenError):
    """The request carries no valid credential."""


@dataclass(frozen=True, kw_only=True)
class Viewer:
    name: str
    is_admin: bool
    may_operate: bool  # may clear tasks at all, as opposed to only looking
    reads_dag: Callable[[str], bool]
    clears_dag: Callable[[str], bool]

    def may_read(self, dag_id: str | None) -> bool:
        """Work outside Airflow has no DAG, and Airflow has no rule that hides it."""
        return dag_id is None or self.reads_dag(dag_id)

    def may_clear(self, dag_id: str | None) -> bool:
        return self.may_operate and (dag_id is None or (self.reads_dag(dag_id) and self.clears_dag(dag_id)))

    def require_read(self, dag_id: str) -> None:
        if not self.may_read(dag_id):
            raise ForbiddenError("You may not read this DAG. Ask an Airflow admin for access.")

    def require_clear(self, dag_ids: Iterable[str | None]) -> None:
        refused = {dag_id for dag_id in dag_ids if not self.may_clear(dag_id)}
        if not refused:
            return
        names = sorted(dag_id for dag_id in refused if dag_id and self.may_read(dag_id))
        if hidden := len(refused) - len(names):
            names.append(f"{hidden} more that you may not read" if names else f"{hidden} that you may not read")
        raise ForbiddenError(
            f"This needs the right to clear tasks in these DAGs: {', '.join(names)}. Ask someone who has it."
        )

    def require_admin(self) -> None:
        if not self.is_admin:
            raise ForbiddenError("Only Airflow admins may see this, as raw events can hold secrets.")


Authenticate = Callable[[Request], Awaitable[Viewer]]


async def guard(request: Request) -> Viewer:
    authenticate: Authenticate = request.app.state.authenticate
    viewer = await authenticate(request)
    if request.method not in ("GET", "HEAD"):
        if not request.headers.get(WRITE_HEADER):
            raise ForbiddenError(f"To stop cross-site requests, a write needs the header `{WRITE_HEADER}: rentgen`.")
        if not viewer.may_operate:
            raise ForbiddenError("Your Airflow role is read-only. This needs the right to clear task instances.")
    return viewer


ViewerDep = Annotated[Viewer, Depends(guard)]
