"""`desk.graph` inside a graph of the user's own."""

import asyncio
import operator
import sys
from typing import Annotated, TypedDict
from urllib.parse import quote

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, RetryPolicy
from pydantic import BaseModel

from graph.domain.errors import Unavailable
from tests.store import ROOT

ORDERS = """order_id,customer,currency,total,status,sku,item,quantity,unit_price
A-1001,c1,CNY,90,delivered,MUG,Mug,3,30
A-1002,c1,CNY,900,delivered,LAMP,Lamp,3,300
A-1003,c2,CNY,50,delivered,CUP,Cup,1,50
"""
THREAD = {"configurable": {"thread_id": "Ticket #7/工单"}}


class Support(MessagesState, total=False):
    mood: str
    order_id: str
    customer: str
    amount: str
    items: dict
    status: str
    error: str


@pytest.fixture
def desk(store):
    store.load(ORDERS)
    return store.desk()


def parent(desk, before=lambda state: {"mood": "calm"}, saver=InMemorySaver):
    builder = StateGraph(Support).add_sequence([("before", before), ("refunds", desk.graph)])
    return builder.add_edge(START, "before").compile(checkpointer=saver())


def say(support, message, config=THREAD, **fields):
    return support.invoke({"messages": [("user", message)], **fields}, config)


@pytest.mark.slow
def test_the_example_runs(store):
    (result,) = store.race([], command=[sys.executable, ROOT / "examples/support_graph.py"])
    lines = result.out.splitlines()
    assert result.code == 0 and "confirm" in lines[1] and "refunded ¥99.00" in lines[3] and "9 to 5" in lines[5], result
    assert "waiting" in lines[-3] and "refunded ¥299.00" in lines[-1]


def test_each_message_gets_its_own_answer(store, desk):
    support = parent(desk)
    assert "¥30.00" in say(support, "Please refund 1 mug from A-1001")["messages"][-1].text
    assert "¥30.00" not in say(support, "thanks")["messages"][-1].text
    messages = say(support, "Please refund A-1003")["messages"]
    assert "¥50.00" in messages[-1].text and [message.type for message in messages] == ["human", "ai"] * 3
    assert store.paid() == [("A-1001", "30.00"), ("A-1003", "50.00")]
    (case,) = desk.search.find("Ticket #7/工单").cases
    assert store.json("show", "Ticket #7/工单")["thread"] == case.thread == quote(case.thread)


def test_it_pauses_through_the_parents_checkpointer_and_a_message_meanwhile_asks_for_nothing_more(store, desk):
    support = parent(desk)
    (asked,) = say(support, "It is broken", order_id="A-1002", items={"LAMP": 1})["__interrupt__"]
    assert say(support, "Where is my refund?")["__interrupt__"][0].value == asked.value
    assert store.paid() == [] and len(store.json("pending")) == 1
    assert support.invoke(Command(resume=True), THREAD)["status"] == "done"
    say(support, "thanks")
    assert store.paid() == [("A-1002", "300.00")] and store.json("pending") == []


def test_a_form_that_stays_in_the_parents_state_is_asked_for_once(store, desk):
    support = parent(desk)
    support.invoke({"order_id": "A-1001", "items": {"MUG": 1}}, THREAD)
    say(support, "thanks")
    say(support, "Please refund A-1003")
    assert store.paid() == [("A-1001", "30.00"), ("A-1003", "50.00")] and store.json("pending") == []


def test_a_message_is_read_behind_what_the_parent_wrote_and_only_once(store, desk):
    support = parent(desk, lambda state: {"messages": [AIMessage("Passing you to refunds.")]})
    say(support, "Please refund 1 mug from A-1001")
    support.invoke({"mood": "glad"}, THREAD)
    assert store.statuses() == ["succeeded"] and desk.conversations.view("Ticket #7/工单").case.turn == 1


def test_a_customer_confirms_in_words_and_no_other_customer_gets_in(store, desk):
    support = parent(desk)
    say(support, "Please refund A-1001", customer="c1")
    assert "another customer" in say(support, "yes", customer="c2")["error"] and store.paid() == []
    say(support, "Please refund A-1001", customer="c1")
    assert say(support, "yes")["status"] == "done" and store.paid() == [("A-1001", "90.00")]


def test_a_refund_decided_elsewhere_is_reported_without_the_reviewers_name(store, desk):
    support = parent(desk)
    say(support, "Please refund A-1002")
    desk.decide(desk.pending()[0].id, approve=False, by="lead")
    result = support.invoke(Command(resume=True), THREAD)
    assert "lead" in result["error"] and "lead" not in result["messages"][-1].text and store.paid() == []


def test_a_step_that_is_run_again_records_its_message_once(store, model):
    store.load(ORDERS)
    desk = store.desk()
    support, answer = parent(desk), desk._app.nodes.model_caller.get_model

    def down():
        raise Unavailable("model_down", "The model is down.")

    desk._app.nodes.model_caller.get_model = down
    with pytest.raises(Unavailable):
        say(support, "Please refund A-1003")
    desk._app.nodes.model_caller.get_model = answer
    assert support.invoke(None, THREAD)["status"] == "done"
    assert store.paid() == [("A-1003", "50.00")] and desk.conversations.view("Ticket #7/工单").case.turn == 1


def test_it_runs_async_and_with_no_checkpointer(store, desk):
    support = parent(desk, saver=lambda: None)
    first = asyncio.run(support.ainvoke({"messages": [("user", "Please refund 1 mug from A-1001")]}))
    support.invoke({"messages": [*first["messages"], ("user", "thanks")]})
    assert store.paid() == [("A-1001", "30.00")]


