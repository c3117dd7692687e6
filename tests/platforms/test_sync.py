"""`orders sync`, and orders that came from a file before."""

import time

import pytest

from tests.loopback import eventually
from tests.platforms.sales import BUYER, Line
from tests.platforms.work import refund
from tests.web.served import Served

COLUMNS = "order_id,customer,currency,total,shipping,status,sku,quantity,line_total\n"
EXPORT = f"{COLUMNS}1001,{BUYER},CNY,123.37,5.41,delivered,MUG,3,37.96\n1001,,,,,,LAMP,1,80\n"


def sell(platform, count, seconds_apart):
    start = int(time.time()) - 86_400
    return [
        platform.sell(f"N-{n}", [Line("TEA", 1, "9.00")], changed_at=start + n * seconds_apart) for n in range(count)
    ]


def sync(store):
    (shop,) = store.json("orders", "sync")["shops"]
    return shop["added"], shop["changed"]


@pytest.mark.parametrize("seconds_apart", [0, 1])
def test_every_order_is_read_once_even_if_some_change_meanwhile(store, platform, seconds_apart):
    sales = sell(platform, 350, seconds_apart)
    platform.before_answering = lambda: len(platform.requests) == 3 and [platform.touch(sale) for sale in sales[:7]]
    assert sync(store) == (350, 0)
    platform.requests.clear()
    platform.refund_there(sales[200], "4.00")
    assert sync(store) == (0, 1) and len(platform.requests) <= 2


def test_a_sync_that_is_cut_off_goes_on_from_where_it_was(store, platform):
    sell(platform, 320, 1)
    platform.before_answering = lambda: setattr(platform, "rejecting", len(platform.requests) > 2)
    assert "refused" in store.fails("orders", "sync")
    platform.before_answering, platform.rejecting = lambda: None, False
    assert "not all orders" in store.cli("doctor").out
    added, changed = sync(store)
    assert (added, changed) in ((121, 0), (220, 0)) and "synced at" in store.cli("doctor").out


def test_an_order_that_cannot_be_read_hides_no_other(store, platform, sale):
    platform.sell("1002", [Line("TEA", 1, "9.00")], currency="XXX")
    (shop,) = store.json("orders", "sync")["shops"]
    assert shop["added"] == 1 and "1002 was left out" in shop["warnings"][0]


@pytest.mark.slow
def test_serve_syncs_by_itself_and_a_reviewer_hears_what_changed(store, platform, sale):
    store.policy("automatic = false")
    store.json("run", "1001")
    platform.refund_there(sale, "80.00")
    Served(store)
    assert "43.37" in eventually(lambda: store.json("pending")[0]["problem"])


@pytest.mark.parametrize("shop", ["default", "mine", "the platform's"])
def test_an_order_from_an_export_keeps_its_refunds_and_is_one_order(store, platform, sale, shop):
    flags = ["--shop", platform.name if shop == "the platform's" else shop]
    store.set(**dict.fromkeys(platform.settings(), ""))
    store.load(EXPORT, "manual", *flags)
    store.json("payouts", "done", refund(store, "1001", "--item", "LAMP")["id"], "--reference", "T-1")
    store.set(**platform.settings())
    assert sync(store) == (0, 1) and store.load(EXPORT, "manual", *flags)["orders"] == 0
    assert "0 of 'Lamp' left" in store.fails("run", f"{platform.name}:1001", "--item", "LAMP")
    platform.refund_there(sale, "30.00")  # too little to be the lamp's, which was never entered there
    assert refund(store, "1001")["gateway"] == platform.name and platform.paid() == ["13.37"]


def test_an_export_after_the_platform_makes_no_second_order_even_once_that_is_disconnected(store, platform, sale):
    refund(store, "1001", "--item", "LAMP")
    assert "keeps them current: 1" in store.cli("orders", "import", store.file(EXPORT)).out
    store.set(**dict.fromkeys(platform.settings(), ""))
    assert store.load(EXPORT, "manual")["refundable"] == {"CNY": "43.37"}
    assert store.json("orders", "show", "1001")["refundable"] == "43.37"


def test_another_shops_order_with_the_same_number_stays_apart(store, platform, sale):
    store.load(EXPORT.replace(BUYER, "stranger@example.com"), "manual")
    assert sync(store) == (1, 0) and "More than one shop" in store.fails("run", "1001")


def test_an_erased_customer_stays_erased(store, platform, sale):
    sync(store)
    store.json("prune", "--customer", BUYER)
    platform.refund_there(sale, "1.00")
    sync(store)
    assert store.json("orders", "show", "1001")["customer"].startswith("erased-") and not store.holds(BUYER)


def test_with_no_platform_it_says_what_to_set(store):
    assert "WOOCOMMERCE_URL" in store.fails("orders", "sync")


def test_what_may_be_the_same_order_under_another_address_waits_for_a_person(store, platform, sale):
    store.load(EXPORT.replace(BUYER, "typo@example.com"), "manual")
    store.json("payouts", "done", refund(store, "default:1001", "--item", "LAMP")["id"], "--reference", "T-1")
    (again,) = store.json("run", f"{platform.name}:1001", "--item", "LAMP")["refunds"]
    assert "Up to ¥80.00 may have gone back" in again["reasons"][0] and platform.paid() == []


def test_two_orders_with_one_number_are_named(store, platform, sale):
    platform.sell("1001", [Line("TEA", 1, "9.00")])
    assert "Two orders have the number" in store.cli("orders", "sync").out
