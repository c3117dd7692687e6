"""Calls, answers and stated reasons that conflict or overlap never pay more than their safest reading."""

import pytest

from graph.domain.errors import Invalid
from graph.testing import ScriptedModel
from tests.orders.rows import file_of, order
from tests.tool_calls import create_refund_call, create_reply_call

CUSTOMER = "ana@example.com"
POLICY = 'trusted_models = ["scripted"]\n[returns]\naddress = "Dock 1"\n'
BROKEN_MUG = create_refund_call("A1", "damaged", ("MUG", 1))
BROKEN_LAMP = create_refund_call("A1", "damaged", ("LAMP", 1))


@pytest.fixture(autouse=True)
def orders(store):
    store.policy(POLICY)
    store.load(file_of(order("A1", "MUG,Mug,2,12", "LAMP,Lamp,1,35", "TS,T-shirt,1,20", total=79)))


def summarize(case):
    return [(r.amount, r.reason_code, r.status) for r in case.refunds if r.status != "withdrawn"]


def run_conversation(desk, first_message, *messages):
    case = desk.open(None, first_message, customer=CUSTOMER)
    for message in messages:
        case = desk.say(case.thread, message)
    return case


@pytest.mark.parametrize(
    ("message", "calls", "amount"),
    [
        ("please refund", None, 79),
        ("The box is dented, please refund the order", None, 79),
        ("Please refund the broken lamp", None, 35),
        ("no me sirve", [BROKEN_LAMP], 35),
    ],
)
def test_a_stated_reason_code_outranks_the_reason_in_the_message(store, message, calls, amount):
    desk = store.desk(model=calls and ScriptedModel(calls=calls))
    assert summarize(desk.open("A1", message, reason_code="not_wanted")) == [(amount, "not_wanted", "awaiting_return")]


def test_a_stated_reason_code_leaves_each_item_its_own_reason(store):
    case = store.desk().open("A1", "One mug is broken. The lamp is unwanted. Please refund", reason_code="damaged")
    assert summarize(case) == [(12, "damaged", "succeeded"), (35, "not_wanted", "awaiting_return")]


@pytest.mark.parametrize(
    "calls",
    [
        [create_refund_call("A1", "damaged", (sku, 1), amount="3") for sku in ("LAMP", "MUG")],
        [BROKEN_MUG, create_refund_call("A1", "damaged", ("Mug", 1))],
        [BROKEN_MUG, create_refund_call("A1", None, ("MUG", 1, "damaged"))],
        [BROKEN_MUG, create_refund_call("A1", "damaged", ("MUG", 1), ("LAMP", 1))],
        [BROKEN_MUG, create_refund_call("A1", "damaged")],
        [BROKEN_MUG, create_reply_call("withdraw")],
        [create_refund_call("A1", "damaged", ("MUG", 1), ("LAMP", 1, "changed_mind"))],
        [create_refund_call("A1", "damaged", items=[])],
    ],
)
def test_ambiguous_calls_from_a_trusted_model_go_to_a_person(store, calls):
    case = store.desk(model=ScriptedModel(calls=calls)).open("A1", "una taza llegó rota")
    assert case.status in ("awaiting_staff", "awaiting_approval") and store.paid() == []
    assert len(set(case.reply.splitlines())) == len(case.reply.splitlines())


def test_calls_for_different_items_are_added_up_at_the_orders_prices(store):
    calls = [BROKEN_MUG, create_refund_call("A1", "damaged", ("LAMP", 1), amount="35")]
    store.desk(model=ScriptedModel(calls=calls)).open("A1", "la taza y la luz llegaron rotas")
    assert store.paid() == [("A1", "47.00")]


@pytest.mark.parametrize(
    "calls",
    [
        [BROKEN_MUG, create_refund_call("A1", "damaged", ("LAMP", 1), will_return_goods=True)],
        [
            create_refund_call(
                "A1", "damaged", items=[{"sku": "MUG", "quantity": 1}, {"sku": "LAMP", "will_return_goods": True}]
            )
        ],
    ],
)
def test_only_the_item_that_is_sent_back_waits_for_its_parcel(store, calls):
    case = store.desk(model=ScriptedModel(calls=calls)).open("A1", "una taza rota, y devuelvo la luz rota")
    assert summarize(case) == [(12, "damaged", "succeeded"), (35, "damaged", "awaiting_return")]


def test_a_reason_is_not_kept_for_items_that_the_model_named_wrongly(store):
    calls = [create_refund_call("A1", "damaged", ("CUP", 1), ("LAMP", 1, "not_wanted"))]
    case = run_conversation(store.desk(model=ScriptedModel(calls=calls)), "una taza rota, y no quiero la luz", "2")
    assert "What is the reason for refunding Lamp?" in case.reply and case.refunds == []


