"""What holds on both platforms, judged by the platform's books and its payment service."""

from decimal import Decimal

import pytest

from graph.domain.errors import NotFound
from tests.platforms.sales import BUYER, SHIPPING, Line, mugs_and_a_lamp
from tests.platforms.work import recover_later, refund

RETURNS = '[returns]\naddress = "Dock 1"'


def test_unit_by_unit_the_refunds_come_to_the_order_and_each_is_booked_to_its_lines(store, platform, sale):
    made = [refund(store, "1001", "--item", sku) for sku in ("MUG", "LAMP", "MUG", "MUG")]
    assert [each["status"] for each in made] == ["succeeded"] * 4 and {each["shop"] for each in made} == {platform.name}
    assert platform.paid()[0] in ("12.65", "12.66") and platform.paid()[1] == "80.00"
    assert sum(map(Decimal, platform.paid())) == Decimal("123.37")
    assert [platform.booked(each) for each in sale.refunds] == [each.amount for each in sale.refunds]
    assert [sale.left(line) for line in sale.lines] == [0, 0] and not platform.restocked
    assert store.json("reconcile")["differences"] == []


def test_a_whole_order_takes_every_line_and_the_shipping_and_a_bare_amount_takes_none(store, platform, sale):
    other = platform.sell("1002", mugs_and_a_lamp(), **SHIPPING)
    assert refund(store, "1001")["amount"] == "123.37" and platform.booked(sale.refunds[0]) == Decimal("123.37")
    assert refund(store, "1002", "--amount", "10")["status"] == "succeeded" and other.refunds[0].units == {}
    assert refund(store, "1002")["amount"] == "113.37" and [other.left(line) for line in other.lines] == [0, 0]
    assert platform.paid() == ["123.37", "10.00", "113.37"]


def test_a_refund_for_more_than_the_lines_that_are_left_is_still_paid(store, platform, sale):
    refund(store, "1001", "--item", "LAMP", "--amount", "10")
    refund(store, "1001")
    assert platform.paid() == ["10.00", "113.37"]


@pytest.mark.parametrize(
    ("reason", "received", "restocked"),
    [
        ("not_wanted", [], {"MUG": 1}),
        ("not_wanted", ["--amount", "5"], {}),
        ("damaged", [], {}),
        ("not_wanted", ["--no-restock"], {}),
        ("damaged", ["--restock"], {"MUG": 1}),
    ],
)
def test_goods_are_restocked_as_the_receipt_says_and_by_default_if_resalable(
    store, platform, sale, reason, received, restocked
):
    store.policy(RETURNS + '\nrequired_for = ["not_wanted", "damaged"]')
    made = refund(store, "1001", "--item", "MUG", "--reason-code", reason)
    assert made["status"] == "awaiting_return" and platform.paid() == []
    store.json("returns", "received", made["id"], *received)
    assert len(platform.paid()) == 1 and platform.restocked == restocked and sale.left(sale.lines[0]) == 2


def test_a_refund_made_there_counts_and_stops_an_approval_that_did_not_know(store, platform, sale):
    store.policy("automatic = false")
    thread = store.json("run", "1001")["thread"]
    platform.refund_there(sale, "80.00", units={sale.lines[1].id: 1})
    assert "43.37" in store.fails("resume", thread, "--approve") and platform.paid() == []
    store.json("resume", thread, "--reject")
    assert "0 of 'Lamp' left" in store.fails("run", "1001", "--item", "LAMP")
    assert refund(store, "1001")["amount"] == "43.37"


def test_reconcile_finds_a_refund_made_there_and_one_that_a_restore_lost(store, platform, sale):
    refund(store, "1001", "--item", "LAMP")
    store.json("backup", store.folder / "backup")
    lost = refund(store, "1001", "--item", "MUG")
    store.start_afresh("restored", postgres=bool(store.cluster))
    store.json("restore", store.folder / "backup")
    platform.refund_there(sale, "1.00")
    found = store.cli("reconcile", "--json").out
    assert lost["id"] in found and "refunded_elsewhere" in found
    left = sale.total - sum(each.amount for each in sale.refunds)
    assert store.json("orders", "show", "1001")["refundable"] == f"{left:.2f}"


