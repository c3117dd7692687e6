"""A case is one conversation, and one LangGraph thread. A turn is one message and its answer."""

import re
import uuid
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

from graph.domain.errors import Invalid
from graph.domain.order import Order
from graph.domain.request import Request, RequestLine, to_lines
from graph.domain.text import Lang, Text, printable

MAX_MESSAGE_LENGTH = 8_000
MAX_NAMED_AT_ONCE = 10
"""A message that names so many orders goes to a person."""
MAX_ORDERS, MAX_REFUNDS = 10, 30
"""How many of a customer's latest a conversation knows of."""
MAX_PHOTOS, MAX_PHOTO_BYTES, MAX_PHOTO_PIXELS = 10, 20 * 2**20, 64_000_000
MAX_TRIES = 10
"""How often a server tries a message that the model failed, before it calls for a person."""
Metadata = dict[str, str | int | float | bool | None]
"""The caller's own labels for a case, such as a ticket's id. Nothing here reads them."""


class Case(NamedTuple):
    thread: str
    customer: str | None
    """If set, the case reaches this customer's orders and no others."""
    confirms: bool
    """Whether the person writing confirms each amount before it goes ahead."""
    lang: Lang
    named: list[str]
    """Keys of the orders that a person named in it."""
    focus: list[str]
    """Those that the latest reply was about."""
    turn: int
    """The latest message."""
    state: Literal["working", "failed", "idle"]
    created_at: float
    updated_at: float
    key: str | None = None
    fingerprint: str | None = None
    error: Text | None = None
    failures: int = 0
    answered: int = 0
    """The latest message that has its reply. Those after it wait, and are answered in order."""
    takeovers: int = 0
    """How often a process died while answering the next one."""
    handed_over: int | None = None
    """While the case waits for staff, the first message that they must read."""
    with_staff: Literal["", "asked", "joined"] = ""
    """Unless empty, the agent is silent: it has told the customer that staff will answer, or they wrote unasked."""
    queued_at: float | None = None
    """Since when staff, or the customer whom they answered, have been waited for."""
    stalls: int = 0
    """How many of the latest replies got nowhere."""
    replies: int = 0
    photos: int = 0
    metadata: Metadata | None = None

    @property
    def staff_have_answered(self) -> bool:
        return self.handed_over is not None and self.handed_over > self.turn


class Question(NamedTuple):
    """What a reply asked, so that the next message can be read as its answer."""

    kind: Literal["order", "items", "quantity", "reason", "instead", "status", "confirm", "withdraw", "which_request"]
    options: Sequence[str] = ()
    """The order keys, item references, reason codes or refund ids that it listed."""
    drafts: Sequence[Request] = ()
    """The requests that the answer helps to complete."""

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Self:
        return cls(fields[0], fields[1], [Request.from_json(draft) for draft in (fields[2] if fields[2:] else ())])

    @property
    def is_numbered(self) -> bool:
        """Whether a bare number answers it."""
        return self.kind == "quantity" or (bool(self.options) and self.kind not in ("confirm", "withdraw"))


class Turn(NamedTuple):
    thread: str
    number: int
    at: float
    actor: str
    via: str
    message: str
    request: Request | None = None
    """A request made by flag or form, which needs no model."""
    rules_only: bool = False
    answer: str = ""
    """The model's own words, which only staff see."""
    notices: tuple[Text, ...] = ()
    """The part of the reply that does not change with the ledger."""
    reply: str | None = None
    """All that was said back at the time."""
    named: Sequence[str] = ()
    """Keys of the orders that it names, or that it was sent with."""
    seen: int = 0
    """The latest reply that its writer can have read. A yes answers no later one."""
    about: Sequence[str] = ()
    """The refunds that the reply speaks of."""
    question: Question | None = None
    origin: Sequence[str] | None = None
    """If a graph of the user's own sent it, a digest of each message and field that it was made from."""
    reason_code: str | None = None
    """One that came with it as a field."""
    for_staff: bool = False


class StaffReply(NamedTuple):
    thread: str
    number: int
    turn: int
    """The customer's latest message at the time."""
    at: float
    actor: str
    via: str
    text: str
    customer: str | None
    refund_id: str | None = None
    """Set if it came with a decision."""


class Photo(NamedTuple):
    id: str
    thread: str
    at: float
    actor: str
    digest: str


class Opened(NamedTuple):
    """A case that has just been recorded, with the orders that were read for it."""

    case: Case
    turn: Turn
    orders: list[Order]


class Reply(NamedTuple):
    """How a turn ends. The refunds that it is about are worded from the ledger whenever it is read."""

    notices: Sequence[Text] = ()
    about: Sequence[str] = ()
    question: Question | None = None
    focus: Sequence[str] | None = None
    """None leaves the case's as it is."""
    hands_over: bool = False
    falls_silent: bool = False
    """Having handed over, the agent leaves the conversation to staff."""
    stalls: bool = False


class Ask(NamedTuple):
    """What opens a case."""

    order_id: str | None = None
    message: str | None = None
    amount: str | None = None
    items: dict[str, int] | None = None
    customer: str | None = None
    confirms: bool = False
    direct: bool = False
    """Refund the order as asked, without reading the message."""
    rules_only: bool = False
    shown: str | None = None
    """The amount that its author was shown. At any other, it is refused."""
    reason_code: str | None = None
    for_staff: bool = False
    """A button asked for a person, so the message needs no reading."""
    metadata: Metadata | None = None
    lines: Sequence[RequestLine] | None = None
    """An alternative to `items` with a reason for each item. If it is empty, the agent asks which items."""

    @property
    def request_lines(self) -> tuple[RequestLine, ...] | None:
        if self.items is not None:
            return to_lines(self.items)
        return None if self.lines is None else tuple(self.lines)

    @property
    def has_selection(self) -> bool:
        return self.amount is not None or self.request_lines is not None


def case_id(thread_id: str) -> str:
    """A thread id from someone else's graph, as one that is safe in a link or a command."""
    is_plain = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:@-]{0,199}", thread_id)
    return thread_id if is_plain else str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(thread_id)))


def checked_text(text: str) -> str:
    if len(text) > MAX_MESSAGE_LENGTH:
        raise Invalid(
            "message_too_long",
            "That text has {count:,} characters; shorten it to {limit:,} or fewer.",
            count=len(text),
            limit=MAX_MESSAGE_LENGTH,
        )
    return printable(text).strip()
