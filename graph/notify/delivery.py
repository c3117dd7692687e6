"""Empties the outbox. Delivery is at least once, and nothing here can delay or undo a refund.

Each call takes a batch of messages, and returns whether it delivered them all and more may be due.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection

from graph import logs
from graph.books import Books
from graph.domain.errors import RefundGraphError, Unavailable
from graph.domain.refund import Status
from graph.domain.text import Lang, Text
from graph.domain.wording import ledger_line
from graph.ledger import cases, flags, outbox, refunds
from graph.ledger.outbox import Message
from graph.notify.announcements import HANDED_OVER, SHOP, STAFF

if TYPE_CHECKING:
    from graph.notify.letters import Letters
    from graph.notify.smtp import MailServer

MAX_TRIES = 80  # about three days
BATCH = 500
LETTERS = 20  # on one connection
LINES = 6  # WeCom takes 2,048 bytes
_TITLES = {
    "failed_late": Text("A refund failed after it was paid"),
    "stuck": Text("A refund needs a person"),
    "overdue": Text("A refund has waited too long"),
    "waiting": Text("A refund is waiting"),
    HANDED_OVER: Text("A conversation needs a person"),
}


class _Line(NamedTuple):
    what: Text
    thread: str


def to_staff(
    books: Books, destinations: Mapping[str, Callable[[str, str], bool]], lang: Lang, url: str | None, ahead: float = 0
) -> bool:
    """What is due goes out as one digest a topic, so that a batch of a thousand does not flood a chat."""
    with books.locks.attempt(f"outbox:{STAFF}") as held:
        if not held:
            return False
        with books.database.read() as connection:
            due = [
                m
                for m in outbox.due(connection, STAFF, books.now() + ahead, BATCH)
                if m.tries or m.due_at <= books.now()
            ]
            news = [(message, line) for message in due if (line := _news(connection, message))]
            url = url or flags.get(connection, "url")
        reached = {message.id: [*message.reached] for message, _ in news}
        for topic, title in _TITLES.items():
            for name, send in destinations.items():
                unsent = [(m, line) for m, line in news if m.topic == topic and name not in reached[m.id]]
                if unsent and send(title.say(lang), _digest([line for _, line in unsent], lang, url)):
                    for message, _ in unsent:
                        reached[message.id].append(name)
        failed = [m._replace(reached=reached[m.id]) for m, _ in news if not destinations.keys() <= set(reached[m.id])]
        _settle(books, due, failed)
        return len(due) == BATCH and not failed


def to_shop(books: Books, send: Callable[[str, str], bool], ahead: float = 0) -> bool:
    with books.locks.attempt(f"outbox:{SHOP}") as held:
        if not held:
            return False
        with books.database.read() as connection:
            due = outbox.due(connection, SHOP, books.now() + ahead, BATCH)
        failures = 0
        for message in due:
            failed = [] if send(message.id, message.body or "") else [message]
            _settle(books, [message], failed)
            if (failures := failures + len(failed)) == 3:  # the shop is down, and the rest can wait
                break
        return len(due) == BATCH and not failures


def to_customers(books: Books, channel: str, server: MailServer, letters: Letters, ahead: float = 0) -> bool:
    with books.locks.attempt(f"outbox:{channel}") as held:
        if not held:
            return False
        with books.database.read() as connection:
            due = outbox.due(connection, channel, books.now() + ahead, LETTERS)
        left, failures = list(due), 0
        try:
            with ExitStack() as stack:
                send = cache(lambda: stack.enter_context(server.session()))
                while left:
                    try:
                        letter = letters.write(left[0])
                    except RefundGraphError:  # the order's platform is down
                        is_done = False
                    else:
                        is_done = letter is None or send()(left[0].id, letter)
                    _settle(books, left[:1], [] if is_done else left[:1])
                    left, failures = left[1:], failures + (not is_done)
        except Unavailable as error:
            logs.event("mail_failed", logging.WARNING, why=str(error))
            _settle(books, left, left)
            return False
        return len(due) == LETTERS and not failures


def _news(connection: Connection, message: Message) -> _Line | None:
    """None if it is no longer true."""
    if message.topic == HANDED_OVER:
        case = cases.get(connection, message.refund_id)
        return _Line(_TITLES[HANDED_OVER], case.thread) if case and case.handed_over else None
    if refund := refunds.get(connection, message.refund_id):
        waits = refund.status in (Status.AWAITING_APPROVAL, Status.AWAITING_PAYOUT)
        if waits if message.topic in ("waiting", "overdue") else refund.needs_person:
            return _Line(ledger_line(refund), refund.thread)
    return None


def _digest(about: Sequence[_Line], lang: Lang, url: str | None) -> str:
    """Holds none of the customer's words."""
    lines = []
    for what, thread in about[:LINES]:
        lines += [what.say(lang), f"{url}/cases/{thread}" if url else f"refund-graph show {thread}"]
    if more := len(about[LINES:]):
        lines.append(Text("…and {more} more.", more=more).say(lang))
    return "\n".join(lines)


def _settle(books: Books, tried: Sequence[Message], failed: Sequence[Message]) -> None:
    again = {message.id: message for message in failed if message.tries < MAX_TRIES}
    if tried:
        with books.database.write() as connection:
            outbox.remove(connection, [message for message in tried if message.id not in again])
            for message in again.values():
                outbox.postpone(connection, message, books.now() + min(2 ** min(message.tries + 1, 12), 3600))
