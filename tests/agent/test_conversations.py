"""Customers' conversations, on the built-in rules."""

import pytest

from graph.domain.refund import Actor
from tests.agent.conftest import standing

CUSTOMER = Actor("customer", "chat")
TERMS = """# Our terms

## Returns
Unused goods can come back within 14 days.

### Exceptions
Sale goods cannot.

## Warranty
Electrical goods have a two-year warranty.

## 运费
质量问题的退货运费由店铺承担。
"""


def test_nothing_is_paid_until_the_customer_confirms_the_amount(store, chat):
    case = chat("Please refund A-1001")
    assert case["status"] == "awaiting_customer" and store.paid() == []
    assert "¥120.00" in case["reply"] and "Mug × 2, 台灯" in case["reply"]
    assert "waiting for the customer" in store.fails("resume", case["thread"], "--approve")
    assert store.json("chat", "--thread", case["thread"], stdin="yes")["status"] == "done"
    assert store.paid() == [("A-1001", "120.00")]


@pytest.mark.parametrize(
    "answer", ["好的", "确定", "确认退款", "ok", "yes please", "OK, thanks!", "是", "嗯嗯好的", "是的，退吧", "👍"]
)
def test_everyday_ways_of_saying_yes_confirm(store, chat, answer):
    chat("Please refund A-1004", answer)
    assert store.paid() == [("A-1004", "159.00")]


@pytest.mark.parametrize("lines", [["yes?"], ["ok but only half"], ["what is your policy?", "ok"], ["yes no"]])
def test_nothing_less_than_a_yes_confirms(store, chat, lines):
    assert chat("Please refund A-1004", *lines)["status"] == "awaiting_customer" and store.paid() == []


def test_a_no_withdraws_and_a_customers_yes_never_approves(store, chat):
    assert chat("Please refund A-1001", "no")["refunds"][0]["status"] == "withdrawn"
    case = chat("Please refund A-1002", "yes", "yes")
    assert case["status"] == "awaiting_approval" and "200" not in case["reply"] and store.paid() == []


def test_a_new_request_replaces_an_unconfirmed_one_without_a_word_of_it(store, chat):
    assert "withdrawn" not in chat("Please refund A-1001", "Please refund A-1001")["reply"]
    chat("Please refund A-1001", "只退台灯", "是")
    assert store.statuses() == ["withdrawn"] * 3 + ["succeeded"] and store.paid() == [("A-1001", "60.00")]


@pytest.mark.parametrize(
    ("lines", "offer"),
    [
        (["I want a refund", "a-1002"], ("A-1002", "500.00")),
        (["I want a refund", "sorry", "the desk"], ("A-1002", "500.00")),
        (["I want a refund", "第二个"], ("A-1003", "259.00")),
        (["I want a refund", "the second one"], ("A-1003", "259.00")),
        (["please refund the 台灯", "yes but also one mug", "1, 2", "1", "1", "1"], ("A-1001", "90.00")),
        (["please refund one mug", "refund two mugs"], ("A-1001", "60.00")),
        (["please refund A-1001", "no", "one mug"], ("A-1001", "30.00")),
        (["please refund A-1004", "sorry wrong order, I meant order 50", "1", "5"], ("50", "70.00")),
        (["Please refund the desk, the RX580 in it is broken", "the desk", "broken"], ("A-1002", "500.00")),
        (["please refund 20", "A-1002"], ("A-1002", "20.00")),
        (["A-1001 is junk, refund", "mug", "1", "5"], ("A-1001", "30.00")),
        (["A-1001 is junk, refund", "whole order", "5"], ("A-1001", "120.00")),
        (["A-1001 的 mug 碎了，请退款", "两个"], ("A-1001", "60.00")),
        (["where is A-1002?", "电饭煲坏了，请退款"], ("A-1004", "159.00")),
        (["电饭煲坏了，请退款，我的电话 13812345678", "A-1004", "1"], ("A-1004", "159.00")),
        (["The desk broke, please refund. My phone number is 5551234567", "3", "1"], ("A-1002", "500.00")),
    ],
)
def test_a_follow_up_continues_what_was_asked(chat, lines, offer):
    assert standing(chat(*lines)) == [(*offer, "awaiting_customer")]