def test_a_transfer_is_paid_by_staff_and_then_entered_there_once(store, platform):
    sale = platform.sell("1001", mugs_and_a_lamp(), by_transfer=True)
    made = refund(store, "1001", "--item", "LAMP")
    assert made["status"] == "awaiting_payout" and sale.refunds == []
    platform.rejecting = True
    assert store.json("payouts", "done", made["id"], "--reference", "T-1")["status"] == "succeeded"
    platform.rejecting = False
    for hours in (1, 2):
        recover_later(store, hours * 3600)
    assert [(each.amount, each.units) for each in sale.refunds] == [
        (80, {sale.lines[1].id: 1})
    ] and platform.paid() == []
    shown = store.json("orders", "show", "1001")
    assert (shown["refundable"], shown["doubt"], store.json("reconcile")["differences"]) == ("37.96", None, [])


@pytest.mark.parametrize("staff_entered_it", [True, False])
def test_a_payout_is_not_entered_if_staff_did_so_or_said_not_to(store, platform, staff_entered_it):
    sale = platform.sell("1001", mugs_and_a_lamp(), by_transfer=True)
    made = refund(store, "1001", "--amount", "20")
    if staff_entered_it:
        platform.refund_there(sale, "20.00")
    store.json("payouts", "done", made["id"], "--reference", "T-1", *([] if staff_entered_it else ["--off-platform"]))
    assert len(sale.refunds) == staff_entered_it and store.json("orders", "show", "1001")["refundable"] == "97.96"


def test_a_customer_is_offered_their_own_orders_before_any_sync(store, platform, sale):
    platform.sell("1002", [Line("TEA", 1, "9.00")], email=f"other.{BUYER}")
    desk = store.desk()
    assert "12.6" in desk.open(message="One mug arrived broken, please refund it", customer="Buyer@Example.com").reply
    assert len(desk.conversations.pickables(BUYER)) == 1
    with pytest.raises(NotFound):
        desk.open("1002", customer=BUYER)


def test_only_the_very_number_names_an_order(store, platform, sale):
    platform.sell("A-77", [Line("TEA", 1, "9.00")], id=77)
    assert [store.json("orders", "show", name)["total"] for name in ("#1001", f"{platform.name}:1001", "a-77")] == [
        *("123.37", "123.37", "9.00")
    ]
    for name in ("100", "77", '" OR name:*', "../1", "1001/refunds"):
        assert "No order" in store.fails("orders", "show", name)


def test_while_it_is_down_a_stored_order_can_be_asked_about_and_is_paid_later(store, platform, sale):
    store.json("orders", "sync")
    platform.rejecting = True
    assert "refused" in store.fails("run", "2002")
    assert refund(store, "1001")["status"] == "approved" and platform.paid() == []
    platform.rejecting = False
    assert recover_later(store)["status"] == "succeeded" and platform.paid() == ["123.37"]


def test_a_rate_limit_is_waited_out(store, platform, sale):
    platform.throttled = 2
    assert refund(store, "1001")["status"] == "succeeded" and platform.throttled == 0


def test_another_shop_behind_the_same_settings_does_not_take_over_an_order_with_refunds(store, platform, sale):
    refund(store, "1001", "--item", "LAMP")
    del platform.sales[sale.id]
    platform.by_change.clear()
    platform.sell("1001", [Line("TEA", 1, "9.00")], email="stranger@example.com", changed_at=2**31)
    assert "store of its own" in store.json("orders", "sync")["shops"][0]["warnings"][0]
    with pytest.raises(NotFound):
        store.desk().open("1001", customer="stranger@example.com")


