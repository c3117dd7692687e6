"""`/help`: a customer gives an order's number and their address, and is mailed a link."""

from contextlib import suppress
from functools import partial
from ipaddress import IPv6Address, IPv6Network

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from graph.domain.errors import Invalid, TooMany
from graph.web.chat import pages
from graph.web.chat.apologies import apology, as_failure
from graph.web.site import TheSite

router = APIRouter()


@router.get("/help")
def show(site: TheSite, request: Request, order: str = "", sent: str = "") -> Response:
    lang = pages.lang_of(site, request)
    return pages.plain(site, lang, "help.html", here="/help?", order=order[:200], email="", sent=sent, notice=None)


@router.post("/help")
async def ask_for_a_link(site: TheSite, request: Request) -> Response:
    lang = pages.lang_of(site, request)
    if not site.desk.settings.smtp_url:
        return RedirectResponse(f"/help?lang={lang}", 303)
    async with request.form(max_files=0) as form:
        order, email = (str(form.get(name) or "")[:300] for name in ("order", "email"))
    try:
        await to_thread.run_sync(
            partial(site.desk.links.ask_by_mail, order, email, visitor=_visitor(request), lang=lang)
        )
    except (Invalid, TooMany) as error:
        values = {"here": "/help?", "order": order, "email": email, "sent": "", "notice": apology(error)}
        return as_failure(pages.plain(site, lang, "help.html", **values), error)
    return RedirectResponse(f"/help?lang={lang}&sent=1", 303)


def _visitor(request: Request) -> str:
    """One household has a whole /64 of IPv6 addresses."""
    host = request.client.host if request.client else ""
    with suppress(ValueError):
        address = IPv6Address(host)
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return host
