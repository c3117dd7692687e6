"""The choices of a guided request: read from its form or from an offer, and turned into an `Ask`."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, Self

from starlette.datastructures import FormData

from graph.domain import replies
from graph.domain.case import Ask, checked_text
from graph.domain.errors import Invalid
from graph.domain.reasons import EXCHANGE, REASON_CHOICES
from graph.domain.request import Request, RequestLine
from graph.domain.text import Lang, one_line
from graph.queries.choices import Pickable
from graph.queries.customer_chat import OpenRequest

MAX_NOTE_LENGTH = 2_000


class Picks(NamedTuple):
    items: Mapping[int, int] = {}
    """Quantities by the line's position."""
    everything: bool = False
    reason: str = ""
    note: str = ""
    turn: int = 0
    """The last reply that the customer had been shown."""
    item_reasons: Mapping[int, str] = {}
    """By the line's position. An item without one has `reason`."""

    @classmethod
    def of_form(cls, form: FormData) -> Self:
        fields = {name: value for name, value in form.items() if isinstance(value, str)}
        positions = [_number(value) for value in form.getlist("item") if isinstance(value, str)]
        items = {position: _number(fields.get(f"quantity-{position}", "1")) for position in positions}
        item_reasons = {position: code for position in positions if (code := fields.get(f"reason-{position}"))}
        note, turn = fields.get("note", "").replace("\r\n", "\n"), _number(fields.get("turn", ""))
        return cls(items, bool(fields.get("everything")), fields.get("reason", ""), note, turn, item_reasons)

    @classmethod
    def from_offer(cls, offer: OpenRequest, order: Pickable) -> Self:
        references = {line.key: line.item for line in order.lines}
        lines = [
            RequestLine(references[key], quantity, part.reason_code)
            for part in offer.parts
            for key, quantity in part.items.items()
            if key in references
        ]
        reason_code = offer.parts[0].reason_code if len(offer.parts) == 1 else None
        picks = cls.from_draft(Request(order.order_id, lines=lines, reason_code=reason_code), order)
        return picks._replace(everything=not lines and offer.amount == order.refundable, note=offer.note)

    @classmethod
    def from_draft(cls, draft: Request, order: Pickable) -> Self:
        positions = {line.item.casefold(): line.place for line in order.lines}
        items, item_reasons = Counter[int](), dict[int, str]()
        for line in draft.lines or ():
            # Units of one item with a second reason are left out, since the form has one reason for each item.
            if (position := positions.get(line.item.casefold())) and position not in items:
                items[position] = line.quantity or 1
                if line.reason_code not in (None, draft.reason_code):
                    item_reasons[position] = str(line.reason_code)
        is_everything = draft.lines is None and draft.amount is None
        return cls(items, is_everything, draft.reason_code or "", item_reasons=item_reasons)

    @property
    def reasons(self) -> set[str]:
        return {self.item_reasons.get(position, self.reason) for position in self.items} or {self.reason}

    def ask(self, order: Pickable, lang: Lang) -> Ask:
        self._check(order)
        note = checked_text(self.note)
        if EXCHANGE not in self.reasons:
            lines = [RequestLine(f"#{n}", quantity, self.item_reasons.get(n)) for n, quantity in self.items.items()]
            reason_code = self.reason if self.reason in self.reasons else None
            return Ask(order.ref, note, direct=True, reason_code=reason_code, lines=lines or None)
        goods = ", ".join(f"{line.name} × {self.items[line.place]}" for line in order.lines if line.place in self.items)
        said = [replies.ASK_FOR_AN_EXCHANGE.fill(order_id=order.order_id).say(lang), one_line(goods, 2_000), note]
        return Ask(order.ref, "\n".join(filter(None, said)), for_staff=True)

    def _check(self, order: Pickable) -> None:
        left = {line.place: line.left for line in order.lines}
        if not (self.items or self.everything):
            raise Invalid("bad_pick", "Choose at least one item, or “Everything”.")
        if self.items and self.everything:
            raise Invalid("bad_pick", "Choose either some items or “Everything”, not both.")
        if any(not 1 <= quantity <= left.get(place, 0) for place, quantity in self.items.items()):
            raise Invalid("bad_pick", "That is not what is left to refund on this order. Check the items and how many.")
        if not self.reasons <= REASON_CHOICES.keys():
            raise Invalid("bad_pick", "Choose a reason.")
        if EXCHANGE in self.reasons and len(self.reasons) > 1:
            raise Invalid("bad_pick", "Ask for the refund first, and for the exchange or store credit afterwards.")


def _number(text: str) -> int:
    """0 for anything else, which is no line's place and no quantity."""
    return int(text) if text.isdecimal() and len(text) < 10 else 0
