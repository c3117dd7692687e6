"""Opening a case, and recording its messages."""

import hashlib
import json
from collections.abc import Sequence

from sqlalchemy import Connection

from graph.admin import demo
from graph.books import Books
from graph.domain.case import (
    MAX_MESSAGE_LENGTH,
    MAX_NAMED_AT_ONCE,
    Ask,
    Case,
    Opened,
    Turn,
    case_id,
    checked_text,
)
from graph.domain.errors import Conflict, Invalid, NotFound
from graph.domain.order import Order, customer_key, order_key
from graph.domain.quote import quote
from graph.domain.reasons import checked_reason
from graph.domain.refund import Actor
from graph.domain.request import Request
from graph.domain.text import Lang, language_of, one_line, printable
from graph.ledger import aliases, cases
from graph.orders import lookup, syncing
from graph.queries import views

MAX_NAMED = 100
MAX_KEY_LENGTH = 255
MAX_UNANSWERED = 50
MAX_HISTORY = 20
FINGERPRINT_FIELD_COUNTS = (8, 12, len(Ask._fields))
"""The number of `Ask` fields in each format. A fingerprint uses the fewest, so that stored keys still match."""


def no_such_thread(thread: str) -> NotFound:
    shown = one_line(thread, 60)
    return NotFound(
        "unknown_thread", "There is no thread '{shown}'. `refund-graph pending` lists those that wait.", shown=shown
    )


def find_case(books: Books, prefix: str) -> Case:
    wanted = printable(prefix).strip().lower()
    with books.database.read() as connection:
        if exact := cases.get(connection, case_id(prefix)):
            return exact
        found = cases.starting_with(connection, wanted) if wanted else []
    if len(found) > 1:
        raise Invalid(
            "ambiguous_thread", "More than one thread starts with '{wanted}'. Give more of it.", wanted=wanted
        )
    if not found:
        raise no_such_thread(prefix)
    return found[0]


def check_customer(books: Books, thread: str, customer: str | None) -> Case:
    case = find_case(books, thread)
    if customer is not None and checked_customer(books, customer) != case.customer:
        raise Invalid("other_customer", "This is another customer's conversation.")
    return case


def origins(books: Books, thread: str) -> list[list[str]] | None:
    """Those of the turns that have one. None for a thread that has no case yet."""
    with books.database.read() as connection:
        return cases.origins(connection, thread) if cases.get(connection, thread) else None


def open_case(
    books: Books,
    thread: str,
    ask: Ask,
    actor: Actor,
    lang: Lang,
    key: str | None = None,
    history: Sequence[str] = (),
    origin: Sequence[str] | None = None,
) -> Opened | Case:
    """Checks the input and records the first turn. For a key seen before, returns that case.

    `history` is what the customer wrote before, elsewhere. It is read with the message, and gets no answers.
    """
    fingerprint = key and _fingerprint(ask, key)
    if key:
        with books.database.read() as connection:
            if earlier := _same_key(connection, key, fingerprint):
                return earlier
    customer = None if ask.customer is None else checked_customer(books, ask.customer)
    message = checked_text(ask.message or "")
    found, request = _read(books, ask._replace(message=message, customer=customer))
    if customer and not found:
        syncing.list_for(books, customer)
    named = _keys(found)
    lang, now, confirms = language_of(message, lang), books.now(), ask.confirms or customer is not None
    earlier_turns = [
        Turn(thread, number, now, *actor, checked_text(words), named=_keys(lookup.mentioned_in(books, words, customer)))
        for number, words in enumerate((words[:MAX_MESSAGE_LENGTH] for words in history[-MAX_HISTORY:]), 1)
    ]
    known = list(dict.fromkeys(named + [key for turn in reversed(earlier_turns) for key in turn.named]))[:MAX_NAMED]
    done = len(earlier_turns)
    case = Case(thread, customer, confirms, lang, known, named or known, done + 1, "working", now, now, answered=done)
    case = case._replace(key=key or None, fingerprint=fingerprint or None, metadata=ask.metadata or None)
    turn = Turn(
        thread,
        done + 1,
        now,
        *actor,
        _words(message, request, lang),
        request,
        ask.rules_only,
        named=named,
        seen=done,
        origin=origin,
        reason_code=ask.reason_code,
        for_staff=ask.for_staff,
    )
    # Nothing is paid or answered before a later commit, which syncs this one too.
    with books.database.write(synced=False) as connection:
        if key and (earlier := _same_key(connection, key, fingerprint)):
            return earlier
        _check_request(connection, turn)
        cases.add(connection, case, [*earlier_turns, turn])
    return Opened(case, turn, found)


