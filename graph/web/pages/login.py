"""Signing in and out, and the links at which someone chooses a password."""

from functools import cache

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Response

from graph.admin.people import SESSION_SECONDS
from graph.domain.errors import Conflict, Forbidden, Invalid, NotFound, TooMany
from graph.domain.people import name_key
from graph.domain.text import printable
from graph.web.pages.render import go_to, page, page_in_thread
from graph.web.pages.visits import SESSION_COOKIE, Agent, Anyone, Visit, local
from graph.web.site import Site
from graph.web.throttle import Throttle

TRIES_PER_NAME, TRIES_PER_ADDRESS, TRIES_SECONDS = 10, 100, 300

router = APIRouter()


class _Door:
    def __init__(self) -> None:
        self.names, self.addresses = Throttle(TRIES_PER_NAME, TRIES_SECONDS), Throttle(TRIES_PER_ADDRESS, TRIES_SECONDS)
        # A queue of passwords to hash must not take the threads that pages are drawn on.
        self.threads = CapacityLimiter(2)


@cache
def _door(site: Site) -> _Door:
    return _Door()


@router.get("/setup/{secret}")
def set_up_form(secret: str, visit: Anyone) -> Response:
    visit.site.desk.people.check_set_up(secret)
    return page(visit, "setup.html")


@router.post("/setup/{secret}")
async def set_up(secret: str, visit: Anyone) -> Response:
    people, name, password = visit.site.desk.people, visit.field("username"), visit.field("password")
    try:
        await to_thread.run_sync(people.finish_set_up, secret, name, password, limiter=_door(visit.site).threads)
    except (Invalid, Conflict) as error:
        return await page_in_thread(visit, "setup.html", error)
    except NotFound:
        # The link is spent. If this very form spent it, its name and password now sign in.
        if response := await _enter(visit, "/"):
            return response
        raise
    return await _enter(visit, "/") or go_to("/login")


@router.get("/join/{secret}")
def join_form(secret: str, visit: Anyone) -> Response:
    return page(visit, "join.html", joining=visit.site.desk.people.joining(secret))


@router.post("/join/{secret}")
async def join(secret: str, visit: Anyone) -> Response:
    people, door = visit.site.desk.people, _door(visit.site)
    try:
        joined = await to_thread.run_sync(people.join, secret, visit.field("password"), limiter=door.threads)
        door.names.clear(name_key(joined.name))  # their wrong guesses were at the old password
    except (Invalid, Conflict) as error:
        return await page_in_thread(visit, "join.html", error, joining=await to_thread.run_sync(people.joining, secret))
    except NotFound:
        if response := await _enter(visit, "/"):  # as at set-up
            return response
        raise
    return await _enter(visit, "/") or go_to("/login")


@router.get("/login")
def login_form(visit: Anyone, next: str = "/") -> Response:
    return go_to(local(next)) if visit.person else page(visit, "login.html", next=local(next))


@router.post("/login")
async def login(visit: Anyone) -> Response:
    target = local(visit.field("next"))
    try:
        if response := await _enter(visit, target):
            return response
    except TooMany as error:
        return await page_in_thread(visit, "login.html", error, next=target)
    wrong = Forbidden("wrong_password", "Wrong name or password.")
    return await page_in_thread(visit, "login.html", wrong, next=target)


@router.post("/logout")
def logout(visit: Agent) -> Response:
    visit.site.desk.people.sign_out(visit.secret)
    response = go_to("/login")
    visit.set_cookie(response, SESSION_COOKIE, "", 0)
    return response


async def _enter(visit: Visit, target: str) -> Response | None:
    people, name, password = visit.site.desk.people, visit.field("username"), visit.field("password")
    door, client, key = _door(visit.site), visit.request.client, name_key(printable(name))[:200]
    door.addresses.hit(client.host if client else "")
    door.names.hit(key)
    secret = await to_thread.run_sync(people.sign_in, name, password, limiter=door.threads)
    if secret is None:
        return None
    door.names.clear(key)
    response = go_to(target)
    visit.set_cookie(response, SESSION_COOKIE, secret, SESSION_SECONDS)
    return response