@pytest.mark.parametrize(
    "answer", ["不确认退款", "不用退吧", "不退吧", "保留", "ok, one moment", "请确认一下", "Please confirm"]
)
def test_an_answer_that_is_not_a_plain_yes_confirms_nothing(store, answer):
    case = run_conversation(store.desk(), "The lamp is broken, please refund it", answer)
    assert summarize(case) == [(35, "damaged", "awaiting_customer")] and store.paid() == []


def test_a_reason_applies_only_to_the_units_that_it_names(store):
    desk = store.desk()
    desk.say(desk.open("A1", "Please refund both mugs").thread, "one mug is broken")
    case = desk.open("A1", "The mug is broken", items={"LAMP": 1})
    assert summarize(case) == [(35, None, "awaiting_approval")] and store.paid() == []


def test_an_item_with_no_reason_beside_one_with_a_reason_is_asked_about(store):
    case = store.json("run", "A1", "--item", "MUG:1:damaged", "--item", "LAMP")
    assert "What is the reason for refunding Lamp?" in case["reply"] and store.paid() == []
    assert "not_wanted" in store.fails("run", "A1", "--item", "MUG:1:brokn")


@pytest.mark.parametrize(
    "messages",
    [
        ["I want a refund", "just the lamp", "broken"],
        ["Please refund A1", "lamp", "broken"],
        ["The parcel is broken, please refund the order", "only the lamp"],
        ["I want a refund", "broken", "only refund the lamp"],
        ["I want a refund", "it's for the lamp", "2", "broken"],
    ],
)
def test_naming_an_item_narrows_the_request_at_any_question(store, messages):
    assert summarize(run_conversation(store.desk(), *messages)) == [(35, "damaged", "awaiting_customer")]


@pytest.mark.parametrize(
    ("messages", "maximum"),
    [
        (["Please refund the lamp", "A1", "1"], 35),
        (["Please refund the lamp", "the parcel arrived", "1"], 35),
        (["Please refund the lamp", "and the T-shirt", "1"], 35),
        (["The lamp is broken, please refund it", "Order A1"], 35),
        (["The item is broken, please refund", "Order A1"], 0),
        (["Please refund ¥5", "for the lamp", "1"], 5),
        (["The lamp is broken, please refund ¥5", "for the lamp"], 5),
        (["I want to return both mugs", "one mug is broken"], 0),
    ],
)
@pytest.mark.parametrize("customer", [CUSTOMER, None])
def test_a_follow_up_that_asks_for_nothing_never_widens_the_request(store, messages, maximum, customer):
    desk = store.desk()
    thread = desk.open("A1", messages[0], customer=customer).thread
    for message in (*messages[1:], "yes"):
        desk.say(thread, message)
    assert sum(float(amount) for _, amount in store.paid()) <= maximum


def test_a_narrowed_offer_keeps_each_items_reason(store):
    case = run_conversation(
        store.desk(), "One mug is broken. The lamp is unwanted. Please refund", "only the lamp", "yes"
    )
    assert summarize(case) == [(35, "not_wanted", "awaiting_return")]


def test_an_offer_is_withdrawn_while_its_correction_is_asked_about(store):
    case = run_conversation(store.desk(), "The lamp is broken", "Please refund the T-shirt", "yes", "yes")
    assert summarize(case) == [] and store.paid() == []


def test_an_earlier_message_is_not_reread_without_its_reason_code(store):
    desk = store.desk()
    case = desk.say(desk.open("A1", "The lamp is scratched", reason_code="not_wanted").thread, "please refund")
    assert case.status == "awaiting_staff" and store.paid() == []


def test_a_yes_after_an_unparsed_correction_restates_the_offer(store):
    desk = store.desk()
    case = run_conversation(desk, "The lamp is broken", "no wait", "yes")
    assert "Please confirm a refund of ¥35.00" in case.reply and store.paid() == []
    assert summarize(desk.say(case.thread, "yes")) == [(35, "damaged", "succeeded")]


def test_the_same_complaint_after_its_payment_goes_to_a_reviewer(store):
    case = run_conversation(store.desk(), "one mug is broken", "yes", "one mug is broken", "ok")
    assert summarize(case) == [(12, "damaged", "succeeded"), (12, "damaged", "awaiting_approval")]


def test_several_reasons_on_an_order_with_no_item_prices_block_nothing(store):
    store.load(file_of(order("A1", "MUG,Mug,2,", "LAMP,Lamp,1,", total=59)))
    desk = store.desk()
    case = run_conversation(desk, "Both mugs are broken. The lamp is unwanted. Please refund")
    assert "no item prices" in case.reply and desk.say(case.thread, "person").status == "awaiting_staff"
    lines = [{"item": "MUG", "quantity": 2, "reason_code": "damaged"}, {"item": "LAMP", "reason_code": "other"}]
    with pytest.raises(Invalid, match="no item prices"):
        desk.open("A1", lines=lines)
