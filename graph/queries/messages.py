"""A conversation as a list of messages, each with its author."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from graph.books import Books
from graph.domain.case import StaffReply, Turn
from graph.domain.errors import Invalid
from graph.domain.replies import picked
from graph.domain.text import Lang
from graph.ledger import cases, replies
from graph.queries import views

_STAFF_FROM = 2
"""A turn's own two messages come before the replies that staff wrote after it."""


class Message(NamedTuple):
    place: tuple[int, int]
    author: Literal["customer", "agent", "staff"]
    text: str
    at: float

    @property
    def id(self) -> str:
        return "{}.{}".format(*self.place)


def page(books: Books, thread: str, after: str, limit: int) -> tuple[list[Message], str | None]:
    """Oldest first, and the id to ask after for more, if there may be any."""
    if not re.fullmatch(r"(\d{1,9}\.\d{1,9})?", after, re.ASCII):
        raise Invalid("bad_page", "`after` is the id of a message.")
    turn, place = map(int, (after or "0.0").split("."))
    with books.database.read() as connection:
        case = views.get_case(connection, thread)
        last = min(case.turn, turn + limit)
        turns = cases.turns_up_to(connection, case.thread, last, max(0, last - turn + 1))
        theirs = replies.after(connection, case.thread, turn, max(0, place - _STAFF_FROM), limit + 1)
    found = sorted(
        [*(m for each in turns for m in _of_turn(each, case.lang)), *(_of_staff(r) for r in theirs if r.turn <= last)]
    )
    found = [message for message in found if message.place > (turn, place)]
    if found[limit:]:
        return found[:limit], found[limit - 1].id
    if last == case.turn:
        return found, None
    # Pruned turns have no messages, so a page can be short and still have a next.
    return found, "{}.{}".format(*max([(last, 1), *(message.place for message in found)]))


def _of_turn(turn: Turn, lang: Lang) -> Iterator[Message]:
    asked = picked(turn)
    if text := turn.message or (asked and asked.say(lang)):
        yield Message((turn.number, 0), "customer", text, turn.at)
    if turn.reply:
        yield Message((turn.number, 1), "agent", turn.reply, turn.at)


def _of_staff(reply: StaffReply) -> Message:
    return Message((reply.turn, _STAFF_FROM + reply.number), "staff", reply.text, reply.at)
