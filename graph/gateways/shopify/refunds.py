"""What to ask Shopify to refund, and what its transactions say became of that."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import AliasPath, AwareDatetime, Field

from graph.domain.errors import Invalid
from graph.domain.money import Money
from graph.domain.text import Text, one_line
from graph.gateways import platforms
from graph.gateways.base import Entry, Goods, Outcome, Result, Transfer
from graph.gateways.platforms import parsed
from graph.gateways.registry import SHOPIFY
from graph.gateways.shopify import queries
from graph.gateways.shopify.api import Api
from graph.gateways.shopify.orders import Bag, Page, Sent, SentOrder, Transaction

_UNDER_WAY = ("PENDING", "AWAITING_RESPONSE")
_DECLINED = Text("Shopify says that the refund's payment failed. Pay it another way, or tell the customer.")
_UNSURE = Text(
    "Shopify has the refund, and its transactions say: {statuses}. Check there what was paid, and record it."
)


class SentRefund(Sent):
    id: str
    note: str | None
    created_at: AwareDatetime | None
    transactions: Page[Transaction]

    def outcome(self, currency: str) -> Outcome:
        """A refund alone moves no money. Only its transactions do."""
        moves = [each for each in self.transactions.nodes if each.kind == "REFUND"]
        statuses, minor = {each.status for each in moves}, sum(each.amount_set.minor(currency) for each in moves)
        if statuses == {"FAILURE"}:
            return Outcome(Result.FAILED, self.id, _DECLINED)
        if statuses and statuses <= {"SUCCESS", *_UNDER_WAY}:
            return Outcome(Result.SUCCEEDED if statuses == {"SUCCESS"} else Result.PENDING, self.id, amount_minor=minor)
        listed = ", ".join(f"{Money(each.amount_set.minor(currency), currency)} {each.status}" for each in moves)
        return Outcome(Result.UNKNOWN, self.id, _UNSURE.fill(statuses=listed or "-"), needs_person=True)


class Refunded(Sent):
    name: str
    currency: str = Field(validation_alias="presentmentCurrencyCode")
    refunds: list[SentRefund]


class _Source(Sent):
    """A payment, and what Shopify suggests taking from it."""

    gateway: str | None
    amount_set: Bag
    maximum_refundable_set: Bag | None = None
    id: str | None = Field(None, validation_alias=AliasPath("parentTransaction", "id"))
    is_manual: bool = Field(False, validation_alias=AliasPath("parentTransaction", "manualPaymentGateway"))


class _Suggestion(Sent):
    amount_set: Bag
    suggested_transactions: list[_Source]


class _Suggestions(Sent):
    goods: _Suggestion | None
    shipped: _Suggestion | None
    everything: _Suggestion


class _Request(NamedTuple):
    input: dict[str, Any]
    by_hand: list[bool]
    """For each payment that it takes from, whether Shopify would only record that, as for cash or a transfer."""


def refunds_of(shop: Api, source_id: str | None) -> list[SentRefund] | None:
    """None if Shopify does not show the order."""
    order = shop.ask(queries.REFUNDS, id=source_id)["order"]
    return None if order is None else parsed(Refunded, order, SHOPIFY.label).refunds


class Live(NamedTuple):
    shop: Api
    sent: SentOrder

    def instruction(self, transfer: Transfer, goods: Goods) -> str | None:
        request = self._request(transfer, goods)
        return None if request is None or any(request.by_hand) else json.dumps(request.input)

    def entries(self) -> list[Entry]:
        return [
            Entry(each.id, platforms.id_in(each.note), minor, each.created_at.timestamp() if each.created_at else 0)
            for each in refunds_of(self.shop, self.sent.id) or ()
            if (minor := each.outcome(self.sent.currency).amount_minor)
        ]

    def record(self, transfer: Transfer, goods: Goods) -> bool:
        # Against any payment but a manual one, Shopify would pay it again.
        if not (request := self._request(transfer, goods)) or not all(request.by_hand):
            return False
        created = self.shop.ask(queries.refund(transfer.id), input=request.input)["refundCreate"]
        if refusal := refusal_in(created):
            raise Invalid("not_recorded", "Shopify says: {detail}", detail=refusal)
        return True

    def _request(self, transfer: Transfer, goods: Goods) -> _Request | None:
        """None if the order's payments cannot give that much."""
        currency, amount = transfer.currency, transfer.amount_minor
        lines = [{"lineItemId": line, "quantity": count} for line, count in goods.units.items()]
        answer = self.shop.ask(queries.SUGGESTIONS, id=self.sent.id, lines=lines)["order"]
        found = parsed(_Suggestions, answer, SHOPIFY.label)
        bare, shipped = (each.amount_set.minor(currency) if each else 0 for each in (found.goods, found.shipped))
        ships = goods.with_shipping and shipped > bare and (goods.with_fees or amount + len(lines) >= shipped)
        exact = found.shipped if ships else found.goods
        fits = exact and exact.amount_set.minor(currency) == amount and _taken(exact.suggested_transactions, transfer)
        taken = fits or _taken(found.everything.suggested_transactions, transfer, to_the_limit=True)
        if not (taken := taken or _taken(self._the_only_payment(), transfer)):
            return None
        order = {"orderId": self.sent.id}
        request = order | {
            "currency": currency,
            "note": platforms.note_for(transfer),
            "notify": False,
            "refundLineItems": self._restocked(lines, goods),
            "transactions": [
                order | {"kind": "REFUND", "parentId": source.id, "gateway": source.gateway, "amount": part.plain}
                for source, part in taken
            ],
        }
        request |= {"shipping": {"fullRefund": True}} if ships else {}
        return _Request(request, [source.is_manual or source.gateway in ("manual", "cash") for source, _ in taken])

    def _the_only_payment(self) -> list[_Source]:
        """With no line left, Shopify may suggest none."""
        paid = [
            each for each in self.sent.transactions if each.kind in ("SALE", "CAPTURE") and each.status == "SUCCESS"
        ]
        return [
            _Source.model_construct(
                id=each.id, gateway=each.gateway, amount_set=each.amount_set, is_manual=each.manual_payment_gateway
            )
            for each in paid
            if len(paid) == 1
        ]

    def _restocked(self, lines: list[dict[str, Any]], goods: Goods) -> list[dict[str, Any]]:
        stocked = {line.id for line in self.sent.line_items.nodes if line.restockable and goods.restocks}
        back = self._way_back() if stocked else {}
        return [
            line | {"restockType": "NO_RESTOCK"} | (back if line["lineItemId"] in stocked else {}) for line in lines
        ]

    def _way_back(self) -> dict[str, str]:
        """To where the order was sent from. An app that may not see locations cannot restock."""
        try:
            answer = self.shop.ask(queries.LOCATIONS, id=self.sent.id)
        except Invalid as error:
            if error.code == "access_denied":
                return {}
            raise
        places = [*(each["location"] for each in answer["order"]["fulfillments"]), answer["location"]]
        return {"restockType": "RETURN"} | next(({"locationId": place["id"]} for place in places if place), {})


def _taken(
    sources: Sequence[_Source], transfer: Transfer, *, to_the_limit: bool = False
) -> list[tuple[_Source, Money]]:
    """From each payment in Shopify's order. Empty unless they cover the amount."""
    taken, left = [], transfer.amount_minor
    for source in sources:
        room = (source.maximum_refundable_set if to_the_limit else None) or source.amount_set
        if source.id and source.gateway and (part := min(left, room.minor(transfer.currency))) > 0:
            taken.append((source, Money(part, transfer.currency)))
            left -= part
    return [] if left else taken


def refusal_in(created: dict[str, Any] | None) -> str:
    return one_line(" ".join(str(error["message"]) for error in (created or {}).get("userErrors", ())), 300)
