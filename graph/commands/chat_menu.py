"""The numbered choices of `chat`: the steps that the chat page has buttons for. None needs a model."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from graph.commands.terminal import Terminal
from graph.domain import replies
from graph.domain.case import MAX_PHOTO_BYTES, Ask
from graph.domain.errors import Invalid
from graph.domain.money import Money
from graph.domain.refund import OPEN, Refund, Status, group_by_request
from graph.domain.text import Text
from graph.queries.views import CaseView


class Talk(Protocol):
    out: Terminal
    customer: str | None

    def view(self) -> CaseView | None: ...

    def send(self, ask: Ask) -> None: ...

    def press(self, refund: Refund, button: str) -> None: ...

    def add_photo(self, thread: str, data: bytes) -> None: ...


class Option(NamedTuple):
    label: Text
    choose: Callable[[], None]


def options(talk: Talk) -> list[Option]:
    """What can be done next. Empty while the agent's own numbered question is open."""
    view = talk.view()
    question = view.turn.question if view else None
    if question and question.is_numbered and not (view and view.case.with_staff):
        return []
    theirs = talk.out.desk.conversations.open_requests(talk.customer) if talk.customer else []
    # Newest first, so that 1 confirms the offer that was just made.
    newest = sorted((*(view.refunds if view else ()), *theirs), key=lambda refund: refund.id, reverse=True)
    open_refunds = {refund.id: refund for refund in newest if refund.status in OPEN}
    found = [
        option for group in group_by_request(open_refunds.values()) for option in _list_request_options(talk, group)
    ]
    for order in talk.out.desk.conversations.pickables(talk.customer) if talk.customer else ():
        label = Text("Ask for a refund: {order} {goods}", order=order.order_id, goods=order.goods)
        found.append(Option(label, partial(talk.send, Ask(order.ref, lines=()))))
    if not (view and view.case.with_staff):
        person = Ask(message=talk.out.words(replies.ASK_FOR_A_PERSON), for_staff=True)
        found.append(Option(Text("Talk to a person"), partial(talk.send, person)))
    return found


def show(out: Terminal, labels: Sequence[Text]) -> None:
    for number, label in enumerate(labels, 1):
        out.say(f"  {number}. {out.words(label)}", dim=True)


def numbers_in(words: str, most: int) -> list[int]:
    """Empty unless the words are nothing but numbers from 1 to `most`."""
    parts = unicodedata.normalize("NFKC", words).replace(",", " ").replace("、", " ").split()
    are_choices = all(part.isdecimal() and len(part) < 8 and 1 <= int(part) <= most for part in parts)
    return list(dict.fromkeys(map(int, parts))) if are_choices else []


def _list_request_options(talk: Talk, refunds: Sequence[Refund]) -> list[Option]:
    """Return the options for the open refunds of one request."""
    first = refunds[0]
    photo = Option(Text("Add a photo for {order}", order=first.order_id), partial(_add_photo, talk, first.thread))
    if first.status == Status.AWAITING_CUSTOMER:
        total = Money(sum(refund.amount_minor for refund in refunds), first.currency)
        label = Text("Confirm {amount} on {order}", amount=total, order=first.order_id)
        decline = Option(Text("No, don’t refund"), partial(talk.press, first, "decline"))
        return [Option(label, partial(talk.press, first, "confirm")), decline, photo]
    names = [f"{refund.order_id} {refund.goods}" if refunds[1:] else refund.order_id for refund in refunds]
    withdrawals = [
        Option(Text("Withdraw the request on {order}", order=name), partial(talk.press, refund, "withdraw"))
        for name, refund in zip(names, refunds, strict=True)
    ]
    return [photo, *withdrawals]  # not first, where a second 1 after a confirmation would land


def _add_photo(talk: Talk, thread: str) -> None:
    talk.out.agent_says(talk.out.words(Text("Give the photo's file name.")))
    if name := (talk.out.ask(Text("You: ")) or "").strip().strip("'\""):
        try:
            with open(os.path.expanduser(name), "rb") as file:
                talk.add_photo(thread, file.read(MAX_PHOTO_BYTES + 1))
        except OSError as error:
            raise Invalid(
                "file_failed", "{where} cannot be used: {strerror}.", where=name, strerror=error.strerror
            ) from None