def add_turn(
    books: Books,
    thread: str,
    ask: Ask,
    actor: Actor,
    seen: int | None = None,
    origin: Sequence[str] | None = None,
    review_codes: Sequence[str] = (),
    lang: Lang | None = None,
) -> Turn:
    """Records a message at once, behind any that are still to be answered.

    `seen` is the latest reply that its writer was shown. The same message sent twice from there is recorded once.
    `lang` is that of the page or terminal, which a choice with no words is answered in.
    """
    if not (message := checked_text(ask.message or "")) and not (ask.order_id or ask.has_selection):
        raise Invalid("empty_message", "The message is empty.")
    case = check_customer(books, thread, ask.customer)
    found, request = _read(books, ask._replace(message=message, customer=case.customer))
    named, request = _keys(found), request and request._replace(review_codes=tuple(review_codes))
    with books.database.write() as connection:
        case, now = views.get_case(connection, case.thread), books.now()
        lang = language_of(message, case.lang) if message or not lang else lang
        words = _words(message, request, lang)
        if seen is not None and seen < case.turn:
            for turn in cases.turns_up_to(connection, case.thread, case.turn, min(case.turn - seen, MAX_UNANSWERED)):
                if (turn.message, turn.request, turn.named, turn.reason_code) == (
                    words,
                    request,
                    named,
                    ask.reason_code,
                ):
                    return turn
        if case.turn - case.answered >= MAX_UNANSWERED:
            raise Conflict(
                "too_many_unanswered",
                "{limit} messages are still to be answered. Please wait for the answers.",
                limit=MAX_UNANSWERED,
            )
        seen = case.answered if seen is None else min(seen, case.answered)
        turn = Turn(case.thread, case.turn + 1, now, *actor, words, request, ask.rules_only, named=named, seen=seen)
        turn = turn._replace(origin=origin, reason_code=ask.reason_code, for_staff=ask.for_staff)
        _check_request(connection, turn)
        case = case._replace(lang=lang, named=list(dict.fromkeys(named + case.named))[:MAX_NAMED], turn=turn.number)
        if case.state != "working":
            case = case._replace(state="working", updated_at=now, error=None, failures=0)
        cases.add_turn(connection, case, turn)
    return turn


def _read(books: Books, ask: Ask) -> tuple[list[Order], Request | None]:
    """The orders that it names, and the request that it is if it needs no reading."""
    for reason_code in (ask.reason_code, *(line.reason_code for line in ask.lines or ())):
        checked_reason(reason_code)
    if ask.items == {}:
        raise Invalid("no_items", "No item was chosen. Choose at least one, or ask for the whole order.")
    direct = ask.direct or ask.has_selection
    if not ask.order_id and (direct or not ask.message):
        raise Invalid("no_order", "Name the order to refund.")
    order = lookup.find_order(books, ask.order_id, ask.customer) if ask.order_id else None
    if order and (direct or (not ask.message and (ask.rules_only or ask.reason_code or not demo.is_demo(order)))):
        return [order], Request.from_order(order)._replace(amount=ask.amount, lines=ask.request_lines, shown=ask.shown)
    mentioned = lookup.mentioned_in(books, ask.message or "", ask.customer)
    if order:  # its id in the message is this order, whichever other shops have the same
        mentioned = [order, *(other for other in mentioned if order_key(other.order_id) != order_key(order.order_id))]
    return mentioned[:MAX_NAMED_AT_ONCE], None


def _words(message: str, request: Request | None, lang: Lang) -> str:
    """Only an order of the demo comes with neither."""
    return message if message or request else demo.COMPLAINT.say(lang)


def _check_request(connection: Connection, turn: Turn) -> None:
    """A bad amount or item is refused before anything is recorded."""
    if turn.request and turn.request.lines != ():
        held = lookup.balance(connection, lookup.stored_order(connection, turn.named[0]))
        quote(lookup.for_a_new_request(held, turn.thread), turn.request._replace(reason_code=turn.reason_code))


def _keys(orders: Sequence[Order]) -> list[str]:
    return [order.key for order in orders]


def checked_customer(books: Books, customer: str) -> str:
    """The id as the store spells it."""
    key = customer_key(customer)
    if not 0 < len(key) <= MAX_KEY_LENGTH:
        raise Invalid("bad_customer", "A customer id has 1 to 255 characters.")
    with books.database.read() as connection:
        return aliases.stored_id(connection, key)


def _fingerprint(ask: Ask, key: str) -> str:
    if len(key) > MAX_KEY_LENGTH or key != printable(key):
        raise Invalid("bad_key", "A key has at most 255 printable characters.")
    same = ask._replace(order_id=ask.order_id and order_key(ask.order_id), rules_only=False)
    fields = next(same[:count] for count in FINGERPRINT_FIELD_COUNTS if not any(same[count:]))
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:32]


def _same_key(connection: Connection, key: str, fingerprint: str | None) -> Case | None:
    case = cases.by_key(connection, key)
    if case and case.fingerprint != fingerprint:
        raise Invalid("key_reused", "That key was already used for a different request. Use a new key.")
    return case
