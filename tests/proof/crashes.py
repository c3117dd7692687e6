"""Each flow is killed at its first commit or outside call, then at its second, and so on until it gets through."""

import itertools
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from graph.domain.case import Ask
from graph.domain.errors import Conflict
from graph.ledger import cases, refunds
from graph.ledger.locks import hold
from graph.service import upkeep
from tests.proof import forks, promises, tripwire
from tests.proof.people import People, request_for
from tests.proof.shop import Order

MAX_POINTS = 100
SMALL, LARGE = 0, 2
STRIDE = 70  # orders this far apart are alike, and have different customers


def refund_of(people, order):
    with people.books.database.read() as connection:
        (refund,) = refunds.of_order(connection, order.id)
    return refund


def ask_the_model(people, order, shop=None):
    people.ask(Ask(message=request_for(order)), key=order.id)


def ask(people, order, shop=None):
    people.ask(Ask(order.id, direct=True), key=order.id)


def ask_as_customer(people, order, shop):
    people.ask(Ask(order.id, customer=order.customer, direct=True, reason_code="damaged"))


def ask_through(fault):
    def prepare(people, order, shop):
        shop.next_fault = lambda: fault
        ask(people, order)
        shop.next_fault = lambda: None

    return prepare


def ask_to_return(people, order, shop=None):
    people.ask(Ask(order.id, direct=True, reason_code="not_wanted"), key=order.id)


def receive(people, order):
    people.receive(refund_of(people, order))


def reply_and_reject(people, order):
    refund = refund_of(people, order)
    people.reply(refund.thread)
    reject(people, order)


def approve(people, order):
    people.review(refund_of(people, order), "reviewer", True)


def reject(people, order):
    people.review(refund_of(people, order), "reviewer", False)


def confirm(people, order):
    people.confirm(refund_of(people, order), True)


def confirm_in_words(people, order):
    refund = refund_of(people, order)
    people.note("deciding", refund=refund.id, yes=True, customer=True)
    people.say(people.desk.conversations.view(refund.thread).case, "yes")


def approve_and_pay_by_hand(people, order):
    with suppress(Conflict):
        approve(people, order)
    people.pay_by_hand(refund_of(people, order))


def recover(people, order):
    """As if it were later, when any request that the gateway never answered is certainly over."""
    with people.books.database.read() as connection:
        over_at = max((refund.resend_after or 0 for refund in refunds.of_order(connection, order.id)), default=0)
    ahead = max(0, over_at - time.time())
    people.books.now = lambda: time.time() + ahead
    upkeep.recover(people.app)
    people.books.now = time.time


class Flow(NamedTuple):
    order: int
    prepare: Callable | None
    act: Callable
    ends: str
    passes: set[str]
    """Kinds of point that the sweep must have met, which shows that the tripwires are still in place."""
    gateway: str = "shop"


SEND, CHECKPOINT = "POST refunds", "checkpoint commit"
FLOWS = {
    "automatic": Flow(SMALL, None, ask_the_model, "succeeded", {"model", "GET orders", SEND}),
    "sandbox": Flow(SMALL, None, ask, "succeeded", {"sandbox commit"}, "sandbox"),
    "pause": Flow(LARGE, None, ask_the_model, "awaiting_approval", {"model", CHECKPOINT}),
    "approve": Flow(LARGE, ask, approve, "succeeded", {SEND}),
    "reject": Flow(LARGE, ask, reject, "rejected", set()),
    "confirm": Flow(SMALL, ask_as_customer, confirm, "succeeded", {SEND}),
    "confirm-in-words": Flow(SMALL, ask_as_customer, confirm_in_words, "succeeded", {SEND}),
    "return": Flow(SMALL, None, ask_to_return, "awaiting_return", set()),
    "receive": Flow(SMALL, ask_to_return, receive, "succeeded", {SEND}),
    "reply": Flow(LARGE, ask, reply_and_reject, "rejected", set()),
    "by-hand": Flow(LARGE, ask, approve_and_pay_by_hand, "succeeded", set(), "manual"),
    "recover-lost-request": Flow(SMALL, ask_through("lose-request"), recover, "succeeded", {"GET refunds", SEND}),
    "recover-lost-reply": Flow(SMALL, ask_through("lose-reply"), recover, "succeeded", {"GET refunds"}),
}


def act_and_die(settings, act, order, point):
    points = itertools.count(-(10**6))

    def trip(name):
        if next(points) == point:
            people.note("killed", point=name)
            os.kill(os.getpid(), signal.SIGKILL)

    tripwire.lay(trip)
    upkeep.WATCHED_PER_RECOVERY = 0  # or each earlier order would add points, faster than the sweep uses them up
    with People(settings) as people:
        people.desk.load_graph()  # starting up is not part of the flow
        people.app.gateway("sandbox")
        points = itertools.count()
        act(people, order)


def wait_for_locks(people, order):
    """Postgres frees a dead process's locks a moment after its death, and `recover` skips what is locked."""
    with people.books.database.read() as connection:
        names = [case.thread for case in cases.unfinished(connection)]
        names += [refund.id for refund in refunds.of_order(connection, order.id)]
    for name in names:
        with hold(people.books.locks, name, 5):
            pass


def sweep(flow, new_store, shop):
    """After each kill: the promises, `recover`, the promises, the person's retry, and the promises again."""
    shop = shop if flow.gateway == "shop" else None
    orders = [Order(flow.order + STRIDE * point) for point in range(MAX_POINTS)]
    with new_store(shop) as (people, settings):
        if not shop:
            people.load(orders, flow.gateway)
        for point, order in enumerate(orders):
            if flow.prepare:
                flow.prepare(people, order, shop)
            child = forks.start(act_and_die, settings, flow.act, order, point)
            child.join(60)
            code = child.exitcode
            forks.end(child)
            assert code in (0, -signal.SIGKILL)
            promises.check(people, shop)
            wait_for_locks(people, order)
            recover(people, order)
            promises.check(people, shop, promises.AT_REST)
            with suppress(Conflict):
                flow.act(people, order)
            seen = promises.check(people, shop, promises.AT_REST)
            assert refund_of(people, order).status == flow.ends
            paid = [payment.amount for payment in seen.payments if payment.order_id == order.id]
            assert paid == [order.total] * (flow.ends == "succeeded")
            if code == 0:
                break
    met = [note["point"] for note in seen.notes["killed"]]
    assert code == 0 and len(met) == point, "the flow never got through"
    return met
