"""Shopify as a source of orders and a gateway.

A refund's id is its idempotency key for a day, and stands in its note for good, where it is looked for before any
resend.
"""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import AwareDatetime

from graph.domain.errors import Invalid, RefundGraphError, Unavailable
from graph.domain.order import MAX_ID_LENGTH, Order, order_key
from graph.domain.text import Text
from graph.gateways import platforms
from graph.gateways.base import Listed, Outcome, Payment, Result, Transfer
from graph.gateways.platforms import Changes, parsed
from graph.gateways.registry import SHOPIFY, ShopifySettings
from graph.gateways.shopify import api, orders, queries, refunds
from graph.gateways.shopify.orders import Bag, Line, Page, Sent, SentOrder
from graph.gateways.transport import NoAnswer
from graph.settings import Settings

PAGE, MAX_NAME_PAGES = 50, 20
SETTLING_SECONDS = 300
"""A change reaches Shopify's search a little after its time, so the latest are read again."""
_LABEL = SHOPIFY.label
_ABOUT_THE_KEY = re.compile("idempoten|concurrent|in progress", re.IGNORECASE)
_REFUSED = Text("Shopify refused the refund: {detail}")
_OPTIONAL = {
    "read_all_orders": Text("; without read_all_orders, it sees only 60 days of orders"),
    "read_locations": Text("; without read_locations, returned goods are not restocked"),
}


class _Place(NamedTuple):
    address: str
    since: float = 0
    after: str | None = None
    newest: float = 0
    """The latest change that the pages so far have shown."""


class _Changed(Sent):
    updated_at: AwareDatetime


