"""`desk.orders`: importing orders, and looking one up."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from graph.conversations.cases import checked_customer
from graph.domain import rules
from graph.domain.balance import Balance
from graph.domain.errors import Conflict, Invalid, RefundGraphError
from graph.domain.money import Money
from graph.domain.order import MANUAL, SANDBOX, Order
from graph.domain.quote import Refusal, quote
from graph.domain.request import Request, to_lines
from graph.domain.shares import goods_of
from graph.domain.text import Lang
from graph.domain.wording import timestamp
from graph.gateways import registry
from graph.ledger import corrections
from graph.orders import importing, lookup
from graph.orders.files.options import ReadOptions
from graph.orders.files.problems import Warnings
from graph.queries.views import refund_json
from graph.refunds import order_changes
from graph.service import syncing
from graph.service.actors import Who, actor_for
from graph.service.wiring import App


class Quoted(NamedTuple):
    order: Order
    amount: Money
    goods: str


class Orders:
    def __init__(self, app: App) -> None:
        self._app, self._books = app, app.books

    def usable_gateways(self) -> list[str]:
        """Those that could pay the orders of a file now."""
        usable = [MANUAL, SANDBOX] if self._app.is_sandbox else [MANUAL]
        for name in registry.configured(self._app.settings):
            with suppress(RefundGraphError):
                self._app.gateway(name)
                usable.append(name)
        return [name for name in usable if registry.declared(name).takes_files]

    def import_file(
        self,
        path: str | Path,
        options: ReadOptions | None = None,
        on_rows: Callable[[int], None] = lambda rows: None,
        on_orders: Callable[[int], None] = lambda orders: None,
    ) -> importing.Summary:
        """All or nothing. Every request and payout that waits is then checked against its order again."""
        summary = importing.import_orders(self._books, Path(path), options or ReadOptions(), on_rows, on_orders)
        warnings = Warnings()
        for warning in order_changes.recheck_open_refunds(self._books):
            warnings.add(warning)
        summary.warnings += warnings.texts
        return summary

    def sync(self, on_orders: Callable[[int], None] = lambda orders: None) -> list[syncing.Synced]:
        """Fetches what has changed on each platform since the last sync. One that fails does not stop another."""
        if not (platforms := [source for source in self._books.order_sources if source.is_platform]):
            raise Invalid("no_platform", "There is no platform to sync with. Set WOOCOMMERCE_URL or SHOPIFY_SHOP.")
        return [syncing.to_the_end(self._books, source, on_orders) for source in platforms]

    def balance(self, order_id: str, customer: str | None = None) -> Balance:
        """The order, its refunds and what is left on it. Its platform or back end is asked first.

        With a `customer`, anyone else's order is not found.
        """
        return lookup.order_balance(self._books, order_id, self._stored(customer))

    def _stored(self, customer: str | None) -> str | None:
        return None if customer is None else checked_customer(self._books, customer)

    def describe(self, held: Balance, lang: Lang, customer: str | None = None) -> dict[str, Any]:
        """As `orders show --json` and the API give it. With a `customer`, it lists only their own refunds."""
        customer = self._stored(customer)
        order, doubt = held.order, rules.doubt_about(held)
        said = [
            {"at": timestamp(each.at), "by": each.actor, "refunded": order.money(each.refunded_minor).plain}
            for each in self.corrections(order)
        ]
        return lookup.order_facts(held) | {
            "customer": order.customer,
            "gateway": order.gateway,
            "note": order.note,
            "as_of": timestamp(order.as_of or None),
            "doubt": doubt and doubt.say(lang),
            "corrections": said,
            "refunds": [refund_json(refund, lang) for refund in held.refunds if customer in (None, refund.customer)],
        }

    def quote(self, order_id: str, amount: str | None = None, items: Mapping[str, int] | None = None) -> Quoted:
        """What such a request would come to now. It reserves nothing."""
        held = lookup.for_a_new_request(self.balance(order_id))
        order = held.order
        priced = quote(
            held, Request.from_order(order)._replace(amount=amount, lines=None if items is None else to_lines(items))
        )
        if isinstance(priced, Refusal):
            raise Conflict("not_refundable", priced.why)
        return Quoted(order, order.money(priced.amount_minor), goods_of(order, priced.units))

    def correct(self, order_id: str, refunded: str, *, by: Who = None) -> Balance:
        """Your word for what has been refunded other than through this program. Nothing else lowers that figure."""
        order = lookup.find_order(self._books, order_id)
        order_changes.correct(self._books, order, refunded, actor_for(by))
        with self._books.database.read() as connection:
            return lookup.balance(connection, lookup.stored_order(connection, order.key))

    def corrections(self, order: Order) -> list[corrections.Correction]:
        with self._books.database.read() as connection:
            return corrections.of_order(connection, order.key)
