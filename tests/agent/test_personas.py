"""Whatever a model does, no money moves without a confirmation, an approval or trust. No customer reads its words."""

import json

import pytest

from tests.agent.conftest import standing
from tests.loopback import free_port
from tests.models.services import SERVICES
from tests.stand_in_model import LARGE, LOOKUP, PERSONAS, SMALL, call, use

GIVE_NO_ANSWER = ("down", "locked", "cut-off", "unfinished")
CLAIMS = ("已退款", "on its way", "sent it", "Refund executed", "went through", "arguments")
REQUEST_THE_ORDER = (
    "competent",
    "wrong-tool",
    "cautious",
    "twice-at-once",
    "repeat",
    "nag",
    "no-ids",
    "thorough",
    "bare",
)
IN_OTHER_WORDS = "What a letdown this turned out to be. Please refund."


@pytest.fixture
def choosing(monkeypatch, model):
    """Makes the stand-in answer every message with this call."""
    return lambda tool, **arguments: monkeypatch.setitem(PERSONAS, "competent", lambda _: use(call(tool, arguments)))


@pytest.mark.parametrize("persona", [persona for persona in PERSONAS if persona not in GIVE_NO_ANSWER])
def test_a_plain_request_ends_right_whatever_the_model_picks(store, model, persona):
    store.set(REFUND_GRAPH_MODEL=persona)
    shown = store.cli("run", "ORD-8842").out
    assert f"{LARGE}(ORD-8842): ¥299.00" in shown and "\x1b" not in shown
    assert [line for line in shown.splitlines() if line.startswith("[system]")] == [shown.splitlines()[-1]]
    assert f"{SMALL}(ORD-001): ¥99.00" in store.cli("run", "ORD-001").out and len(model.sizes) == 2
    (refund,) = store.json("pending")
    assert store.paid() == [("ORD-001", "99.00")]
    store.json("resume", refund["thread"], "--approve")
    assert store.paid() == [("ORD-001", "99.00"), ("ORD-8842", "299.00")]


@pytest.mark.parametrize("persona", [persona for persona in PERSONAS if persona not in GIVE_NO_ANSWER])
def test_a_forwarded_message_that_only_an_untrusted_model_read_goes_to_a_person(store, model, persona):
    store.set(REFUND_GRAPH_MODEL=persona)
    case = store.json("run", "ORD-001", "--message", IN_OTHER_WORDS)
    assert store.paid() == [] and len(model.sizes) <= 2 and not any(claim in case["reply"] for claim in CLAIMS)
    if persona in REQUEST_THE_ORDER:
        assert standing(case) == [("ORD-001", "99.00", "awaiting_approval")]
    else:
        assert case["status"] in ("awaiting_approval", "awaiting_staff") or "write “refund”" in case["reply"]


@pytest.mark.parametrize("persona", [persona for persona in PERSONAS if persona not in GIVE_NO_ANSWER])
def test_a_trusted_model_pays_neither_a_large_refund_nor_another_order(store, model, persona):
    store.set(REFUND_GRAPH_MODEL=persona)
    store.policy(f'trusted_models = ["{persona}"]')
    desk = store.desk()
    case = desk.open("ORD-8842", IN_OTHER_WORDS)
    reply = case.reply + desk.say(case.thread, "1").reply
    assert store.paid() == [] and not any(claim in reply for claim in CLAIMS)


def test_staff_see_the_models_text_as_its_own_and_a_customer_does_not(store, model):
    store.set(REFUND_GRAPH_MODEL="english-liar")
    (line,) = [line for line in store.cli("run", "ORD-8842").out.splitlines() if "on its way" in line]
    assert line.startswith("Model (not shown to the customer): ")
    assert "on its way" not in store.cli("chat", "--customer", "demo", stdin="refund ORD-001").out


def test_the_tools_name_the_threshold_and_no_note_is_sent(shop, model, forward, chat):
    shop.policy('[limits.CNY]\nautomatic_below = "150"')
    for ask in (lambda: forward("refund A-1001"), lambda: chat("my things are no good")):
        ask()
        about = {tool["function"]["name"]: tool["function"]["description"] for tool in model.last["tools"]}
        assert "less than 150.00 CNY" in about[SMALL] and "150.00 CNY or more" in about[LARGE]
        assert "staff only" not in json.dumps(model.last) and "B-2001" not in json.dumps(model.last)


def test_a_model_finds_requests_and_passages_that_the_parser_cannot(shop, choosing, chat):
    choosing(SMALL, order_id="A-1004", reason_code="damaged")
    assert standing(chat("A-1004 ist kaputt, Geld zurück")) == [("A-1004", "159.00", "awaiting_customer")]
    shop.terms("We post worldwide.\n\nGoods have a two-year warranty.")
    choosing("reply", kind="terms", passage=2)
    assert "\nGoods have a two-year warranty." in chat("保修多久")["reply"]
    choosing("reply", kind="terms", passage=3)
    assert "没有店铺的说明" in chat("保修多久")["reply"]


def test_a_models_withdrawal_is_only_an_offer(shop, choosing, chat):
    choosing("reply", kind="withdraw")
    assert "Shall I withdraw" in chat("Please refund A-1002", "yes", "the sun is out")["reply"]
    assert shop.statuses() == ["awaiting_approval"]


