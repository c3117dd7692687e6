"""Decides who hears of a change to a refund, and puts it in the outbox in the same transaction."""

import json
import secrets
from collections.abc import Callable, Collection, Iterator
from typing import Any

from sqlalchemy import Connection

from graph.domain.case import Case, StaffReply
from graph.domain.order import is_address
from graph.domain.refund import Refund, Status
from graph.domain.text import Lang
from graph.domain.wording import timestamp
from graph.ledger import cases, flags, outbox
from graph.ledger.outbox import Message
from graph.queries.views import refund_json

STAFF, SHOP, CUSTOMER = "staff", "shop", "customer"
HANDED_OVER = "handed_over"
"""The staff's one topic that is about a case. Its messages hold the thread in place of a refund's id."""
LINK, REPLY = "link", "reply"
"""With a refund's statuses, the topics of a customer's mail. Links wait for the shop, so they are a channel too."""
_MAILED = (
    *(Status.AWAITING_RETURN, Status.AWAITING_PAYOUT, Status.PENDING, Status.SUCCEEDED),
    *(Status.FAILED, Status.REJECTED, Status.EXPIRED),
)
_NO_OUTCOME = (Status.AWAITING_CUSTOMER, Status.APPROVED, Status.SENDING)


class Announcer:
    def __init__(self, channels: Collection[str], lang: Lang, remind_seconds: float) -> None:
        self._own, self._lang, self._remind_seconds = channels, lang, remind_seconds
        self._served: list[str] | None = None
        self.on_message: Callable[[], None] = lambda: None
        """Hears that a message was added, before its transaction commits."""

    def share(self, connection: Connection) -> None:
        """Lets a command that lacks this server's settings leave messages for it."""
        flags.put(connection, "channels", " ".join(self._own))

    def __call__(self, connection: Connection, before: Refund | None, after: Refund, now: float) -> None:
        channels, messages = self._channels(connection), []
        name = f"msg_{after.id.removeprefix('rf_')}_{after.version}"
        if STAFF in channels:
            for topic in _topics(before, after):
                due_at = now + self._remind_seconds * (topic == "overdue")
                messages.append(Message(f"{name}_{topic}", STAFF, topic, after.id, None, due_at))
        has_moved = after.status != (before and before.status)
        if SHOP in channels and has_moved and after.status not in _NO_OUTCOME:
            topic, data = f"refund.{after.status}", refund_json(after, self._lang)
            messages.append(Message(name, SHOP, topic, after.id, _webhook(connection, topic, now, data), now))
        is_news = has_moved and after.status in _MAILED and not after.discarded
        if CUSTOMER in channels and is_news and is_address(after.customer):
            messages.append(Message(f"{name}_mail", CUSTOMER, after.status, after.id, None, now))
        for message in messages:
            outbox.add(connection, message)
            self.on_message()

    def call_staff(self, connection: Connection, case: Case, now: float) -> None:
        self._add(connection, STAFF, HANDED_OVER, case.thread, None, now)
        self._tell_the_shop(connection, "case.awaiting_staff", case.thread, now)

    def replied(self, connection: Connection, reply: StaffReply) -> None:
        self._tell_the_shop(connection, "case.replied", reply.thread, reply.at)
        if is_address(reply.customer) and not reply.refund_id:  # a decision's message goes with its news
            self._add(connection, CUSTOMER, REPLY, reply.thread, str(reply.number), reply.at)

    def ask_for_a_link(self, connection: Connection, order_id: str, address: str, lang: Lang, now: float) -> None:
        self._add(connection, LINK, LINK, "", json.dumps([order_id, address, lang, now]), now)

    def _tell_the_shop(self, connection: Connection, topic: str, thread: str, now: float) -> None:
        """Who wrote what stays in the store, where pruning reaches it."""
        if SHOP in self._channels(connection):
            self._add(connection, SHOP, topic, thread, _webhook(connection, topic, now, {"thread": thread}), now)

    def _add(self, connection: Connection, channel: str, topic: str, about: str, body: str | None, now: float) -> None:
        if channel in self._channels(connection):
            outbox.add(connection, Message(f"msg_{secrets.token_hex(12)}", channel, topic, about, body, now))
            self.on_message()

    def _channels(self, connection: Connection) -> set[str]:
        if self._served is None:
            self._served = (flags.get(connection, "channels") or "").split()
        return {*self._own, *self._served}


def _webhook(connection: Connection, topic: str, now: float, data: dict[str, Any]) -> str:
    case = cases.get(connection, data["thread"])
    data = data | {"metadata": (case and case.metadata) or {}}
    return json.dumps({"type": topic, "timestamp": timestamp(now), "data": data})


def _topics(before: Refund | None, after: Refund) -> Iterator[str]:
    moved = before is None or before.status != after.status
    if after.needs_person and (moved or not (before and before.needs_person)):
        yield "failed_late" if before and before.status == Status.SUCCEEDED and moved else "stuck"
    elif moved and after.status in (Status.AWAITING_APPROVAL, Status.AWAITING_PAYOUT):
        yield "waiting"
        yield "overdue"
    elif before and after.first_approver != before.first_approver:
        yield "waiting"
