"""One suite that every gateway passes, judged by the service's own record. Each `*_rig.py` beside it joins in."""

import time
from importlib import import_module
from pathlib import Path

import pytest

from graph.gateways import registry
from graph.gateways.base import Result, Transfer
from graph.ledger import refunds
from graph.service import upkeep
from tests.loopback import Raw, Reply, eventually, trickle

NAMES = sorted(path.stem.removesuffix("_rig") for path in Path(__file__).parent.glob("*_rig.py"))
HOUR = 3600
ENDLESS = {
    "body": lambda: Reply(200, trickle("{", " ")),
    "headers": lambda: Raw(trickle(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a")),
    "keep-alives": lambda: Raw(trickle(b"", b"HTTP/1.1 100 Continue\r\n\r\n")),
}


@pytest.fixture(params=NAMES)
def rig(request, store):
    with import_module(f"tests.gateways.{request.param}_rig").rig(store) as rig:
        yield rig


def recover(store, seconds_later):
    """A new process, later. The second pass hears of a refund that the first only got accepted."""
    for extra in (0, 120):
        app = store.app()
        app.books.now = lambda extra=extra: time.time() + seconds_later + extra
        upkeep.recover(app)


def ask_again_if_only_a_person_can_tell(store, rig):
    """Where "not found" proves nothing, it is never sent again. Staff look at the payment service, and start afresh."""
    (refund,) = store.json("refunds", "list")
    if registry.declared(refund["gateway"]).proves_absence or refund["status"] != "unknown":
        return []
    assert refund["needs_person"] and (rig.paid(), rig.proxy.sends) == ([], 1)
    store.json("payouts", "failed", refund["id"], "--reason", "The payment service has no such refund.")
    store.json("resume", store.json("run", "A-1001")["thread"], "--approve")
    return ["failed"]


def test_a_refund_is_paid_and_can_be_found(store, rig):
    case = store.json("run", "A-1001")
    assert "sandbox" not in case["reply"]
    recover(store, 120)
    assert (store.statuses(), rig.paid(), rig.proxy.sends) == (["succeeded"], ["80.00"], 1)
    app = store.app()
    with app.books.database.read() as connection:
        refund = refunds.get(connection, case["refunds"][0]["id"])
    gateway, transfer = app.gateway(refund.gateway), Transfer.of(refund)
    assert gateway.find(transfer).result == Result.SUCCEEDED
    assert gateway.find(transfer._replace(id="rf_" + "0" * 23)).result == Result.ABSENT
    assert gateway.checks_payment == (gateway.payment(transfer) is not None)
    assert store.json("reconcile")["differences"] == []


def test_partial_refunds_add_up(store, rig):
    for amount in ("10.01", "289.99"):
        store.json("resume", store.json("run", "A-1002", "--amount", amount)["thread"], "--approve")
        recover(store, 120)
    assert sorted(rig.paid()) == ["10.01", "289.99"] and store.statuses() == ["succeeded"] * 2


@pytest.mark.parametrize("hours_later", [0.05, 25])
@pytest.mark.parametrize("fault", ["lose-reply", "lose-request", "500-after", "500-before", "429"])
def test_it_pays_exactly_once_through_a_fault(store, rig, fault, hours_later):
    rig.proxy.faults = [fault]
    case = store.json("run", "A-1001")
    assert case["refunds"][0]["status"] in (("approved", "unknown") if fault == "429" else ("unknown",))
    assert rig.proxy.sends == 1, "a client retried behind our back"
    assert "We have refunded" not in case["reply"] and store.json("run", "A-1001")["refunds"] == []
    rig.proxy.key_suffix = "-forgotten" * (hours_later > 24)
    recover(store, hours_later * HOUR)
    earlier = ask_again_if_only_a_person_can_tell(store, rig)
    assert (store.statuses(), rig.paid()) == ([*earlier, "succeeded"], ["80.00"])


@pytest.mark.parametrize("step", ["hold-before", "hold-after"])
@pytest.mark.slow
def test_it_pays_exactly_once_after_a_kill_and_a_restart_a_day_later(store, rig, step):
    rig.proxy.faults = [step]
    process = store.spawn("run", "A-1001")
    assert rig.proxy.holding.wait(120)
    process.kill()
    process.wait()
    rig.proxy.release.set()
    rig.proxy.key_suffix = "-forgotten"
    recover(store, 25 * HOUR)
    earlier = ask_again_if_only_a_person_can_tell(store, rig)
    assert (store.statuses(), rig.paid()) == ([*earlier, "succeeded"], ["80.00"])


@pytest.mark.parametrize("endless", ENDLESS)
@pytest.mark.slow
def test_an_answer_without_an_end_is_cut_off_and_the_refund_is_paid_once(store, rig, endless):
    thread = store.json("run", "A-1002")["thread"]
    store.set(**{f"REFUND_GRAPH_{name.upper()}_TIMEOUT": 1.5 for name in NAMES})
    rig.proxy.rewrite = lambda request, reply: ENDLESS[endless]() if rig.proxy.sends else reply
    (refund,) = store.json("resume", thread, "--approve")["refunds"]
    assert refund["status"] == "unknown" and store.json("recover")["unfinished"] == [refund["id"]]
    assert eventually(lambda: len(rig.proxy.ended) >= 2), "the connections were left open"
    rig.proxy.rewrite = lambda request, reply: reply
    recover(store, HOUR)
    assert (store.statuses(), rig.paid(), rig.proxy.sends) == (["succeeded"], ["300.00"], 1)


def test_what_stays_unknown_goes_to_a_person(store, rig):
    rig.proxy.faults = ["lose-reply"]
    (refund,) = store.json("run", "A-1001")["refunds"]
    rig.proxy.down = True
    for hour in (1, 2):
        recover(store, hour * HOUR)
    assert [(r["status"], r["needs_person"]) for r in store.json("payouts", "list")] == [("unknown", True)]
    store.json("payouts", "done", refund["id"], "--reference", "seen in the dashboard")
    assert (store.statuses(), rig.paid(), rig.proxy.sends) == (["succeeded"], ["80.00"], 1)


def test_a_rejected_key_keeps_the_refund_visible_and_leaks_nothing(store, rig):
    thread = store.json("run", "A-1002")["thread"]
    assert store.json("doctor")["ok"] and rig.paid() == []
    rig.reject_key(True)
    shown = store.cli("resume", thread, "--approve").out + store.cli("doctor").out
    (stuck,) = store.json("payouts", "list")
    assert "recover" in stuck["problem"] and "executed" not in shown and store.cli("doctor").code == 1
    assert rig.secret not in shown + stuck["problem"]
    assert not store.holds(rig.secret)
    rig.reject_key(False)
    recover(store, HOUR)
    assert (store.statuses(), rig.paid(), store.json("payouts", "list")) == (["succeeded"], ["300.00"], [])


def test_a_refund_made_elsewhere_stops_the_payment_where_the_service_can_tell(store, rig):
    thread = store.json("run", "A-1002")["thread"]
    if rig.refund_elsewhere is None:
        app = store.app()
        with app.books.database.read() as connection:
            (refund,) = refunds.of_thread(connection, thread)
        assert app.gateway(refund.gateway).payment(Transfer.of(refund)) is None
        return
    rig.proxy.faults = ["429"]  # so that it comes between the approval and the send
    store.json("resume", thread, "--approve")
    rig.refund_elsewhere("A-1002", "50.00")
    (refund,) = store.json("recover")["refunds"]
    assert refund["status"] == "failed" and "only ¥250.00 left" in refund["problem"] and rig.proxy.sends == 1
    assert store.json("run", "A-1002")["refunds"][0]["amount"] == "250.00"
