"""What a customer can do on the page."""

from collections.abc import Sequence
from typing import BinaryIO

from pydantic import BaseModel

from graph.admin.links import Chat
from graph.domain import replies
from graph.domain.case import Ask, checked_text
from graph.domain.errors import Conflict, Invalid
from graph.domain.refund import Actor
from graph.domain.text import Lang
from graph.queries.results import CaseResult
from graph.service.cases import Button
from graph.web.chat import uploads
from graph.web.chat.picks import Picks
from graph.web.site import Site

CUSTOMER = Actor("customer", "chat")


class Submitted(BaseModel):
    """A message, a call for a person, or the id of the refund that a button stood for."""

    message: str = ""
    person: bool = False
    confirm: str = ""
    decline: str = ""
    withdraw: str = ""
    track: str = ""
    tracking: str = ""
    turn: int = 0
    """The last reply that the page showed."""

    @property
    def refund_id(self) -> str:
        return self.confirm or self.decline or self.withdraw or self.track


def press(site: Site, chat: Chat, form: Submitted) -> None:
    if form.refund_id == form.track:
        site.desk.track_as_customer(chat.customer, form.track, form.tracking, by=CUSTOMER)
    else:
        answer: Button = "confirm" if form.confirm else "decline" if form.decline else "withdraw"
        site.desk.answer_as_customer(chat.customer, form.refund_id, answer, by=CUSTOMER)


def send(site: Site, chat: Chat, form: Submitted, lang: Lang) -> CaseResult:
    if form.person:
        return _ask(site, chat, Ask(message=replies.ASK_FOR_A_PERSON.say(lang), for_staff=True), form.turn, lang)
    if not (message := checked_text(form.message.replace("\r\n", "\n"))):
        raise Invalid("empty_message", "Write a message first.")
    if thread := site.desk.conversations.thread_to_write_in(chat.customer, chat.case_key):
        return site.desk.say(thread, message, by=CUSTOMER, seen=form.turn, lang=lang)
    return _ask(site, chat, Ask(message=message), form.turn, lang)


def request(site: Site, chat: Chat, ref: str, picks: Picks, files: Sequence[BinaryIO], lang: Lang) -> CaseResult:
    """A guided request. If its choices or its photos are refused, nothing is recorded."""
    ask = picks.ask(site.desk.conversations.pickable(ref, chat.customer), lang)
    jpegs = uploads.cleaned(site.desk, files)
    thread = site.desk.conversations.customer_thread(chat.customer, chat.case_key)
    if jpegs and thread:  # first, since the conversation may have no room for them
        site.desk.photos.attach(thread, jpegs, by=CUSTOMER)
    result = _ask(site, chat, ask, picks.turn, lang)
    if jpegs and not thread:
        site.desk.photos.attach(result.thread, jpegs, by=CUSTOMER)
    return result


def add_photos(site: Site, chat: Chat, refund_id: str, files: Sequence[BinaryIO]) -> None:
    """To the conversation that the request was made in, where its reviewer looks. With no request, to this one."""
    talk = site.desk.conversations.customer_view(chat.customer, chat.case_key)
    threads = {each.refund_id: each.thread for each in talk.waiting}
    if not (thread := threads.get(refund_id) if refund_id else talk.thread):
        raise Conflict("not_open", "That request is no longer open.")
    if not files:
        raise Invalid("no_photo", "Choose a photo first.")
    site.desk.photos.attach(thread, uploads.cleaned(site.desk, files), by=CUSTOMER)


def _ask(site: Site, chat: Chat, ask: Ask, seen: int, lang: Lang) -> CaseResult:
    ask = ask._replace(customer=chat.customer)
    while (thread := site.desk.conversations.customer_thread(chat.customer, chat.case_key)) is None:
        try:
            return site.desk.submit(ask, key=chat.case_key, by=CUSTOMER, lang=lang)
        except Invalid as error:
            if error.code != "key_reused":  # of two first messages, the second joins the case that the first opened
                raise
    return site.desk.add(thread, ask, by=CUSTOMER, seen=seen, lang=lang)
