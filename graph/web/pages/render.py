"""Turns templates into pages. Rendering reads the store, so it belongs on a worker thread."""

from functools import cache, partial
from typing import Any
from urllib.parse import quote

from anyio import to_thread
from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment

from graph.domain.case import StaffReply, Turn
from graph.domain.errors import RefundGraphError, TooMany
from graph.domain.money import Money, decimals
from graph.domain.order import STATUS_NAMES, shop_of
from graph.domain.people import ROLE_LABELS
from graph.domain.reasons import REASON_LABELS
from graph.domain.refund_lines import get_extra_minor
from graph.domain.text import Lang, Text, one_line
from graph.domain.wording import MODEL_SAID, STATUS_LABELS, day, event_label, moment, timestamp
from graph.gateways import registry
from graph.queries.inbox import MAX_COUNTED
from graph.web.jinja import environment
from graph.web.pages.page_words import ACTORS, WAYS_IN, on_a_page
from graph.web.pages.visits import GUEST_COOKIE, Visit
from graph.web.problems import status_of


def duration(seconds: float, lang: Lang) -> str:
    minutes = int(seconds // 60)
    if minutes < 1:
        return Text("<1 min").say(lang)
    if minutes < 60:
        return Text("{minutes} min", minutes=minutes).say(lang)
    if minutes < 48 * 60:
        hours = f"{minutes / 60:.1f}".removesuffix(".0") if minutes < 600 else minutes // 60
        return Text("{hours} h", hours=hours).say(lang)
    return Text("{minutes} days", minutes=minutes // 1440).say(lang)


def order_path(ref: str) -> str:
    return f"/orders/{quote(ref, safe=':')}"


def capped(count: int) -> str:
    return f"{MAX_COUNTED}+" if count > MAX_COUNTED else str(count)


def worded(error: RefundGraphError) -> Text:
    """The error in a page's terms, where its own sentence is for a terminal or would read as the visitor's fault."""
    params = error.text.params
    if error.code == "bad_policy":
        return Text("The policy file has a mistake, and no refund is decided until it is mended. {why}", why=error.text)
    if error.code == "facts_changed":
        return Text("Nothing was approved, because the order has changed. {news} Look again.", news=params["news"])
    if error.code == "sandbox_store":
        return Text("The sandbox still holds imported orders. Choose the sandbox again, or leave it first, below.")
    if error.code == "role_too_low":
        return Text("This needs a higher role. {role}", role=ROLE_LABELS[str(params["role"])])
    if error.code == "not_owed":
        return Text("Nothing was recorded. {why}", why=params["why"])
    return error.text


@cache
def _templates(lang: Lang) -> Environment:
    templates = environment("staff", lang)
    templates.globals.update(
        Money=Money,
        get_extra_minor=get_extra_minor,
        order_path=order_path,
        MODEL_SAID=MODEL_SAID,
        ORDER_STATUSES=STATUS_NAMES,
        GATEWAYS=registry.GATEWAYS,
        STATUS_LABELS=STATUS_LABELS,
        REASON_LABELS=REASON_LABELS,
        ROLE_LABELS=ROLE_LABELS,
        ACTORS=ACTORS,
        WAYS_IN=WAYS_IN,
        day=day,
    )
    templates.tests.update(turn=lambda step: isinstance(step, Turn), reply=lambda step: isinstance(step, StaffReply))
    templates.filters.update(
        say=partial(on_a_page, lang=lang),
        duration=partial(duration, lang=lang),
        capped=capped,
        decimals=decimals,
        event_label=event_label,
        moment=moment,
        one_line=one_line,
        shop_of=shop_of,
        ref_of_key=lambda key: key.removeprefix("#"),
        timestamp=timestamp,
    )
    return templates


def fragment(visit: Visit, template: str, **values: Any) -> str:
    return _templates(visit.lang).get_template(template).render(visit=visit, now=visit.site.desk.now(), **values)


def page(visit: Visit, template: str, error: RefundGraphError | None = None, **values: Any) -> Response:
    """With an error, the page says it at the top and takes its status."""
    site, person = visit.site, visit.person
    counts = site.desk.inbox.counts() if person else None
    told = error and worded(error)
    html = fragment(visit, template, sandbox=site.desk.is_sandbox, counts=counts, error=told, **values)
    response = HTMLResponse(html, status_of(error) if error else 200)
    if isinstance(error, TooMany):
        response.headers["Retry-After"] = str(error.seconds)
    if person is None:
        visit.set_cookie(response, GUEST_COOKIE, visit.secret, None)
    return response


async def page_in_thread(visit: Visit, template: str, error: RefundGraphError | None = None, **values: Any) -> Response:
    return await to_thread.run_sync(partial(page, visit, template, error, **values))


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)
