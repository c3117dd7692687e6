import time
from decimal import Decimal
from unittest.mock import patch

import pytest

from tests.gateways.faults import FaultProxy
from tests.platforms.sales import Line, mugs_and_a_lamp
from tests.platforms.shopify import Shopify
from tests.platforms.work import recover_later, refund

pytestmark = pytest.mark.parametrize("platform", [Shopify], indirect=True, ids=[""])
ON_THE_WAY = {"status": "SUCCESS", "displayStatus": "IN_TRANSIT", "requiresShipping": True}


def test_each_unit_costs_what_shopify_says_to_the_cent(store, platform, sale):
    assert [refund(store, "1001", "--item", "MUG")["amount"] for _ in range(3)] == ["12.66", "12.65", "12.65"]


def test_a_sync_between_request_and_approval_is_no_news(store, platform, sale):
    store.policy("automatic = false")
    thread = store.json("run", "1001", "--item", "MUG")["thread"]
    sale.more = {"note": "Leave it at the door."}
    platform.touch(sale)
    with patch("time.time", return_value=time.time() + 5):
        assert store.json("orders", "sync")["shops"][0]["changed"] == 1
    assert store.json("resume", thread, "--approve")["refunds"][0]["amount"] == "12.66"


def test_a_gift_card_and_a_card_each_get_their_part(store, platform):
    sale = platform.sell("1001", mugs_and_a_lamp(), gift_card=Decimal(30))
    refund(store, "1001", "--item", "LAMP")
    parts = [(each["gateway"], each["amount"]) for each in sale.refunds[0].request["transactions"]]
    assert parts == [("gift_card", "30.00"), ("card", "50.00")]


@pytest.mark.parametrize(
    ("statuses", "status", "needs_person"),
    [
        (["PENDING", "SUCCESS"], "pending", False),
        (["FAILURE", "FAILURE"], "failed", True),
        (["SUCCESS", "FAILURE"], "unknown", True),
        (["UNKNOWN", "UNKNOWN"], "unknown", True),
        ([], "unknown", True),
        ("refuses", "failed", True),
    ],
)
def test_only_a_successful_transaction_is_a_payment(store, platform, statuses, status, needs_person):
    sale = platform.sell("1001", mugs_and_a_lamp(), gift_card=Decimal(30))
    platform.processor = statuses
    refund(store, "1001")
    later = recover_later(store)
    assert (later["status"], later["needs_person"], platform.requests.count("Refund")) == (status, needs_person, 1)
    if status == "pending":
        sale.refunds[0].statuses = ["SUCCESS"] * 2
        assert recover_later(store, 7200)["status"] == "succeeded"


def test_paying_a_card_order_by_hand_sends_nothing_more(store, platform, sale):
    platform.processor = "refuses"
    made = refund(store, "1001", "--item", "LAMP")
    platform.processor = "pays"
    store.json("payouts", "done", made["id"], "--reference", "T-1")
    assert recover_later(store)["status"] == "succeeded" and (platform.paid(), sale.refunds) == ([], [])
    platform.refund_there(sale, "30.00")
    assert store.json("orders", "show", "1001")["refundable"] == "13.37"


def test_a_resend_is_the_first_request_to_the_letter(store, platform, sale):
    sent = []
    with FaultProxy(platform.url, lambda request: platform.is_send(request) and not sent.append(request.body)) as proxy:
        store.set(**platform.settings(proxy.url))
        proxy.faults = ["lose-request"]
        refund(store, "1001", "--item", "LAMP")
        sale.gift_card = Decimal(1)  # which changes what Shopify suggests
        assert recover_later(store)["status"] == "succeeded"
    assert len(sent) == 2 and sent[0] == sent[1]


