"""Who is calling the API, and what every route shares."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

from anyio import to_thread
from fastapi import Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.sse import EventSourceResponse

from graph.domain.listener import Listener
from graph.domain.people import Role
from graph.domain.refund import Actor
from graph.domain.text import Lang
from graph.queries.results import CaseResult
from graph.web import problems, streams
from graph.web.site import Site, site_of

STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
Limit = Annotated[int, Query(ge=1, le=500)]


class Caller(NamedTuple):
    site: Site
    actor: Actor
    lang: Lang
    streaming: bool

    async def converse(self, work: Callable[[Listener | None], CaseResult]) -> Response:
        if self.streaming:
            return EventSourceResponse(streams.as_it_runs(self.site, work, self.lang))
        return JSONResponse((await self.site.converse(lambda: work(None), self.lang)).as_json())


def _holding(role: Role) -> Any:
    async def caller(
        request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
    ) -> Caller:
        site = await site_of(request)
        person = await to_thread.run_sync(
            lambda: site.desk.people.holder("token", bearer.credentials if bearer else "")
        )
        if not person:
            raise problems.NotSignedIn
        site.api_rate.hit(person.require(role).name)
        streaming = "text/event-stream" in request.headers.get("accept", "")
        return Caller(site, Actor(person.name, "api"), site.lang(request), streaming)

    return Depends(caller)


Agent = Annotated[Caller, _holding("agent")]
Reviewer = Annotated[Caller, _holding("reviewer")]
Admin = Annotated[Caller, _holding("admin")]


def paged(request: Request, rows: list[Any], next_after: str | None) -> Response:
    """A `Link` header points to the next page."""
    query = urlencode({**request.query_params, "after": next_after})
    return JSONResponse(rows, headers={"Link": f'<{request.url.path}?{query}>; rel="next"'} if next_after else {})
