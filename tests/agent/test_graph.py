"""The graph as a LangGraph developer sees it: tool calls, an interrupt before the tool, and tool results."""

import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from graph.testing import ScriptedModel
from tests.orders.rows import file_of, order
from tests.tool_calls import create_refund_call

CONFIG = {"configurable": {"thread_id": "t"}}


@pytest.fixture
def scripted():
    return ScriptedModel()


@pytest.fixture
def graph(store, scripted):
    store.policy('trusted_models = ["scripted"]\n[returns]\naddress = "Dock 1"')
    store.load(file_of(order("A-1", "MUG,Mug,2,12", "DESK,Desk,1,300", "LAMP,Lamp,1,35", total=359), order("A-2")))
    return store.desk(model=scripted).served_graph.copy({"checkpointer": InMemorySaver()})


def run_nodes(graph, value):
    return [node for update in graph.stream(value, CONFIG, stream_mode="updates") for node in update]


def list_messages(graph, message_type):
    return [message for message in graph.get_state(CONFIG).values["messages"] if message.type == message_type]


def list_tool_calls(graph):
    return [call for message in list_messages(graph, "ai") for call in message.tool_calls]


def test_a_small_refund_is_a_tool_call_and_its_result(graph, scripted):
    scripted.calls = [create_refund_call("A-1", "damaged", ("MUG", 1))]
    nodes = run_nodes(graph, {"messages": [("user", "A-1: a cup has a crack")]})
    assert nodes == ["intake", "agent", "validate", "tools", "respond"]
    human, request, result, reply = graph.get_state(CONFIG).values["messages"]
    assert (human.type, request.name, request.tool_calls[0]["args"]) == ("human", "model", scripted.calls[0]["args"])
    assert result.tool_call_id == request.tool_calls[0]["id"] and "We have refunded ¥12.00" in reply.text
    assert json.loads(result.text)["refunds"][0]["status"] == "succeeded"


@pytest.mark.parametrize(("decision", "status"), [(True, "succeeded"), (False, "rejected")])
def test_a_large_refund_is_interrupted_before_its_tool_runs(store, graph, scripted, decision, status):
    scripted.calls = [create_refund_call("A-1", "damaged", ("DESK", 1))]
    nodes = run_nodes(graph, {"messages": [("user", "A-1: the table is wonky")]})
    assert nodes == ["intake", "agent", "validate", "respond", "__interrupt__"]
    (call,) = list_tool_calls(graph)
    assert list_messages(graph, "tool") == [] and "waiting for a person" in graph.get_state(CONFIG).values["reply"]
    assert run_nodes(graph, Command(resume=decision)) == ["approval", "tools", "respond"]
    (result,) = list_messages(graph, "tool")
    assert (result.tool_call_id, json.loads(result.text)["refunds"][0]["status"]) == (call["id"], status)
    assert len(store.paid()) == decision


def test_a_form_skips_the_agent(graph):
    lines = [{"item": "MUG", "reason_code": "damaged"}, {"item": "LAMP", "reason_code": "not_wanted"}]
    assert run_nodes(graph, {"order_id": "A-1", "lines": lines}) == ["intake", "validate", "tools", "respond"]
    assert [refund["status"] for refund in graph.get_state(CONFIG).values["refunds"]] == [
        "succeeded",
        "awaiting_return",
    ]


def test_an_automatic_line_is_paid_before_the_pause_and_the_call_has_one_result(store, graph, scripted):
    scripted.calls = [create_refund_call("A-1", "damaged", ("MUG", 1), ("DESK", 1, "wrong_item"))]
    graph.invoke({"messages": [("user", "A-1: cup cracked, and that is not my table")]}, CONFIG)
    assert (store.paid(), list_messages(graph, "tool")) == ([("A-1", "12.00")], [])
    graph.invoke(Command(resume=True), CONFIG)
    (result,) = list_messages(graph, "tool")
    assert [refund["amount"] for refund in json.loads(result.text)["refunds"]] == ["12.00", "300.00"]


def test_a_lookup_returns_to_the_model_once(graph, scripted):
    scripted.calls = [{"name": "lookup_order", "args": {"order_id": "A-2"}}]
    nodes = run_nodes(
        graph, {"messages": [("user", "A-1 is fine. What about the other one")], "customer": "ana@example.com"}
    )
    assert nodes == ["intake", *["agent", "validate", "tools"] * 2, "respond"]
    assert json.loads(list_messages(graph, "tool")[0].text)["refundable"] == "100.00"


def test_one_interrupt_confirms_a_request_and_every_call_gets_a_result(store, graph):
    lines = [{"item": "MUG", "reason_code": "damaged"}, {"item": "LAMP", "reason_code": "not_wanted"}]
    (paused,) = graph.invoke({"order_id": "A-1", "lines": lines, "customer": "ana@example.com"}, CONFIG)[
        "__interrupt__"
    ]
    (action,) = paused.value["action_requests"]
    assert (action["name"], action["args"]["amount"]) == ("confirm_refund", "47.00")
    graph.invoke({"messages": [("user", "where is my refund?")]}, CONFIG)
    assert "__interrupt__" not in graph.invoke({"messages": [("user", "yes")]}, CONFIG)
    assert store.statuses().count("succeeded") == 1 and store.paid() == [("A-1", "12.00")]
    result_ids = [message.tool_call_id for message in list_messages(graph, "tool")]
    assert sorted(result_ids) == sorted(call["id"] for call in list_tool_calls(graph))


def test_an_edit_accepts_only_some_items(store, graph):
    (paused,) = graph.invoke({"order_id": "A-1"}, CONFIG)["__interrupt__"]
    assert "2 × Mug (¥24.00)" in paused.value["action_requests"][0]["description"]
    edit = {"type": "edit", "edited_action": {"args": {"items": {"MUG": 1, "LAMP": 1}}}}
    graph.invoke(Command(resume={"decisions": [edit]}), CONFIG)
    assert store.paid() == [("A-1", "47.00")]


def test_the_drawn_graph_has_the_approval_between_validation_and_the_tools(graph):
    edges = {(edge.source, edge.target) for edge in graph.get_graph().edges}
    assert {("agent", "validate"), ("validate", "approval"), ("approval", "tools"), ("tools", "respond")} <= edges
    assert ("agent", "tools") not in edges
