"""A conversation as its customer may see it. No refund, order or case leaves here whole, so none can leak."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from graph.books import Books
from graph.domain import replies
from graph.domain.balance import Balance
from graph.domain.case import MAX_NAMED_AT_ONCE, MAX_ORDERS, MAX_REFUNDS, Case, Photo, StaffReply, Turn
from graph.domain.money import Money
from graph.domain.order import STATUS_NAMES, names_among, shop_of
from graph.domain.refund import OPEN, WAITING, Event, Refund, Status, group_by_request
from graph.domain.refund_lines import restore_amount
from graph.domain.request import Request
from graph.domain.shares import goods_of
from graph.domain.text import Lang, Text, joined, language_of
from graph.domain.wording import day
from graph.ledger import aliases, cases, flags, orders, photos, refunds
from graph.ledger import replies as staff_replies
from graph.locale import languages
from graph.orders import lookup
from graph.queries import views

MAX_SHOWN = 40
"""Of the customer's messages, and of staff's."""
MAX_NEWS = 3
_ABOUT_ITEMS = ("items", "quantity", "reason", "instead")
_STATUSES = frozenset(map(str, Status))


class Line(NamedTuple):
    kind: Literal["customer", "shop", "staff", "news", "paid", "photos"]
    text: str = ""
    picked: Text | None = None
    """What a guided request was for."""
    photos: Sequence[str] = ()


class OwnOrder(NamedTuple):
    key: str
    ref: str
    order_id: str
    """With its shop, if the customer has another with the same id."""
    items: str
    total: Money
    status: Text
    refundable: bool
    news: Text | None
    """How its latest refunds stand, if the conversation does not say."""


class RequestPart(NamedTuple):
    """The items of a request that share a reason."""

    goods: str
    items: Mapping[str, int]
    amount: Money
    reason_code: str | None
    comes_back: bool


class OpenRequest(NamedTuple):
    refund_id: str
    thread: str
    stage: Literal["offer", "review", "return"]
    order_ref: str
    order_id: str
    parts: Sequence[RequestPart]
    """An offer has one for each reason. Once it is confirmed, each part is a request of its own."""
    amount: Money
    note: str
    address: str | None
    """Only once the return is allowed."""
    return_by: str
    tracking: str | None
    photos: int
    wants_a_photo: bool


class Conversation(NamedTuple):
    sandbox: bool
    orders: list[OwnOrder]
    lines: list[Line]
    waiting: list[OpenRequest]
    """All the customer's, whichever conversation they were asked in."""
    paying: bool
    thread: str | None = None
    answered: int = 0
    state: Literal["working", "failed", "idle"] = "idle"
    failures: int = 0
    with_staff: bool = False
    handed_over: bool = False
    is_cut: bool = False
    """Whether it has earlier messages than these."""
    question: str = ""
    """The kind that the latest reply asked, if a tap on an order answers it."""
    asked_about: Sequence[str] = ()
    """The keys of those orders."""
    drafts: Sequence[Request] = ()
    """What the customer has said so far of the requests that the question is about."""


def read(books: Books, customer: str, key: str) -> Conversation:
    with books.database.read() as connection:
        case = _case(connection, customer, key) or cases.with_staff(connection, customer)
        sandbox = flags.is_sandbox(connection)
        turns = cases.turns_up_to(connection, case.thread, case.turn, MAX_SHOWN) if case else []
        question, asked_about = _question(case, turns)
        balances = _balances(connection, customer, asked_about)
        own = _refunds(connection, customer, case, balances)
        events = [event for event in refunds.trail(connection, own) if event.at >= turns[0].at] if turns else []
        from_staff = staff_replies.to_customer(connection, customer, MAX_SHOWN)
        pictures = _photos(connection, customer, case, own.values())

    is_cut = bool(turns) and turns[0].number > 1
    asides: list[StaffReply | Photo] = [*from_staff, *pictures]
    asides = [each for each in asides if not is_cut or each.at >= turns[0].at]
    own = _without_messages(own, from_staff)
    lines = _lines([*turns, *events, *asides], own, from_staff, case.lang if case else "en")
    told = {event.refund_id for event in events if event.kind in _STATUSES}
    names = names_among([held.order for held in balances])
    owned = [_own_order(held, name, own, told) for held, name in zip(balances, names, strict=True)]
    waiting = _list_open_requests(own.values(), turns)
    talk = Conversation(sandbox, owned, lines, waiting, any(r.status in views.IN_HAND for r in own.values()))
    if case is None:
        return talk
    return talk._replace(
        thread=case.thread,
        answered=case.answered,
        state=case.state,
        failures=case.failures,
        with_staff=bool(case.with_staff),
        handed_over=case.handed_over is not None,
        is_cut=is_cut,
        question=question,
        asked_about=asked_about,
        drafts=turns[-1].question.drafts if question and turns[-1].question else (),
    )


