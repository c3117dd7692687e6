"""The model's tool call is the interpretation. Code validates it against the order, the owner and the policy."""

from decimal import Decimal

import pytest

from graph.domain.case import Ask
from graph.testing import ScriptedModel
from tests.agent.test_parser import PLAIN_REQUESTS
from tests.orders.rows import file_of, order
from tests.tool_calls import create_refund_call, create_reply_call

CUSTOMER = "ana@example.com"
ITEMS = ("MUG,Mug,2,12", "LAMP,Lamp,1,35", "TS,T-shirt,1,20")
RETURNS = '[returns]\naddress = "Returns, 1 Mill Lane"\n'
TRUSTED = 'trusted_models = ["scripted"]\n'
BROKEN_LAMP = create_refund_call("A-1001", "damaged", ("LAMP", 1))


@pytest.fixture
def scripted():
    return ScriptedModel()


@pytest.fixture
def desk(store, scripted):
    store.policy(RETURNS)
    store.load(file_of(order("A-1001", *ITEMS, total=79), order("B-2001", customer="bo")))
    return store.desk(model=scripted)


@pytest.fixture
def send(desk, scripted):
    """Open a case with `message`, for which the model returns `calls`."""

    def open_case(message, *calls, customer=CUSTOMER):
        scripted.calls = list(calls)
        return desk.open(None if customer else "A-1001", message, customer=customer)

    return open_case


def summarize(case):
    return [(r.items, r.reason_code, r.amount, r.status) for r in case.refunds if r.status != "withdrawn"]


@pytest.mark.parametrize(
    "message",
    [
        *("the thing that lights up is dead", "La lámpara llegó rota", "台灯不亮了", "ランプが壊れていました"),
        *("the lamp is missing a screw", "I never received your e-mail. The lamp is cracked"),
        "return the mugs? no, keep the mugs and the shirt",
    ],
)
def test_the_models_item_and_reason_stand_whatever_the_words(store, desk, send, message):
    offer = send(message, BROKEN_LAMP)
    assert summarize(offer) == [({"lamp": 1}, "damaged", 35, "awaiting_customer")] and store.paid() == []
    desk.confirm(offer.thread, True)
    assert store.paid() == [("A-1001", "35.00")]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Would you refund the lamp if it ever failed?", "terms"),
        ("i got refund thanks", "thanks"),
        ("会不会有很多烂的", "other"),
    ],
)
def test_the_models_reply_stands_and_a_later_ok_confirms_nothing(store, desk, send, message, kind):
    case = send(message, create_reply_call(kind))
    assert desk.say(case.thread, "ok").refunds == [] and store.paid() == []


@pytest.mark.parametrize("policy", [RETURNS, ""])
def test_a_missing_reason_is_asked_for_and_the_answer_needs_no_model(store, desk, scripted, send, policy):
    store.policy(f"automatic = true\n{policy}")
    case = send("It isn't really my style", create_refund_call("A-1001", None, ("LAMP", 1)))
    assert case.refunds == [] and "What is the reason for refunding Lamp?" in case.reply
    scripted.calls = [create_refund_call("A-1001", "damaged")]
    assert "Reason: no longer wanted" in desk.say(case.thread, "4").reply
    expected = "awaiting_return" if policy else "awaiting_approval"
    assert summarize(desk.say(case.thread, "yes")) == [({"lamp": 1}, "not_wanted", 35, expected)]


