"""The official MCP client against the HTTP server."""

from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def session(served, role, work):
    async def run():
        async with (
            httpx2.AsyncClient(headers=dict(served.client(role).headers), timeout=120) as http,
            Client(streamable_http_client(f"{served.url}/mcp", http_client=http)) as client,
        ):
            return await work(client)

    with ThreadPoolExecutor(1) as thread:  # a browser test may have left its own loop on this one
        return thread.submit(anyio.run, run).result()


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else result.structured_content


def test_an_agent_looks_up_asks_and_confirms(store, served):
    async def work(client):
        order = await call(client, "get_order", order_id="ord-001")
        assert order["refundable"] == "99.00" and "note" not in order
        asked = {
            "order_id": "ORD-001",
            "customer": "demo",
            "reason_code": "damaged",
            "key": "T-7",
            "metadata": {"ticket": 7},
        }
        case, again = [await call(client, "request_refund", **asked) for _ in range(2)]
        assert (case["status"], case["metadata"], again) == ("awaiting_customer", {"ticket": 7}, case)
        assert "unknown_thread" in await call(client, "confirm_refund", thread=case["thread"], customer="another")
        assert store.paid() == []
        assert (await call(client, "confirm_refund", thread=case["thread"]))["status"] == "done"
        assert "nothing_to_confirm" in await call(client, "confirm_refund", thread=case["thread"])
        return await call(client, "get_case", thread=case["thread"])

    assert session(served, "agent", work)["refunds"][0]["status"] == "succeeded" and store.paid() == [
        ("ORD-001", "99.00")
    ]


def test_not_even_an_admins_token_approves_and_the_hints_are_true(store, served):
    async def work(client):
        case = await call(client, "request_refund", order_id="ORD-8842", customer="demo")
        answer = {"thread": case["thread"], "refund_id": case["refunds"][0]["id"]}
        assert (await call(client, "confirm_refund", **answer))["status"] == "awaiting_approval"
        assert isinstance(await call(client, "confirm_refund", **answer), str)
        assert "bad_request" in await call(client, "confirm_refund", **answer, approve=True)
        assert "bad_request" in await call(client, "request_refund", order_id="ORD-001", ammount="5")
        assert "unknown_order" in await call(client, "get_order", order_id="ORD-001", customer="another")
        assert "unknown_tool" in await call(client, "approve_refund")
        return (await client.list_tools()).tools

    tools = session(served, "admin", work)
    assert (store.paid(), store.statuses()) == ([], ["awaiting_approval"]) and all(tool.output_schema for tool in tools)
    assert {
        tool.name: (tool.annotations.read_only_hint, bool(tool.annotations.destructive_hint)) for tool in tools
    } == {
        **dict.fromkeys(("get_order", "get_case"), (True, False)),
        **dict.fromkeys(("request_refund", "confirm_refund"), (False, True)),
    }


def test_it_needs_a_token_and_speaks_to_older_clients(served):
    listing, accept = (
        {"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
        {"Accept": "application/json, text/event-stream"},
    )
    assert httpx.post(f"{served.url}/mcp", json=listing, headers=accept).status_code == 401
    client = served.client("agent")
    assert len(client.post("/mcp", json=listing, headers=accept).json()["result"]["tools"]) == 4
    assert client.get("/mcp").status_code == 405