FORM = {"order_id": "A-1001", "items": {"MUG": 1}}
ONE_MUG = [("A-1001", "30.00")]


def test_with_no_checkpointer_the_state_that_comes_back_asks_for_nothing(store, desk):
    support = parent(desk, saver=lambda: None)
    state = support.invoke({**FORM, "messages": [("user", "One mug is broken")]})
    state = support.invoke(state)
    support.invoke({**state, "messages": [*state["messages"], ("user", "thanks")]})
    assert store.paid() == ONE_MUG and store.json("pending") == []


def test_old_items_are_not_paid_on_a_new_order(store, desk):
    store.load(ORDERS.replace("A-1001", "A-1005"))
    support = parent(desk)
    support.invoke(FORM, THREAD)
    say(support, "Where is this order?", order_id="A-1005")
    assert store.paid() == ONE_MUG and store.json("pending") == []

    say(support, "Please refund A-1002")
    support.invoke({"order_id": "A-1005", "items": {"MUG": 2}}, THREAD)  # it pauses again, so the form stays
    say(support, "Where is this order?", order_id="A-1001")
    assert store.paid() == [*ONE_MUG, ("A-1005", "60.00")]
    assert "request before" in store.json("pending")[-1]["reasons"][0]


def test_a_fork_from_long_ago_pays_nothing_more(store, desk):
    support = parent(desk)
    support.invoke(FORM, THREAD)
    earlier = [past.config for past in support.get_state_history(THREAD)]
    for _ in range(55):
        desk.say("Ticket #7/工单", "thanks")
    say(support, "thanks")
    for config in earlier:
        support.invoke(None, config)
    assert store.paid() == ONE_MUG and store.json("pending") == []


def test_a_node_that_is_retried_pays_once_and_a_misspelt_field_is_refused(store, desk):
    results = []

    def refund_both(state):
        forms = [FORM, {"message": "Please refund 1 cup from A-1003"}, {"order_id": "A-1001", "ammount": "10"}]
        results.append([desk.graph.invoke(form)["status"] for form in forms])
        if len(results) == 1:
            raise ConnectionError

    builder = StateGraph(Support).add_node(refund_both, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    builder.add_edge(START, "refund_both").compile(InMemorySaver()).invoke({"mood": "calm"}, THREAD)
    assert results == [["done", "done", "failed"]] * 2
    assert store.paid() == [*ONE_MUG, ("A-1003", "50.00")] and store.json("pending") == []


def test_messages_with_no_ids_are_read_once_and_only_replies_are_added(store, desk):
    class Plain(TypedDict):
        messages: Annotated[list, operator.add]

    support = StateGraph(Plain).add_node("r", desk.graph).add_edge(START, "r").compile(InMemorySaver())
    for message in ("hello", "Please refund 1 lamp from A-1002", "hello?", "hello?"):
        say(support, message)
    assert len(store.json("pending")) == 1 and desk.conversations.view("Ticket #7/工单").case.turn == 4
    assert len(support.invoke(Command(resume=False), THREAD)["messages"]) <= 4 + 3


def test_what_was_refused_holds_up_nothing_and_an_edited_message_is_new(store, desk):
    support = parent(desk)
    assert say(support, "x" * 12_000)["status"] == say(support, "hello", order_id="A-9")["status"] == "failed"
    for order in ("A-1003", "A-1001"):
        state = support.invoke({"messages": [HumanMessage(f"Please refund {order}", id="m1")]}, THREAD)
        support.update_state(THREAD, {"messages": [RemoveMessage(each.id) for each in state["messages"]]})
    assert [refund.order_id for refund in desk.refunds()] == ["A-1003", "A-1001"]


def test_a_yes_to_the_parents_own_question_confirms_nothing(store, desk):
    support = parent(desk)
    say(support, "Please refund A-1001", customer="c1")
    support.invoke({"messages": [AIMessage("Do you want our newsletter?"), ("user", "yes")]}, THREAD)
    assert store.paid() == []
    support.invoke({"messages": [AIMessage(desk.case("Ticket #7/工单").reply), ("user", "yes")]}, THREAD)
    assert store.paid() == [("A-1001", "90.00")]


@pytest.mark.parametrize("words", [{"message": "Where is it?"}, {"messages": [HumanMessage("Where is it?", id="m")]}])
def test_the_same_question_about_a_second_order_does_not_refund_it(store, desk, words):
    def ask_about_both(state):
        for order in ("A-1001", "A-1003"):
            assert order in desk.graph.invoke({"order_id": order, **words})["reply"]

    builder = StateGraph(Support).add_node(ask_about_both).add_edge(START, "ask_about_both")
    builder.compile(InMemorySaver()).invoke({"mood": "calm"}, THREAD)
    assert store.statuses() == []


def test_a_parents_state_may_be_a_pydantic_model(store, desk):
    class Typed(BaseModel):
        messages: Annotated[list, add_messages] = []
        customer: str | None = None
        order_id: str | None = None

    support = StateGraph(Typed).add_node("r", desk.graph).add_edge(START, "r").compile(InMemorySaver())
    say(support, "Please refund it", order_id="A-1001", customer="c1")
    assert store.statuses() == ["awaiting_customer"]
    assert "¥90.00" in say(support, "yes")["messages"][-1].text and store.paid() == [("A-1001", "90.00")]
