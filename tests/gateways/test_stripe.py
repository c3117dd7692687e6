"""What is particular to Stripe, through the real SDK."""

import json
import logging

import pytest

from graph.domain.errors import Invalid
from graph.gateways import registry
from graph.gateways.base import Transfer
from graph.settings import Settings
from tests.gateways.stripe_rig import KEY, SECRET, account, error
from tests.gateways.test_contract import HOUR, recover
from tests.loopback import Reply

DISPUTED_CARD, SLOW_CARD = "4000000000000259", "4000000000007726"


@pytest.fixture
def stripe(store):
    with account(store) as stripe:
        yield stripe


def order(store, reference, total="80.00", currency="CNY"):
    header = "order_id,currency,total,status,payment_reference"
    store.load(f"{header}\nA-1,{currency},{total},delivered,{reference}\n", "stripe")


def refund(store, *options):
    case = store.json("run", "A-1", *options)
    if case["refunds"][0]["status"] == "awaiting_approval":
        case = store.json("resume", case["thread"], "--approve")
    return {**case["refunds"][0], "thread": case["thread"]}


def show_as(stripe, kind, **changes):
    def rewrite(request, reply):
        body = json.loads(reply.body)
        for found in body.get("data", [body]):
            if found.get("object") == kind:
                found.update(changes)
        return reply._replace(body=body)

    stripe.rewrite = rewrite


def show_refunds_as(stripe, **changes):
    show_as(stripe, "refund", **changes)


def transfer(reference):
    return Transfer("rf_1", 1000, "CNY", "A-1", "A-1", reference, 8000, 0, "", awaits_reference=False)


def stuck(store):
    (row,) = store.json("payouts", "list")
    return row


def differences(store):
    return [found["kind"] for found in json.loads(store.cli("reconcile", "--json").out)["differences"]]


@pytest.mark.parametrize("field", ["id", "latest_charge"])
def test_a_payment_intent_or_a_charge_is_refunded_under_our_id(store, stripe, field):
    order(store, stripe.charge(8000)[field])
    ours = refund(store)
    (theirs,), (request,) = stripe.get("/refunds")["data"], stripe.sent
    assert (ours["status"], ours["reference"]) == ("succeeded", theirs["id"])
    assert theirs["metadata"] == {"refund_graph_id": ours["id"], "order_id": "A-1"}
    assert request.headers["Idempotency-Key"] == ours["id"] and b"amount=8000" in request.body
    assert "telemetry" not in str(request.headers).lower() and differences(store) == []


def test_a_payment_that_is_not_a_card_is_sent_as_a_charge(store, stripe):
    charge, forward = stripe.charge(8000)["latest_charge"], stripe.forward
    order(store, charge.replace("ch_", "py_"))
    stripe.forward = lambda request: forward(  # the stand-in has only ch_ ids
        request._replace(path=request.path.replace("py_", "ch_"), body=request.body.replace(b"py_", b"ch_"))
    )
    assert refund(store)["status"] == "succeeded" and b"charge=py_" in stripe.sent[0].body


@pytest.mark.parametrize(
    ("currency", "total", "charged", "amount", "sent"),
    [
        ("JPY", "5000", 5000, "1200", 1200),
        ("KWD", "9", 9000, "5.120", 5120),
        ("ISK", "900", 90000, "5", 500),
        ("UGX", "9000", 900000, "5", 500),
        ("MGA", "9000.00", 9000, "500.00", 500),
        ("HUF", "900.00", 90000, "10.45", 1045),
    ],
)
def test_amounts_travel_in_stripes_units_both_ways(store, stripe, currency, total, charged, amount, sent):
    order(store, stripe.charge(charged, currency.lower())["id"], total, currency)
    assert refund(store, "--amount", amount)["status"] == "succeeded"
    assert stripe.refunded() == [sent] and differences(store) == []
    refund(store)
    assert stripe.refunded() == [charged - sent, sent]


@pytest.mark.parametrize(("currency", "total", "amount"), [("KWD", "9", "5.124"), ("MGA", "9000.00", "500.20")])
def test_an_amount_that_stripe_cannot_take_is_never_rounded(store, stripe, currency, total, amount):
    order(store, stripe.charge(9000, currency.lower())["id"], total, currency)
    refund(store, "--amount", amount)
    assert (stuck(store)["status"], stuck(store)["amount"], stripe.sends) == ("awaiting_payout", amount, 0)


@pytest.mark.parametrize(("charged_in", "currency"), [("usd", "CNY"), ("ugx", "UGX")])
def test_a_charge_in_other_money_is_not_refunded(store, stripe, charged_in, currency):
    order(store, stripe.charge(8000, charged_in)["id"], "8000", currency)
    refund(store, "--amount", "5")
    assert "but Stripe charged" in stuck(store)["problem"] and stripe.sends == 0


