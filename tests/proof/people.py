"""The product as people use it, with notes of what they tried and were told, kept apart from the ledger."""

import json
import os
import time
from pathlib import Path

from graph import RefundDesk
from graph.agent.callers import Caller
from graph.domain.policy import Limits, Policy, Returns
from graph.domain.refund import Actor
from graph.orders import importing
from graph.orders.files.reader import ReadOptions
from graph.queries import views
from graph.refunds import decisions, payouts
from graph.refunds.decisions import Decision
from graph.settings import Settings
from tests.gateways.shop_rig import SECRET
from tests.proof.shop import COLUMNS, Order

THRESHOLD = 200
POLICY = Policy(
    {"CNY": Limits(THRESHOLD * 100, 600_00, 10**12)},
    approval_expires_hours=72,
    returns=Returns(days=3, address="Dock 1"),
)
STAFF = Actor("staff", "api")
UNPARSED_WORDS = "What a letdown. "


def settings_for(folder, database_url="", shop=None, model=None):
    """Nothing comes from the environment, so a proof cannot reach a real store or service."""
    settings = {"REFUND_GRAPH_HOME": str(folder / "home"), "REFUND_GRAPH_DATABASE_URL": database_url}
    if shop:
        settings |= {"REFUND_GRAPH_SHOP_URL": shop.url, "REFUND_GRAPH_SHOP_SECRET": SECRET}
    if model:
        settings |= {"OPENAI_BASE_URL": model.base_url, "REFUND_GRAPH_MODEL": "competent"}
    return settings


class People:
    def __init__(self, settings):
        self.desk = RefundDesk(Settings(settings))
        self.app = self.desk._app
        self.books, self.folder = self.app.books, Path(settings["REFUND_GRAPH_HOME"]).parent
        self.books.policy = lambda: POLICY
        self.folder.mkdir(exist_ok=True)
        self._notes = os.open(self.folder / "notes", os.O_CREAT | os.O_WRONLY | os.O_APPEND)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.desk.close()
        os.close(self._notes)

    def note(self, kind, **fields):
        """One append, so that it survives a kill and does not mix with another process's."""
        os.write(self._notes, f"\n{json.dumps({'kind': kind, 'at': time.time(), **fields})}".encode())

    def notes(self):
        lines = (self.folder / "notes").read_text().splitlines()
        return [json.loads(line) for line in lines if line.endswith("}")]

    def load(self, orders, gateway, refunded=0):
        path = self.folder / "orders.csv"
        path.write_text("\n".join([COLUMNS, *(row for order in orders for row in order.rows(refunded))]))
        importing.import_orders(self.books, path, ReadOptions(gateway))
        self.note("imported", gateway=gateway)

    def ask(self, ask, key=None):
        view = self._told(self.desk.submit(ask, by=_author(ask.customer), key=key))
        unwanted_keys = [line.item.casefold() for line in ask.lines or () if line.reason_code == "not_wanted"]
        is_unparsed = UNPARSED_WORDS in (ask.message or "")
        fields = {
            "unwanted": ask.reason_code == "not_wanted",
            "unwanted_keys": unwanted_keys,
            "is_unparsed": is_unparsed,
        }
        self.note("opened", thread=view.case.thread, key=key, **fields)
        return view

    def say(self, case, message):
        return self._told(self.desk.say(case.thread, message, by=_author(case.customer)))

    def review(self, refund, reviewer, yes, amount=None):
        decision = Decision(refund.id, yes, amount)
        return self._decide(refund, decision, Actor(reviewer, "api"))

    def accept_item(self, refund, reviewer, sku):
        price_minor = min(Order.named(refund.order_id).prices[sku] * 100, refund.amount_minor)
        decision = Decision(refund.id, True, items={sku: 1})
        return self._decide(refund._replace(amount_minor=price_minor), decision, Actor(reviewer, "api"))

    def confirm(self, refund, yes):
        """The answer covers every offer of the refund's request."""
        with self.books.database.read() as connection:
            offers = decisions.list_offers(connection, refund) if refund.status == "awaiting_customer" else []
        for offer in offers:
            self.note("deciding", refund=offer.id, yes=yes, customer=True)
        refund = offers[0] if offers else refund
        return self._decide(refund, Decision(refund.id, yes, by_customer=True), _author(refund.customer))

    def receive(self, refund, amount=None):
        self.note("receiving", refund=refund.id, amount=amount or refund.amount.plain)
        self.desk.returns.receive(refund.id, by=STAFF, amount=amount)

    def reply(self, thread, close=False):
        view = self.desk.conversations.reply(thread, "We are on it.", by=STAFF, close=close)
        self.note("replied", thread=thread, closed=close, turn=view.case.turn)

    def pay_by_hand(self, refund):
        """Moves the money unless this refund's has been moved, then records it."""
        if not any(note["kind"] == "paid_by_hand" and note["refund"] == refund.id for note in self.notes()):
            self.note("paid_by_hand", refund=refund.id, order=refund.order_id, amount=refund.amount.plain)
        payouts.record_paid(self.books, refund.id, "transfer-1", STAFF)

    def _decide(self, refund, decision, actor):
        fields = {"refund": refund.id, "name": actor.name, "yes": decision.approve, "customer": decision.by_customer}
        fields["amount"] = decision.amount or refund.amount.plain
        self.note("deciding", **fields)
        ran = self.app.runner.decide(refund.thread, decision, Caller(actor, "en"))
        self.note("decided", **fields)
        return self._told(ran)

    def _told(self, ran):
        view = views.case_view(self.books, ran.thread)
        shown = [[r.id, r.order_id, r.status] for r in {r.id: r for r in (*view.refunds, *view.told)}.values()]
        self.note("told", customer=view.case.customer, reply=ran.reply, refunds=shown)
        return view


def _author(customer):
    return Actor(customer, "chat") if customer else STAFF


def request_for(order):
    return f"Order {order.id} arrived damaged. Please refund it."
