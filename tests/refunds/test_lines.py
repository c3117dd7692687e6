"""A reason for each item, and decisions that accept only some items, through the CLI, Python and the API."""

import pytest

from graph.domain.errors import Invalid
from tests.orders.rows import file_of, order
from tests.web.served import InProcessServer

CUSTOMER = "ana@example.com"
RETURNS = '[returns]\naddress = "Dock 1"\n'
ITEMS = ("MUG,Mug,2,12", "LAMP,Lamp,1,35")
MIXED = [{"item": "LAMP", "reason_code": "not_wanted"}, {"item": "MUG", "quantity": 2, "reason_code": "damaged"}]


@pytest.fixture(autouse=True)
def orders(store):
    store.policy(RETURNS)
    store.load(file_of(order("A1", *ITEMS, total=64, shipping=5)))


def summarize(refunds):
    return [(refund["amount"], refund["reason_code"], refund["status"]) for refund in refunds]


def test_the_goods_that_come_back_carry_the_shipping(store):
    case = store.json("run", "A1", "--item", "LAMP:not_wanted", "--item", "MUG:2:damaged")
    assert summarize(case["refunds"]) == [("24.00", "damaged", "succeeded"), ("40.00", "not_wanted", "awaiting_return")]
    assert case["refunds"][1]["lines"] == [
        {"item": "LAMP", "name": "Lamp", "quantity": 1, "accepted": 1, "amount": "35.00", "reason_code": "not_wanted"}
    ]
    store.json("returns", "received", case["refunds"][1]["id"])
    assert store.paid() == [("A1", "24.00"), ("A1", "40.00")]


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize(
    ("confirm", "expected"), [(True, ["succeeded", "awaiting_return"]), (False, ["withdrawn"] * 2)]
)
def test_an_answer_to_either_refund_covers_the_request(store, index, confirm, expected):
    client = InProcessServer(store).client("agent")
    case = client.post("/api/cases", json={"order_id": "A1", "customer": CUSTOMER, "lines": MIXED}).json()
    answer = {"confirm": confirm, "refund_id": case["refunds"][index]["id"]}
    url = f"/api/cases/{case['thread']}/confirmation"
    assert [refund["status"] for refund in client.post(url, json=answer).json()["refunds"]] == expected
    assert client.post(url, json=answer).status_code == 409


def test_splitting_by_reason_does_not_avoid_the_threshold(store):
    store.policy('[limits.CNY]\nautomatic_below = "50"')
    case = store.json("run", "A1", "--item", "MUG:2:damaged", "--item", "LAMP:wrong_item")
    assert [refund["status"] for refund in case["refunds"]] == ["succeeded", "awaiting_approval"]


@pytest.mark.parametrize(
    "fields",
    [
        {"lines": []},
        {"lines": MIXED, "items": {"MUG": 1}},
        {"lines": MIXED, "amount": "5"},
        {"lines": [*MIXED, {"item": "MUG", "reason_code": "other"}]},
        {"lines": [{"item": "MUG", "reason": "damaged"}]},
        {"lines": [{"item": "SOFA"}]},
    ],
)
def test_invalid_lines_reserve_nothing(store, fields):
    with pytest.raises(Invalid):
        store.desk().open("A1", **fields)
    assert store.statuses() == []


def test_an_idempotency_key_covers_the_lines(store):
    desk = store.desk()
    assert desk.open("A1", lines=MIXED, key="k").thread == desk.open("A1", lines=MIXED, key="k").thread
    with pytest.raises(Invalid, match="different request"):
        desk.open("A1", lines=MIXED[:1], key="k")


def test_a_reviewer_accepts_some_items_and_the_rest_need_a_reviewer_again(store):
    store.policy("automatic = false")
    thread = store.json("run", "A1", "--reason-code", "damaged")["thread"]
    assert "2 of 'Mug'" in store.fails("resume", thread, "--approve", "--item", "MUG:3")
    case = store.json("resume", thread, "--approve", "--item", "MUG:1", "--item", "Lamp")
    assert store.paid() == [("A1", "47.00")] and case["refunds"][0]["items"] == {"mug": 1, "lamp": 1}
    assert "Not accepted: Mug × 1." in case["reply"] and "for Mug × 1, Lamp" in case["reply"]
    store.policy("automatic = true")
    assert store.json("run", "A1", "--item", "MUG")["refunds"][0]["review_codes"] == ["overruled_before"]


