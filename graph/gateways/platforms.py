"""What a shop's platform does beyond being a gateway, and what the two of them share."""

import re
from collections.abc import Callable, Iterable
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from graph.domain.errors import Invalid
from graph.domain.money import decimals
from graph.domain.order import Order
from graph.domain.text import Text, one_line
from graph.gateways.base import Gateway, Transfer

MAX_WAIT_SECONDS, MAX_WAITS = 10, 4
"""For a rate limit, within one request."""
Model = TypeVar("Model", bound=BaseModel)
Sent = TypeVar("Sent")
_OUR_NOTE = re.compile(r"Refund (rf_[0-9a-f]{23})")


class Changes(NamedTuple):
    orders: list[Order]
    unreadable: list[Text]
    cursor: str
    """Where to go on from, in this process or any later one."""
    has_more: bool


class Platform(Gateway, Protocol):
    """Each method raises as `Gateway.payment` does."""

    def order(self, order_id: str, source_id: str | None = None) -> Order | None:
        """By the number that its customer knows, unless the platform's own id is at hand."""

    def orders_of(self, customer: str, limit: int) -> list[Order]:
        """The latest of those with just this e-mail address."""

    def changes(self, cursor: str, now: float) -> Changes:
        """A page of the orders that have changed, oldest change first. An empty cursor starts from the first."""


def note_for(transfer: Transfer) -> str:
    """Staff, the payment service and perhaps the customer read it, so it holds none of the customer's words."""
    return f"Refund {transfer.id}"


def id_in(note: str | None) -> str | None:
    """Only in a note of ours. Staff may quote an id on a refund of their own."""
    return match[1] if (match := _OUR_NOTE.fullmatch(note or "")) else None


def minor_of(major: Decimal, currency: str) -> int:
    """A platform may work to more decimals than the currency has."""
    return int(major.scaleb(decimals(currency)).to_integral_value(ROUND_HALF_UP))


def parsed[Model: BaseModel](model: type[Model], answer: Any, platform: Text) -> Model:
    try:
        return model.model_validate(answer)
    except ValidationError as error:
        field = one_line(".".join(map(str, error.errors()[0]["loc"])), 80) or "-"
        raise Invalid(
            "bad_shop_order",
            "{platform} sent an answer whose `{field}` cannot be read.",
            platform=platform,
            field=field,
        ) from None


def each_readable[Sent](
    listed: Iterable[Sent], read: Callable[[Sent], Order], name: Callable[[Sent], object]
) -> tuple[list[Order], list[Text]]:
    """One odd order must not hide the others."""
    found, unreadable = [], []
    for sent in listed:
        try:
            found.append(read(sent))
        except Invalid as error:
            if error.code not in ("bad_shop_order", "unknown_currency"):
                raise
            shown = one_line(str(name(sent)), 60)
            unreadable.append(Text("Order {shown} was left out. {why}", shown=shown, why=error.text))
    return found, unreadable


def order_gone(transfer: Transfer, platform: Text) -> Invalid:
    return Invalid(
        "order_changed",
        "{platform} no longer shows order {order_id} as it was, or hides it for its age. Check it there, then record "
        "the outcome.",
        platform=platform,
        order_id=transfer.order_id,
    )