def test_a_customer_with_one_order_is_not_asked_for_its_number(chat):
    assert standing(chat("保温杯碎了，我想退掉", customer="c3")) == [("ORD-77", "59.00", "awaiting_customer")]
    reply = chat("有个东西碎了，我想退掉", customer="c3")["reply"]
    assert "保温杯" in reply and "纯棉T恤" in reply


def test_a_customer_without_a_number_picks_from_their_own_orders(chat):
    reply = chat("I want a refund")["reply"]
    assert "\n2. A-1003" in reply and "A-1001" in reply and "B-2001" not in reply
    assert standing(chat("I want a refund", "2")) == [("A-1003", "259.00", "awaiting_customer")]


def test_a_forwarded_request_with_unknown_items_goes_to_staff_and_accepts_an_answer(shop):
    desk = shop.desk()
    view = desk.open("A-1001", "the item is broken, please refund", by=CUSTOMER)
    assert (view.status, view.refunds) == ("awaiting_staff", []) and "1. Mug × 2" in view.reply
    desk.say(view.thread, "台灯", by=CUSTOMER)
    assert (shop.statuses(), shop.paid()) == (["succeeded"], [("A-1001", "60.00")])


def test_words_from_earlier_in_a_forwarded_case_count_too(shop):
    desk = shop.desk()
    thread = desk.open("A-1001", "what is the policy on a single item?", by=CUSTOMER).thread
    desk.say(thread, "please refund", by=CUSTOMER)
    desk.say(desk.open("A-1002", by=CUSTOMER).thread, "A-1004", by=CUSTOMER)
    assert shop.paid() == []


def test_someone_elses_order_looks_like_one_that_does_not_exist(store, chat):
    store.json("run", "B-2001", "--amount", "5")
    for message in ("please refund {}", "where is my refund for {}", "cancel my refund {}"):
        assert chat(message.format("B-2001"))["reply"] == chat(message.format("B-9999"))["reply"]
    assert store.statuses() == ["awaiting_approval"]


def test_a_mistyped_number_is_not_taken_for_the_order_before(chat):
    case = chat("what is the status of A-1002", "please refund A-1009")
    assert case["refunds"] == [] and "could not find" in case["reply"]


def test_a_typed_withdrawal_is_confirmed_first(store, chat):
    chat("请给订单 A-1002 退款", "是")
    assert "waiting for a person" in chat("where is my refund?")["reply"]
    assert "要撤回" in chat("取消退款")["reply"] and "保留" in chat("取消退款", "否")["reply"]
    assert store.statuses() == ["awaiting_approval"]
    assert "已撤回" in chat("A-1004 到哪了", "撤回退款申请", "是")["reply"] and store.statuses() == ["withdrawn"]


@pytest.mark.parametrize(
    "message", ["算了，我再等等吧", "别退到花呗，退到银行卡", "Never mind, I'll wait", "You sent me the wrong order"]
)
def test_words_that_only_sound_like_a_withdrawal_keep_the_request(store, chat, message):
    chat("Please refund A-1002", "yes", message, "ok")
    assert store.statuses() == ["awaiting_approval"]


def test_of_two_requests_the_one_that_is_named_or_picked_is_withdrawn(store, chat):
    both = ("Please refund A-1003", "yes", "Please refund A-1002", "yes")
    assert standing(chat(*both, "蓝牙耳机不退了", "是")) == [("A-1002", "500.00", "awaiting_approval")]
    chat("Please refund A-1003", "yes")
    assert "Which request" in chat("cancel my refund")["reply"]
    chat("cancel my refund", "1", "yes")
    assert [refund["order_id"] for refund in store.json("pending")] == ["A-1003"]


@pytest.mark.parametrize(
    "later",
    [
        *("actually, cancel my refund", "Cancel my refund, parcel SF1234567890 turned up", "退100就行了，桌子我留着"),
        *("it works now", "I found the problem, please keep the money", "不要了"),
    ],
)
def test_a_reviewer_reads_what_was_written_since_before_approving(store, chat, later):
    thread = chat("Please refund A-1002", "yes", "hello?", "any news on my refund?", later)["thread"]
    error = store.fails("resume", thread, "--approve")
    assert later in error and "any news" not in error and store.paid() == []
    store.json("resume", thread, "--approve", "--read", error.partition("--read ")[2][:8])
    assert store.paid() == [("A-1002", "500.00")]