def test_two_equal_payouts_are_not_taken_for_one_entry(store, platform):
    sale = platform.sell("1001", mugs_and_a_lamp(), by_transfer=True)
    made = [refund(store, "1001", "--amount", "20") for _ in range(2)]
    platform.refund_there(sale, "20.00")
    for each in made:
        store.json("payouts", "done", each["id"], "--reference", "T-1")
    assert [each.amount for each in sale.refunds] == [20, 20]


def test_the_rest_of_an_order_takes_the_lines_that_no_open_request_holds(store, platform, sale):
    store.policy(RETURNS)
    lamp, rest = (refund(store, "1001", *what, "--reason-code", "not_wanted") for what in (["--item", "LAMP"], []))
    for each in (rest, lamp):
        store.json("returns", "received", each["id"])
    assert platform.paid() == ["43.37", "80.00"] and platform.restocked == {"MUG": 3, "LAMP": 1}
    assert [platform.booked(each) for each in sale.refunds] == [each.amount for each in sale.refunds]


def test_an_amount_beyond_an_item_is_not_booked_as_shipping(store, platform, sale):
    refund(store, "1001", "--item", "LAMP", "--amount", "90")
    assert platform.booked(sale.refunds[0]) == 80


def test_more_can_go_back_once_no_line_is_left(store, platform):
    platform.sell("1001", [Line("LAMP", 1, "80.00")])
    refund(store, "1001", "--item", "LAMP", "--amount", "10")
    refund(store, "1001", "--amount", "20")
    assert platform.paid() == ["10.00", "20.00"]


def test_a_refund_there_that_quotes_our_id_counts(store, platform, sale):
    store.policy("automatic = false")
    case = store.json("run", "1001", "--item", "MUG")
    platform.refund_there(
        sale,
        "12.65",
        note=f"paid by transfer, see {case['refunds'][0]['id']}",
        statuses=["SUCCESS"] * (platform.name == "shopify"),
    )
    assert "refunded elsewhere" in store.fails("resume", case["thread"], "--approve") and platform.paid() == []


def test_an_order_that_it_no_longer_shows_goes_to_a_person(store, platform, sale):
    store.json("orders", "sync")
    del platform.sales[sale.id]
    made = refund(store, "1001")
    assert made["needs_person"] and "no longer shows" in made["problem"]
    assert store.json("payouts", "done", made["id"], "--reference", "T-1")["status"] == "succeeded"


def test_after_an_address_is_corrected_the_old_one_hears_nothing_and_the_new_one_sees_true_figures(
    store, platform, sale, mailbox
):
    refund(store, "1001", "--item", "LAMP")
    thread = store.json("run", "1001", "--amount", "5")["thread"]
    sale.email = "new@example.com"
    orders = store.desk().orders
    shown = orders.describe(orders.balance("1001", sale.email), "en", sale.email)
    store.json("resume", thread, "--reject")
    assert (shown["refunded"], shown["refunds"], len(mailbox.letters)) == ("80.00", [], 1)


def test_a_customer_who_was_refunded_there_is_not_told_that_nothing_was(store, platform, sale, mailbox):
    store.policy("automatic = false")
    thread = store.json("run", "1001")["thread"]
    platform.refund_there(sale, "123.37")
    store.json("orders", "sync")
    store.json("resume", thread, "--reject")
    assert "separately refunded ¥123.37" in mailbox.text(1) and "no refund" not in mailbox.text(1)


def test_a_partial_receipt_books_and_restocks_only_the_accepted_units(store, platform, sale):
    store.json("orders", "show", "1001")
    store.desk().policy.change({"returns": {"address": "Dock 1"}})
    returned = refund(store, "1001", "--reason-code", "not_wanted")
    store.json("returns", "received", returned["id"], "--item", "MUG:2")
    assert platform.paid()[0] in ("25.30", "25.31") and platform.booked(sale.refunds[0]) == sale.refunds[0].amount
    assert [sale.left(line) for line in sale.lines] == [1, 1] and platform.restocked == {"MUG": 2}