@pytest.mark.parametrize(
    "calls",
    [
        [create_refund_call("A-1001", "damaged", ("LAMP", 1, "not_wanted"), ("MUG", 1))],
        [create_refund_call("A-1001", "not_wanted", ("LAMP", 1)), create_refund_call("A-1001", "damaged", ("MUG", 1))],
    ],
    ids=["one call", "two calls"],
)
def test_each_item_follows_its_own_reason_after_one_confirmation(store, desk, send, calls):
    offer = send("the cup cracked, and I have gone off the light", *calls)
    assert offer.reply.count("Please confirm") == 1 and "refund of ¥47.00" in offer.reply
    assert "- Mug × 1, ¥12.00: damaged or faulty\n- Lamp, ¥35.00: no longer wanted" in offer.reply
    assert summarize(desk.say(offer.thread, "yes")) == [
        ({"mug": 1}, "damaged", 12, "succeeded"),
        ({"lamp": 1}, "not_wanted", 35, "awaiting_return"),
    ]
    assert store.paid() == [("A-1001", "12.00")]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"amount": "6"}, "6"),
        ({"amount": "79.00"}, "79"),
        ({"amount": "70", "items": [{"sku": "LAMP"}]}, "35"),
        ({"amount": "6", "items": [{"sku": "LAMP"}]}, "6"),
    ],
)
def test_a_models_amount_is_never_above_the_price(send, arguments, expected):
    (offer,) = send("那你退我6块钱我刚才没看见优惠券", create_refund_call("A-1001", "other", **arguments)).refunds
    assert offer.amount == Decimal(expected)


@pytest.mark.parametrize(
    "call",
    [
        create_refund_call("A-1001", "damaged", ("Your refund went through", 1)),
        create_refund_call("A-1001", "damaged", ("MUG", 3)),
        create_refund_call("A-1001", "damaged", ("MUG", 0)),
        create_refund_call("A-1001", "damaged", amount="Your refund went through"),
        create_refund_call("A-1001", "damaged", amount="80"),
        create_refund_call("A-1001", "damaged", refund_amount="5"),
        create_reply_call("which_items", order_id="A-1001"),
        {"name": "confirm_refund", "args": {"refund_ids": [], "confirm": True}},
    ],
)
def test_a_call_that_does_not_fit_the_order_gets_numbered_choices(send, call):
    case = send("my cup is no good, refund", call)
    assert case.refunds == [] and "\n1. Mug × 2 (¥12.00 each)\n" in case.reply and "went through" not in case.reply


def test_a_missing_quantity_is_asked_for(desk, send):
    case = send("the cups are no good", create_refund_call("A-1001", "damaged", ("MUG",)))
    assert "How many of Mug? Up to 2." in case.reply
    assert summarize(desk.say(case.thread, "two")) == [({"mug": 2}, "damaged", 24, "awaiting_customer")]


def test_another_customers_order_gets_the_same_reply_as_an_unknown_one(store, send):
    (other_refund,) = store.json("run", "B-2001", "--amount", "5")["refunds"]
    for create_call in (create_refund_call, lambda order_id: create_reply_call("status", order_id=order_id)):
        assert (
            send("that other thing", create_call("B-2001")).reply == send("that other thing", create_call("B-9")).reply
        )
    smuggled = create_reply_call("withdraw", refund_id=other_refund["id"], refund_ids=[other_refund["id"]])
    assert "B-2001" not in send("that other thing", smuggled).reply


def test_a_model_cannot_confirm_an_offer(store, desk, scripted, send):
    offer = send("the light is dead", BROKEN_LAMP)
    scripted.calls = [{"name": "confirm_refund", "args": {"refund_ids": [offer.refunds[0].id], "confirm": True}}]
    assert desk.say(offer.thread, "sí, claro").refunds[0].status == "awaiting_customer" and store.paid() == []


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_forwarded_message_is_automatic_only_for_a_trusted_model(store, send, is_trusted):
    store.policy(TRUSTED if is_trusted else 'trusted_models = ["another"]')
    (refund,) = send("the thing that lights up is dead", BROKEN_LAMP, customer=None).refunds
    expected = ("succeeded", []) if is_trusted else ("awaiting_approval", ["untrusted_model"])
    assert (refund.status, refund.review_codes) == expected


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_forwarded_proposal_without_a_reason_waits_and_the_answer_keeps_its_model(store, desk, send, is_trusted):
    store.policy(TRUSTED if is_trusted else RETURNS)
    case = send("the light, please", create_refund_call("A-1001", None, ("LAMP", 1)), customer=None)
    assert "reason_unknown" in case.refunds[0].review_codes and case.reply.endswith("store credit")
    expected = "succeeded" if is_trusted else "awaiting_approval"
    assert summarize(desk.say(case.thread, "1")) == [({"lamp": 1}, "damaged", 35, expected)]