@pytest.mark.parametrize("reference", ["ch_missing", "pi_missing"])
def test_a_missing_payment_goes_to_a_person(store, stripe, reference):
    order(store, reference)
    ours = refund(store)
    assert "right account" in stuck(store)["problem"] and stripe.sends == 0
    store.json("payouts", "done", ours["id"], "--reference", "bank transfer")
    assert store.statuses() == ["succeeded"]


@pytest.mark.parametrize(
    ("charge", "charged_minor"),
    [
        ({}, 8000),
        ({"amount_captured": 5000}, 5000),
        ({"captured": False, "amount_captured": 0}, 0),
        ({"status": "failed"}, 0),
    ],
)
def test_only_what_was_captured_counts_as_charged(store, stripe, charge, charged_minor):
    order(store, reference := stripe.charge(8000)["latest_charge"])
    show_as(stripe, "charge", **charge)
    assert store.app().gateway("stripe").payment(transfer(reference)).charged_minor == charged_minor
    refund(store)
    assert stripe.refunded() == ([8000] if charged_minor == 8000 else [])


@pytest.mark.parametrize("field", ["amount_captured", "captured", "disputed"])
def test_a_charge_without_a_figure_is_not_refunded(store, stripe, field):
    order(store, stripe.charge(8000)["latest_charge"])
    show_as(stripe, "charge", **{field: None})
    refund(store)
    assert f"`{field}`" in stuck(store)["problem"] and stripe.sends == 0


def test_a_refund_without_its_amount_goes_to_a_person(store, stripe):
    order(store, stripe.charge(8000)["id"])
    show_refunds_as(stripe, amount=None)
    assert refund(store)["status"] == "unknown" and "`amount`" in stuck(store)["problem"]


def test_our_refund_is_found_behind_a_hundred_newer_ones(store, stripe):
    order(store, intent := stripe.charge(8000)["id"])
    stripe.faults = ["lose-reply"]
    refund(store, "--amount", "10")
    for _ in range(105):
        stripe.post("/refunds", payment_intent=intent, amount=1)
    stripe.key_suffix = "-forgotten"
    recover(store, 25 * HOUR)
    assert (store.statuses(), stripe.sends) == (["succeeded"], 1)
    assert differences(store) == ["refunded_elsewhere"] and refund(store)["amount"] == "68.95"


def test_a_replayed_500_goes_to_a_person_and_is_paid_once_when_the_key_expires(store, stripe):
    order(store, stripe.charge(8000)["id"])
    stripe.canned = error(500, type="api_error")
    assert refund(store)["status"] == "unknown"
    stripe.canned = error(500, {"Idempotent-Replayed": "true"}, type="api_error")
    recover(store, HOUR)
    assert stuck(store)["status"] == "unknown" and "may still pay" in stuck(store)["problem"]
    stripe.canned = None
    recover(store, 25 * HOUR)
    assert (store.statuses(), stripe.refunded()) == (["succeeded"], [8000])
    assert len({(request.headers["Idempotency-Key"], request.body) for request in stripe.sent}) == 1


def test_a_slow_answer_times_out_as_unknown(store, stripe):
    order(store, stripe.charge(8000)["id"])
    store.set(REFUND_GRAPH_STRIPE_TIMEOUT=2)
    stripe.faults = ["hold-after"]
    assert (refund(store)["status"], stripe.sends) == ("unknown", 1)


@pytest.mark.parametrize(
    ("answer", "status", "advice"),
    [
        (error(400, code="balance_insufficient"), "approved", "Add funds"),
        (error(401, message=f"Expired API Key provided: {KEY}"), "approved", "STRIPE_API_KEY"),
        (error(403, message=f"The provided key '{KEY}' lacks permissions"), "approved", "write refunds"),
        (error(400, code="charge_not_refundable"), "awaiting_payout", "another way"),
        (error(400, code="charge_already_refunded", message=f"Not with {KEY}."), "failed", "Dashboard"),
        (error(400, type="idempotency_error"), "unknown", "other details"),
    ],
)
def test_a_refusal_stays_visible_and_says_what_to_do(store, stripe, caplog, answer, status, advice):
    caplog.set_level(logging.INFO)
    order(store, stripe.charge(8000)["id"])
    stripe.canned = answer
    refund(store)
    row = stuck(store)
    assert row["status"] == status and advice in row["problem"] and SECRET not in row["problem"] + caplog.text


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (error(429, code="lock_timeout"), "approved"),
        (error(409, code="idempotency_key_in_use"), "unknown"),
        (Reply(200, "<html>"), "unknown"),
        (Reply(200, {}), "unknown"),
        (Reply(502, {"error": "bad gateway"}), "unknown"),
    ],
)
def test_a_passing_fault_is_tried_again(store, stripe, answer, status):
    order(store, stripe.charge(8000)["id"])
    stripe.canned = answer
    assert refund(store)["status"] == status
    stripe.canned = None
    recover(store, HOUR)
    assert (store.statuses(), stripe.refunded()) == (["succeeded"], [8000])


