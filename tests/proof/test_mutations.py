"""The proofs can fail: with one safeguard taken out, the same checker finds the money paid wrongly.

The guards behind a safeguard would mask its loss, so they go first. Each story must still end well without them.
"""

from contextlib import contextmanager, nullcontext

import pytest

from graph.domain.case import Ask
from graph.domain.refund import Refund, Status
from graph.ledger import refunds
from graph.refunds import payments, rechecking
from tests.proof import crashes, machine, promises
from tests.proof.shop import Order

SMALL, LARGE = Order(0), Order(2)


def drop_guard(people, name):
    with people.books.database.write() as connection:
        connection.exec_driver_sql(f"DROP TRIGGER {name}" + " ON refunds" * (connection.dialect.name != "sqlite"))


def remove_the_reservation(monkeypatch):
    only_if_paid = property(lambda refund: refund.amount_minor * (refund.status == Status.SUCCEEDED))
    monkeypatch.setattr(Refund, "held_minor", only_if_paid)


def remove_the_compare_and_set(monkeypatch):
    apply = refunds.apply

    def overwrite(connection, change, now):
        latest = refunds.get(connection, change.before.id).version
        return apply(connection, change._replace(before=change.before._replace(version=latest)), now)

    monkeypatch.setattr(refunds, "apply", overwrite)


def remove_the_ask_before_resend(monkeypatch):
    ask = payments._ask
    monkeypatch.setattr(
        payments,
        "_ask",
        lambda books, refund: (refund, True) if refund.status in payments.UNSURE else ask(books, refund),
    )


def two_requests_wait_and_both_are_approved(people, shop, monkeypatch):
    drop_guard(people, "refunds_exceed_the_payment")
    monkeypatch.setattr(rechecking, "stop", lambda *arguments: None)
    for view in [people.ask(Ask(LARGE.id, direct=True)) for _ in range(2)]:
        for refund in view.refunds:
            people.review(refund, "reviewer", True)


def a_sender_stalls_and_loses_its_lock(people, shop, monkeypatch):
    drop_guard(people, "a_refund_is_paid_once")
    monkeypatch.setattr(people.books.locks, "attempt", lambda *arguments: nullcontext(True))
    gateway = people.app.gateway("shop")
    payment = gateway.payment

    def overtaken(refund):
        gateway.payment = payment
        payments.advance(people.books, refund.id)
        return payment(refund)

    gateway.payment = overtaken
    people.ask(Ask(SMALL.id, direct=True))


def a_reply_is_lost(people, shop, monkeypatch):
    crashes.ask_through("lose-reply")(people, SMALL, shop)
    crashes.recover(people, SMALL)


@pytest.mark.parametrize("removed", [False, True], ids=["kept", "removed"])
@pytest.mark.parametrize(
    ("remove", "story", "finding"),
    [
        (remove_the_reservation, two_requests_wait_and_both_are_approved, "cost 299: the gateway paid 598"),
        (remove_the_compare_and_set, a_sender_stalls_and_loses_its_lock, "was paid 2 times"),
        (remove_the_ask_before_resend, a_reply_is_lost, "was paid 2 times"),
    ],
    ids=["reservation", "compare-and-set", "ask-before-resend"],
)
def test_the_checker_notices_a_missing_safeguard(remove, story, finding, removed, new_store, shop, monkeypatch):
    with new_store(shop) as (people, _):
        if removed:
            remove(monkeypatch)
        story(people, shop, monkeypatch)
        assert shop.payments
        with pytest.raises(promises.Broken, match=finding) if removed else nullcontext():
            promises.check(people, shop, promises.AT_REST)


def test_the_crash_sweep_finds_a_blind_resend_by_itself(new_store, shop, monkeypatch):
    remove_the_ask_before_resend(monkeypatch)
    with pytest.raises(promises.Broken, match="was paid 2 times"):
        crashes.sweep(crashes.FLOWS["approve"], new_store, shop)


def test_the_state_machine_finds_a_missing_reservation_by_itself(new_store, shop, monkeypatch):
    @contextmanager
    def unguarded(shop):
        with new_store(shop) as (people, settings):
            drop_guard(people, "refunds_exceed_the_payment")
            yield people, settings

    remove_the_reservation(monkeypatch)
    with pytest.raises(promises.Broken, match="overpaid_orders"):
        machine.explore(unguarded, shop, runs=20)
