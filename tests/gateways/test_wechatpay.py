"""Where WeChat Pay differs from the contract that every gateway passes."""

import pytest

from graph.domain.errors import Invalid
from tests.gateways.wallets import after_recovery, beijing, differences, request
from tests.gateways.wechatpay_rig import KEY_ID, REFUNDS, TRANSACTIONS, failure, wechat_behind_a_proxy
from tests.loopback import Reply, free_port


@pytest.fixture
def wechat(store):
    with wechat_behind_a_proxy(store) as wechat:
        yield wechat


@pytest.mark.parametrize("status", ["PROCESSING", "SUCCESS"])
def test_the_reply_only_means_accepted(store, wechat, status):
    wechat.accepts_as, wechat.ends_as = status, "PROCESSING"
    assert request(store)["status"] == after_recovery(store)["status"] == "pending"
    wechat.ends_as = "SUCCESS"
    assert (after_recovery(store)["status"], wechat.proxy.sends) == ("succeeded", 1)


def test_the_same_request_is_sent_again_with_the_original_total(store, wechat):
    wechat.scripted = [failure(500, "SYSTEM_ERROR")]
    refund = request(store, "A-1002", "--amount", "10.01")
    assert (refund["status"], after_recovery(store)["status"]) == ("unknown", "pending")
    sent = {"transaction_id": TRANSACTIONS["A-1002"], "out_refund_no": refund["id"], "reason": "商家退款"}
    assert wechat.received == [{**sent, "amount": {"refund": 1001, "total": 30000, "currency": "CNY"}}] * 2


def test_an_order_without_a_transaction_id_goes_by_its_own_number(store, wechat):
    store.load("order_id,currency,total,status\nB-1,CNY,9.00,delivered\n", "wechatpay")
    assert request(store, "B-1")["status"] == "failed"
    assert wechat.received[0]["out_trade_no"] == "B-1" and "transaction_id" not in wechat.received[0]


def test_another_currency_is_never_sent(store, wechat):
    store.load("order_id,currency,total,status\nB-1,USD,9.00,delivered\n", "wechatpay")
    assert (request(store, "B-1")["status"], wechat.received) == ("awaiting_payout", [])


def test_an_abnormal_refund_needs_a_person_and_keeps_the_money_reserved(store, wechat):
    wechat.ends_as = "ABNORMAL"
    request(store)
    refund = after_recovery(store)
    assert (refund["status"], refund["needs_person"]) == ("pending", True) and "console" in refund["problem"]
    assert store.json("run", "A-1001")["refunds"] == []
    wechat.ends_as = "SUCCESS"
    assert (after_recovery(store)["status"], store.json("payouts", "list")) == ("succeeded", [])


def test_a_closed_refund_has_failed_and_a_new_one_takes_a_new_number(store, wechat):
    wechat.ends_as = "CLOSED"
    first = request(store)
    refund = after_recovery(store)
    assert (refund["status"], refund["needs_person"]) == ("failed", True)
    wechat.refunds.clear()
    assert request(store)["id"] == wechat.received[1]["out_refund_no"] != first["id"]


@pytest.mark.parametrize(
    ("answer", "status", "needs_person", "words"),
    [
        (failure(403, "NOT_ENOUGH"), "approved", True, "Top it up, then run `refund-graph recover`"),
        (failure(403, "NO_AUTH"), "approved", True, "refund-graph recover"),
        (failure(429, "FREQUENCY_LIMITED"), "unknown", False, "FREQUENCY_LIMITED"),
        (failure(400, "INVALID_REQUEST", "频率限制，请降低申请频率再重试"), "unknown", False, "no clear result"),
        ((200, {"status": "SUCCESS"}), "unknown", True, "`amount.refund`"),
        (failure(400, "INVALID_REQUEST", "订单已超过退款期限"), "awaiting_payout", True, "window has closed"),
        (failure(403, "USER_ACCOUNT_ABNORMAL"), "awaiting_payout", True, "buyer's account"),
        (failure(400, "INVALID_REQUEST", "订单已全额退款"), "failed", True, "订单已全额退款"),
        (failure(400, "SOMETHING_NEW"), "unknown", True, "SOMETHING_NEW"),
        ((200, {"status": "SOMETHING_NEW"}), "unknown", False, "SOMETHING_NEW"),
    ],
)
def test_each_refusal_says_what_to_do(store, wechat, answer, status, needs_person, words):
    wechat.scripted = [answer]
    refund = request(store)
    assert (refund["status"], refund["needs_person"]) == (status, needs_person) and words in refund["problem"]
    if status == "approved":
        assert (after_recovery(store)["status"], wechat.paid()) == ("pending", ["80.00"])


