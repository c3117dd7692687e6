"""All of a conversation is under its link. No cookie is involved, so whoever could forge a request holds the link."""

import sys
from functools import cache, partial
from pathlib import Path
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, RedirectResponse
from pydantic import ValidationError

from graph.domain.errors import RefundGraphError
from graph.web.chat import actions, pages, uploads
from graph.web.chat.apologies import apology, as_failure
from graph.web.chat.pages import Visit
from graph.web.chat.picks import Picks
from graph.web.site import Site, TheSite
from graph.web.throttle import Throttle

_FOLDER = Path(__file__).parent.parent / "templates" / "chat"
router = APIRouter()


def _visit(token: str, request: Request, site: TheSite) -> Visit:
    """The routes read their own bodies, so that this comes first."""
    return Visit(site, site.desk.links.read(token), f"/chat/{token}", pages.lang_of(site, request))


TheVisit = Annotated[Visit, Depends(_visit)]


@router.get("/chat/icon.svg")
def icon() -> Response:
    return FileResponse(_FOLDER / "icon.svg")


@router.get("/chat/{token}")
def show(visit: TheVisit, request: Request, seen: str = "", order: str = "", write: str = "") -> Response:
    """Answers 204 while the conversation is still the version `seen`, which is how the page's script asks for news."""
    if not order:
        if not seen:
            visit.site.desk.conversations.fetch_orders(visit.chat.customer)
        return pages.conversation(visit, seen=seen, writing=bool(write))
    try:
        return pages.picker(visit, request.query_params)
    except RefundGraphError as error:
        return _refusal(visit, error)


@router.post("/chat/{token}")
async def act(visit: TheVisit, request: Request) -> Response:
    site, chat, form = visit.site, visit.chat, await _submitted(request)
    try:
        # Counted apart, so that someone who wrote too fast can still confirm.
        _throttle(site).hit(chat.customer, "button" if form.refund_id else "message")
        if form.refund_id:
            async with site.turn((chat.customer, form.refund_id)):
                await site.settle(actions.press, site, chat, form)
        else:
            await site.converse(partial(actions.send, site, chat, form, visit.lang), visit.lang)
    except RefundGraphError as error:
        return await to_thread.run_sync(_refusal, visit, error, form)
    return RedirectResponse(visit.home, 303)


# `uploads.read` holds the limit. The server's own refusal would be JSON, in English.
@router.post("/chat/{token}/upload", max_body_size=sys.maxsize)
async def upload(visit: TheVisit, request: Request, order: str = "", refund: str = "") -> Response:
    """A guided request on an `order`, or photos for a `refund` or for the conversation."""
    site, chat, lang, picks = visit.site, visit.chat, visit.lang, None
    try:
        _throttle(site).hit(chat.customer, "upload")
        async with uploads.read(request) as sent:
            if order:
                picks = Picks.of_form(sent.form)
                await site.converse(partial(actions.request, site, chat, order, picks, sent.files(), lang), lang)
            else:
                await site.settle(actions.add_photos, site, chat, refund, sent.files())
    except RefundGraphError as error:
        if order:
            return await to_thread.run_sync(_refused_picks, visit, error, order, picks)
        return await to_thread.run_sync(_refusal, visit, error)
    return RedirectResponse(visit.home, 303)


@router.get("/chat/{token}/upload")
async def after_a_refusal(visit: TheVisit) -> Response:
    """A refusal leaves this address in the browser."""
    return RedirectResponse(visit.home, 303)


@router.get("/chat/{token}/photos/{photo_id}")
def photo(visit: TheVisit, photo_id: str) -> Response:
    return Response(visit.site.desk.photos.jpeg(photo_id, customer=visit.chat.customer), media_type="image/jpeg")


async def explain(site: Site, request: Request, error: Exception) -> Response:
    return as_failure(await to_thread.run_sync(pages.closed, site, pages.lang_of(site, request), apology(error)), error)


@cache
def _throttle(site: Site) -> Throttle:
    return Throttle(site.desk.settings.chat_per_minute, 60)


async def _submitted(request: Request) -> actions.Submitted:
    async with request.form(max_files=0) as form:
        try:
            return actions.Submitted.model_validate({name: value for name, value in form.items() if value})
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None


def _refusal(visit: Visit, error: RefundGraphError, sent: actions.Submitted | None = None) -> Response:
    return as_failure(pages.conversation(visit, notice=apology(error), sent=sent), error)


def _refused_picks(visit: Visit, error: RefundGraphError, order: str, picks: Picks | None) -> Response:
    try:
        return as_failure(pages.picker(visit, {"order": order}, picks, apology(error)), error)
    except RefundGraphError:  # the order itself is out of reach
        return _refusal(visit, error)
