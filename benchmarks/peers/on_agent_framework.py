"""The plain refund agent, on Microsoft Agent Framework."""

import json
from typing import Any

import common
from agent_framework import Agent, Content, FileSessionStore, Message, tool
from agent_framework.openai import OpenAIChatCompletionClient

agent = Agent(
    client=OpenAIChatCompletionClient(model=common.MODEL, base_url=common.BASE_URL, api_key="stand-in"),
    name="RefundAssistant",
    instructions=common.INSTRUCTIONS,
    tools=[
        tool(common.lookup_order),
        tool(common.execute_small_refund),
        tool(common.execute_large_refund, approval_mode="always_require"),
    ],
)
sessions = FileSessionStore(common.STATE)


async def go(thread: str, messages: Any, session: Any) -> tuple[bool, str]:
    result = await agent.run(messages, session=session)
    await sessions.set(thread, session)
    if asked := result.user_input_requests:  # what a reviewer's page would hold
        (common.STATE / f"{thread}.requests").write_text(json.dumps([request.to_dict() for request in asked]))
    return bool(asked), result.text


async def start(thread: str, order: str) -> tuple[bool, str]:
    return await go(thread, common.ask(order), agent.create_session())


async def resume(thread: str, approved: bool) -> tuple[bool, str]:
    asked = map(Content.from_dict, json.loads((common.STATE / f"{thread}.requests").read_text()))
    answers = [Message("user", [request.to_function_approval_response(approved)]) for request in asked]
    return await go(thread, answers, await sessions.get(thread))


if __name__ == "__main__":
    common.main(start, resume)