def test_a_first_approvers_selection_is_hidden_from_the_customer_and_binds_the_second(store):
    store.policy('[limits.CNY]\ntwo_approvers_from = "10"')
    desk = store.desk()
    (refund,) = desk.open("A1").refunds
    assert (
        "¥64.00 on order A1 for Mug × 2, Lamp" in desk.decide(refund.id, approve=True, items={"MUG": 2}, by="a").reply
    )
    with pytest.raises(Invalid):
        desk.decide(refund.id, approve=True, items={"LAMP": 1}, by="b")
    assert "Not accepted: Lamp." in desk.decide(refund.id, approve=True, by="b").reply
    assert store.paid() == [("A1", "24.00")]


def test_a_bare_amount_and_a_rejection_take_no_items(store):
    (refund,) = store.json("run", "A1", "--amount", "5")["refunds"]
    assert "lists no items" in store.fails("resume", refund["thread"], "--approve", "--item", "MUG")
    with pytest.raises(Invalid):
        store.desk().decide(refund["id"], approve=False, items={"MUG": 1})
    assert store.statuses() == ["awaiting_approval"]


@pytest.mark.parametrize(
    ("flags", "amount", "restock"),
    [
        ([], "64.00", True),
        (["--no-restock"], "64.00", False),
        (["--item", "MUG"], "24.00", True),
        (["--item", "MUG:1", "--amount", "10"], "10.00", False),
        (["--amount", "10", "--restock"], "10.00", True),
    ],
)
def test_a_receipt_accepts_some_items_and_says_whether_they_are_restocked(store, flags, amount, restock):
    (refund,) = store.json("run", "A1", "--reason-code", "not_wanted")["refunds"]
    assert "2 × Mug (¥24.00)" in " ".join(store.cli("returns", "list").out.split())
    received = store.json("returns", "received", refund["id"], *flags)
    assert (received["amount"], received["restock"], store.paid()) == (amount, restock, [("A1", amount)])


def test_the_api_takes_items_in_a_decision_and_in_a_receipt(store):
    store.policy(f"automatic = false\n{RETURNS}")
    reviewer = InProcessServer(store).client("reviewer")
    (refund,) = store.json("run", "A1", "--reason-code", "not_wanted")["refunds"]
    url = f"/api/refunds/{refund['id']}"
    assert reviewer.post(f"{url}/decision", json={"approve": True, "items": {}}).status_code == 422
    assert reviewer.post(f"{url}/decision", json={"approve": True, "items": {"MUG": 2}}).status_code == 200
    for refused in ({"items": {"LAMP": 1}}, {"accept": False, "items": {"MUG": 1}}):
        assert reviewer.post(f"{url}/receipt", json=refused).status_code == 422
    (paid,) = reviewer.post(f"{url}/receipt", json={"items": {"MUG": 1}, "restock": False}).json()["refunds"]
    assert (paid["amount"], paid["restock"], [line["accepted"] for line in paid["lines"]]) == ("12.00", False, [1, 0])


def test_accepted_items_pay_no_more_than_the_prices_that_were_shown(store):
    store.policy("automatic = false")
    desk = store.desk()
    (refund,) = desk.open("A1", reason_code="damaged").refunds
    store.load(file_of(order("A1", "MUG,Mug,2,27", "LAMP,Lamp,1,5", total=64, shipping=5)))
    desk.decide(refund.id, approve=True, items={"MUG": 2}, version=refund.version, by="lead")
    assert store.paid() == [("A1", "24.00")]


def test_accepting_some_items_leaves_the_customers_earlier_messages_unchanged(store):
    desk, client = store.desk(), InProcessServer(store).client("agent")
    url = client.post("/api/chat-links", json={"customer": CUSTOMER}).json()["url"]
    for turn, message in enumerate(("I changed my mind. Please refund A1", "yes")):
        client.post(url, data={"message": message, "turn": turn})
    desk.returns.receive(desk.refunds()[0].id, items={"MUG": 1})
    conversation = client.get(url).text.split('id="lines"')[1].split("</section>")[0]
    assert conversation.count("is set aside") == conversation.count("Not accepted: Mug × 1, Lamp.") == 1
