"""A customer reaches a person, who answers in the same conversation."""

import re

import httpx
import pytest

from graph.conversations.unanswered import Unanswered
from graph.domain.case import Ask
from graph.domain.errors import Conflict
from graph.testing import ScriptedModel
from tests.loopback import eventually
from tests.orders.rows import file_of, order
from tests.tool_calls import create_refund_call, create_reply_call
from tests.web.served import InProcessServer, Served

ANA = "ana@example.com"


def said(desk, thread):
    return [(message.author, message.text) for message in desk.conversations.messages(thread)[0]]


@pytest.mark.parametrize(
    "messages",
    [
        ["I want to talk to a person"],
        ["转人工"],
        ["我要投诉"],
        ["Can I exchange ORD-001?"],
        ["blorp", "fnord"],
        ["refund", "ORD-7", "ORD-7", "ORD-7"],
    ],
)
def test_the_agent_hands_over_and_stays_silent_until_staff_close_the_case(store, messages):
    desk = store.desk()
    case = desk.open(message=messages[0], customer="demo")
    for message in messages[1:]:
        assert case.status == "done"
        case = desk.say(case.thread, message)
    assert case.status == "awaiting_staff" and store.json("cases", "list")[0]["answered"] is False
    silent = desk.say(case.thread, "Please refund ORD-001")
    assert (silent.reply, silent.refunds) == ("", [])
    assert "One moment" in store.json("reply", case.thread, "One moment")["reply"]
    assert store.json("cases", "list")[0]["answered"] and desk.say(case.thread, "ok").reply == ""
    assert store.json("reply", case.thread[:8], "All yours again", "--close")["status"] == "done"
    assert desk.say(case.thread, "Please refund ORD-001").status == "awaiting_customer"
    assert said(desk, case.thread)[-6:-2] == [
        ("customer", "Please refund ORD-001"),
        ("staff", "One moment"),
        ("customer", "ok"),
        ("staff", "All yours again"),
    ]


def test_greetings_and_an_answered_question_are_progress(store):
    desk = store.desk()
    thread = desk.open(message="hello", customer="demo").thread
    for message in ("你好", "blorp", "I want a refund", "blorp", "thanks", "blorp"):
        assert desk.say(thread, message).status != "awaiting_staff"


def test_a_complaint_beside_a_request_reaches_staff_and_the_request_goes_on(store):
    calls = [create_refund_call("ORD-001", "damaged"), create_reply_call("person")]
    desk = store.desk(model=ScriptedModel(calls=calls))
    case = desk.open(message="ORD-001 坏了，请退款，我要投诉", customer="demo")
    assert "投诉" in case.reply and len(store.json("cases", "list")) == 1
    assert desk.say(case.thread, "确认").refunds[0].review_codes == ["escalated"]


@pytest.mark.parametrize("in_the_same_conversation", [True, False])
def test_a_refund_is_not_automatic_while_staff_are_arranging_something_else(store, in_the_same_conversation):
    desk, ask = store.desk(), Ask("ORD-001", customer="demo", direct=True)
    thread = desk.open(message="I would like an exchange for ORD-001", customer="demo").thread
    offer = desk.add(thread, ask) if in_the_same_conversation else desk.submit(ask)
    assert desk.confirm(offer.thread, True).refunds[0].status == "awaiting_approval"


def test_a_reviewer_asks_for_more_reads_the_answer_and_says_why(store):
    desk = store.desk()
    case = desk.confirm(desk.open("ORD-8842", customer="demo", reason_code="damaged").thread, True)
    for _ in range(2):
        assert store.json("reply", case.thread, "Which side is crushed?")["status"] == "awaiting_approval"
    desk.say(case.thread, "The lid")
    decision = ["resume", case.thread, "--approve", "--amount", "40", "-m", "A lid is 40.", "--reason", "private"]
    mark = re.search(r"The lid.*--read (\w+)", store.fails(*decision))[1]
    done = store.json(*decision, "--read", mark)
    assert done["status"] == "done" and done["reply"].count("A lid is 40.") == 1 and "private" not in done["reply"]
    staff = [text for author, text in said(desk, case.thread) if author == "staff"]
    assert staff == ["Which side is crushed?", "A lid is 40."] and store.paid() == [("ORD-8842", "40.00")]
    assert "A lid is 40." in desk.open(message="Where is my refund?", customer="demo").reply


def test_an_answer_by_someone_else_does_not_hide_a_message_from_the_reviewer(store):
    desk = store.desk()
    thread = desk.confirm(desk.open("ORD-8842", customer="demo", reason_code="damaged").thread, True).thread
    store.json("reply", thread, "Which side?")
    desk.say(thread, "Found it! Please cancel my refund")
    assert "Found it!" in store.cli("reply", thread, "Any news?", "--close").out
    assert "Found it!" in store.fails("resume", thread, "--approve")


def test_an_offer_is_not_automatic_once_staff_have_joined_and_they_leave_with_the_request(store):
    desk = store.desk()
    offer = desk.open("ORD-001", customer="demo", reason_code="damaged")
    store.json("reply", offer.thread, "We are sending a replacement instead.")
    assert desk.confirm(offer.thread, True).status == "awaiting_approval"
    assert desk.withdraw(offer.thread, offer.refunds[0].id).status == "done"


