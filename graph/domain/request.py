"""A refund request: an order, and optionally an amount or lines that each have their own reason."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from graph.domain.order import DEFAULT_SHOP, Order, order_key


class RequestLine(NamedTuple):
    item: str
    """A SKU, a name, or a position such as `#2`."""
    quantity: int | None = 1
    """None until the customer has said how many."""
    reason_code: str | None = None
    """Overrides the request's `reason_code`."""
    sends_back: bool = False
    """As for the request, but for this line only."""


class Request(NamedTuple):
    """With neither `amount` nor `lines`, it is for the order's whole balance. Stored as a positional array."""

    order_id: str
    """Empty until the customer has said which order."""
    amount: str | None = None
    lines: Sequence[RequestLine] | None = None
    """Empty until the customer has said which items."""
    review_codes: Sequence[str] = ()
    """The codes of the rules that the request violates because of how it was made."""
    is_provisional: bool = False
    """Whether the answer to an open question may still replace its refund."""
    shop: str = DEFAULT_SHOP
    model_name: str | None = None
    """The model that interpreted the message, or None for the parser or a form."""
    shown: str | None = None
    """The amount that its author was shown. The request is refused if it comes to any other."""
    reason_code: str | None = None
    sends_back: bool = False
    """Whether the customer says that they will send the goods back."""

    @classmethod
    def from_order(cls, order: Order) -> Self:
        return cls(order.order_id, shop=order.shop)

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Self:
        """Formats 0001 and 0002 store `lines` as quantities by item, and 0001 stores false for `review_codes`."""
        request, lines = cls(*fields), fields[2]
        if lines is not None:
            lines = to_lines(lines) if isinstance(lines, dict) else tuple(RequestLine(*line) for line in lines)
        return request._replace(lines=lines, review_codes=tuple(request.review_codes or ()))

    @property
    def key(self) -> str:
        return order_key(self.order_id, self.shop)

    @property
    def quantities(self) -> dict[str, int]:
        return sum_quantities(self.lines or ())

    @property
    def reason_codes(self) -> list[str | None]:
        """The distinct reasons in order of appearance, with None for a missing one."""
        return list(dict.fromkeys([line.reason_code for line in self.explicit_lines] or [self.reason_code]))

    @property
    def explicit_lines(self) -> tuple[RequestLine, ...]:
        """`lines`, each with the `reason_code` and `sends_back` that apply to it."""
        return tuple(
            RequestLine(item, quantity, reason_code or self.reason_code, sends_back or self.sends_back)
            for item, quantity, reason_code, sends_back in self.lines or ()
        )

    def split(self) -> list[Self]:
        """Return one request for each distinct reason and `sends_back`, since the policy treats those differently."""
        groups = defaultdict[tuple[str | None, bool], list[RequestLine]](list)
        for line in self.explicit_lines:
            groups[line.reason_code, line.sends_back].append(line)
        return [
            self._replace(lines=lines, reason_code=reason_code, sends_back=sends_back, shown=None)
            for (reason_code, sends_back), lines in groups.items()
        ] or [self]

    def clear_selection(self) -> Self:
        """Return a draft whose items are to be asked for. It keeps a reason only if every line had that one."""
        reason_code, *other_codes = self.reason_codes
        sends_back = self.sends_back or any(line.sends_back for line in self.lines or ())
        return self._replace(
            lines=(), amount=None, reason_code=None if other_codes else reason_code, sends_back=sends_back
        )


def to_lines(quantities: Mapping[str, int]) -> tuple[RequestLine, ...]:
    return tuple(RequestLine(item, quantity) for item, quantity in quantities.items())


def sum_quantities(lines: Sequence[RequestLine]) -> dict[str, int]:
    """Return the quantity of each item over all its lines. An unknown quantity counts as 1."""
    quantities = Counter[str]()
    for line in lines:
        quantities[line.item] += 1 if line.quantity is None else line.quantity
    return dict(quantities)
