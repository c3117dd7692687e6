"""Where Alipay differs from the contract that every gateway passes."""

import pytest

from graph.domain.errors import Invalid
from tests.gateways import wallets
from tests.gateways.alipay_rig import SUCCESS, TRADES, alipay_behind_a_proxy, failure
from tests.gateways.test_contract import recover
from tests.gateways.wallets import after_recovery, beijing, differences, request
from tests.loopback import Reply, free_port


@pytest.fixture
def alipay(store):
    with alipay_behind_a_proxy(store) as alipay:
        yield alipay


def test_code_10000_is_not_success_and_the_same_request_is_sent_again(store, alipay):
    alipay.scripted = [{**SUCCESS, "fund_change": "N"}, SUCCESS]
    refund = request(store)
    assert refund["status"] == "unknown"
    recover(store, 60)
    sent = {"trade_no": TRADES["A-1001"], "out_request_no": refund["id"], "refund_amount": "80.00"}
    assert alipay.received == [{**sent, "refund_reason": "商家退款"}] * 3 and store.statuses() == ["succeeded"]


def test_an_order_without_a_trade_number_goes_by_its_own_number(store, alipay):
    store.load("order_id,currency,total,status\nB-1,CNY,9.00,delivered\n", "alipay")
    assert request(store, "B-1")["status"] == "failed"
    assert alipay.received[0]["out_trade_no"] == "B-1" and "trade_no" not in alipay.received[0]


def test_another_currency_is_never_sent(store, alipay):
    store.load("order_id,currency,total,status\nB-1,USD,9.00,delivered\n", "alipay")
    assert (request(store, "B-1")["status"], alipay.received) == ("awaiting_payout", [])


@pytest.mark.parametrize(
    ("answer", "status", "needs_person", "words"),
    [
        (failure("ACQ.SELLER_BALANCE_NOT_ENOUGH"), "approved", True, "Top it up, then run `refund-graph recover`"),
        (failure("isv.insufficient-isv-permissions", "40006"), "approved", True, "refund-graph recover"),
        (failure("isv.app-call-limited", "40005"), "approved", False, "later"),
        (failure("ACQ.REFUND_CHARGE_ERROR"), "unknown", False, "no clear result"),
        ({**SUCCESS, "fund_change": "Y"}, "succeeded", True, "`refund_fee`"),
        (failure("ACQ.TRADE_HAS_FINISHED"), "awaiting_payout", True, "window has closed"),
        (failure("ACQ.BUYER_NOT_EXIST"), "awaiting_payout", True, "buyer's account"),
        (failure("ACQ.TRADE_HAS_CLOSE"), "failed", True, "earlier refunds"),
        (failure("ACQ.SYSTEM_ERROR"), "unknown", False, "no clear result"),
        (failure("isp.unknow-error", "20000"), "unknown", False, "no clear result"),
        (failure("ACQ.SOMETHING_NEW"), "unknown", True, "ACQ.SOMETHING_NEW"),
    ],
)
def test_each_refusal_says_what_to_do(store, alipay, answer, status, needs_person, words):
    alipay.scripted = [answer]
    refund = request(store)
    assert (refund["status"], refund["needs_person"]) == (status, needs_person) and words in refund["problem"]
    if status == "approved":
        assert after_recovery(store)["status"] == "succeeded"


def test_a_429_is_not_alipays_word_that_nothing_was_paid(store, alipay):
    alipay.proxy.rewrite = lambda request, reply: Reply(429)
    assert request(store)["status"] == "unknown"


def test_a_success_without_its_amount_goes_to_a_person(store, alipay):
    alipay.proxy.faults = ["lose-reply"]
    request(store)
    alipay.query = lambda fields: {**SUCCESS, "refund_status": "REFUND_SUCCESS"}
    refund = after_recovery(store)
    assert (refund["status"], refund["needs_person"]) == ("unknown", True) and "`refund_amount`" in refund["problem"]


def test_a_number_that_has_paid_another_amount_stays_with_a_person(store, alipay):
    waiting = store.json("run", "A-1002")
    alipay.refunds["A-1002", waiting["refunds"][0]["id"]] = "30.00"
    (refund,) = store.json("resume", waiting["thread"], "--approve")["refunds"]
    assert (refund["status"], refund["needs_person"]) == ("unknown", True) and "Do not pay" in refund["problem"]
    refund = after_recovery(store)
    assert (refund["status"], refund["needs_person"], alipay.proxy.sends) == ("unknown", True, 1)
    assert "¥30.00" in refund["problem"]


