"""What is absent is never "all" or "zero"."""

import os

import pytest

from graph.domain.errors import Invalid
from tests.gateways.shop_rig import shop_behind_a_proxy
from tests.orders.rows import file_of, order
from tests.web.served import InProcessServer

STOP = "automatic = false\n"


def test_an_empty_selection_or_a_blank_message_refunds_nothing(store):
    store.load(file_of())
    agent = InProcessServer(store).client("agent")
    for field, blank in (("items", {}), ("items", {"MUG": 0}), ("message", ""), ("message", " \n"), ("amount", "")):
        answer = agent.post("/api/cases", json={"order_id": "A1", field: blank})
        assert answer.status_code == 422 and field in answer.json()["detail"]
    for flags in (["--message", " "], ["--item", ""], ["--item", "MUG:0"], ["--amount", ""]):
        store.fails("run", "A1", *flags)
    with pytest.raises(Invalid, match="No item was chosen"):
        store.desk().orders.quote("A1", items={})
    assert store.statuses() == []


def test_a_bare_order_is_the_whole_order_with_no_complaint_and_no_model_call(store):
    with shop_behind_a_proxy(store, {"A-1": "50"}) as (shop, _):
        store.set(REFUND_GRAPH_MODEL="any", OPENAI_API_KEY="none", OPENAI_BASE_URL=shop.url)
        case = store.json("run", "A-1")
        assert [payment["amount"] for payment in shop.payments] == ["50.00"]
    assert [step["message"] for step in store.json("show", case["thread"])["timeline"] if "message" in step] == [""]
    assert not store.holds("packaging") and "sorry" not in case["reply"]


def test_an_imported_order_with_a_demo_id_gets_no_complaint(store):
    store.load(file_of(order_id="ORD-001"), "manual")
    assert "packaging" not in store.cli("show", store.json("run", "ORD-001")["thread"]).out


def test_an_amount_alone_is_not_shown_as_covering_the_items(store):
    store.policy(STOP)
    store.load(file_of(order("A1"), order("A2")))
    assert "Mug" not in store.cli("run", "A1", "--amount", "5").out
    assert "1 × Mug (¥30.00), 1 × Tea (¥70.00)" in store.cli("run", "A2").out


@pytest.mark.parametrize("line", [",,,", ",Voucher,1,100"])
def test_goods_with_no_sku_cannot_pass_a_list_of_barred_skus(store, line):
    store.policy('never_automatic_skus = ["CARD"]')
    assert store.load(file_of(order("A1", line)))["not_automatic"] == {"sku": 1}
    assert store.json("run", "A1")["status"] == "awaiting_approval"


@pytest.mark.parametrize("left", [None, "", "# automatic = false\n"])
def test_a_policy_file_that_vanishes_or_is_emptied_leaves_the_last_policy_in_force(store, left):
    store.policy(STOP)
    store.json("policy", "show")
    (store.home / "policy.toml").unlink() if left is None else store.policy(left)
    assert store.json("run", "small")["status"] == "awaiting_approval"
    assert "missing or empty" in store.cli("doctor").out
    store.policy(store.cli("policy", "show").out)
    assert store.json("policy", "show")["automatic"] is False


def test_a_policy_counts_by_its_content_whatever_its_date_and_the_history_says_who_and_when(store):
    for date, text in enumerate(["window_days = 9\n", STOP, STOP, "window_days = 9\n"]):
        store.policy(text)
        os.utime(store.home / "policy.toml", (1000 - date, 1000 - date))
        assert store.json("policy", "show")["automatic"] == (text != STOP)
    history = store.json("policy", "history")
    assert [version["text"] for version in history] == ["window_days = 9\n", STOP, "window_days = 9\n"]
    assert all(version["actor"] and version["at"] > "2026" for version in history)
    assert "+automatic = false" in store.cli("policy", "history").out


def test_a_backup_brings_back_a_policy_whose_file_was_gone(store):
    store.policy(STOP)
    store.json("policy", "show")
    (store.home / "policy.toml").unlink()
    store.json("backup", "saved.backup")
    store.start_afresh("restored", postgres=bool(store.cluster))
    store.policy("")
    store.json("restore", "saved.backup")
    assert store.json("policy", "show")["automatic"] is False


def test_a_broken_policy_file_stops_no_backup(store):
    store.policy("automatic = flase")
    assert store.json("backup", "saved.backup")["bytes"]