def to_write_in(books: Books, customer: str, key: str) -> Case | None:
    """A link that has no conversation yet continues one that staff have, so that an answer to them reaches them."""
    with books.database.read() as connection:
        return _case(connection, customer, key) or cases.with_staff(connection, customer)


def find(books: Books, customer: str, key: str) -> Case | None:
    with books.database.read() as connection:
        return _case(connection, customer, key)


def _case(connection: Connection, customer: str, key: str) -> Case | None:
    case = cases.by_key(connection, key)
    # API callers choose their keys from the same space, and a link made before an erasure ends with it.
    if (case.customer if case else aliases.stored_id(connection, customer)) != customer:
        raise views.unknown_thread()
    return case


def _question(case: Case | None, turns: Sequence[Turn]) -> tuple[str, Sequence[str]]:
    if case is None or case.with_staff or not (question := turns[-1].question):
        return "", ()
    if question.kind in ("order", "status"):
        return question.kind, question.options
    return ("items", case.focus[:MAX_NAMED_AT_ONCE]) if question.kind in _ABOUT_ITEMS else ("", ())


def _balances(connection: Connection, customer: str, asked_about: Sequence[str]) -> list[Balance]:
    """Their latest orders, and any older one that the agent is asking about."""
    found = orders.of_customer(connection, customer, MAX_ORDERS)
    if older := sorted(set(asked_about) - {order.key for order in found}):
        found = [*found, *(order for order in orders.among(connection, older) if order.customer == customer)]
    return lookup.balances(connection, found)


def _refunds(
    connection: Connection, customer: str, case: Case | None, balances: Sequence[Balance]
) -> dict[str, Refund]:
    """Oldest first."""
    found = refunds.of_customer(connection, customer, MAX_REFUNDS)
    here = refunds.of_thread(connection, case.thread) if case else []
    older = [*here, *(refund for held in balances for refund in held.refunds)]
    found += [*here[-MAX_REFUNDS:], *(r for r in older if r.status in OPEN and r.customer == customer)]
    return {refund.id: refund for refund in sorted(found, key=lambda refund: refund.id)}


def _photos(connection: Connection, customer: str, case: Case | None, own: Iterable[Refund]) -> list[Photo]:
    """Those of this conversation, and of any other of theirs that has a request open."""
    threads = sorted({refund.thread for refund in own if refund.status in OPEN and refund.photos})
    others = [views.get_case(connection, thread) for thread in threads if not (case and thread == case.thread)]
    theirs = [each for each in (case, *others) if each and each.photos and each.customer == customer]
    return [photo for each in theirs for photo in photos.of_thread(connection, each.thread)]


def _without_messages(own: Mapping[str, Refund], from_staff: Sequence[StaffReply]) -> dict[str, Refund]:
    """A decision's message that is shown as staff's is left out of the news."""
    shown = {(reply.refund_id, reply.text) for reply in from_staff}
    return {r.id: r._replace(message="") if (r.id, r.message) in shown else r for r in own.values()}


def _own_order(held: Balance, name: str, own: Mapping[str, Refund], told: set[str]) -> OwnOrder:
    order = held.order
    theirs = [own.get(r.id, r) for r in held.refunds if r.customer == order.customer]
    ended = [r for r in theirs if r.status not in OPEN][-MAX_NEWS:]
    untold = [replies.news(refund) for refund in ended if refund.id not in told]
    if held.elsewhere_minor and not held.doubt and not any(r.was_overtaken for r in ended):
        untold.append(
            Text("The shop has separately refunded {amount} on this order.", amount=order.money(held.elsewhere_minor))
        )
    news = joined(untold) if untold else None
    refundable = lookup.for_a_new_request(held).refundable_minor > 0
    total, status = order.money(order.total_minor), STATUS_NAMES[order.status]
    return OwnOrder(order.key, order.full_ref, name, goods_of(order), total, status, refundable, news)