def test_units_removed_before_payment_are_not_refunded(store, platform):
    platform.sell(
        "1001", [Line("MUG", 3, "30.00", removed=1), Line("LAMP", 1, "80.00"), Line("TEA", 1, "9", removed=1)]
    )
    assert "0 of 'Tea' left" in store.fails("run", "1001", "--item", "TEA")
    assert [store.json("run", "1001", "--item", sku)["refunds"][0]["status"] for sku in ("LAMP", "MUG")] == [
        "succeeded"
    ] * 2
    refund(store, "1001")
    assert platform.paid() == ["80.00", "10.00", "10.00"]


def test_an_order_that_is_only_partly_paid_leaves_shares_to_a_person(store, platform, sale):
    sale.more = {"totalReceivedSet": {"presentmentMoney": {"amount": "100.00"}}}
    assert "cost between" in store.json("run", "1001", "--item", "LAMP")["refunds"][0]["reasons"][0]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"test": True}, "test order"),
        ({"risk": {"recommendation": "CANCEL", "assessments": []}}, "high-risk"),
        ({"fulfillments": [ON_THE_WAY]}, "is shipped"),
        ({"disputes": [{"status": "NEEDS_RESPONSE"}]}, "disputed"),
        ({"displayFinancialStatus": "AUTHORIZED"}, "unpaid"),
    ],
)
def test_what_shopify_knows_of_an_order_reaches_the_policy(store, platform, sale, fields, why):
    sale.more = fields
    assert why in store.cli("run", "1001").out and platform.paid() == []


def test_a_gift_card_by_any_name_waits_even_past_the_first_page_of_lines(store, platform):
    platform.sell(
        "1001", [*(Line(f"SKU-{n}", 1, "1.00") for n in range(70)), Line("TREAT", 1, "20", is_gift_card=True)]
    )
    assert "gift card" in store.json("run", "1001", "--item", "TREAT")["refunds"][0]["reasons"][0]


def test_a_token_is_kept_and_renewed_when_it_expires_or_is_revoked(store, platform, sale):
    orders = store.desk().orders
    orders.balance("1001"), orders.balance("1001")
    assert platform.tokens_issued == 1
    with patch("time.time", return_value=time.time() + 86_400):
        orders.balance("1001")
    platform.tokens.clear()
    sale.more = {"note": "new"}
    assert orders.balance("1001").order.note == "new" and platform.tokens_issued == 3


def test_an_older_apps_lasting_token_works(store, platform, sale):
    platform.tokens.add("shpat_old")
    store.set(SHOPIFY_CLIENT_ID="", SHOPIFY_CLIENT_SECRET="", SHOPIFY_ACCESS_TOKEN="shpat_old")
    assert refund(store, "1001")["status"] == "succeeded" and platform.tokens_issued == 0


def test_a_page_that_costs_too_much_is_made_smaller(store, platform):
    for number in range(20):
        platform.sell(f"N-{number}", [Line("TEA", 1, "9.00")])
    platform.largest_page = 7
    assert store.json("orders", "sync")["orders"] == 20


def test_doctor_names_each_missing_scope_and_a_refund_does_not_need_the_optional_ones(store, platform, sale):
    platform.scopes = {"read_orders"}
    assert "write_orders" in store.cli("doctor").out and store.cli("doctor").code == 1
    platform.scopes = {"write_orders"}
    assert store.json("doctor")["ok"] and all(
        s in store.cli("doctor").out for s in ("read_all_orders", "read_locations")
    )
    store.policy('[returns]\naddress = "Dock 1"')
    store.json("returns", "received", refund(store, "1001", "--reason-code", "not_wanted")["id"])
    assert platform.paid() == ["123.37"] and not platform.restocked


def test_the_secret_goes_to_no_host_but_shopifys(store, platform):
    store.set(SHOPIFY_SHOP="shop.example.com")
    assert "your-shop.myshopify.com" in store.fails("orders", "show", "1001")


def test_an_order_is_found_behind_pages_of_newer_ones_whose_names_contain_its_own(store, platform, sale):
    for number in range(100100, 100220):
        platform.sell(str(number), mugs_and_a_lamp())
    assert refund(store, "1001", "--item", "MUG")["amount"] == "12.66"
