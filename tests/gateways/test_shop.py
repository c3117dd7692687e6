"""The shop's own back end, beyond the contract."""

import socket
import sys
import threading
import time

import pytest

from graph.gateways.base import Transfer
from graph.service import upkeep
from tests.gateways.shop_rig import OMITTED, SECRET, shop_behind_a_proxy
from tests.gateways.test_contract import ENDLESS
from tests.loopback import Reply, eventually, free_port
from tests.store import ROOT


@pytest.fixture
def served(store):
    with shop_behind_a_proxy(store) as pair:
        yield pair


@pytest.fixture
def shop(served):
    return served[0]


@pytest.fixture
def unsent(store, served):
    """The shop, with an approved refund of ¥300 that it has turned away for now."""
    served[1].faults = ["429"]
    assert (
        store.json("resume", store.json("run", "A-1002")["thread"], "--approve")["refunds"][0]["status"] == "approved"
    )
    return served[0]


def test_the_example_back_end_works_as_the_docs_say(store):
    port = free_port()
    store.set(REFUND_GRAPH_SHOP_URL=f"http://127.0.0.1:{port}", REFUND_GRAPH_SHOP_SECRET=SECRET)
    store.spawn(port, command=[sys.executable, str(ROOT / "examples/shop_backend.py")])
    with socket.socket() as probe:
        eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
    assert store.cli("run", "#a-1001").out.endswith("[system] Refund executed → A-1001 ¥80.00\n")
    assert store.json("orders", "show", "A-1001")["refunded"] == "80.00"
    assert store.json("reconcile") == {"checked": 1, "differences": []}


def test_the_store_is_real_and_orders_come_from_the_shop(store, shop):
    store.fails("run", "ORD-001")
    store.fails("demo", "reset")
    shop.changes = {"items": [{"sku": "MUG", "item": "Mug", "quantity": 4, "unit_price": 25}], "ordered_at": ""}
    assert store.json("run", "--message", "please refund one mug from a-1001")["refunds"][0]["amount"] == "20.00"


@pytest.mark.parametrize("changes", [{"total": "-1"}, {"total": 1.005}, {"currency": None}, {"order_id": "OTHER"}])
def test_an_order_that_cannot_be_trusted_is_refused(store, shop, changes):
    shop.changes = changes
    store.fails("run", "A-1001")
    assert shop.payments == []


MUGS = {"sku": "MUG", "quantity": 2, "unit_price": "15.00"}
LAMP = {"sku": "LAMP", "quantity": 1, "unit_price": "30.00"}


@pytest.mark.parametrize("absent", [OMITTED, None, "", " "], ids=["omitted", "null", "empty", "blank"])
@pytest.mark.parametrize("field", ["refunded", "total", "status", "shipping"])
def test_a_missing_figure_is_an_error_that_names_it(store, shop, field, absent):
    shop.changes = {"items": [MUGS, LAMP], field: absent, f"{field}_amount": "80.00"}
    assert f"`{field}` cannot be read: it is missing" in store.fails("run", "A-1001") and shop.payments == []


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"refunded": False}, "refunded"),
        ({"refunded": "yes"}, "refunded"),
        ({"fees": "-1"}, "fees"),
        ({"items": [LAMP, {"sku": "MUG", "qty": 2, "unit_price": 15}]}, "items.1.quantity"),
        ({"items": [{"title": "Mug", "quantity": 2}]}, "items.0.sku"),
        ({"items": [{**MUGS, "refunded": 15}]}, "items.0.refunded"),
        ({"items": [{**MUGS, "line_total": "1.005"}]}, "items.0.line_total"),
    ],
)
def test_a_figure_that_cannot_be_read_is_named(store, shop, changes, field):
    shop.changes = changes
    assert f"`{field}`" in store.fails("run", "A-1001") and shop.payments == []


def test_a_figure_that_goes_missing_before_the_send_stops_it(store, unsent):
    unsent.changes = {"refunded": OMITTED}
    store.cli("recover")
    assert "`refunded`" in store.json("payouts", "list")[0]["problem"] and unsent.payments == []


def test_fees_line_totals_and_refunded_units_are_read(store, shop):
    shop.changes = {"fees": 12, "shipping": 18, "items": [{**MUGS, "line_total": "20.00", "refunded": 1}, LAMP]}
    order = store.app().gateway("shop").order("A-1001")
    assert (order.fees_minor, order.shipping_minor, order.unplaced_minor) == (1200, 1800, 0)
    assert [(item.price_minor, item.refunded) for item in order.items] == [(2000, 1), (3000, 0)]
    shop.changes["items"] = [MUGS, LAMP]
    assert store.app().gateway("shop").order("A-1001").unplaced_minor == 1000


