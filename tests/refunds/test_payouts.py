"""Real orders with no gateway: staff pay, and record it."""

import pytest

from graph.ledger import totals
from tests.gateways.shop_rig import shop_behind_a_proxy
from tests.orders.rows import file_of


@pytest.fixture
def payout(store):
    store.load("order_id,currency,total,status\nA1,CNY,80,delivered\n", "manual")
    result = store.cli("run", "A1")
    assert "has not been paid yet" in result.out and "executed" not in result.out and "sandbox" not in result.out
    (refund,) = store.json("payouts", "list")
    assert refund["status"] == "awaiting_payout" and store.paid() == []
    return refund


def test_staff_record_the_payment_once(store, payout):
    assert store.json("orders", "show", "A1")["refundable"] == "0.00"
    assert "Refund executed → A1 ¥80.00\n" in store.cli("payouts", "done", payout["id"], "--reference", "T-1").out
    assert "nothing for a person" in store.fails("payouts", "done", payout["id"], "--reference", "T-2")
    assert store.json("show", payout["thread"])["refunds"][0]["reference"] == "T-1"
    assert store.json("payouts", "list") == []


def test_a_failed_payout_frees_the_money_and_the_next_request_waits(store, payout):
    store.json("payouts", "failed", payout["id"], "--reason", "account closed")
    assert store.json("payouts", "list") == []
    assert store.json("run", "A1")["status"] == "awaiting_approval"


def test_staff_are_warned_when_a_new_export_shows_the_payout_as_made(store, payout):
    store.load("order_id,currency,total,refunded,status\nA1,CNY,80,80,delivered\n", "manual")
    assert "reports ¥80.00 refunded" in store.cli("payouts", "list").out
    store.json("payouts", "done", payout["id"], "--reference", "T-1")
    assert store.json("orders", "show", "A1")["refunded"] == "80.00"


def test_a_payout_cannot_stand_in_for_an_approval(store):
    (refund,) = store.json("run")["refunds"]
    store.fails("payouts", "done", refund["id"], "--reference", "T-1")
    assert store.statuses() == ["awaiting_approval"]


@pytest.mark.parametrize("now", ["80,unpaid", "80,disputed", "50,delivered"])
def test_staff_are_not_told_to_pay_what_is_no_longer_owed(store, payout, now):
    done = ["payouts", "done", payout["id"], "--reference", "T-1"]
    assert "Do not pay this" in store.load(f"order_id,currency,total,status\nA1,CNY,{now}\n", "manual")["warnings"][0]
    assert store.json("payouts", "list")[0]["not_owed"] and "--already-paid" in store.fails(*done)
    store.load("order_id,currency,total,status\nA1,CNY,80,delivered\n", "manual")
    store.json("orders", "correct", "A1", "--refunded", "0")
    assert store.json("payouts", "list")[0]["problem"] is None
    store.load(f"order_id,currency,total,status\nA1,CNY,{now}\n", "manual")
    assert store.json(*done, "--already-paid")["status"] == "succeeded"


@pytest.fixture
def bounced(store):
    """The shop's figure held the mug's refund when it was last read, and then the bank sent the money back."""
    with shop_behind_a_proxy(store, {"A1": "100"}) as (shop, _):
        shop.changes = {"items": [{"sku": sku, "quantity": 1, "unit_price": "50"} for sku in ("MUG", "TEA")]}
        shop.ask = lambda *flags: store.json("run", "A1", *flags)["refunds"][0]

        def bounce(*flags):
            refund = shop.ask(*flags)
            store.json("orders", "show", "A1")
            shop.status = "failed"
            store.cli("recover")
            shop.status, shop.payments = "succeeded", []
            return shop, refund

        yield bounce


@pytest.mark.parametrize("shop_is_down", [False, True])
def test_a_refund_that_bounced_can_be_recorded_as_paid_by_hand(store, bounced, shop_is_down):
    shop, failed = bounced()
    shop.rejecting = shop_is_down
    assert [(each["status"], each["not_owed"]) for each in store.json("payouts", "list")] == [("failed", False)]
    assert store.json("payouts", "done", failed["id"], "--reference", "T-1")["amount"] == "100.00"
    with store.app().books.database.read() as connection:
        (tally,) = totals.since(connection, 0).values()
    assert tally == (1, 100_00, 0, 0, 0)


def test_a_failed_refund_is_not_paid_by_hand_once_its_item_is_requested_again(store, bounced):
    shop, failed = bounced("--item", "MUG")
    again = shop.ask("--item", "MUG")
    assert "requested again" in store.fails("payouts", "done", failed["id"], "--reference", "T-1")
    store.json("resume", again["thread"], "--approve")
    assert store.json("payouts", "list") == []
    store.fails("payouts", "done", failed["id"], "--reference", "T-1", "--already-paid")


def test_a_failed_refund_stays_owed_when_another_item_is_paid(store, bounced):
    shop, failed = bounced("--item", "MUG")
    store.json("resume", shop.ask("--item", "TEA")["thread"], "--approve")
    assert store.json("payouts", "done", failed["id"], "--reference", "T-1")["amount"] == "50.00"


@pytest.mark.parametrize("flags", [[], ["--item", "MUG"]])
def test_a_failed_refund_that_the_shop_then_made_itself_is_not_owed_and_counts_once(store, bounced, flags):
    shop, failed = bounced(*flags)
    shop.pay("A1", failed["amount"])
    assert store.json("payouts", "list")[0]["not_owed"]
    store.json("payouts", "done", failed["id"], "--reference", "T-1", "--already-paid")
    shown = store.json("orders", "show", "A1")
    assert (shown["refunded"], shown["doubt"]) == (failed["amount"], None)


def test_a_stuck_refund_that_staff_made_in_the_shop_counts_once(store):
    with shop_behind_a_proxy(store, {"A1": "100"}) as (shop, proxy):
        proxy.faults = ["429"] * 5
        (stuck,) = store.json("run", "A1")["refunds"]
        for _ in range(4):
            store.cli("recover")
        shop.pay("A1", "100")
        store.json("payouts", "done", stuck["id"], "--reference", "T-1")
        assert store.json("orders", "show", "A1")["refunded"] == "100.00"


def test_a_payout_by_transfer_hides_no_equal_refund_on_the_platform(store):
    store.load(file_of(), "manual")
    (mug,) = store.json("run", "A1", "--item", "MUG")["refunds"]
    store.json("payouts", "done", mug["id"], "--reference", "T-1", "--off-platform")
    assert store.load(file_of(refunded=30), "manual")["refundable"] == {"CNY": "40.00"}


def test_an_item_is_not_owed_once_the_whole_order_shows_as_refunded(store):
    store.load(file_of(), "manual")
    (mug,) = store.json("run", "A1", "--item", "MUG")["refunds"]
    assert "still open or unpaid" in store.fails("prune", "--customer", "ana@example.com")
    store.load(file_of(refunded=100), "manual")
    assert "Do not pay" in store.fails("payouts", "done", mug["id"], "--reference", "T-1")


def test_a_request_that_waits_hears_that_its_item_was_paid_by_hand_meanwhile(store, bounced):
    shop, failed = bounced("--item", "MUG")
    again = shop.ask("--item", "MUG")
    store.json("payouts", "done", failed["id"], "--reference", "T-1", "--already-paid")
    assert "have been refunded since" in store.fails("resume", again["thread"], "--approve") and shop.payments == []