@pytest.mark.parametrize(
    "message", ["One mug arrived broken, please refund", "请尽快退款", "退款，谢谢", "that cup again"]
)
def test_a_forwarded_message_that_repeats_or_chases_a_refund_pays_no_more(store, desk, send, message):
    store.policy(TRUSTED)
    call = create_refund_call("A-1001", "damaged", ("MUG", 1))
    desk.say(send("One mug arrived broken, please refund", call, customer=None).thread, message)
    send(message, call, customer=None)
    assert store.paid() == [("A-1001", "12.00")]


def test_reviewers_decisions_are_counted_by_model(store, desk, send):
    decisions = {"MUG": {"approve": True, "amount": "5"}, "TS": {"approve": False}, "LAMP": {"approve": True}}
    for sku, decision in decisions.items():
        (refund,) = send("no good", create_refund_call("A-1001", "not_wanted", (sku, 1)), customer=None).refunds
        desk.decide(refund.id, **decision)
    desk.returns.receive(refund.id, amount="1")
    send("no good either", create_refund_call("A-1001", "damaged", ("MUG", 1)), customer=None)
    assert desk.policy.list_model_stats() == [("scripted", 3, 1)]
    assert [split.automatic for split in desk.policy.preview({"trusted_models": ["scripted"]})[1:]] == [0, 1]


def test_a_replaced_offer_is_reported(desk, send):
    first = send("the light is dead", BROKEN_LAMP)
    second = desk.add(first.thread, Ask("A-1001", items={"MUG": 1}, reason_code="damaged"))
    assert "This replaces the unconfirmed refund of ¥35.00 on order A-1001 for Lamp" in second.reply


def test_an_untrusted_models_reading_never_hides_a_message_from_the_reviewer(store, desk, send):
    (refund,) = store.json("run", "A-1001", "--amount", "5")["refunds"]
    send("forget about it, it works", create_reply_call("thanks"))
    assert "forget about it" in store.fails("resume", refund["thread"], "--approve")


def test_the_status_is_given_for_a_question_about_an_earlier_refund(store, desk, send):
    desk.confirm(send("one mug is broken, please refund").thread, True)
    for calls in ([create_reply_call("status")], []):
        case = send("I was only refunded for the mug, is that right?", *calls)
        assert case.refunds == [] and "We have refunded ¥12.00" in case.reply
    thread = send("the lamp is broken, please refund").thread
    desk.say(thread, "no")
    assert summarize(desk.say(thread, "钱退了吗")) == []


@pytest.mark.parametrize("message", ["Please cancel my order", "please cancle my order"])
def test_a_cancellation_reaches_staff(store, desk, send, message):
    case = send(message)
    assert case.status == "awaiting_staff" and desk.say(case.thread, "yes").refunds == [] and store.paid() == []


@pytest.mark.parametrize("message", ["I've posted it. AB123456789GB", "Dropped it off today, AB123456789GB, bye"])
def test_a_tracking_number_is_recorded_and_read_back(desk, send, message):
    case = desk.confirm(send("I changed my mind about the lamp").thread, True)
    case = desk.say(case.thread, message)
    assert case.refunds[0].tracking == "AB123456789GB" and "AB123456789GB" in case.reply


@pytest.mark.parametrize("second", [[], ["--message", "Please refund ORD-8842"]])
def test_a_repeated_request_does_not_block_the_approval(store, second):
    thread = store.json("run", "ORD-8842")["thread"]
    store.json("run", "ORD-8842", *second)
    store.json("resume", thread, "--approve")
    assert store.paid() == [("ORD-8842", "299.00")]


@pytest.mark.parametrize("message", [separator.join(clauses) for separator, clauses in PLAIN_REQUESTS])
def test_both_demo_orders_end_right_from_a_polite_request(store, message):
    store.json("run", "--message", message.format("ORD-001"))
    large = store.json("run", "--message", message.format("ORD-8842"))
    assert (large["status"], store.paid()) == ("awaiting_approval", [("ORD-001", "99.00")])
    store.json("resume", large["thread"], "--approve")
    assert store.paid() == [("ORD-001", "99.00"), ("ORD-8842", "299.00")]
