"""Every node and edge. The model interprets, `validate` applies the policy, and `tools` pays approved ledger rows.

    START → intake → agent → validate ─ automatic ─────────────→ tools → respond → END
                       ↑         └───→ approval (interrupt) ───↗   │
                       └───────────────── a lookup's result ───────┘

A form or a flag goes from `intake` straight to `validate`. On the way to `approval`, a new message first passes through
`respond`, so that the customer has a reply during the pause.

`approval` and the state's `waiting` are part of the stored format: a paused thread resumes at the node it stopped at.
"""

from collections.abc import Mapping
from typing import Any, Literal

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from graph.agent import parents
from graph.agent.callers import get_parent_step
from graph.agent.nodes import Nodes
from graph.agent.state import Input, Output, State, SubgraphOutput

type Graph = CompiledStateGraph[Input, Any, Input, Output]


def build_graph(
    nodes: Nodes, checkpointer: BaseCheckpointSaver[Any] | None = None, *, is_subgraph: bool = False
) -> Graph:
    builder: StateGraph[Input, Any, Input, Output] = StateGraph(
        Input, output_schema=SubgraphOutput if is_subgraph else Output
    )
    builder.add_node("intake", nodes.record_input, input_schema=State)
    builder.add_node("agent", nodes.create_tool_calls, input_schema=State)
    builder.add_node("validate", nodes.validate_tool_calls, input_schema=State)
    builder.add_node("approval", nodes.wait_for_decision, input_schema=State)
    builder.add_node("tools", nodes.execute_tools, input_schema=State)
    builder.add_node("respond", nodes.respond, input_schema=State)

    builder.add_conditional_edges(START, route_input, ["intake"])
    builder.add_conditional_edges("intake", route_turn, {"message": "agent", "form": "validate", "refused": "respond"})
    builder.add_edge("agent", "validate")
    builder.add_conditional_edges(
        "validate", route_tool_calls, {"automatic": "tools", "needs a person": "approval", "reply first": "respond"}
    )
    builder.add_edge("approval", "tools")
    builder.add_conditional_edges("tools", route_tool_results, {"lookup": "agent", "done": "respond"})
    builder.add_conditional_edges(
        "respond", route_reply, {"next message": "intake", "needs a person": "approval", "done": END}
    )

    graph = builder.compile(checkpointer, name="refund")
    graph.stream_channels = graph.output_channels  # a LangGraph server shows these, and the default is all of them
    return graph


def route_input(raw_input: Any, runtime: Runtime[Any]) -> Send | str:
    """Pass unknown fields to `intake`, which refuses them. LangGraph drops them, so `amout` would refund everything."""
    fields = raw_input if isinstance(raw_input, Mapping) else vars(raw_input)  # a parent's state may be a dataclass
    unknown = {name: value for name, value in fields.items() if name not in Input.__annotations__}
    unknown = parents.find_misspelt_fields(fields, unknown) if unknown and get_parent_step(runtime) else unknown
    return Send("intake", {**fields, "messages": [], "unknown": unknown}) if unknown else "intake"


def route_turn(state: State) -> Literal["message", "form", "refused"]:
    if state.get("is_input_refused"):
        return "refused"
    return "message" if state["active_turn"] and not state["active_turn"].get("is_form") else "form"


def route_tool_calls(state: State) -> Literal["automatic", "needs a person", "reply first"]:
    """An automatic refund is paid now, even if another refund in the same turn must wait."""
    if state["has_runnable_calls"]:
        return "automatic"
    return "needs a person" if state["waiting"] and not state.get("active_turn") else "reply first"


def route_tool_results(state: State) -> Literal["lookup", "done"]:
    active_turn = state.get("active_turn", {})
    return "lookup" if "lookup_order_id" in active_turn and "reply" not in active_turn else "done"


def route_reply(state: State) -> Literal["next message", "needs a person", "done"]:
    if state.get("has_queued_turn"):
        return "next message"
    return "needs a person" if state["waiting"] else "done"
