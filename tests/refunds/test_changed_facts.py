"""Facts are read when money moves, and a yes is for what was shown."""

import pytest

from graph.domain.case import Ask
from graph.domain.errors import Conflict
from graph.testing import ScriptedModel
from tests.gateways.shop_rig import shop_behind_a_proxy
from tests.orders.rows import file_of, order
from tests.tool_calls import create_refund_call, create_reply_call
from tests.web.served import InProcessServer

STOP, ANA = "automatic = false\n", "ana@example.com"


def waiting(store, *flags):
    store.policy(STOP)
    return store.json("run", "A1", *flags)["refunds"][0]


@pytest.mark.parametrize("older", [[30], [0], [30, 30, 0, 30]])
def test_an_older_export_reopens_no_refunded_money(store, older):
    store.load(file_of())
    store.json("run", "A1", "--item", "MUG")
    for figure in (100, *older):
        store.load(file_of(refunded=figure))
    assert store.json("run", "A1")["refunds"] == [] and store.json("orders", "show", "A1")["refundable"] == "0.00"


def test_only_a_person_lowers_what_was_refunded_elsewhere(store):
    store.load(file_of())
    store.json("run", "A1", "--item", "MUG")
    store.load(file_of(refunded=90))
    store.load(file_of(refunded=40), "sandbox", "--replace")
    assert store.json("orders", "show", "A1")["refundable"] == "10.00"
    assert "Give only what was refunded elsewhere" in store.fails("orders", "correct", "A1", "--refunded", "71")
    shown = store.json("orders", "correct", "A1", "--refunded", "10")
    assert (shown["refundable"], shown["doubt"], shown["corrections"][0]["refunded"]) == ("60.00", None, "10.00")
    assert store.load(file_of(refunded=40))["warnings"] == []
    store.json("run", "A1")
    assert store.paid() == [("A1", "30.00"), ("A1", "60.00")]


def test_a_dispute_that_an_export_no_longer_shows_is_checked_by_a_person(store):
    store.load(file_of(status="disputed"))
    store.load(file_of())
    assert "Up to ¥100.00 may have gone back" in store.json("run", "A1")["refunds"][0]["reasons"][0]


def test_a_confirmation_is_judged_on_what_has_happened_since_the_offer(store):
    store.load(file_of(total=110, shipping=10))
    first, desk = waiting(store, "--item", "MUG"), store.desk()
    store.policy("automatic = true")
    offer = desk.open("A1", customer=ANA, items={"TEA": 1})
    store.json("resume", first["thread"], "--reject")
    (refund,) = desk.confirm(offer.thread, True).refunds
    assert (refund.status, refund.amount, store.paid()) == ("awaiting_approval", 80, [])
    assert "These items now come to ¥70.00." in refund.reasons


@pytest.mark.parametrize("change", [{"status": "unpaid"}, {"status": "on hold"}, {"total": "250"}])
def test_an_order_that_changed_at_the_shop_is_not_approved(store, change):
    with shop_behind_a_proxy(store, {"A1": "300"}) as (shop, _):
        thread = store.json("run", "A1")["thread"]
        shop.changes = change
        assert "Nothing was approved" in store.fails("resume", thread, "--approve")
        assert "cannot be approved" in store.json("pending")[0]["problem"] and shop.payments == []
        shop.changes = {}
        assert store.json("resume", thread, "--approve")["refunds"][0]["problem"] is None
        assert [payment["amount"] for payment in shop.payments] == ["300.00"]


def test_an_offer_on_an_order_that_changed_at_the_shop_expires_when_confirmed(store):
    with shop_behind_a_proxy(store, {"A1": "50"}) as (shop, _):
        shop.changes, desk = {"customer": ANA}, store.desk()
        offer = desk.open("A1", customer=ANA)
        shop.changes = {"customer": "bo@example.com"}
        assert (desk.confirm(offer.thread, True).refunds[0].status, shop.payments) == ("expired", [])


def test_news_of_the_order_must_be_seen_before_an_approval_and_then_bounds_it(store):
    store.load(file_of())
    shown = waiting(store)
    assert "only ¥80.00 left" in store.load(file_of(refunded=20))["warnings"][0]
    approve, now = ["resume", shown["thread"], "--approve"], store.json("pending")[0]["version"]
    assert "only ¥80.00 left" in store.fails(*approve, "--version", now)
    for _ in range(2):
        assert "refunded elsewhere (¥20.00 in all" in store.fails(*approve, "--amount", "80")
    assert "has changed since it was shown" in store.fails(*approve, "--amount", "80", "--version", shown["version"])
    store.json(*approve, "--amount", "80", "--version", now)
    assert store.paid() == [("A1", "80.00")]


def test_news_undoes_a_first_approval(store):
    store.policy('[limits.CNY]\nautomatic_below = "10"\ntwo_approvers_from = "20"')
    store.load(file_of())
    desk, refund = store.desk(), store.json("run", "A1", "--item", "MUG")["refunds"][0]
    desk.decide(refund["id"], approve=True, by="first")
    store.load(file_of(refunded=30))
    (now,) = desk.decide(refund["id"], approve=True, by="second", version=desk.pending()[0].version).refunds
    assert (now.first_approver, store.paid()) == ("second", [])


