"""Reasons drive the policy, and goods that must come back are paid for once they have."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from graph.domain.case import Ask
from graph.domain.policy import DAY
from tests.loopback import eventually
from tests.orders.rows import file_of, order
from tests.web.served import InProcessServer

ANA, ADDRESS = "ana@example.com", "Returns, 1 Mill Lane"
RETURNS = f'[returns]\naddress = "{ADDRESS}"\n'


@pytest.fixture
def awaited(store):
    store.policy(RETURNS)
    store.load(file_of())
    case = store.json("run", "A1", "--item", "TEA", "--reason-code", "not_wanted")
    assert ADDRESS in case["reply"] and case["refunds"][0]["return_by"][:10] in case["reply"]
    return case["refunds"][0]


def outcome(store, *flags):
    return store.json("run", "A1", *flags)["refunds"][0]["status"]


@pytest.mark.parametrize(
    ("code", "policy", "status", "expected"),
    [
        ("damaged", RETURNS, "delivered", "succeeded"),
        ("wrong_item", RETURNS, "delivered", "succeeded"),
        ("not_received", RETURNS, "delivered", "awaiting_approval"),
        ("not_wanted", RETURNS, "delivered", "awaiting_return"),
        ("not_wanted", "", "delivered", "awaiting_approval"),
        ("not_wanted", f'automatic_statuses = ["paid"]\n{RETURNS}', "paid", "awaiting_approval"),
        ("not_wanted", f"{RETURNS}required_for = []", "delivered", "succeeded"),
        ("damaged", f'{RETURNS}required_for = ["damaged"]', "delivered", "awaiting_return"),
        ("damaged", '[limits.CNY]\nphoto_from = "100"', "delivered", "awaiting_approval"),
        ("damaged", '[limits.CNY]\nphoto_from = "100.01"', "delivered", "succeeded"),
        ("damaged", 'never_automatic_customers = ["Ana@Example.com"]', "delivered", "awaiting_approval"),
    ],
)
def test_the_reason_and_the_policy_decide_the_way(store, code, policy, status, expected):
    store.policy(policy)
    store.load(file_of(status=status))
    assert outcome(store, "--reason-code", code) == expected
    assert store.json("export")[0]["reason_code"] == code and len(store.paid()) == (expected == "succeeded")


@pytest.mark.parametrize(
    ("words", "code", "expected"),
    [
        ("Order A1 arrived broken, please refund it", "damaged", "succeeded"),
        ("A1 坏了，整单退款", "damaged", "succeeded"),
        ("I changed my mind, please refund the whole order A1", "not_wanted", "awaiting_return"),
        ("A1 不喜欢，整单退货退款", "not_wanted", "awaiting_return"),
        ("The mug in A1 is broken. I will send it back, please refund it", "damaged", "awaiting_return"),
        ("A1 不想要了，整单退款", "not_wanted", "awaiting_return"),
        ("It never arrived. Please refund the whole order A1", "not_received", "awaiting_approval"),
    ],
)
def test_a_customers_words_give_the_reason(store, words, code, expected):
    store.policy(RETURNS)
    store.load(file_of())
    desk = store.desk()
    offer = desk.open(message=words, customer=ANA)
    assert (offer.refunds[0].return_address is not None) == (expected == "awaiting_return")
    (refund,) = desk.confirm(offer.thread, True).refunds
    assert (refund.reason_code, refund.status) == (code, expected)


@pytest.mark.parametrize(
    "messages",
    [
        ["The tea isn't damaged, it just doesn't fit. Refund please", "2", "4"],
        ["Nothing is broken, I don't want the tea. refund", "the tea", "not wanted"],
        ["The tea doesn't fit", "also the mug, it's broken", "1 2", "1", "4"],
        ["the mug is chipped and the tea doesn't fit", "only the tea"],
        ["I want to return the tea", "5", "no", "refund the tea"],
        ["I changed my mind about the tea"],
    ],
)
def test_unwanted_goods_come_back_however_the_request_is_put_together(store, messages):
    store.policy(RETURNS)
    store.load(file_of())
    desk = store.desk()
    thread = desk.open(message=messages[0], customer=ANA).thread
    for message in (*messages[1:], "yes"):
        case = desk.say(thread, message)
    assert case.refunds[-1].status == "awaiting_return" and ("A1", "70.00") not in store.paid()


def test_a_second_broken_item_is_not_answered_with_the_first_refund(store):
    store.load(file_of(order("A1", "MUG,Mug,2,30", "TEA,Tea,1,40")))
    desk = store.desk()
    thread = desk.confirm(desk.open(message="One mug is broken, please refund it", customer=ANA).thread, True).thread
    assert "We have refunded" not in desk.say(thread, "the other one is broken too").reply


@pytest.mark.parametrize(
    ("words", "number"),
    [("已寄出，顺丰 SF 1234 5678 9012", "SF123456789012"), ("Royal Mail AB 1234 5678 9GB", "AB123456789GB")],
)
def test_a_tracking_number_may_be_typed_in_groups(store, awaited, words, number):
    assert store.desk().say(awaited["thread"], words).refunds[0].tracking == number


def test_gift_cards_high_risk_orders_and_an_erased_listed_customer_wait(store):
    store.policy('never_automatic_customers = ["bo"]')
    rows = "A1,a,CNY,50,delivered,E-Gift Card,\nA2,a,CNY,50,delivered,Mug,High\nA3,bo,CNY,50,delivered,Mug,Low\n"
    summary = store.load(f"order_id,customer,currency,total,status,item,risk\n{rows}A4,a,CNY,50,delivered,Gift box,\n")
    assert summary["not_automatic"] == {"risk": 3}
    store.json("prune", "--customer", "bo")
    for number in range(1, 5):
        store.json("run", f"A{number}")
    assert store.paid() == [("A4", "50.00")]


@pytest.mark.slow
def test_a_return_holds_its_money_and_is_paid_once_when_it_arrives(store, awaited):
    assert store.json("orders", "show", "A1")["refundable"] == "30.00" and store.json("pending") == []
    assert "Waiting for the goods" not in store.cli("payouts", "list").out
    store.fails("resume", awaited["thread"], "--approve")
    store.json("returns", "track", awaited["id"], "sf 1234-5678-90")
    for words in ([], ["SF1234567890"], ["a1"]):
        assert [refund["id"] for refund in store.json("returns", "list", *words)] == [awaited["id"]]
    assert "can only be lowered" in store.fails("returns", "received", awaited["id"], "--amount", "71")
    results = store.race(*[["returns", "received", awaited["id"]]] * 3, REFUND_GRAPH_SANDBOX_DELAY=0.5)
    assert sorted(result.code for result in results) == [0, 1, 1] and store.paid() == [("A1", "70.00")]
    assert store.json("export")[0]["tracking"] == "SF1234567890"


@pytest.mark.parametrize(("command", "paid"), [(["received", "--amount", "50"], [("A1", "50.00")]), (["refused"], [])])
def test_less_or_nothing_comes_with_a_word_to_the_customer(store, awaited, command, paid):
    store.json("returns", command[0], awaited["id"], *command[1:], "-m", "It was opened.", "--reason", "private")
    reply = store.json("show", awaited["thread"])["reply"]
    assert reply.count("It was opened.") == 1 and "private" not in reply and store.paid() == paid
    assert store.json("orders", "show", "A1")["refundable"] == ("50.00" if paid else "100.00")


def test_a_large_return_is_allowed_by_a_reviewer_before_the_goods_are_sent(store):
    store.policy(RETURNS)
    store.load(file_of(total=900))
    case = store.json("run", "A1", "--reason-code", "not_wanted")
    assert ADDRESS not in case["reply"] and store.fails("returns", "received", case["refunds"][0]["id"])
    case = store.json("resume", case["thread"], "--approve")
    assert ADDRESS in case["reply"] and store.paid() == []
    store.json("returns", "received", case["refunds"][0]["id"])
    assert store.paid() == [("A1", "900.00")]


@pytest.mark.parametrize(
    ("tracking", "days", "status"),
    [(0, 13, "awaiting_return"), (0, 15, "expired"), (1, 27, "awaiting_return"), (1, 29, "expired")],
)
def test_an_unreturned_one_expires_and_frees_the_money(store, awaited, tracking, days, status):
    desk = store.desk()
    if tracking:
        desk.returns.track(awaited["id"], "SF1234567890")
    desk._app.books.now = lambda: time.time() + days * DAY
    desk.recover()
    assert store.statuses() == [status]
    if status == "expired":
        assert store.json("orders", "show", "A1")["refundable"] == "100.00"
        assert "now: expired" in store.fails("returns", "received", awaited["id"]) and store.json(
            "returns", "list", "A1"
        )


def test_the_order_is_read_again_when_the_goods_arrive(store, awaited):
    store.load(file_of(refunded=20))
    assert "refunded elsewhere" in store.fails("returns", "received", awaited["id"])
    store.load(file_of(refunded=100))
    version = store.json("returns", "list")[0]["version"]
    assert "only ¥0.00 left" in store.fails("returns", "received", awaited["id"], "--version", version)
    assert store.paid() == []


def test_goods_are_not_paid_for_over_a_message_that_waits_for_staff(store, awaited):
    store.desk().say(awaited["thread"], "Make it store credit please")
    refusal = store.fails("returns", "received", awaited["id"])
    assert "store credit" in refusal and store.paid() == []
    store.json("returns", "received", awaited["id"], "--read", refusal.partition("--read ")[2][:8])
    assert store.paid() == [("A1", "70.00")]


def test_what_is_written_during_a_return_is_read_before_it_is_paid(store, awaited):
    store.desk().say(awaited["thread"], "I only put half of it in, and am keeping the rest")
    assert "keeping the rest" in store.fails("returns", "received", awaited["id"])


def test_a_return_is_not_escaped_by_the_picker_or_by_another_reason(store):
    store.policy(RETURNS)
    store.load(file_of())
    desk, ask = store.desk(), Ask("A1", items={"MUG": 1}, reason_code="damaged")
    thread = desk.open(message="The mug in A1 is broken. I will send it back, please refund it", customer=ANA).thread
    desk.add(thread, ask)
    refund = desk.confirm(thread, True).refunds[-1]
    assert refund.status == "awaiting_return"
    desk.withdraw(thread, refund.id)
    assert desk.confirm(desk.submit(ask._replace(customer=ANA)).thread, True).status == "awaiting_approval"


def test_an_earlier_word_is_not_put_beside_a_lower_amount_and_pruning_removes_the_number(store):
    store.policy(RETURNS)
    store.load(file_of(total=900))
    (refund,) = store.json("run", "A1", "--reason-code", "not_wanted")["refunds"]
    store.json("resume", refund["thread"], "--approve", "-m", "You get it all back.")
    store.json("returns", "track", refund["id"], "SF1234567890")
    assert store.json("returns", "received", refund["id"], "--amount", "20")["message"] is None
    store.json("prune", "--customer", ANA)
    assert not store.holds("SF1234567890") and not store.holds("get it all back")


def test_a_customer_types_the_tracking_number_or_takes_the_return_back(store):
    store.policy(RETURNS)
    store.load(file_of(order("A1"), order("20270102000123")))
    desk = store.desk()
    thread = desk.confirm(desk.open("A1", customer=ANA, reason_code="not_wanted").thread, True).thread
    for words in (
        "我的手机是 13800138000",
        "13800138000",
        "The parcel leaves on 2027-01-05",
        "My card is 6222021234567890",
        "Where is order 20270102000123?",
    ):
        assert desk.say(thread, words).refunds[0].tracking is None
    assert "SF1234567890" in desk.say(thread, "已寄出，顺丰 SF1234567890").reply
    desk.say(thread, "I want to withdraw my request for A1")
    assert desk.say(thread, "yes").refunds[0].status == "withdrawn"
    assert desk.orders.balance("A1").refundable_minor == 100_00


def test_returns_go_through_the_api_and_show_in_webhooks_and_metrics(store, receiver):
    store.policy(RETURNS)
    store.load(file_of())
    served = InProcessServer(store)
    agent, admin = served.client("agent"), served.client("admin")
    assert agent.post("/api/cases", json={"order_id": "A1", "reason_code": "bored"}).status_code == 422
    (refund,) = agent.post("/api/cases", json={"order_id": "A1", "reason_code": "not_wanted"}).json()["refunds"]
    url = f"/api/refunds/{refund['id']}"
    assert agent.post(f"{url}/tracking", json={"number": "SF1234567890"}).json()["refunds"][0]["tracking"]
    assert 'refund_graph_open_refunds{status="awaiting_return"} 1' in admin.get("/metrics").text
    assert agent.post(f"{url}/receipt").status_code == 403
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: admin.post(f"{url}/receipt", json={"amount": "60"}), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    assert store.paid() == [("A1", "60.00")]
    eventually(lambda: len(receiver.bodies("/hook")) == 2)
    assert {hook["type"] for hook in receiver.bodies("/hook")} == {"refund.awaiting_return", "refund.succeeded"}


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["The postman never brought A1, I want my money back for all of it", "3", "3"], "awaiting_approval"),
        (["A1 isn't really my style, please refund the whole order", "3", "4"], "awaiting_return"),
        (["A1 穿着有点紧，整单退款", "3", "4"], "awaiting_return"),
        (["A1 坏了，不想要了，整单退款", "3", "1"], "succeeded"),
        (["Please refund the whole order A1", "5"], "succeeded"),
        (["Who pays for return postage?", "Order A1 arrived broken, please refund the whole order"], "succeeded"),
        (["退货运费谁出？", "A1 碎了，整单退款"], "succeeded"),
    ],
)
def test_an_unparsed_reason_is_asked_for_and_a_question_about_returns_offers_none(store, messages, expected):
    store.policy(RETURNS)
    store.load(file_of())
    desk = store.desk()
    thread = desk.open(message=messages[0], customer=ANA).thread
    for message in messages[1:]:
        desk.say(thread, message)
    assert desk.confirm(thread, True).refunds[-1].status == expected
