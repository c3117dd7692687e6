"""When a refund that the shop has no record of may be sent again."""

import time

import pytest

from graph.refunds import payments
from graph.service import upkeep
from tests.proof import crashes, promises, workload
from tests.proof.people import POLICY
from tests.proof.shop import Order

ORDER = Order(0)


@pytest.fixture
def people(new_store, shop):
    """They have sent one refund, which went unanswered and is not in the shop's record."""
    with new_store(shop) as (people, _):
        crashes.ask_through("lose-request")(people, ORDER, shop)
        yield people


def move_clock(people, seconds):
    people.books.now = lambda: time.time() + seconds


def test_an_answer_from_before_the_quiet_period_ended_allows_no_resend(people, shop):
    gateway = people.app.gateway("shop")
    find = gateway.find

    def answered_slowly(refund):
        absent = find(refund)
        shop.pay(refund.id, refund.order_id, refund.amount.plain)  # the first request, still within its time
        move_clock(people, 46)
        return absent

    gateway.find = answered_slowly
    move_clock(people, 30)
    payments.advance(people.books, crashes.refund_of(people, ORDER).id)
    gateway.find = find
    crashes.recover(people, ORDER)
    promises.check(people, shop, promises.AT_REST)


def test_a_lost_request_is_sent_again_as_soon_as_the_quiet_period_ends(people, shop):
    for seconds in (12, 34, 47):
        assert not shop.payments
        move_clock(people, seconds)
        upkeep.advance_refunds(people.app)
    assert len(shop.payments) == 1


def test_a_resend_that_is_no_longer_automatic_waits_for_a_person(people, shop):
    people.books.policy = lambda: POLICY._replace(automatic=False)
    crashes.recover(people, ORDER)
    assert not shop.payments
    move_clock(people, 60)
    workload.send_what_is_paused(people, "reviewer")
    assert len(shop.payments) == 1
    promises.check(people, shop, promises.AT_REST)
