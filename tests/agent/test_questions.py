"""With no model, a message that is not parsed gets numbered choices or a person."""

import pytest

from graph.domain.case import Ask
from tests.agent.conftest import standing
from tests.orders.rows import file_of, order

RETURNS = '[returns]\naddress = "Dock 1"\n'


def converse(desk, *messages, customer="c1"):
    case = desk.open(message=messages[0], customer=customer)
    for message in messages[1:]:
        case = desk.say(case.thread, message)
    return case


def test_numbers_alone_complete_a_request_with_a_reason_for_each_item(shop):
    shop.policy(RETURNS)
    desk = shop.desk()
    case = desk.open(message="my stuff is junk, refund", customer="c1")
    for expected, answer in [
        ("4. A-1001 Mug × 2, 台灯", "4"),
        ("1. Mug × 2 (¥30.00 each)\n2. 台灯 (¥60.00)\n3. Everything: ¥120.00", "1,2"),
        ("How many of Mug?", "1"),
        ("reason for refunding Mug × 1?", "1"),
        ("reason for refunding 台灯?", "4"),
        ("Please confirm a refund of ¥90.00", "yes"),
    ]:
        assert expected in case.reply and shop.paid() == []
        case = desk.say(case.thread, answer)
    assert [(r.amount, r.status) for r in case.refunds] == [(30, "succeeded"), (60, "awaiting_return")]
    assert {refund.words for refund in desk.conversations.view(case.thread).refunds} == {"my stuff is junk, refund"}


@pytest.mark.parametrize("answer", ["9", "0", "1 3", "ok", "1.2", "9" * 30])
def test_an_invalid_choice_repeats_the_question_and_a_second_one_calls_staff(shop, answer):
    desk = shop.desk()
    case = converse(desk, "A-1001: the item is broken, please refund", answer)
    assert case.refunds == [] and "3. Everything" in case.reply
    assert desk.say(case.thread, answer).status == "awaiting_staff"


def test_a_quantity_above_what_is_left_is_explained(shop):
    case = converse(shop.desk(), "the mug is broken, please refund", "3")
    assert case.refunds == [] and "has 2 of 'Mug' left" in case.reply and "3. Everything" in case.reply


def test_a_number_sent_before_the_question_was_shown_chooses_nothing(shop):
    desk = shop.desk()
    thread = converse(desk, "A-1001: the item is broken, please refund", "1").thread
    assert "How many" in desk.say(thread, "2", seen=1).reply and shop.statuses() == []


def test_the_last_reason_is_an_exchange_which_goes_to_staff(shop):
    case = converse(shop.desk(), "A-1004 is junk, refund", "1", "6")
    assert (case.status, case.refunds) == ("awaiting_staff", [])


@pytest.mark.parametrize(("policy", "expected"), [(RETURNS, []), ("automatic = true", [159])])
def test_a_parsed_request_needs_a_reason_only_if_the_shop_has_a_return_address(shop, policy, expected):
    shop.policy(policy)
    desk = shop.desk()
    for case in (converse(desk, "Please refund A-1004"), desk.open("A-1004", customer="c1")):
        assert [refund.amount for refund in case.refunds] == expected


@pytest.mark.parametrize(
    ("policy", "message", "expected"),
    [
        (RETURNS, None, "succeeded"),
        (RETURNS, "it is broken", "succeeded"),
        (RETURNS, "it doesn't fit", "awaiting_return"),
        (RETURNS, "not my style", "awaiting_approval"),
        ("automatic = true", "Recall of lot 7", "succeeded"),
        ("automatic = true", "Well, I changed my mind", "awaiting_approval"),
        ("automatic = true", "I'd rather have store credit", "awaiting_approval"),
    ],
)
def test_words_beside_a_staff_form_give_its_reason_or_send_it_to_a_reviewer(shop, policy, message, expected):
    shop.policy(policy)
    (refund,) = shop.desk().submit(Ask("A-1001", message, items={"LAMP": 1})).refunds
    assert (refund.amount, refund.status) == (60, expected)


@pytest.mark.parametrize("message", ["cup arrived broken, please refund", "the mug is broken", "请退运费", "hmm"])
def test_an_unparsed_forwarded_message_goes_to_staff(shop, forward, message):
    case = forward(message, "A-1001")
    assert (case["status"], case["refunds"], len(shop.json("cases", "list"))) == ("awaiting_staff", [], 1)


def test_a_forwarded_request_after_an_unparsed_message_goes_to_a_reviewer(shop):
    case = converse(shop.desk(), "A-1004: hold on until I say so", "Please refund A-1004", customer=None)
    assert case.refunds[0].review_codes == ["unsure"]


def test_the_terminal_menu_starts_the_same_questions(store):
    store.load(file_of(order("A1", "MUG,Mug,2,30", "TEA,Tea,1,40")))
    case = store.json("chat", "--customer", "ana@example.com", stdin="1\n1 2\n2\n1\n2\n1")
    assert standing(case) == [("A1", "60.00", "succeeded"), ("A1", "40.00", "succeeded")]