def _list_open_requests(refunds: Iterable[Refund], turns: Sequence[Turn]) -> list[OpenRequest]:
    open_refunds = [refund for refund in refunds if refund.status in OPEN]
    offers = [refund for refund in open_refunds if refund.status == Status.AWAITING_CUSTOMER]
    groups = [[refund] for refund in open_refunds if refund not in offers] + group_by_request(offers)
    return [_build_open_request(group, turns) for group in groups]


def _build_open_request(group: Sequence[Refund], turns: Sequence[Turn]) -> OpenRequest:
    refund, parts = group[0], [_build_part(each) for each in group]
    is_offer, is_return = refund.status == Status.AWAITING_CUSTOMER, refund.status == Status.AWAITING_RETURN
    notes = (
        turn.message for turn in turns if turn.request and (turn.thread, turn.number) == (refund.thread, refund.turn)
    )
    return OpenRequest(
        refund_id=refund.id,
        thread=refund.thread,
        stage="offer" if is_offer else "return" if is_return else "review",
        order_ref=f"{shop_of(refund.order_key)}:{refund.order_id}",
        order_id=refund.order_id,
        parts=parts,
        amount=Money(sum(part.amount.minor for part in parts), refund.currency),
        note=next(notes, ""),
        address=refund.return_address if is_return else None,
        return_by=day(refund.return_by) if is_return else "",
        tracking=refund.tracking,
        photos=refund.photos,
        wants_a_photo=refund.wants_a_photo,
    )


def _build_part(refund: Refund) -> RequestPart:
    # An amount that the first of two approvers lowered is not yet a decision.
    amount = Money(refund.requested_minor, refund.currency) if refund.status in WAITING else refund.amount
    return RequestPart(refund.goods, refund.items, amount, refund.reason_code, bool(refund.return_address))


def _lines(
    steps: Sequence[views.Step | Photo], own: Mapping[str, Refund], from_staff: Sequence[StaffReply], lang: Lang
) -> list[Line]:
    """What was said at the time, and between the turns, what became of each refund."""
    latest = {step.refund_id: step for step in steps if isinstance(step, Event) and step.kind in _STATUSES}
    tracked = {step.refund_id: step for step in steps if isinstance(step, Event) and step.kind == "tracked"}
    quotes = [replies.from_staff(reply.text).say(each) for reply in from_staff for each in languages()]
    lines, said = list[Line](), ""
    for step in sorted(steps, key=lambda step: step.at):
        if isinstance(step, Turn):
            lang, said = language_of(step.message, lang), _unquoted(step.reply or "", quotes)
            lines.append(Line("customer", step.message, replies.picked(step)))
            lines += [Line("shop", said)] if said else []
        elif isinstance(step, StaffReply):
            lines.append(Line("staff", step.text))
        elif isinstance(step, Photo):
            beside = lines.pop().photos if lines and lines[-1].photos else ()
            lines.append(Line("photos", photos=[*beside, step.id]))
        elif step.kind == "tracked" and step != tracked[step.refund_id]:
            continue
        elif step.kind not in views.IN_HAND or step == latest[step.refund_id]:
            news = _news(step, own[step.refund_id])
            if news and not any(news.say(each) in said for each in languages()):
                lines.append(Line("paid" if step.kind == Status.SUCCEEDED else "news", news.say(lang)))
    return lines


def _unquoted(reply: str, quotes: Sequence[str]) -> str:
    """Staff's words have a line of their own."""
    for quote in quotes:
        reply = reply.replace(quote, "")
    return reply.strip()


def _news(event: Event, refund: Refund) -> Text | None:
    """Of the refund as it stood then."""
    then = restore_amount(refund, event.amount_minor)._replace(tracking=None)
    if event.kind == "tracked" and refund.tracking:
        return replies.news(then._replace(status=Status.AWAITING_RETURN, tracking=refund.tracking, message=""))
    if event.kind == Status.AWAITING_CUSTOMER or event.kind not in _STATUSES or (refund.discarded and event.note):
        return None
    return replies.news(then._replace(status=Status(event.kind)))
