"""Seeded sequences of requests, decisions, imports, bad models, gateway faults and time, checked after every step."""

import os
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from graph.domain.case import Ask
from graph.domain.errors import RefundGraphError
from graph.domain.policy import DAY
from graph.domain.refund import WAITING, Status
from graph.domain.request import RequestLine
from graph.jobs.tasks import TASKS
from graph.service import upkeep
from tests.proof import promises
from tests.proof.people import UNPARSED_WORDS, request_for
from tests.proof.shop import FAULTS, Order
from tests.stand_in_model import PERSONAS

SEED = int(os.environ.get("PROOF_SEED", "1"))
BY_HAND = Order(5)
ORDERS = [Order(0), Order(1), Order(2), Order(3), Order(4), BY_HAND, Order(6)]

orders = st.sampled_from(ORDERS)
amounts = st.sampled_from(["0.01", "20", "30", "69", "99", "199.99", "200", "1000", "-5", "1.005"])
items = st.dictionaries(st.sampled_from(["MUG", "TEA"]), st.sampled_from([1, 1, 1, 2]), min_size=1)
faults = st.sampled_from([None, *FAULTS])
places = st.integers(0, 20)
mostly = st.sampled_from([True, True, False])


class Machine(RuleBasedStateMachine):
    def __init__(self, new_store, shop, reached):
        super().__init__()
        self.reached = reached
        self.stack, self.shop, self.ahead, self.decided = ExitStack(), shop, 0, {}
        self.people, _ = self.stack.enter_context(new_store(shop))
        self.people.books.now = lambda: time.time() + self.ahead
        self.people.load(ORDERS if not shop else [BY_HAND], "manual" if shop else "sandbox")
        if shop:
            shop.reset()
        self.seen = promises.Evidence(self.people, shop)

    def teardown(self):
        """Whatever happened, once the gateway and the model are well again, recovery leaves nothing unfinished."""
        with self.stack:
            self.use_model("competent")
            if self.shop:
                self.shop.down, self.shop.new_status, self.shop.next_fault = False, "succeeded", lambda: None
                self.settle_pending(True)
            self.wait(60)
            self.recover()
            self.promises_hold()
            assert not any(case.error for case in self.seen.cases.values())
            self.reached.update(event.kind for events in self.seen.events.values() for event in events)
            visible = tuple(refund.id for refund in self.seen.refunds.values() if refund.needs_person)
            assert not [found for found in promises.stuck_cases(self.seen) if not found.startswith(visible)]

    def use_model(self, persona):
        self.people.app.chat_model().model_name = persona

    def attempt(self, action, *arguments, fault=None):
        """A refusal is a fine answer. Any other exception is a bug."""
        if self.shop:
            self.shop.next_fault = partial(next, iter([fault]), None)
        try:
            action(*arguments)
        except RefundGraphError as error:
            assert error.code != "set_aside", error.__cause__
        if self.shop:
            self.shop.next_fault = lambda: None

    def refunds(self, *statuses):
        """In the order of their making, which is the same in every run. Ids are not."""
        found = [refund for refund in self.seen.refunds.values() if not statuses or refund.status in statuses]
        return sorted(found, key=lambda refund: self.seen.events[refund.id][0].id)

    def pick(self, place, *statuses):
        found = self.refunds(*statuses) or self.refunds()
        return found[place % len(found)]

    @initialize(reports=st.booleans())
    def choose_the_shop(self, reports):
        if self.shop:
            self.shop.reports_refunds = reports

    @rule(order=orders, amount=st.none() | amounts, items=st.none() | items, keyed=st.booleans(), fault=faults)
    def staff_ask(self, order, amount, items, keyed, fault):
        ask = Ask(order.id, amount=amount, items=items, direct=True)
        self.attempt(self.people.ask, ask, order.id if keyed else None, fault=fault)

    @rule(order=orders, items=st.none() | items, fault=faults)
    def staff_ask_plainly(self, order, items, fault):
        self.staff_ask(order, None, items, False, fault)

    @rule(order=orders, own=mostly, items=st.none() | items)
    def customer_asks(self, order, own, items):
        customer = (order if own else Order((order.number + 2) % 6)).customer
        self.attempt(self.people.ask, Ask(order.id, items=items, customer=customer, direct=True, reason_code="other"))

    @rule(order=orders.filter(lambda order: order.status == "delivered"), own=st.booleans(), items=st.none() | items)
    def return_goods(self, order, own, items):
        ask = Ask(
            order.id, items=items, customer=order.customer if own else None, direct=True, reason_code="not_wanted"
        )
        self.attempt(self.people.ask, ask)

    @rule(order=orders.filter(lambda order: order.status == "delivered"), own=st.booleans(), fault=faults)
    def request_with_two_reasons(self, order, own, fault):
        lines = [RequestLine("TEA", 1, "not_wanted"), RequestLine("MUG", 1, "damaged")]
        self.attempt(self.people.ask, Ask(order.id, customer=order.customer if own else None, lines=lines), fault=fault)

    @precondition(lambda self: self.refunds(Status.AWAITING_APPROVAL))
    @rule(index=places, sku=st.sampled_from(["MUG", "TEA"]), fault=faults)
    def accept_one_item(self, index, sku, fault):
        if len((refund := self.pick(index, Status.AWAITING_APPROVAL)).lines) == 2:
            self.attempt(self.people.accept_item, refund, "reviewer-1", sku, fault=fault)

    @precondition(lambda self: self.seen.refunds)
    @rule(place=places, amount=st.none() | amounts, fault=faults)
    def receive_goods(self, place, amount, fault):
        self.attempt(self.people.receive, self.pick(place, Status.AWAITING_RETURN), amount, fault=fault)

    @precondition(lambda self: self.refunds(Status.AWAITING_RETURN))
    @rule(index=places)
    def track_return(self, index):
        self.attempt(self.people.desk.returns.track, self.pick(index, Status.AWAITING_RETURN).id, "SF1234567890")

    @precondition(lambda self: self.refunds(Status.AWAITING_RETURN))
    @rule(place=places, step=st.sampled_from(["refuse", "withdraw"]))
    def deal_with_a_return(self, place, step):
        desk, refund = self.people.desk, self.pick(place, Status.AWAITING_RETURN)
        steps = {
            "refuse": partial(desk.returns.refuse, refund.id),
            "withdraw": partial(desk.withdraw, refund.thread, refund.id),
        }
        self.attempt(steps[step])

    @precondition(lambda self: self.seen.cases)
    @rule(place=places, close=st.booleans())
    def staff_reply(self, place, close):
        case = sorted(self.seen.cases.values(), key=lambda case: case.created_at)[place % len(self.seen.cases)]
        self.attempt(self.people.reply, case.thread, close)

    @rule(
        order=orders,
        writer=st.none() | orders,
        persona=st.sampled_from(sorted(PERSONAS)),
        prefix=st.sampled_from(["", UNPARSED_WORDS]),
        fault=faults,
    )
    def ask_a_model(self, order, writer, persona, prefix, fault):
        self.use_model(persona)
        self.attempt(
            self.people.ask, Ask(message=prefix + request_for(order), customer=writer and writer.customer), fault=fault
        )

    @precondition(lambda self: self.seen.cases)
    @rule(
        place=places,
        said=st.sampled_from(["yes", "1", "Where is my refund?", "Cancel my refund.", "A person, please."]) | orders,
    )
    def write_again(self, place, said):
        case = sorted(self.seen.cases.values(), key=lambda case: case.created_at)[place % len(self.seen.cases)]
        for refund in self.refunds(Status.AWAITING_CUSTOMER):
            if said == "yes" and case.customer and refund.customer == case.customer:
                self.people.note("deciding", refund=refund.id, yes=True, customer=True)
        self.attempt(self.people.say, case, said if isinstance(said, str) else request_for(said))

    @precondition(lambda self: self.seen.refunds)
    @rule(place=places, waiting=mostly, yes=mostly, amount=st.none() | amounts, by=st.integers(1, 2), fault=faults)
    def review(self, place, waiting, yes, amount, by, fault):
        refund = self.pick(place, *[Status.AWAITING_APPROVAL] * waiting)
        self.attempt(self.people.review, refund, f"reviewer-{by}", yes, amount, fault=fault)

    @precondition(lambda self: self.refunds(*WAITING))
    @rule(place=places, yes=mostly, fault=faults)
    def answer_what_waits(self, place, yes, fault):
        refund = self.pick(place, *WAITING)
        if refund.status == Status.AWAITING_CUSTOMER:
            self.attempt(self.people.confirm, refund, yes, fault=fault)
        else:
            self.attempt(self.people.review, refund, "reviewer-1", yes, fault=fault)

    @precondition(lambda self: self.seen.refunds)
    @rule(place=places, yes=mostly)
    def confirm_out_of_turn(self, place, yes):
        self.attempt(self.people.confirm, self.pick(place), yes)

    @precondition(lambda self: self.refunds(Status.AWAITING_PAYOUT))
    @rule(place=places)
    def pay_by_hand(self, place):
        self.people.pay_by_hand(self.pick(place, Status.AWAITING_PAYOUT))

    @rule(order=orders, stale=st.booleans())
    def import_again(self, order, stale):
        """A stale export shows none of our refunds. Importing it must not make them refundable again."""
        paid = [p for p in self.seen.payments if p.order_id == order.id and self.seen.statuses[p.refund_id] != "failed"]
        gateway = "sandbox" if not self.shop else "manual" if order == BY_HAND else "shop"
        self.people.load([order], gateway, 0 if stale else sum(payment.amount for payment in paid))

    @precondition(lambda self: self.shop)
    @rule(health=st.sampled_from(["succeeded", "succeeded", "pending", "down"]))
    def change_the_gateway(self, health):
        self.shop.down, self.shop.new_status = health == "down", health

    @precondition(lambda self: self.shop and "pending" in self.shop.statuses.values())
    @rule(paid=st.booleans())
    def settle_pending(self, paid):
        for payment in [p for p in self.shop.payments if self.shop.statuses[p.refund_id] == "pending"]:
            self.shop.statuses[payment.refund_id] = "succeeded"
            if not paid:
                self.shop.bounce(payment)

    @rule(seconds=st.sampled_from([11, 60, 3600, 2 * DAY, 4 * DAY]), fault=faults)
    def wait(self, seconds, fault=None):
        self.ahead += seconds
        for task in TASKS:
            self.attempt(task.run, self.people.desk, fault=fault)

    @rule(fault=faults)
    def recover(self, fault=None):
        def skip(seconds):
            self.ahead += seconds

        with patch.object(upkeep, "time", wraps=time, sleep=skip):
            self.attempt(upkeep.recover, self.people.app, fault=fault)

    @invariant()
    def promises_hold(self):
        self.seen = promises.check(self.people, self.shop)
        for refund in self.seen.refunds.values():
            if refund.status not in WAITING:
                decision = (refund.decided_by, refund.decided_at, None if refund.return_by else refund.amount)
                assert self.decided.setdefault(refund.id, decision) == decision


def explore(new_store, shop, runs):
    """Returns how often each kind of event was reached. With no shop, the sandbox pays."""
    # Shrinking would take minutes at this cost per step. The failing sequence is printed as it ran.
    limits = settings(
        max_examples=runs,
        stateful_step_count=50,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    reached = Counter()
    run_state_machine_as_test(seed(SEED)(lambda: Machine(new_store, shop, reached)), settings=limits)
    return reached