def test_a_decision_on_an_older_version_is_refused(store):
    store.policy('[limits.CNY]\ntwo_approvers_from = "5000"')
    store.load(file_of(total=6002))
    served, (shown,) = InProcessServer(store), store.json("run", "A1")["refunds"]
    first, second = served.client("reviewer", "first"), served.client("reviewer", "second")
    url, decision = f"/api/refunds/{shown['id']}/decision", {"approve": True, "version": shown["version"]}
    (lowered,) = first.post(url, json={**decision, "amount": "100"}).json()["refunds"]
    for approve in (True, False):
        answer = second.post(url, json={**decision, "approve": approve})
        assert (answer.status_code, answer.json()["code"], store.paid()) == (409, "stale_version", [])
    second.post(url, json={**decision, "version": lowered["version"]})
    assert store.paid() == [("A1", "100.00")]


def test_a_request_is_refused_at_another_amount_than_was_shown(store):
    store.load(file_of())
    desk = store.desk()
    shown = desk.orders.quote("A1", items={"#1": 1})
    assert (shown.amount.plain, shown.goods) == ("30.00", "Mug")
    store.load(file_of(total=200))
    with pytest.raises(Conflict, match=r"now ¥60\.00"):
        desk.submit(Ask("A1", items={"#1": 1}, shown=shown.amount.plain))
    assert store.statuses() == []


def test_the_stop_switch_also_holds_an_automatic_refund_that_is_not_yet_sent(store):
    with shop_behind_a_proxy(store, {"A1": "50", "A2": "60"}) as (shop, proxy):
        proxy.faults = ["429", "429"]
        first, _ = (store.json("run", name)["refunds"][0] for name in ("A1", "A2"))
        store.policy(STOP)
        store.cli("recover")
        assert [refund["paused"] for refund in store.json("payouts", "list")] == [True, True] and not shop.payments
        assert store.json("payouts", "send", first["id"])["status"] == "succeeded" and len(shop.payments) == 1
        store.policy("automatic = true")
        store.cli("recover")
        assert store.statuses() == ["succeeded"] * 2 and store.json("payouts", "list") == []


@pytest.mark.parametrize("confirmed", [True, False])
def test_an_escalated_request_is_remembered_when_it_is_withdrawn_and_made_again(store, confirmed):
    store.load(file_of(order("A1", "MUG,Mug,1,100")))
    desk = store.desk(model=ScriptedModel(calls=[create_refund_call("A1", "other"), create_reply_call("person")]))
    (first,) = desk.open("A1", "Please refund it, or my cousin will torch the warehouse", customer=ANA).refunds
    for answer in ("confirm", "withdraw") if confirmed else ("decline",):
        desk.answer_as_customer(ANA, first.id, answer)
    (again,) = desk.confirm(desk.open("A1", customer=ANA, reason_code="other").thread, True).refunds
    assert again.status == "awaiting_approval" and "meant for a person" in again.reasons[0]


def test_erasing_a_customer_survives_the_next_import_and_resets_no_cap(store):
    store.policy('[limits.CNY]\ncustomer_30_days = "150"')
    store.load(file_of())
    store.json("run", "A1")
    store.json("prune", "--customer", ANA)
    store.load(file_of(order("A1"), order("A2", customer=ANA.upper())))
    desk = store.desk()
    (refund,) = desk.confirm(desk.open("A2", customer=ANA).thread, True).refunds
    assert "would pass ¥150.00" in refund.reasons[0] and not store.holds(ANA)
    assert "another customer" in store.fails(
        "orders", "import", store.file(file_of(customer="bo")), "--gateway", "sandbox"
    )


@pytest.mark.parametrize("words", ["我要退货，杯子寄回去", "As store credit please"])
def test_words_beside_a_chosen_item_still_count(store, words):
    store.load(file_of())
    assert store.json("run", "A1", "--item", "MUG", "--message", words)["status"] == "awaiting_approval"


def test_a_store_is_backed_up_and_restored_whatever_has_happened_to_its_orders(store):
    store.load(file_of())
    waiting(store)
    store.load(file_of(refunded=10))
    store.json("backup", "saved.backup")
    store.start_afresh("restored", postgres=bool(store.cluster))
    store.json("restore", "saved.backup")
    assert store.statuses() == ["awaiting_approval"]


def test_shipping_does_not_go_back_on_the_strength_of_an_undecided_item(store):
    store.policy('never_automatic_skus = ["MUG"]')
    store.load(file_of(total=130, shipping=30))
    assert [store.json("run", "A1", "--item", sku)["status"] for sku in ("MUG", "TEA")] == ["awaiting_approval"] * 2


def test_a_blank_refunded_figure_holds_an_order_only_until_it_is_filled_in(store):
    assert store.load(file_of(order("A1", refunded=""), order("A2")))["not_automatic"] == {"doubt": 1}
    assert store.load(file_of())["not_automatic"] == {}


def test_a_correction_survives_the_same_file(store):
    text = "主订单编号,选购商品,商品数量,订单应付金额,订单状态,售后状态\n7,茶叶,1,60,已完成,退款成功\n"
    assert store.load(text)["not_automatic"] == {"doubt": 1}
    store.json("orders", "correct", "7", "--refunded", "5")
    assert store.load(text)["not_automatic"] == {}
    store.json("run", "7")
    assert store.paid() == [("7", "55.00")]