def test_an_answer_to_staff_from_a_newer_link_reaches_them(store):
    agent = InProcessServer(store).client("agent")
    thread = agent.post("/api/cases", json={"message": "person", "customer": "demo"}).json()["thread"]
    store.json("reply", thread, "Which colour?")
    link = agent.post("/api/chat-links", json={"customer": "demo"}).json()["url"]
    assert "Blue please" in httpx.post(link, data={"message": "Blue please", "turn": 1}, follow_redirects=True).text
    assert [(case["thread"], case["answered"]) for case in store.json("cases", "list")] == [(thread, False)]


def test_writing_again_does_not_lose_a_customer_their_place(store):
    desk = store.desk()
    threads = [desk.open(message="person", customer=name).thread for name in ("a", "b")]
    desk.say(threads[0], "Anyone there?")
    assert [case.thread for case, _ in desk.inbox.conversations(answered=False).latest] == threads


def test_staff_do_not_close_over_a_message_that_they_have_not_read(store):
    desk = store.desk()
    thread = desk.open(message="person", customer="demo").thread
    desk.say(thread, "It is urgent")
    with pytest.raises(Conflict, match="written again"):
        desk.conversations.reply(thread, "Done", close=True, seen=1)
    assert not desk.conversations.reply(thread, "Hello", seen=1).case.staff_have_answered


@pytest.mark.parametrize("ask", [Ask("ORD-001", direct=True, reason_code="damaged"), Ask(message="转人工")])
def test_a_choice_or_a_call_for_a_person_does_not_wait_behind_a_model_that_is_down(store, model, ask):
    store.set(REFUND_GRAPH_MODEL="down")
    desk = store.desk()
    with pytest.raises(Unanswered) as kept:
        desk.open(message="my stickers look odd", customer="demo")
    assert desk.add(kept.value.thread, ask).status == ("awaiting_customer" if ask.direct else "awaiting_staff")


def test_the_api_lists_cases_and_messages_a_page_at_a_time(store, receiver):
    served = InProcessServer(store)
    agent = served.client("agent")
    words = ("hello", "person", "转人工", "Please refund ORD-001")
    threads = [agent.post("/api/cases", json={"message": m, "customer": "demo"}).json()["thread"] for m in words]
    url = f"/api/cases/{threads[1]}"
    for number in range(3):
        agent.post(f"{url}/replies", json={"message": f"staff {number}"})
        agent.post(f"{url}/replies", json={"message": f"more {number}"})
        agent.post(f"{url}/messages", json={"message": f"customer {number}"})

    def pages(address):
        while address:
            answer = agent.get(address)
            yield from answer.json()
            address = answer.links.get("next", {}).get("url")

    whole = agent.get(f"{url}/messages").json()
    assert [message["author"] for message in whole] == ["customer", "agent", *["staff", "staff", "customer"] * 3]
    assert all(list(pages(f"{url}/messages?limit={limit}")) == whole for limit in (1, 2, 3))
    for status, expected in {
        "": threads,
        "awaiting_staff": threads[1:3],
        "done": threads[:1],
        "awaiting_customer": threads[3:],
        "working": [],
        "failed": [],
    }.items():
        assert [case["thread"] for case in pages(f"/api/cases?limit=1{status and '&status='}{status}")] == expected
    assert "refund_graph_cases_with_staff 2" in served.client("admin").get("/metrics").text
    assert agent.post(f"{url}/replies", json={"message": " "}).status_code == 422
    assert agent.post(f"{url}/replies", json={"message": "Bye", "close": True}).json()["status"] == "done"
    eventually(lambda: {"case.awaiting_staff", "case.replied"} <= {hook["type"] for hook in receiver.bodies("/hook")})


@pytest.mark.slow
def test_a_sandbox_server_prints_a_customers_link(store):
    link = re.search(r"http\S+/chat/\S+", Served(store).output)[0]
    assert "ORD-8842" in httpx.get(link).text


def test_the_terminal_offers_the_same_choices_by_number(store, model):
    store.policy('[returns]\naddress = "1 Mill Lane"')
    store.load(file_of(order("A1", "MUG,Mug,3,10", "TEA,Tea,1,70")))
    typed = ["1", "9", "1", "2", "4", "1", "SF1234567890"]  # the order, no such item, mugs, two, unwanted, confirm
    result = store.cli("chat", "--customer", ANA, stdin="\n".join(typed))
    assert "1. Mug × 3 (¥10.00 each)" in result.out and "1 Mill Lane" in result.out and model.sizes == []
    (refund,) = store.json("returns", "list")
    assert (refund["amount"], refund["items"], refund["tracking"]) == ("20.00", {"mug": 2}, "SF1234567890")
    store.json("reply", refund["thread"], "We have it", "--close")
    again = store.cli("chat", "--thread", refund["thread"], stdin="2\n").out
    assert "We have it" in again and store.statuses() == ["withdrawn"]