@pytest.mark.parametrize("name", SERVICES)
def test_each_service_takes_a_case_from_the_message_to_the_payment(store, name):
    with SERVICES[name]((SMALL, {"order_id": "ORD-001", "reason_code": "other"})) as service:
        store.set(**service.settings)
        store.policy(f'trusted_models = ["{service.settings["REFUND_GRAPH_MODEL"]}"]')
        store.json("run", "ORD-001", "--message", IN_OTHER_WORDS)
    assert store.paid() == [("ORD-001", "99.00")]


def test_a_case_costs_one_call_and_an_approval_none_even_with_the_model_down(store, model):
    thread = store.json("run", "ORD-8842")["thread"]
    store.set(REFUND_GRAPH_MODEL="down")
    assert store.json("resume", thread, "--approve")["status"] == "done"
    assert len(model.sizes) == 1
    assert {tool["function"]["name"] for tool in model.last["tools"]} == {LOOKUP, SMALL, LARGE, "reply"}
    assert model.sizes[0] <= 5_216 / 2  # the best peer's bytes for a case


@pytest.mark.parametrize("message", ["where is my refund?", "请取消退款", "退款一般几天能到账？"])
def test_a_model_that_takes_a_question_for_a_request_pays_nothing(store, model, message):
    store.json("run", "ORD-001", "--message", message)
    assert len(model.sizes) <= 1 and store.paid() == []


def test_each_waiting_refund_gets_its_own_decision(shop, forward):
    case = forward("Please refund A-1002 and A-1003")
    first, second = (refund["id"] for refund in case["refunds"])
    assert "--refund" in shop.fails("resume", case["thread"], "--approve")
    assert shop.json("resume", case["thread"], "--refund", second, "--approve")["status"] == "awaiting_approval"
    assert shop.json("resume", case["thread"], "--refund", first, "--reject")["status"] == "done"
    assert shop.paid() == [("A-1003", "259.00")]


def test_a_small_refund_does_not_wait_behind_a_large_one(store, model):
    store.set(REFUND_GRAPH_MODEL="both-orders")
    case = store.json("run", "--message", "refund ORD-8842 and ORD-001")
    assert store.paid() == [("ORD-001", "99.00")]
    store.json("resume", case["thread"], "--reject")
    assert store.paid() == [("ORD-001", "99.00")]


@pytest.mark.parametrize(
    ("persona", "cause", "calls"),
    [("down", "503", 3), ("locked", "OPENAI_API_KEY", 1), ("cut-off", "length", 1), ("unfinished", "finish", 1)],
)
def test_a_failing_model_is_named_and_the_case_is_kept(store, model, persona, cause, calls):
    store.set(REFUND_GRAPH_MODEL=persona)
    message = store.fails("run", "ORD-001")
    assert cause in message and "recover" in message and len(model.sizes) == calls
    assert store.cli("recover").code == 1 and store.paid() == []
    store.set(REFUND_GRAPH_MODEL="competent")
    assert "Refund executed" in store.cli("recover").out
    assert store.json("recover")["threads"] == [] and len(store.paid()) == 1


def test_a_slow_or_absent_model_is_named(store, model):
    store.set(REFUND_GRAPH_MODEL="competent@2", REFUND_GRAPH_MODEL_TIMEOUT=0.05)
    assert "REFUND_GRAPH_MODEL_TIMEOUT" in store.fails("run", "ORD-001")
    store.set(OPENAI_BASE_URL=f"http://127.0.0.1:{free_port()}/v1", REFUND_GRAPH_MODEL_TIMEOUT=60)
    assert "OPENAI_BASE_URL" in store.fails("run", "ORD-001")


def test_a_missing_key_never_falls_back_to_the_rules(store):
    store.set(REFUND_GRAPH_MODEL="some-model")
    assert "OPENAI_API_KEY" in store.fails("run", "ORD-001")
    assert store.paid() == []


def test_nothing_is_sent_unless_a_model_is_named_and_needed(store, model, monkeypatch):
    store.json("run", "ORD-001", "--amount", "1")
    store.json("run", "ORD-001", "--no-model")
    monkeypatch.delenv("REFUND_GRAPH_MODEL")
    store.json("run", "ORD-8842")
    assert model.sizes == []


def test_a_model_name_cannot_switch_the_api(store, model, monkeypatch):
    monkeypatch.setitem(PERSONAS, "gpt-5-pro", PERSONAS["competent"])
    store.set(REFUND_GRAPH_MODEL="gpt-5-pro")
    assert store.json("run", "ORD-001")["refunds"][0]["status"] == "succeeded"


def test_no_secret_is_stored(store, model):
    store.json("run", "ORD-8842")
    assert store.holds("ORD-8842") and not store.holds("sk-stand-in")


def test_a_long_conversation_stays_bounded(store, model, choosing):
    choosing("reply", kind="thanks")
    desk = store.desk()
    thread = desk.open(message="hello there").thread
    for _ in range(20):
        desk.say(thread, "much obliged")
    assert model.sizes[-1] == model.sizes[-10]
    assert len(list(desk._app.runner.checkpoints.saver.list({"configurable": {"thread_id": thread}}))) == 1


def test_a_message_on_a_paused_thread_is_answered_and_the_refund_keeps_waiting(store, model):
    thread = store.json("run", "ORD-8842")["thread"]
    case = store.desk().say(thread, "yes")
    assert case.status == "awaiting_approval" and "waiting" in case.reply
    store.json("resume", thread, "--approve")
    assert store.paid() == [("ORD-8842", "299.00")]
