"""Renders the conversation, the picker, and the pages that need no link."""

import hashlib
from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from graph.admin.links import Chat
from graph.domain.case import MAX_MESSAGE_LENGTH, MAX_TRIES
from graph.domain.reasons import REASON_CHOICES
from graph.domain.text import Lang, Text
from graph.locale import language_for
from graph.queries.choices import Pickable
from graph.queries.customer_chat import Conversation
from graph.web.chat import uploads
from graph.web.chat.actions import Submitted
from graph.web.chat.picks import MAX_NOTE_LENGTH, Picks
from graph.web.jinja import environment
from graph.web.site import Site

_templates = cache(partial(environment, "chat"))


class Visit(NamedTuple):
    """A request whose link is good."""

    site: Site
    chat: Chat
    path: str
    lang: Lang

    @property
    def home(self) -> str:
        return f"{self.path}?lang={self.lang}"

    def talk(self) -> Conversation:
        return self.site.desk.conversations.customer_view(self.chat.customer, self.chat.case_key)


def conversation(
    visit: Visit, *, seen: str = "", writing: bool = False, notice: Text | None = None, sent: Submitted | None = None
) -> Response:
    """`sent` is a form that was refused, whose words are put back."""
    talk = visit.talk()
    version = hashlib.sha256(repr(talk).encode()).hexdigest()[:16]
    if version == seen:
        return Response(status_code=204)
    reloads = _expects_news(talk) and not (writing or notice or _has_a_form_to_fill(talk))
    values = {"version": version, "notice": notice, "sent": sent or Submitted(), "reloads": reloads}
    return _render("conversation.html", visit, talk, {}, max_length=MAX_MESSAGE_LENGTH, max_tries=MAX_TRIES, **values)


def picker(visit: Visit, query: Mapping[str, str], picks: Picks | None = None, notice: Text | None = None) -> Response:
    """A page of its own, which neither polls nor reloads, so that nothing can wipe it."""
    talk, order = visit.talk(), visit.site.desk.conversations.pickable(query["order"], visit.chat.customer)
    place = {name: query[name] for name in ("order", "change") if name in query}
    picks = picks or _get_initial_picks(talk, order, query.get("change"))._replace(turn=talk.answered)
    return _render("picker.html", visit, talk, place, order=order, picks=picks, notice=notice, max_note=MAX_NOTE_LENGTH)


def closed(site: Site, lang: Lang, notice: Text) -> Response:
    return plain(site, lang, "closed.html", notice=notice, here="?")


def plain(site: Site, lang: Lang, name: str, **values: object) -> Response:
    settings, template = site.desk.settings, _templates(lang).get_template(name)
    return HTMLResponse(template.render(shop_name=settings.shop_name, can_mail=bool(settings.smtp_url), **values))


def lang_of(site: Site, request: Request) -> Lang:
    return language_for(request.query_params.get("lang", "")) or site.lang(request)


def _get_initial_picks(talk: Conversation, order: Pickable, offer_id: str | None) -> Picks:
    """Preselect the offer that is to be changed, or what the customer has already said of this order."""
    if offer := next((each for each in talk.waiting if each.refund_id == offer_id), None):
        return Picks.from_offer(offer, order)
    draft = next((draft for draft in talk.drafts if draft.key == order.key or not draft.order_id), None)
    return Picks.from_draft(draft, order) if draft else Picks()


def _expects_news(talk: Conversation) -> bool:
    is_with_people = talk.handed_over or any(each.stage != "offer" for each in talk.waiting)
    return talk.state != "idle" or talk.paying or is_with_people


def _has_a_form_to_fill(talk: Conversation) -> bool:
    return any(each.wants_a_photo or (each.stage == "return" and not each.tracking) for each in talk.waiting)


def _render(name: str, visit: Visit, talk: Conversation, place: Mapping[str, str], **values: object) -> Response:
    """`place` is the query that leads to this page, less its language."""
    here = f"{visit.path}?{urlencode(place)}&" if place else f"{visit.path}?"
    links = {"path": visit.path, "home": visit.home, "here": here}
    photos = {"photo_limits": uploads.LIMITS, "too_large": uploads.TOO_LARGE, "max_bytes": uploads.MAX_UPLOAD_BYTES}
    return plain(visit.site, visit.lang, name, talk=talk, reasons=REASON_CHOICES, **links, **photos, **values)
