"""Errors as pages."""

from contextlib import suppress
from functools import partial
from urllib.parse import urlencode

from anyio import to_thread
from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from graph.domain.errors import Invalid, RefundGraphError
from graph.domain.text import Text
from graph.web.pages.render import fragment, go_to, page_in_thread, worded
from graph.web.pages.visits import as_guest, identify
from graph.web.problems import NotSignedIn, problem_for
from graph.web.site import Site

_NO_PAGE = Text("There is no such page.")
_UNREADABLE = Text("That request could not be understood.")
_BROKEN = Text("Something went wrong. The server's log has the place.")


async def explain(site: Site, request: Request, error: Exception) -> Response:
    in_policy = isinstance(error, Invalid) and error.code == "bad_policy"
    if isinstance(error, Invalid):
        error = Invalid(error.code, worded(error))
    visit, problem = as_guest(site, request), problem_for(error, site.lang(request))
    if visit.wants_json:
        return problem
    if isinstance(error, NotSignedIn):
        return go_to("/login" if visit.here == "/" else f"/login?{urlencode({'next': visit.here})}")
    status = problem.status_code
    why = _BROKEN if status >= 500 else _NO_PAGE if status in (404, 405) else _UNREADABLE
    told = {"why": error.text if isinstance(error, RefundGraphError) else why, "status": status, "in_policy": in_policy}
    with suppress(RefundGraphError):  # the store itself may be what failed
        response = await page_in_thread(await identify(site, request), "error.html", None, **told)
        response.status_code = status
        return response
    bare = partial(fragment, visit, "error.html", sandbox=False, counts=None, error=None, **told)
    return HTMLResponse(await to_thread.run_sync(bare), status)
