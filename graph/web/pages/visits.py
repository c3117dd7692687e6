"""Who is asking for a page, and whether a posted form came from one of our pages."""

import hmac
import re
import secrets
from collections.abc import AsyncIterator
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from anyio import to_thread
from fastapi import Depends, Request, Response
from starlette.datastructures import FormData

from graph.domain.errors import Forbidden, Invalid
from graph.domain.people import Person, Role
from graph.domain.refund import Actor
from graph.domain.text import Lang
from graph.orders.files.limits import MAX_ORDER_ROWS
from graph.web.problems import NotSignedIn
from graph.web.site import Site, site_of

SESSION_COOKIE, GUEST_COOKIE = "refund_graph_session", "refund_graph_guest"
# Browsers read a backslash as a slash and drop tabs and newlines, so either could turn a path into another host.
_LOCAL = re.compile(r"/(?!/)[!-\[\]-~]{0,2000}")


class Visit(NamedTuple):
    site: Site
    request: Request
    person: Person | None
    secret: str
    """The session's or, before signing in, the guest cookie's. Forms are bound to it."""
    form: FormData

    @property
    def lang(self) -> Lang:
        return self.site.lang(self.request)

    @property
    def actor(self) -> Actor:
        if self.person is None:
            raise NotSignedIn
        return Actor(self.person.name, "web")

    @property
    def csrf(self) -> str:
        return hmac.new(self.secret.encode(errors="replace"), b"csrf", "sha256").hexdigest()

    @property
    def here(self) -> str:
        """The page to come back to. For a posted form, that is the page it was on."""
        if self.request.method == "GET":
            query = self.request.scope["query_string"].decode("latin-1")
            return local(self.request.scope["path"] + (f"?{query}" if query else ""))
        return local(re.sub(r"^https?://[^/]*", "", self.request.headers.get("referer", "")))

    @property
    def wants_json(self) -> bool:
        return self.request.headers.get("accept") == "application/json"

    def require(self, role: Role) -> None:
        if self.person is None:
            raise NotSignedIn
        self.person.require(role)

    def field(self, name: str) -> str:
        value = self.form.get(name)
        return value if isinstance(value, str) else ""

    def lines(self, name: str) -> str:
        """A text area's content. Browsers send its line breaks as two characters."""
        return self.field(name).replace("\r\n", "\n")

    def number(self, name: str) -> int:
        """A hidden field that says what the page showed, without which a form does nothing."""
        if not re.fullmatch(r"[0-9]{1,18}", self.field(name)):
            raise incomplete_form()
        return int(self.field(name))

    def posting(self, form: FormData) -> Visit:
        """Raises unless the form carries this visitor's token."""
        if not self.has_token(form):
            raise _foreign_form()
        return self._replace(form=form)

    def has_token(self, form: FormData) -> bool:
        return hmac.compare_digest(str(form.get("csrf")).encode(errors="replace"), self.csrf.encode())

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None) -> None:
        secure = self.site.url.startswith("https:")
        response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="lax", secure=secure)


def local(target: str) -> str:
    """A path on this site, whatever was asked for."""
    return target if _LOCAL.fullmatch(target) else "/"


def as_guest(site: Site, request: Request) -> Visit:
    return Visit(site, request, None, request.cookies.get(GUEST_COOKIE) or secrets.token_urlsafe(32), FormData())


async def identify(site: Site, request: Request) -> Visit:
    secret = request.cookies.get(SESSION_COOKIE)
    if secret and (person := await to_thread.run_sync(site.desk.people.holder, "session", secret)):
        return Visit(site, request, person, secret, FormData())
    return as_guest(site, request)


def admitting(role: Role | None, *, reads_form: bool = True) -> Any:
    """No body is read until the visitor is known. A route that reads its own must call `Visit.posting`."""

    async def admit(request: Request) -> AsyncIterator[Visit]:
        visit = await identify(await site_of(request), request)
        if role:
            visit.require(role)
        if request.method != "POST":
            yield visit
            return
        if not _is_same_origin(visit):
            raise _foreign_form()
        if reads_form:
            form = await request.form(max_files=0, max_fields=MAX_ORDER_ROWS + 20)
            if role is None and not visit.has_token(form):  # sent twice, and the first has signed them in since
                visit = as_guest(visit.site, request)
            visit = visit.posting(form)
        async with visit.site.turn((visit.secret, request.scope["path"], *visit.form.multi_items())):
            yield visit

    return Depends(admit)


def _is_same_origin(visit: Visit) -> bool:
    headers = visit.request.headers
    if fetched_from := headers.get("sec-fetch-site"):
        return fetched_from in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is None or origin.partition("://")[2] in (headers.get("host"), urlsplit(visit.site.url).netloc)


def incomplete_form() -> Invalid:
    return Invalid("incomplete_form", "This form is incomplete, so nothing was done. Reload the page and try again.")


def _foreign_form() -> Forbidden:
    return Forbidden(
        "bad_form",
        "This form has expired or came from another site, so nothing was done. Reload the page and try again.",
    )


Anyone = Annotated[Visit, admitting(None)]
Agent = Annotated[Visit, admitting("agent")]
Reviewer = Annotated[Visit, admitting("reviewer")]
Admin = Annotated[Visit, admitting("admin")]