@pytest.mark.parametrize("approved", [True, False])
def test_a_refund_held_for_approval_is_never_sent_again(store, stripe, approved):
    order(store, stripe.charge(8000)["id"])
    stripe.canned = error(403, code="approval_required")
    ours = refund(store)
    stripe.canned = None
    recover(store, 25 * HOUR)
    assert (stuck(store)["status"], stripe.sends) == ("pending", 1) and "Approve it" in stuck(store)["problem"]
    if approved:
        stripe.forward(stripe.sent[0])
    else:
        store.json("payouts", "failed", ours["id"], "--reason", "rejected at Stripe")
    recover(store, 26 * HOUR)
    assert (store.statuses(), stripe.sends) == (["succeeded" if approved else "failed"], 1)


def test_an_open_dispute_stops_the_payment(store, stripe):
    order(store, stripe.charge(8000, card=DISPUTED_CARD)["id"])
    ours = refund(store)
    assert (ours["status"], stripe.sends) == ("failed", 0) and "dispute" in ours["problem"]


def test_a_dispute_that_was_won_does_not(store, stripe):
    order(store, stripe.charge(8000, card=DISPUTED_CARD)["id"])
    (dispute,) = stripe.get("/disputes")["data"]
    stripe.post(f"/disputes/{dispute['id']}", **{"evidence[uncategorized_text]": "winning_evidence"})
    assert refund(store)["status"] == "succeeded"


def test_a_pending_refund_keeps_its_money_until_it_succeeds(store, stripe):
    order(store, stripe.charge(8000, card=SLOW_CARD)["id"])
    assert refund(store)["status"] == "pending" and store.json("run", "A-1")["refunds"] == []
    show_refunds_as(stripe, status="succeeded")
    recover(store, HOUR)
    assert (store.statuses(), stripe.sends) == (["succeeded"], 1)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"status": "requires_action"}, "bank details"),
        ({"status": "pending", "pending_reason": "insufficient_funds"}, "Add funds"),
    ],
)
def test_a_refund_that_waits_for_someone_says_so(store, stripe, changes, advice):
    order(store, stripe.charge(8000)["id"])
    show_refunds_as(stripe, **changes)
    assert refund(store)["status"] == "pending" and advice in stuck(store)["problem"]


def test_a_success_that_later_fails_reopens_the_case(store, stripe):
    order(store, stripe.charge(8000)["id"])
    ours = refund(store)
    assert ours["status"] == "succeeded"
    show_refunds_as(stripe, status="failed", failure_reason="expired_or_canceled_card")
    store.json("recover")
    assert store.json("show", ours["thread"])["status"] == "failed"
    assert "expired_or_canceled_card" in stuck(store)["problem"] and stripe.sends == 1


@pytest.mark.parametrize(("status", "sends"), [("pending", 0), ("failed", 1), ("canceled", 1)])
def test_a_refund_made_elsewhere_counts_unless_it_came_to_nothing(store, stripe, status, sends):
    order(store, intent := stripe.charge(8000)["id"])
    stripe.post("/refunds", payment_intent=intent, amount=1000)
    show_refunds_as(stripe, status=status)
    refund(store, "--amount", "5")
    assert stripe.sends == sends


@pytest.mark.parametrize("kind", ["refunded_elsewhere", "missing_from_ledger", "amount"])
def test_reconcile_finds_a_refund_that_the_ledger_did_not_send(store, stripe, kind):
    order(store, intent := stripe.charge(8000)["id"])
    ours = refund(store, "--amount", "10")
    marked = {"missing_from_ledger": "rf_" + "0" * 23, "amount": ours["id"]}.get(kind)
    metadata = {"metadata[refund_graph_id]": marked, "metadata[order_id]": "A-1"} if marked else {}
    stripe.post("/refunds", payment_intent=intent, amount=2500, **metadata)
    assert kind in differences(store) and refund(store)["amount"] == "45.00"


@pytest.mark.parametrize("mode", ["test", "live"])
def test_doctor_says_test_or_live_and_sends_nothing(store, stripe, mode):
    store.set(STRIPE_API_KEY=f"rk_{mode}_{SECRET}")
    assert f"{mode} mode" in store.cli("doctor").out and stripe.sends == 0


@pytest.mark.parametrize(
    ("name", "value"), [("STRIPE_API_KEY", f"pk_test_{SECRET}"), ("REFUND_GRAPH_STRIPE_API_BASE", "ftp://127.0.0.1")]
)
def test_a_bad_setting_is_named_and_not_quoted(name, value):
    with pytest.raises(Invalid, match=name) as raised:
        registry.connect("stripe", Settings({"STRIPE_API_KEY": KEY, name: value}))
    assert value not in str(raised.value)
