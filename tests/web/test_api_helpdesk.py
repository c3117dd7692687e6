"""What a helpdesk needs of the API besides cases."""

import pytest

from tests.loopback import eventually
from tests.web.served import InProcessServer

ORDERS = "order_id,customer,currency,total,status\n#A/1,c1,CNY,80,delivered\nA-2,c2,CNY,50,delivered\n"


@pytest.fixture
def served(store, receiver):
    store.load(ORDERS, "manual")
    return InProcessServer(store)


def test_an_order_reads_as_the_command_shows_it(store, served):
    agent = served.client("agent")
    agent.post("/api/cases", json={"order_id": "A/1"})
    assert agent.get("/api/orders/%23a/1").json() == store.json("orders", "show", "A/1")
    assert [agent.get(f"/api/orders/{path}").status_code for path in ("A-9", "A-2?customer=c1", "A-2?customer=")] == [
        404,
        404,
        422,
    ]


def test_payouts_are_listed_and_recorded_once_by_a_reviewer(store, served):
    agent, reviewer = served.client("agent"), served.client("reviewer")
    for order_id in ("A/1", "A-2"):
        agent.post("/api/cases", json={"order_id": order_id})
    first = agent.get("/api/refunds", params={"status": "awaiting_payout", "limit": 1})
    paths = [f"/api/refunds/{page.json()[0]['id']}/payout" for page in (first, agent.get(first.links["next"]["url"]))]
    assert agent.post(paths[0], json={"reference": "T-1"}).status_code == 403
    for unclear in ({}, {"reference": "T-1", "reason": "no"}, {"reference": "T-1", "paid": False}, {"reference": " "}):
        assert reviewer.post(paths[0], json=unclear).status_code == 422
    assert [reviewer.post(paths[0], json={"reference": "T-1"}).status_code for _ in range(2)] == [200, 409]
    assert reviewer.post(paths[1], json={"reason": "No such account"}).json()["status"] == "failed"
    assert [each["status"] for each in agent.get("/api/refunds").json()] == ["succeeded", "failed"]
    assert agent.get("/api/refunds?status=paid").status_code == 422


def test_a_ticket_id_comes_back_in_the_case_and_its_webhooks(store, served, receiver):
    agent, ticket = served.client("agent"), {"ticket": "ZD-7", "priority": 2}
    case = agent.post("/api/cases", json={"order_id": "A-2", "metadata": ticket}).json()
    assert case["metadata"] == agent.get(f"/api/cases/{case['thread']}").json()["metadata"] == ticket
    assert eventually(lambda: receiver.bodies("/hook"))[0]["data"]["metadata"] == ticket
    for too_much in ({"a": {"b": 1}}, {"a": "x" * 501}, dict.fromkeys(map(str, range(21)), 1), ["a"]):
        assert agent.post("/api/cases", json={"order_id": "A/1", "metadata": too_much}).status_code == 422
