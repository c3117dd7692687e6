"""A case as people and programs see it, derived from the ledger each time it is read."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from graph.books import Books
from graph.domain import replies
from graph.domain.case import Case, StaffReply, Turn, case_id
from graph.domain.errors import NotFound
from graph.domain.money import Money
from graph.domain.order import shop_of
from graph.domain.refund import OPEN, WAITING, Event, Refund, RefundLine, Status, group_by_request
from graph.domain.text import Lang, Text, language_of
from graph.domain.wording import NO_REFUND, ledger_line, timestamp
from graph.ledger import cases, refunds
from graph.ledger import replies as staff_replies

MAX_TURNS_SHOWN = 200
MAX_REPLIES_TOLD = 5
Step = Turn | Event | StaffReply
IN_HAND = (Status.APPROVED, Status.SENDING, Status.UNKNOWN)


class CaseView(NamedTuple):
    case: Case
    turn: Turn
    refunds: list[Refund]
    """The case's own."""
    told: list[Refund]
    """Those that the reply speaks of. They may have been asked for in another conversation."""
    from_staff: Sequence[StaffReply] = ()
    """What they have written since the turn's message."""

    def waiting(self, status: Status | None = None) -> list[Refund]:
        return [r for r in self.refunds if r.status in WAITING and status in (None, r.status)]

    @property
    def to_confirm(self) -> list[Refund]:
        """A customer may confirm their own offer from any of their conversations."""
        theirs = [r for r in self.told if r.thread != self.case.thread and r.customer == self.case.customer is not None]
        return [refund for refund in (*self.refunds, *theirs) if refund.status == Status.AWAITING_CUSTOMER]

    @property
    def status(self) -> str:
        if self.case.state != "idle":
            return self.case.state
        if self.case.with_staff == "asked":
            return "awaiting_staff"
        if waiting := self.to_confirm or self.waiting():
            return str(waiting[0].status)
        if self.case.handed_over:
            return "awaiting_staff"
        if any(refund.status == Status.FAILED and refund.needs_person for refund in self.refunds):
            return "failed"
        return "working" if any(refund.status in IN_HAND for refund in self.refunds) else "done"

    @property
    def reply(self) -> str:
        """In the customer's language. Code or staff wrote every word of it."""
        turn, lang = self.turn, language_of(self.turn.message, self.case.lang)
        if turn.number > self.case.answered:
            return replies.SAVED.say(lang)
        asked = turn.question.options if turn.question and turn.question.kind == "withdraw" else ()
        offers = [refund for refund in self.told if refund in self.to_confirm and refund.id not in asked]
        news = [
            replies.shall_i_withdraw(refund)
            if refund.id in asked and refund.status in OPEN
            else replies.news(refund, can_confirm=False)
            for refund in self.told
            if refund not in offers
        ]
        texts = (*news, *map(replies.describe_offer, group_by_request(offers)))
        lines = list(dict.fromkeys(text.say(lang) for text in texts))
        if turn.reply is None:
            notices = [notice.say(lang) for notice in turn.notices]
            split = len(notices) - bool(turn.question and turn.question.is_numbered)  # the question comes last
            lines = [*notices[:split], *lines, *notices[split:]]
        elif all(f"\n{line}\n" in f"\n{turn.reply}\n" for line in lines) and not self.from_staff:
            return turn.reply  # nothing has changed. Otherwise its notices would be out of date.
        in_the_news = {(refund.id, refund.message) for refund in self.told}
        words = [each.text for each in self.from_staff if (each.refund_id, each.text) not in in_the_news]
        lines += [replies.from_staff(each).say(lang) for each in words]
        return "\n".join(lines) or turn.reply or ""

    def ledger_lines(self, paid_now: Collection[str] = ()) -> list[Text]:
        shown = {refund.id: refund for refund in (*self.told, *(r for r in self.refunds if r.id in paid_now))}
        lines = [ledger_line(refund, paid_now=refund.id in paid_now) for refund in shown.values()]
        return lines if any(r.thread == self.case.thread for r in shown.values()) else [*lines, NO_REFUND]

    def as_json(self, lang: Lang) -> dict[str, Any]:
        return {
            "thread": self.case.thread,
            "status": self.status,
            "reply": self.reply,
            "refunds": [refund_json(refund, lang) for refund in self.refunds],
            "error": self.case.error and self.case.error.say(lang),
            "metadata": self.case.metadata or {},
        }


