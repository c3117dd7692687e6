"""The facts that a message is interpreted and validated against. They include nothing that its author may not see."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from graph.domain.balance import Balance
from graph.domain.case import MAX_ORDERS, MAX_REFUNDS, Case, Opened, Question, Turn
from graph.domain.order import DEFAULT_SHOP, Order, keys_named
from graph.domain.refund import OPEN, Refund, Status
from graph.ledger import cases, orders, refunds, shops
from graph.orders import lookup
from graph.queries import views

HISTORY_TURN_COUNT = 20


class TurnContext(NamedTuple):
    case: Case
    turn: Turn
    """The oldest message that has no reply."""
    history: list[Turn]
    balances: list[Balance]
    """The orders that the message may be about: those that it names first."""
    refunds: list[Refund]
    """The refunds on those orders and the customer's other refunds, without discarded ones."""
    case_refunds: list[Refund]
    queued_turns: list[Turn]
    """The messages that arrived after `turn`."""

    @property
    def open_refunds(self) -> list[Refund]:
        return [refund for refund in self.refunds if refund.status in OPEN]

    @property
    def offers(self) -> list[Refund]:
        """The unconfirmed refunds that this conversation may confirm."""
        offers = [refund for refund in self.refunds if refund.status == Status.AWAITING_CUSTOMER]
        return [offer for offer in offers if self.case.customer or offer.thread == self.case.thread]

    @property
    def question(self) -> Question | None:
        return self.history[-1].question if self.history else None

    @property
    def has_seen_last_reply(self) -> bool:
        return bool(self.history) and self.turn.seen == self.history[-1].number

    @property
    def needs_interpretation(self) -> bool:
        """False if staff answer this message, or if a run that crashed has already reserved its refunds."""
        is_for_staff = self.case.with_staff and not self.turn.request
        return not (is_for_staff or any(refund.turn == self.turn.number for refund in self.case_refunds))

    @property
    def focused_balances(self) -> list[Balance]:
        """The orders that the message names, or else those of the last reply, or else the only order."""
        focused = self.get_balances(self.turn.named or self.case.focus)
        return focused or (self.balances if len(self.balances) == 1 else [])

    def get_balances(self, order_keys: Sequence[str]) -> list[Balance]:
        return [balance for balance in self.balances if balance.order.key in order_keys]

    def get_available(self, balance: Balance) -> Balance:
        """Return `balance` without the refunds that a new request would replace."""
        return lookup.for_a_new_request(balance, self.case.thread, self.turn.number)

    def match_orders(self, order_id: str) -> list[Balance]:
        """Return the orders with this id. Several shops may have the same id unless it is written `SHOP:ID`."""
        return self.get_balances(keys_named(order_id, {each.order.shop for each in self.balances} - {DEFAULT_SHOP}))

    def format_order_id(self, order: Order) -> str:
        """Return the shortest id that `match_orders` resolves to `order` alone."""
        return order.order_id if len(self.match_orders(order.order_id)) == 1 else order.full_ref


def load_turn_context(connection: Connection, thread: str, opened: Opened | None = None) -> TurnContext | None:
    """Return None if every message has its reply. A case that was just `opened` has no history to read."""
    if opened:
        case, turn, history, case_refunds = opened.case, opened.turn, list[Turn](), []
    elif (case := views.get_case(connection, thread)).answered < case.turn:
        *history, turn = cases.turns_up_to(connection, thread, case.answered + 1, HISTORY_TURN_COUNT + 1)
        case_refunds = refunds.of_thread(connection, thread)
    else:
        return None
    queued_count = case.turn - turn.number
    queued_turns = cases.turns_up_to(connection, thread, case.turn, queued_count) if queued_count else []
    known_orders = opened.orders if opened and turn.named else _load_orders(connection, case, turn, history)
    balances = lookup.balances(connection, known_orders)
    related = [refund for balance in balances for refund in balance.refunds]
    related += refunds.of_customer(connection, case.customer, MAX_REFUNDS) if case.customer else case_refunds
    visible = {r.id: r for r in related if case.customer in (None, r.customer) and not r.discarded}
    visible_refunds = sorted(visible.values(), key=lambda refund: (refund.created_at, refund.earlier_minor))
    return TurnContext(case, turn, history, balances, visible_refunds, case_refunds, queued_turns)


def add_order(connection: Connection, context: TurnContext, order_id: str) -> TurnContext:
    """Return `context` with the order `order_id`, if that exists and the case may access it."""
    if not order_id or context.match_orders(order_id):
        return context
    reachable = (lookup.reach(connection, context.case, key) for key in keys_named(order_id, shops.names(connection)))
    balances = lookup.balances(connection, [order for order in reachable if order])
    related = [r for balance in balances for r in balance.refunds if context.case.customer in (None, r.customer)]
    new_refunds = [refund for refund in related if refund not in context.refunds]
    return context._replace(balances=[*context.balances, *balances], refunds=[*new_refunds, *context.refunds])


def _load_orders(connection: Connection, case: Case, turn: Turn, history: Sequence[Turn]) -> list[Order]:
    keys = [*turn.named]
    if not (turn.request and turn.named):
        question = history[-1].question if history else None
        keys += case.focus[:MAX_ORDERS]
        keys += question.options if question and question.kind in ("order", "status") else ()
        keys += [] if turn.named else case.named[:MAX_ORDERS]
    by_key = {order.key: order for order in orders.among(connection, list(dict.fromkeys(keys)))}
    known_orders = {key: by_key[key] for key in keys if key in by_key and case.customer in (None, by_key[key].customer)}
    if case.customer and not turn.named:
        known_orders |= {order.key: order for order in orders.of_customer(connection, case.customer, MAX_ORDERS)}
    return list(known_orders.values())