def test_a_running_total_above_ours_raises_an_alarm_until_someone_clears_it(store, alipay):
    assert not any(request(store, "A-1002", "--amount", amount)["needs_person"] for amount in ("10", "20"))
    alipay.refunds["A-1002", "console-1"] = "50.00"
    refund = request(store, "A-1002", "--amount", "5")
    assert refund["status"] == "succeeded" and "¥85.00" in refund["problem"] and "¥35.00" in refund["problem"]
    recover(store, 7200)
    assert [r["id"] for r in store.json("payouts", "list")] == [refund["id"]]
    store.json("payouts", "done", refund["id"], "--reference", "checked")
    assert store.json("payouts", "list") == []


@pytest.mark.parametrize("signer", ["stranger", None])
def test_an_unverified_success_is_unknown(store, alipay, signer):
    alipay.signs_as = signer
    assert "ALIPAY_PUBLIC_KEY_FILE" in request(store)["problem"] and store.cli("doctor").code == 1
    assert after_recovery(store)["status"] == "unknown"
    alipay.signs_as = "platform"
    assert (after_recovery(store)["status"], alipay.proxy.sends) == ("succeeded", 1)


def test_an_unsigned_refusal_is_believed_only_for_credentials(store, alipay):
    alipay.signs_as, alipay.scripted = None, [failure("ACQ.TRADE_HAS_FINISHED")]
    assert request(store)["status"] == "unknown"
    store.set(ALIPAY_APP_ID="2021000000000002")
    refund = request(store, "A-1002")
    assert refund["status"] == "approved" and "isv.invalid-app-id" in refund["problem"]


@pytest.mark.parametrize("body", ["<html>", "[]", "{}", '{"sign": 1}', b"\xff"])
def test_a_garbled_answer_is_unknown(store, alipay, body):
    alipay.proxy.rewrite = lambda request, reply: Reply(200, body)
    assert request(store)["status"] == "unknown"


def test_a_time_out_is_unknown_and_a_refused_connection_is_not(store, alipay):
    store.set(REFUND_GRAPH_ALIPAY_TIMEOUT=0.3)
    alipay.proxy.faults = ["hold-after"]
    assert request(store)["status"] == "unknown"
    store.set(REFUND_GRAPH_ALIPAY_API_BASE=f"http://127.0.0.1:{free_port()}")
    assert request(store, "A-1002")["status"] == "approved"


def test_check_says_test_or_live_and_takes_keys_as_bare_base64(store, alipay):
    bare = "".join(wallets.private_pem("merchant").splitlines()[1:-1])
    store.set(ALIPAY_PRIVATE_KEY_FILE=store.file(bare, "key.txt"))
    assert "live" in store.app().gateway("alipay").check().say("en")
    store.set(ALIPAY_SANDBOX=1)
    assert "test" in store.app().gateway("alipay").check().say("en") and alipay.received == []


@pytest.mark.parametrize("setting", ["ALIPAY_PRIVATE_KEY_FILE", "ALIPAY_PUBLIC_KEY_FILE"])
def test_a_bad_key_file_is_one_sentence_without_the_key(store, alipay, setting):
    other_half = wallets.public_pem if "PRIVATE" in setting else wallets.private_pem
    files = [store.file(text, f"{n}.pem") for n, text in enumerate(["", "密钥", other_half("merchant")])]
    for value in ("missing.pem", store.folder, wallets.private_pem("merchant"), *files):
        store.set(**{setting: value})
        with pytest.raises(Invalid, match=setting) as caught:
            store.app().gateway("alipay")
        assert wallets.secret() not in caught.value.text.say("en") + caught.value.text.say("zh")


def test_reconcile_compares_the_ledger_with_a_bill(store, alipay):
    one, two, three = (request(store, "A-1002", "--amount", amount)["id"] for amount in ("10", "20", "30"))

    def bill(refunds):
        trade = f"{TRADES['A-1002']}\t,A-1002\t"
        return (
            "#支付宝业务明细查询\n支付宝交易号,商户订单号,业务类型,完成时间,订单金额（元）,退款批次号/请求号\n"
            f"{trade},交易,{beijing(-60)},300.00,\n"
        ) + "".join(f"{trade},退款,{beijing(5)},-{amount},{number}\t\n" for number, amount in refunds.items())

    assert differences(store, bill({one: "10.00", two: "20.00", three: "30.00"})) == set()
    assert differences(store, bill({one: "10.00", two: "21.00", "console-1": "7.00"})) == {
        ("amount", two),
        ("status", three),
        ("missing_from_ledger", "console-1"),
    }
