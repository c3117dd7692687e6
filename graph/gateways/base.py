"""What the desk needs from a payment service."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple, Protocol

from graph.domain.money import Money
from graph.domain.order import Order
from graph.domain.refund import Refund, Status
from graph.domain.text import Text

OTHER_AMOUNT = Text(
    "The gateway already has this refund, with another amount. Do not pay it again: check it there, then "
    "record the outcome."
)
MAY_BE_PAID, UNDER_WAY = "may_be_paid", "under_way"
"""Codes of a platform's problems: only its payment service can tell, or it is still asking that."""


class Transfer(NamedTuple):
    """What a gateway is told of a refund."""

    id: str
    """The refund's id, which is the idempotency key."""
    amount_minor: int
    currency: str
    order_id: str
    """As the service knows the order. Two shops' orders may share it."""
    order_key: str
    payment_reference: str | None
    order_total_minor: int
    earlier_minor: int
    """What the order was known to have had refunded, when this was requested."""
    words: str
    """The request as it was written, perhaps by a customer."""
    awaits_reference: bool
    """The service took it as pending, and has not yet given it a number."""
    source_id: str | None = None
    """What a platform calls the order."""
    instruction: str | None = None
    """What `LiveOrder.instruction` made of it."""

    @classmethod
    def of(cls, refund: Refund) -> Transfer:
        return cls(
            id=refund.id,
            amount_minor=refund.amount_minor,
            currency=refund.currency,
            order_id=refund.order_id,
            order_key=refund.order_key,
            payment_reference=refund.payment_reference,
            order_total_minor=refund.order_total_minor,
            earlier_minor=refund.earlier_minor,
            words=refund.words,
            awaits_reference=refund.status == Status.PENDING and refund.reference is None,
            source_id=refund.source_id,
            instruction=refund.instruction,
        )

    @property
    def amount(self) -> Money:
        return Money(self.amount_minor, self.currency)


class Result(Enum):
    SUCCEEDED = auto()
    PENDING = auto()
    FAILED = auto()
    """Certainly not paid, and it never will be under this id."""
    UNKNOWN = auto()
    """May have been paid."""
    NOT_TAKEN = auto()
    """This request was turned away unpaid, and the same one may be sent later."""
    BY_HAND = auto()
    """This request was turned away unpaid, and only a person can pay it."""
    ABSENT = auto()
    """The service has no refund with this id."""


class Outcome(NamedTuple):
    result: Result
    reference: str | None = None
    problem: Text | None = None
    needs_person: bool = False
    amount_minor: int | None = None
    """The amount as the service has it, if it says."""
    over: bool = False
    """For an unknown result: the service has certainly stopped working on the request."""


class Goods(NamedTuple):
    """What a refund is for, in a platform's terms."""

    units: Mapping[str, int]
    """By each line's `source_id`. Empty for a bare amount."""
    with_shipping: bool
    """It takes the order's last units, so what it has beyond them is shipping."""
    with_fees: bool
    restocks: bool


class Entry(NamedTuple):
    """A refund in a platform's books."""

    id: str
    our_id: str | None
    amount_minor: int
    at: float


class LiveOrder(Protocol):
    """An order as its platform has just described it. Each method raises as `Gateway.payment` does."""

    def instruction(self, transfer: Transfer, goods: Goods) -> str | None:
        """The request that `send` is to make. None if the way that the order was paid cannot refund."""

    def entries(self) -> list[Entry]: ...

    def record(self, transfer: Transfer, goods: Goods) -> bool:
        """Enters a refund that is already paid. False if the platform cannot do so without paying it again."""


class Payment(NamedTuple):
    """The original payment as the service sees it now. Its refunds include ours."""

    refunded_minor: int
    disputed: bool = False
    order: Order | None = None
    """The whole order as it now stands, from a service that supplies orders."""
    charged_minor: int | None = None
    """What was really taken, if the service says."""
    live: LiveOrder | None = None


class Listed(NamedTuple):
    """A refund in the service's own list that carries an id of ours."""

    refund_id: str
    order_id: str
    currency: str
    outcome: Outcome


class Gateway(Protocol):
    """`send` and `find` never raise for what the service does. No problem text holds a secret.

    Requests go through a `Transport`, so that none outlasts its time-out.
    """

    quiet_seconds: float
    """How long an unanswered request may still be running there, if sending it again meanwhile could pay twice."""
    watch_days: int
    """For how long a refund that succeeded can still fail."""
    checks_payment: bool
    """Whether `payment` asks the service. If not, it always returns None."""

    def send(self, transfer: Transfer) -> Outcome:
        """Makes exactly one request, with the refund's id as its idempotency key."""

    def find(self, transfer: Transfer) -> Outcome:
        """What became of the refund: succeeded, pending, failed, absent or unknown."""

    def payment(self, transfer: Transfer) -> Payment | None:
        """None if the service cannot tell. Raises `Unavailable` if it is down, and `Invalid` if a person must act."""

    def listed(self, since: float) -> Iterable[Listed] | None:
        """Our refunds made since then, or None if the service has no such list. Raises as `payment` does."""

    def check(self) -> Text:
        """Tries the credentials without moving money, and says whether they are for test or live money."""
