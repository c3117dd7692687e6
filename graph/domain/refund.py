"""A refund and the states it passes through."""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from graph.domain.money import Money
from graph.domain.order import SANDBOX, order_ref
from graph.domain.text import Text


class Status(StrEnum):
    AWAITING_CUSTOMER = "awaiting_customer"
    AWAITING_APPROVAL = "awaiting_approval"
    AWAITING_RETURN = "awaiting_return"
    APPROVED = "approved"
    SENDING = "sending"
    AWAITING_PAYOUT = "awaiting_payout"
    PENDING = "pending"
    UNKNOWN = "unknown"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"
    EXPIRED = "expired"


S = Status
WAITING = frozenset({S.AWAITING_CUSTOMER, S.AWAITING_APPROVAL})
OPEN = WAITING | {S.AWAITING_RETURN}
"""Not yet on its way to be paid, so its customer can still withdraw it."""
BEFORE_STAFF = frozenset({S.AWAITING_APPROVAL, S.AWAITING_RETURN})
"""A person must still say yes, and read first what the customer has written since."""
RELEASED = frozenset({S.REJECTED, S.WITHDRAWN, S.EXPIRED, S.FAILED})
MAYBE_PAID = frozenset({S.SENDING, S.AWAITING_PAYOUT, S.PENDING, S.UNKNOWN, S.SUCCEEDED})

PAUSED, DO_NOT_PAY, CHECK_FIRST = "paused", "do_not_pay", "check_first"
"""Codes of a refund's `problem`."""
MAYBE_PAID_SINCE = Text("It comes from a backup, and may have been paid since.")
FROM_A_BACKUP = Text(
    "Not sent, since it comes from a backup and may have been paid by hand since. If it was, record that."
).coded(PAUSED)

_ANSWERED = {S.SUCCEEDED, S.PENDING, S.UNKNOWN, S.FAILED}
NEXT: dict[Status, set[Status]] = {
    S.AWAITING_CUSTOMER: {S.AWAITING_APPROVAL, S.AWAITING_RETURN, S.APPROVED, S.WITHDRAWN, S.EXPIRED},
    S.AWAITING_APPROVAL: {S.AWAITING_RETURN, S.APPROVED, S.REJECTED, S.WITHDRAWN, S.EXPIRED},
    S.AWAITING_RETURN: {S.APPROVED, S.REJECTED, S.WITHDRAWN, S.EXPIRED},
    S.APPROVED: {S.SENDING, S.AWAITING_PAYOUT, S.FAILED},
    S.SENDING: {*_ANSWERED, S.APPROVED, S.AWAITING_PAYOUT},  # the last two: the gateway turned the request away
    S.UNKNOWN: {*_ANSWERED, S.SENDING},
    S.PENDING: {S.SUCCEEDED, S.FAILED},
    S.AWAITING_PAYOUT: {S.SUCCEEDED, S.FAILED},
    S.SUCCEEDED: {S.FAILED},
}


class Actor(NamedTuple):
    """Who did something, and through which interface."""

    name: str
    via: str


POLICY = Actor("policy", "system")
SYSTEM = Actor("system", "system")


class RefundLine(NamedTuple):
    """One item of a refund, as it was priced at the request. Stored as a positional array."""

    key: str
    item: str
    """The SKU, name or position that identifies it in a decision."""
    name: str
    quantity: int
    accepted: int
    """Less than `quantity` if staff refused some units."""
    amount_minor: int | None
    """The price of `quantity` units without shipping, or None if the order has no item prices."""

    @property
    def accepted_minor(self) -> int | None:
        return None if self.amount_minor is None else self.amount_minor * self.accepted // self.quantity