class Shopify:
    quiet_seconds = 0.0
    watch_days = 30
    checks_payment = True

    def __init__(self, shop: api.Api) -> None:
        self._shop, self._page_size = shop, PAGE

    def order(self, order_id: str, source_id: str | None = None) -> Order | None:
        sent = self._read(order_id, source_id)
        return self._priced(sent) if sent else None

    def orders_of(self, customer: str, limit: int) -> list[Order]:
        rows = self._search(queries.ORDERS, f"email:{_quoted(customer)}", limit, sortKey="PROCESSED_AT", reverse=True)
        return [order for order in self._each(rows.nodes)[0] if order.customer == customer]

    def changes(self, cursor: str, now: float) -> Changes:
        place = _Place(*json.loads(cursor)) if cursor else None
        place = place if place and place.address == self._shop.address else _Place(self._shop.address)
        self._shop.leave_room()
        try:
            page = self._search(queries.ORDERS, _since(place.since), PAGE, sortKey="UPDATED_AT", after=place.after)
        except Unavailable as error:
            if error.code != "shop_error" or place.after is None:
                raise
            # Shopify may no longer take a cursor from long ago.
            return Changes([], [], json.dumps(_Place(place.address, place.newest)), True)
        newest = max([place.newest, *(parsed(_Changed, row, _LABEL).updated_at.timestamp() for row in page.nodes)])
        since = max(place.since, min(newest + 1, now - SETTLING_SECONDS))
        place = place._replace(after=page.end, newest=newest) if page.has_more else _Place(place.address, since)
        return Changes(*self._each(page.nodes), json.dumps(place), page.has_more)

    def payment(self, transfer: Transfer) -> Payment:
        sent = self._read(transfer.order_id, transfer.source_id)
        if sent is None or sent.currency != transfer.currency:
            raise platforms.order_gone(transfer, _LABEL)
        order = self._priced(sent)._replace(key=transfer.order_key)
        return Payment(order.refunded_minor, order.status == "disputed", order, live=refunds.Live(self._shop, sent))

    def send(self, transfer: Transfer) -> Outcome:
        try:
            answer = self._shop.once(queries.refund(transfer.id), {"input": json.loads(transfer.instruction or "null")})
            created = answer.get("refundCreate") or {}
            if created.get("refund"):
                return parsed(refunds.SentRefund, created["refund"], _LABEL).outcome(transfer.currency)
        except NoAnswer as error:
            return Outcome(
                Result.UNKNOWN if error.may_have_arrived else Result.NOT_TAKEN, None, api.no_answer(error).text
            )
        except api.Throttled as error:
            return Outcome(Result.NOT_TAKEN, problem=error.text)
        except RefundGraphError as error:
            if error.code in ("token_refused", "bad_shop"):
                return Outcome(Result.NOT_TAKEN, problem=error.text, needs_person=True)
            return Outcome(Result.UNKNOWN, problem=error.text, needs_person=isinstance(error, Invalid))
        detail = refunds.refusal_in(created)
        if not detail or _ABOUT_THE_KEY.search(detail):
            return Outcome(Result.UNKNOWN, problem=_REFUSED.fill(detail=detail or "-"))
        # Of several payments, it may have refunded one before another was declined.
        found = self.find(transfer)
        return Outcome(Result.FAILED, problem=_REFUSED.fill(detail=detail)) if found.result == Result.ABSENT else found

    def find(self, transfer: Transfer) -> Outcome:
        try:
            if (found := refunds.refunds_of(self._shop, transfer.source_id)) is None:
                raise platforms.order_gone(transfer, _LABEL)
        except RefundGraphError as error:
            return Outcome(Result.UNKNOWN, problem=error.text, needs_person=isinstance(error, Invalid))
        ours = [refund for refund in found if platforms.id_in(refund.note) == transfer.id]
        return ours[-1].outcome(transfer.currency) if ours else Outcome(Result.ABSENT)

    def listed(self, since: float) -> Iterator[Listed]:
        after, has_more = None, True
        while has_more:
            self._shop.leave_room()
            page = self._search(queries.ORDERS_REFUNDS, _since(since), PAGE, sortKey="UPDATED_AT", after=after)
            for order in (parsed(refunds.Refunded, row, _LABEL) for row in page.nodes):
                for refund in order.refunds:
                    if refund_id := platforms.id_in(refund.note):
                        yield Listed(refund_id, order.name, order.currency, refund.outcome(order.currency))
            after, has_more = page.end, page.has_more

    def check(self) -> Text:
        scopes = {each["handle"] for each in self._shop.ask(queries.SCOPES)["currentAppInstallation"]["accessScopes"]}
        if "write_orders" not in scopes:
            raise Invalid(
                "missing_scope", "The Shopify app lacks the scope write_orders. Add it, and install it again."
            )
        self._search(queries.ORDERS, None, 1)  # customers' addresses need an access that no scope shows
        said = Text("the app can read and refund orders; treated as live money")
        for lacking in (words for scope, words in _OPTIONAL.items() if scope not in scopes):
            said = Text("{said}{lacking}", said=said, lacking=lacking)
        return said

    def _read(self, order_id: str, source_id: str | None) -> SentOrder | None:
        source_id = source_id or self._id_of(order_key(order_id))
        row = self._shop.ask(queries.ORDER, id=source_id)["order"] if source_id else None
        return None if row is None else self._with_all_lines(row)

    def _id_of(self, key: str) -> str | None:
        """A search by name also finds names that only contain it."""
        if not 0 < len(key) <= MAX_ID_LENGTH:
            return None
        for name in sorted([key, f"#{key}"], reverse=not key.isdecimal()):  # the likelier first
            after = None
            for _ in range(MAX_NAME_PAGES):
                page = self._search(queries.NAMES, f"name:{_quoted(name)}", PAGE, after=after)
                if found := next((row["id"] for row in page.nodes if order_key(row["name"]) == key), None):
                    return str(found)
                if not page.has_more:
                    break
                after = page.end
        return None

    def _search(self, query: str, words: str | None, count: int, **how: object) -> Page[dict[str, Any]]:
        """Shopify does not publish what a page will cost, so one that costs too much is asked for again, halved."""
        while True:
            first = min(count, self._page_size)
            try:
                answer = self._shop.ask(query, query=words, first=first, **how)
            except Invalid as error:
                if error.code != "too_costly" or first == 1:
                    raise
                self._page_size = first // 2
            else:
                return parsed(Page[dict[str, Any]], answer["orders"], _LABEL)

    def _with_all_lines(self, row: Any) -> SentOrder:
        sent = parsed(SentOrder, row, _LABEL)
        page = sent.line_items
        while page.has_more:
            more = self._shop.ask(queries.MORE_LINES, id=sent.id, after=page.end)["order"] or {}
            page = parsed(Page[Line], more.get("lineItems"), _LABEL)
            sent.line_items.nodes += page.nodes
        return sent

    def _priced(self, sent: SentOrder) -> Order:
        if not (wanted := orders.counts_to_price(sent)):
            return orders.order_of(sent, {})
        lines = {f"n{place}": [{"lineItemId": line, "quantity": n}] for place, (line, n) in enumerate(wanted)}
        answer = self._shop.ask(queries.prices(wanted), id=sent.id, **lines)["order"] or {}
        bags = (parsed(Bag, (answer.get(name) or {}).get("amountSet"), _LABEL) for name in lines)
        return orders.order_of(sent, {each: bag.minor(sent.currency) for each, bag in zip(wanted, bags, strict=True)})

    def _each(self, rows: list[dict[str, Any]]) -> tuple[list[Order], list[Text]]:
        return platforms.each_readable(
            rows, lambda row: orders.order_of(self._with_all_lines(row), {}), lambda row: row.get("name")
        )


def _quoted(words: str) -> str:
    return json.dumps(words, ensure_ascii=False)


def _since(moment: float) -> str | None:
    return f"updated_at:>='{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}'" if moment > 0 else None


def connect(settings: Settings) -> Shopify:
    return Shopify(api.Api(settings.group(ShopifySettings)))
