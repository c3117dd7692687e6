from decimal import Decimal

import pytest

from tests.gateways.faults import FaultProxy
from tests.platforms.sales import Line, Refund
from tests.platforms.woocommerce import WooCommerce
from tests.platforms.work import recover_later, refund

pytestmark = pytest.mark.parametrize("platform", [WooCommerce], indirect=True, ids=[""])


@pytest.mark.parametrize(("processor", "paid"), [("declines", []), ("loses its reply", ["123.37"])])
def test_a_failure_is_never_sent_again_since_it_may_have_been_paid(store, platform, sale, processor, paid):
    platform.processor = processor
    made = refund(store, "1001")
    platform.processor = "pays"
    later = recover_later(store, 30 * 86_400)
    assert (later["status"], later["needs_person"], later["problem"]) == ("unknown", True, made["problem"])
    assert (
        "processor's own dashboard" in made["problem"]
        and platform.paid() == paid
        and store.json("run", "1001")["refunds"] == []
    )


def test_one_that_the_processor_paid_is_entered_again_when_staff_say_so(store, platform, sale):
    platform.processor = "loses its reply"
    store.json("payouts", "done", refund(store, "1001", "--item", "LAMP")["id"], "--reference", "re_1")
    assert platform.paid() == ["80.00"] and [(each.amount, each.statuses) for each in sale.refunds] == [(80, [])]
    assert store.json("reconcile")["differences"] == []


def test_one_that_is_listed_while_the_processor_is_asked_is_not_yet_paid(store, platform, sale):
    platform.processor = "declines"
    made = refund(store, "1001", "--item", "LAMP")
    sale.refunds.append(Refund(Decimal(80), f"Refund {made['id']}", is_finished=False))
    assert recover_later(store)["status"] == "unknown" and store.json("orders", "show", "1001")["refunded"] == "0.00"
    assert "still asking" in store.fails("payouts", "failed", made["id"], "--reason", "declined")
    sale.refunds.clear()
    store.json("payouts", "failed", made["id"], "--reason", "declined")
    assert store.json("orders", "show", "1001")["refundable"] == "123.37"


def test_a_refund_is_found_past_the_first_page(store, platform, sale):
    refund(store, "1001", "--item", "LAMP")
    sale.refunds += [Refund(Decimal("0.01")) for _ in range(120)]
    assert "no such refund" not in store.cli("reconcile").out
    assert store.json("orders", "show", "1001")["refundable"] == "42.17"


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"status": "processing", "date_paid_gmt": None}, "unpaid"),
        ({"status": "processing"}, "paid"),
        ({"status": "on-hold"}, "unpaid"),
        ({"status": "trash"}, "unknown"),
    ],
)
def test_statuses(store, platform, sale, fields, status):
    sale.more = fields
    assert store.json("orders", "show", "1001")["status"] == status


def test_a_fee_is_no_items_and_a_missing_figure_is_an_error(store, platform):
    fee = {"id": 9, "total": "3.00", "total_tax": "0.00"}
    sale = platform.sell("1001", [Line("TEA", 1, "9.00")], more={"total": "12.00", "fee_lines": [fee]})
    assert store.desk().orders.quote("1001", items={"TEA": 1}).amount.plain == "9.00"
    platform.sell("1002", sale.lines, more={"refunds": None})
    assert "`refunds` cannot be read" in store.fails("run", "1002")


def test_doctor_names_a_key_that_cannot_write_and_an_address_in_the_clear(store, platform):
    assert store.json("doctor")["ok"]
    platform.may_write = False
    assert "Read/Write" in store.cli("doctor").out and store.cli("doctor").code == 1
    store.set(WOOCOMMERCE_URL="http://shop.example")
    assert "must start with https://" in store.cli("doctor").out


def test_an_error_on_one_orders_refunds_does_not_stop_the_sync(store, platform, sale):
    platform.refund_there(sale, "3.00")
    with FaultProxy(platform.url, lambda request: "/refunds" in request.path) as proxy:
        store.set(**platform.settings(proxy.url))
        proxy.faults = ["500-before"]
        assert store.json("orders", "sync")["orders"] == 1 and not proxy.faults
    assert store.desk().search.find("1001").orders[0].refundable_minor == 120_37