def test_an_offer_is_confirmed_from_another_conversation_once_it_has_been_shown_there(store, chat):
    chat("Please refund A-1004")
    assert "Please confirm" in chat("yes")["reply"] and store.paid() == []
    assert "We have refunded" in chat("where is my refund?", "yes")["reply"]
    assert store.paid() == [("A-1004", "159.00")]


def test_asking_again_and_again_does_not_make_the_case_grow(shop):
    desk = shop.desk()
    thread = desk.open(message="Please refund A-1001", customer="c1", by=CUSTOMER).thread
    sizes = [len(str(desk.say(thread, "Please refund A-1001", by=CUSTOMER).as_json())) for _ in range(30)]
    assert sizes[-1] == sizes[15]


@pytest.mark.parametrize(
    ("question", "quoted"),
    [
        ("How long is the warranty?", "Warranty\nElectrical goods have a two-year warranty."),
        ("What is your policy on returns?", "within 14 days.\nExceptions\nSale goods cannot."),
        ("can I return sale goods?", "Sale goods cannot."),
        ("退货运费谁承担", "质量问题的退货运费由店铺承担。"),
        ("Do you sell umbrellas?", "I don't have the shop's answer"),
    ],
)
def test_a_question_is_answered_word_for_word_from_the_terms(store, chat, question, quoted):
    store.terms(TERMS, encoding="utf-8-sig", newline="\r\n")
    case = chat(question)
    assert quoted in case["reply"] and case["refunds"] == []


def test_terms_that_cannot_be_read_hold_up_nothing_and_doctor_says_why(store, chat):
    store.terms(TERMS, encoding="gbk")
    assert "don't have" in chat("How long is the warranty?")["reply"]
    assert "as UTF-8" in store.cli("doctor").out


def test_a_call_for_a_person_is_listed_until_staff_close_it(store, chat):
    case = chat("I want to talk to a human")
    assert case["status"] == "awaiting_staff" and "cases list" in store.cli("pending").out
    assert [each["message"] for each in store.json("cases", "list")] == ["I want to talk to a human"]
    assert store.json("cases", "close", case["thread"])["status"] == "done" and store.json("cases", "list") == []
    assert "not waiting" in store.fails("cases", "close", case["thread"])


def test_a_greeting_is_not_told_that_no_refund_was_made(shop):
    assert "No refund" not in shop.cli("chat", "--customer", "c1", stdin="hello\nthanks").out


def test_a_message_that_nothing_makes_sense_of_goes_to_a_person(chat, forward):
    message = "Cette cocotte ne chauffe plus depuis hier soir"
    assert chat(message)["status"] == forward(message, "A-1004")["status"] == "awaiting_staff"
    assert chat("hmm")["status"] == "done"


@pytest.mark.parametrize("answer", ["no", "不，还是退吧", "no, go ahead with the refund"])
def test_a_request_that_is_kept_is_approved_as_usual(store, chat, answer):
    thread = chat("Please refund A-1002", "yes", "cancel my refund", answer)["thread"]
    assert "¥500.00" in store.json("resume", thread, "--approve", "--amount", 100)["reply"]  # it says that this is less
    assert store.paid() == [("A-1002", "100.00")]


@pytest.mark.parametrize("message", ["hurry up and refund me", "赶紧退款！", "how long until I get the money?"])
def test_chasing_a_refund_offers_no_second_one(chat, message):
    assert standing(chat("Please refund the 台灯", "yes", message)) == [("A-1001", "60.00", "succeeded")]


def test_what_is_excepted_is_not_what_is_offered(chat):
    case = chat("Please refund A-1001", "everything except the mugs")
    assert "not sure that I understood" in case["reply"]
    assert standing(case) == [("A-1001", "120.00", "awaiting_customer")]


def test_goods_from_two_orders_and_unknown_goods_are_asked_about(chat):
    for case in (chat("蓝牙耳机和电饭煲都坏了，退款"), chat("A-1002 到哪了", "饼干发霉了，退款")):
        assert case["refunds"] == [] and "哪个订单" in case["reply"]


def test_an_order_that_is_not_theirs_is_not_swapped_for_the_one_in_hand(store):
    store.load("order_id,customer,currency,total\nS103,c1,CNY,50\nB301,c2,CNY,60\n")
    desk = store.desk()
    thread = desk.open(message="Where is S103?", customer="c1").thread
    for other in ("B301", "Z999"):
        case = desk.say(thread, f"Please refund {other}")
        assert case.refunds == [] and "could not find" in case.reply