@pytest.mark.parametrize("accepted", [True, False])
def test_after_a_429_it_asks_before_it_sends_again(store, wechat, accepted):
    if accepted:
        limited = Reply(*failure(429, "FREQUENCY_LIMITED"))
        wechat.proxy.rewrite = lambda request, reply: limited if request.path == REFUNDS else reply
    else:
        wechat.scripted = [failure(429, "FREQUENCY_LIMITED")]
    assert request(store)["status"] == "unknown"
    store.cli("recover")
    assert (after_recovery(store)["status"], wechat.paid()) == ("succeeded", ["80.00"])
    assert wechat.proxy.sends == (1 if accepted else 2)


@pytest.mark.parametrize(("signer", "key_id"), [("stranger", KEY_ID), (None, KEY_ID), ("platform", "7132D72A")])
def test_an_unverified_success_is_unknown_and_fetches_no_certificate(store, wechat, signer, key_id):
    wechat.signs_as, wechat.key_id = signer, key_id
    assert "WECHATPAY_PUBLIC_KEY_FILE" in request(store)["problem"]
    assert after_recovery(store)["status"] == "unknown"
    wechat.signs_as, wechat.key_id = "platform", KEY_ID
    assert (after_recovery(store)["status"], wechat.proxy.sends) == ("succeeded", 1)
    assert all(path.startswith(REFUNDS) for path in wechat.paths)


def test_a_404_from_something_else_does_not_mean_absent(store, wechat):
    wechat.proxy.rewrite = lambda request, reply: Reply(404, "<html>")
    assert (request(store)["status"], after_recovery(store)["status"], wechat.proxy.sends) == ("unknown", "unknown", 1)


def test_a_time_out_is_unknown_and_a_refused_connection_is_not(store, wechat):
    store.set(REFUND_GRAPH_WECHATPAY_TIMEOUT=0.3)
    wechat.proxy.faults = ["hold-after"]
    assert request(store)["status"] == "unknown"
    store.set(REFUND_GRAPH_WECHATPAY_API_BASE=f"http://127.0.0.1:{free_port()}")
    assert request(store, "A-1002")["status"] == "approved"


def test_connecting_calls_nothing_and_check_tries_both_keys(store, wechat):
    gateway = store.app().gateway("wechatpay")
    assert wechat.paths == [] and "live" in gateway.check().say("en") and wechat.received == []
    wechat.signs_as = "stranger"
    with pytest.raises(Invalid, match="WECHATPAY_PUBLIC_KEY_FILE"):
        gateway.check()
    store.set(WECHATPAY_PRIVATE_KEY_FILE="missing.pem")
    with pytest.raises(Invalid, match="WECHATPAY_PRIVATE_KEY_FILE"):
        store.app().gateway("wechatpay")


def test_reconcile_compares_the_ledger_with_a_bill(store, wechat):
    one, two, three = (request(store, "A-1002", "--amount", amount)["id"] for amount in ("10", "20", "30"))
    store.cli("recover")

    def bill(refunds):
        trade = f"`{TRANSACTIONS['A-1002']},`A-1002"
        return (
            "交易时间,微信订单号,商户订单号,交易状态,货币种类,商户退款单号,退款状态,订单金额,申请退款金额\n"
            f"`{beijing(-60)},{trade},`SUCCESS,`CNY,`0,`,`300.00,`0.00\n"
        ) + "".join(f"`{beijing(5)},{trade},`REFUND,`CNY,`{n},`SUCCESS,`0.00,`{yuan}\n" for n, yuan in refunds.items())

    assert differences(store, bill({one: "10.00", two: "20.00", three: "30.00"})) == set()
    assert differences(store, bill({one: "10.00", two: "21.00", "console-1": "7.00"})) == {
        ("amount", two),
        ("status", three),
        ("missing_from_ledger", "console-1"),
    }
