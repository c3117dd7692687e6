"""The plain refund agent, as a textbook LangGraph state graph."""

import sqlite3
from typing import Any

import common
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

TOOLS = [common.lookup_order, common.execute_small_refund, common.execute_large_refund]
chat = ChatOpenAI(model=common.MODEL, base_url=common.BASE_URL, use_responses_api=False).bind_tools(TOOLS)


def model(state: MessagesState) -> dict[str, Any]:
    return {"messages": [chat.invoke([SystemMessage(common.INSTRUCTIONS), *state["messages"]])]}


def route(state: MessagesState) -> str:
    names = [call["name"] for call in state["messages"][-1].tool_calls]
    return "review" if "execute_large_refund" in names else "tools" if names else END


def review(state: MessagesState) -> Command:
    calls = state["messages"][-1].tool_calls
    if interrupt({"tool_calls": calls})["approved"]:
        return Command(goto="tools")
    refusals = [ToolMessage("审批被拒绝，未执行。", tool_call_id=call["id"]) for call in calls]
    return Command(goto="model", update={"messages": refusals})


builder = StateGraph(MessagesState)
builder.add_node("model", model).add_node("tools", ToolNode(TOOLS))
builder.add_node("review", review, destinations=("tools", "model"))
builder.add_edge(START, "model").add_edge("tools", "model")
builder.add_conditional_edges("model", route, ["review", "tools", END])
database = sqlite3.connect(common.STATE / "checkpoints.db", check_same_thread=False)
graph = builder.compile(checkpointer=SqliteSaver(database))


def go(thread: str, value: Any) -> tuple[bool, str]:
    result = graph.invoke(value, {"configurable": {"thread_id": thread}})
    return bool(result.get("__interrupt__")), result["messages"][-1].content


if __name__ == "__main__":
    common.main(
        lambda thread, order: go(thread, {"messages": [{"role": "user", "content": common.ask(order)}]}),
        lambda thread, approved: go(thread, Command(resume={"approved": approved})),
    )
    database.close()