class Refund(NamedTuple):
    id: str
    thread: str
    turn: int
    order_key: str
    order_id: str
    customer: str | None
    currency: str
    amount_minor: int
    requested_minor: int
    items: dict[str, int]
    status: Status
    doubts: tuple[Text, ...]
    """Why it needs a person under any policy."""
    reasons: tuple[Text, ...]
    """Every reason it waited: the doubts, then the policy's."""
    words: str
    requested_by: str
    created_at: float
    # The order as it stood when the refund was requested.
    gateway: str
    payment_reference: str | None
    order_total_minor: int
    order_status: str
    order_dated_at: float | None
    skus: list[str]
    reported_minor: int
    elsewhere_minor: int
    earlier_minor: int
    # The decision.
    automatic: bool = False
    first_approver: str | None = None
    decided_by: str | None = None
    decided_at: float | None = None
    decision_note: str | None = None
    # The payment.
    sends: int = 0
    checks: int = 0
    sent_at: float | None = None
    resend_after: float | None = None
    due_at: float | None = None
    """When background work should next look at it."""
    reference: str | None = None
    problem: Text | None = None
    needs_person: bool = False
    restored: bool = False
    """It was unpaid in a backup, so it may have been paid since."""
    version: int = 0
    # The conversation.
    goods: str = ""
    """What it is for, as the order names it. Empty for a bare amount."""
    guessed: bool = False
    discarded: bool = False
    """An offer or a guess that was declined or replaced. Nobody stood behind it, so it counts for nothing."""
    later: Sequence[tuple[str, int]] = ()
    """The thread and turn of each message that its customer sent while it waited, which its reviewer must read."""
    # What happened after it was requested.
    has_news: bool = False
    """Its order changed while it waited, so an approval must say which version it is for."""
    off_platform: bool = False
    """Staff paid it in a way that the shop's figures will never show, such as a transfer."""
    cleared_by: str | None = None
    """The person who said that it may be sent. With none, a restore or a change of policy pauses it."""
    bounced_at: float | None = None
    """When it failed, if the gateway had accepted it before."""
    # The customer's side.
    reason_code: str | None = None
    photos: int = 0
    """How many its case had while it was open."""
    message: str = ""
    """What the person who decided it told the customer."""
    # A return.
    sends_back: bool = False
    return_address: str | None = None
    """Set if the goods must come back first."""
    return_by: float | None = None
    tracking: str | None = None
    returned_at: float | None = None
    # On a platform.
    source_id: str | None = None
    """Its order's."""
    instruction: str | None = None
    """The request as it was first sent. Any later send is the same, to the letter."""
    unrecorded: bool = False
    """A person says that it was paid, and the platform's books are still to be told."""
    lines: Sequence[RefundLine] = ()
    """Empty for a bare amount. Unlike `items`, it also lists the units of a whole order, and refused units."""
    model_name: str | None = None
    """The model that proposed it from a forwarded message, which no customer confirmed."""
    restock: bool = False

    @property
    def amount(self) -> Money:
        return Money(self.amount_minor, self.currency)

    @property
    def order_ref(self) -> str:
        return order_ref(self.order_key, self.order_id)

    @property
    def held_minor(self) -> int:
        return 0 if self.status in RELEASED else self.amount_minor

    @property
    def tentative(self) -> bool:
        """Whether a clearer message may still replace it."""
        unreviewed = self.guessed and self.status == Status.AWAITING_APPROVAL and self.first_approver is None
        return unreviewed or self.status == Status.AWAITING_CUSTOMER

    @property
    def wants_a_photo(self) -> bool:
        asked = any(reason.code == "photo" for reason in self.reasons)
        return asked and self.status == Status.AWAITING_APPROVAL and not self.photos

    @property
    def paused(self) -> bool:
        return self.problem is not None and self.problem.code == PAUSED and self.status in (S.APPROVED, S.UNKNOWN)

    @property
    def not_owed(self) -> bool:
        """Whether staff must not pay it as it stands."""
        return self.problem is not None and self.problem.code in (DO_NOT_PAY, CHECK_FIRST)

    @property
    def is_reissue(self) -> bool:
        """It was paid by hand under the decision of an earlier refund, which failed."""
        return self.decided_at is not None and self.decided_at < self.created_at

    @property
    def was_overtaken(self) -> bool:
        """Whether it was rejected after the shop had refunded its order another way."""
        return self.status == S.REJECTED and any(reason.code == "refunded_elsewhere" for reason in self.reasons)

    @property
    def request_key(self) -> tuple[str, int, str]:
        """Equal for the refunds that one request was split into."""
        return self.thread, self.turn, self.order_key

    @property
    def refused_lines(self) -> list[RefundLine]:
        return [line for line in self.lines if line.accepted < line.quantity]

    @property
    def is_resalable(self) -> bool:
        """The default for `restock`: true unless the goods are damaged or their price was lowered."""
        price_minor = self.requested_minor
        if self.refused_lines:
            price_minor = sum(line.accepted_minor or 0 for line in self.lines)
        return self.reason_code != "damaged" and self.amount_minor >= price_minor

    @property
    def pretend(self) -> bool:
        return self.gateway == SANDBOX


class Event(NamedTuple):
    """One step of a refund's trail. `kind` is the status it reached, or what happened within a status."""

    refund_id: str
    at: float
    actor: str
    via: str
    kind: str
    amount_minor: int
    note: Text | None


def group_by_request(refunds: Iterable[Refund]) -> list[list[Refund]]:
    """Group `refunds` by `request_key`. Each group is in the order in which its refunds were reserved."""
    groups = defaultdict[tuple[str, int, str], list[Refund]](list)
    for refund in refunds:
        groups[refund.request_key].append(refund)
    return [sorted(group, key=lambda refund: (refund.created_at, refund.earlier_minor)) for group in groups.values()]


def first_id_at(moment: float) -> str:
    """Sorts before every refund requested from this moment on."""
    return f"rf_{max(0, int(moment * 1000)):011x}"


def time_of_id(refund_id: str) -> float | None:
    return int(match[1], 16) / 1000 if (match := re.fullmatch("rf_([0-9a-f]{11})[0-9a-f]{12}", refund_id)) else None


def new_refund_id(now: float) -> str:
    """Sorts by time, and is valid as a request number at every gateway."""
    return first_id_at(now) + secrets.token_hex(6)