def test_the_payment_holds_the_fresh_order_under_the_refunds_own_key(store, shop):
    shop.changes = {"status": "unpaid", "total": "60.00", "customer": "someone else"}
    transfer = Transfer("rf_1", 1000, "CNY", "A-1001", "#woo:A-1001", None, 8000, 0, "", awaits_reference=False)
    order = store.app().gateway("shop").payment(transfer).order
    assert (order.key, order.status, order.total_minor) == ("#woo:A-1001", "unpaid", 6000)
    assert order.customer == "someone else"


@pytest.mark.parametrize(
    "changes", [{"order_id": "OTHER"}, {"currency": "USD"}, {"status": "unpaid"}, {"status": "odd"}, {"total": "100"}]
)
def test_an_order_that_changed_before_the_send_is_not_paid(store, unsent, changes):
    unsent.changes = changes
    store.cli("recover")
    assert unsent.payments == [] and len(store.json("payouts", "list")) == 1


def test_an_order_that_has_vanished_stops_the_send_for_a_person(store, unsent):
    del unsent.totals["A-1002"]
    store.cli("recover")
    assert "no longer has order A-1002" in store.json("payouts", "list")[0]["problem"] and unsent.payments == []


def test_a_refusal_that_says_it_has_the_refund_is_not_taken_for_unpaid(store, served):
    shop, proxy = served
    proxy.rewrite = lambda request, reply: Reply(422, reply.body) if request.method == "POST" else reply
    assert store.json("run", "A-1001")["refunds"][0]["status"] == "unknown"
    assert "Refund executed" in store.cli("recover").out and len(shop.payments) == 1


def test_an_unanswered_request_is_given_time_before_it_is_sent_again(store, served):
    shop, proxy = served
    proxy.faults = ["lose-request"]
    store.set(REFUND_GRAPH_SHOP_TIMEOUT=600)
    (refund,) = store.json("run", "A-1001")["refunds"]
    assert store.json("recover")["refunds"][0]["status"] == "unknown" and proxy.sends == 1
    shop.pay("A-1001", "80.00", refund["id"])  # it was only slow
    assert "Refund executed" in store.cli("recover").out and len(shop.payments) == 1


@pytest.mark.parametrize("endless", ENDLESS)
def test_an_order_that_trickles_is_given_up(store, served, endless):
    served[1].rewrite = lambda request, reply: ENDLESS[endless]()
    store.set(REFUND_GRAPH_SHOP_TIMEOUT=0.3)
    assert "REFUND_GRAPH_SHOP_TIMEOUT" in store.fails("run", "A-1001")


def test_a_request_does_not_leave_after_it_was_given_up(store, served, monkeypatch):
    given_up, look_up, proxy = threading.Event(), socket.getaddrinfo, served[1]
    asked = []
    proxy.answer = asked.append

    def slow_look_up(*arguments):
        given_up.wait(60)
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", slow_look_up)
    store.set(REFUND_GRAPH_SHOP_TIMEOUT=0.3)
    store.fails("run", "A-1001")
    given_up.set()
    assert eventually(lambda: proxy.ended, 10) and asked == []


def test_a_dispute_while_the_approval_waited_stops_the_payment(store, shop):
    thread = store.json("run", "A-1002")["thread"]
    shop.changes = {"status": "disputed"}
    assert "now disputed" in store.fails("resume", thread, "--approve") and shop.payments == []


def test_pending_keeps_the_money_reserved_until_the_shop_says(store, shop):
    shop.status = "pending"
    assert "has not finished" in store.json("run", "A-1001")["reply"]
    assert store.json("orders", "show", "A-1001")["refundable"] == "0.00"
    shop.status = "succeeded"
    store.json("recover")
    assert store.statuses() == ["succeeded"]


def test_a_late_failure_reopens_the_case_and_can_be_paid_by_hand(store, shop):
    case = store.json("run", "A-1001")
    shop.status, shop.reports_refunds = "failed", False
    result = store.cli("reconcile")
    assert result.code == 1 and "Ledger: paid. Gateway: failed" in result.out
    assert store.json("show", case["thread"])["status"] == "failed"
    (failed,) = store.json("payouts", "list")
    store.json("payouts", "done", failed["id"], "--reference", "bank transfer 7")
    assert store.statuses() == ["failed", "succeeded"] and store.json("show", case["thread"])["status"] == "done"
    assert store.json("orders", "show", "A-1001")["refundable"] == "0.00"


def test_sending_stops_after_five_tries(store, served):
    served[1].faults = ["500-before"] * 9
    store.json("run", "A-1001")
    app = store.app()
    for hour in range(1, 9):
        app.books.now = lambda hour=hour: time.time() + hour * 3600
        upkeep.recover(app)
    assert served[1].sends == 5 and store.json("payouts", "list")[0]["status"] == "unknown"


def test_reconcile_finds_a_refund_made_elsewhere(store, shop):
    store.json("resume", store.json("run", "A-1002", "--amount", "100")["thread"], "--approve")
    shop.pay("A-1002", "30.00")
    assert "¥30.00 was refunded elsewhere" in store.cli("reconcile").out
    assert store.json("reconcile")["differences"] == []