class Timeline(NamedTuple):
    turns: list[Turn]
    events: list[Event]
    from_staff: list[StaffReply]

    def in_order(self) -> list[Step]:
        steps: list[Step] = [*self.turns, *self.events, *self.from_staff]
        return sorted(steps, key=lambda step: step.at)


def unknown_thread() -> NotFound:
    return NotFound("unknown_thread", "There is no such thread.")


def get_case(connection: Connection, thread: str) -> Case:
    if case := cases.get(connection, case_id(thread)):
        return case
    raise unknown_thread()


def view_of(connection: Connection, case: Case, turn: Turn) -> CaseView:
    own = refunds.of_thread(connection, case.thread)
    told = _among(connection, turn.about, own)
    since = [r for r in own if r.turn == turn.number or _has_news_since(r, turn.at)]
    written = staff_replies.of_thread(connection, case.thread, MAX_REPLIES_TOLD) if case.replies else []
    told += [refund for refund in since if refund.id not in turn.about]
    return CaseView(case, turn, own, told, [each for each in written if each.turn == turn.number])


def _has_news_since(refund: Refund, moment: float) -> bool:
    return not refund.discarded and max(refund.decided_at or 0, refund.returned_at or 0) > moment


def case_view(books: Books, thread: str, number: int | None = None) -> CaseView:
    """With the reply to this turn, or to the latest."""
    with books.database.read() as connection:
        return view_in(connection, thread, number)


def view_in(connection: Connection, thread: str, number: int | None = None) -> CaseView:
    case = get_case(connection, thread)
    return view_of(connection, case, *cases.turns_up_to(connection, case.thread, number or case.turn, 1))


def _among(connection: Connection, ids: Sequence[str], at_hand: Sequence[Refund]) -> list[Refund]:
    known = {refund.id: refund for refund in at_hand}
    return [refund for each in ids if (refund := known.get(each) or refunds.get(connection, each))]


def timeline(books: Books, view: CaseView) -> Timeline:
    with books.database.read() as connection:
        turns = cases.turns_up_to(connection, view.case.thread, view.case.turn, MAX_TURNS_SHOWN)
        events = refunds.trail(connection, (refund.id for refund in view.refunds))
        return Timeline(turns, events, staff_replies.of_thread(connection, view.case.thread, MAX_TURNS_SHOWN))


def refund_json(refund: Refund, lang: Lang) -> dict[str, Any]:
    return {
        "id": refund.id,
        "thread": refund.thread,
        "order_id": refund.order_id,
        "shop": shop_of(refund.order_key),
        "amount": refund.amount.plain,
        "currency": refund.currency,
        "status": str(refund.status),
        "reasons": [reason.say(lang) for reason in refund.reasons],
        "review_codes": [reason.code for reason in refund.reasons if reason.code],
        "items": refund.items,
        "lines": [_to_line_json(line, refund) for line in refund.lines],
        "gateway": refund.gateway,
        "created_at": timestamp(refund.created_at),
        "first_approver": refund.first_approver,
        "decided_by": refund.decided_by,
        "decided_at": timestamp(refund.decided_at),
        "decision_note": refund.decision_note,
        "reference": refund.reference,
        "problem": refund.problem and refund.problem.say(lang),
        "needs_person": refund.needs_person,
        "not_owed": refund.not_owed,
        "paused": refund.paused,
        "version": refund.version,
        "reason_code": refund.reason_code,
        "message": refund.message or None,
        "photos": refund.photos,
        "return_address": refund.return_address,
        "return_by": timestamp(refund.return_by),
        "tracking": refund.tracking,
        "returned_at": timestamp(refund.returned_at),
        "restock": refund.restock,
    }


def _to_line_json(line: RefundLine, refund: Refund) -> dict[str, Any]:
    return {
        "item": line.item,
        "name": line.name,
        "quantity": line.quantity,
        "accepted": line.accepted,
        "amount": None if line.amount_minor is None else Money(line.amount_minor, refund.currency).plain,
        "reason_code": refund.reason_code,
    }


def step_json(step: Step, lang: Lang) -> dict[str, Any]:
    common = {"at": timestamp(step.at), "actor": step.actor, "via": step.via}
    if isinstance(step, StaffReply):
        return {**common, "kind": "staff_reply", "text": step.text}
    if isinstance(step, Turn):
        return {**common, "kind": "message", "message": step.message, "reply": step.reply, "model": step.answer}
    return {**common, "kind": step.kind, "refund_id": step.refund_id, "note": step.note and step.note.say(lang)}
