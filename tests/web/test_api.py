"""The HTTP API, on a real server."""

import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.loopback import eventually
from tests.web.served import InProcessServer, Served


def problem(response):
    assert response.headers["content-type"] == "application/problem+json"
    return response.status_code


def events(response):
    lines = [line.partition(": ")[2] for line in response.iter_lines() if line]
    return [(name, json.loads(data)) for name, data in zip(lines[::2], lines[1::2], strict=True)]


@pytest.mark.slow
def test_it_is_closed_by_default_and_roles_hold(store, served):
    agent, reviewer = served.client("agent"), served.client("reviewer")
    assert "/setup/" in served.output
    assert problem(httpx.post(f"{served.url}/api/cases", json={"order_id": "ORD-001"})) == 401
    assert problem(agent.get("/api/approvals")) == problem(reviewer.get("/metrics")) == 403
    (refund,) = reviewer.post("/api/cases", json={"order_id": "ORD-8842"}).json()["refunds"]
    decision = f"/api/refunds/{refund['id']}/decision"
    assert problem(agent.post(decision, json={"approve": True})) == 403
    assert reviewer.post(decision, json={"approve": True}).json()["code"] == "own_request"
    store.json("tokens", "revoke", "the-agent")
    assert problem(agent.get(f"/api/cases/{refund['thread']}")) == 401
    token = reviewer.headers["Authorization"].split()[1]
    assert not store.holds(token) and store.paid() == []


def test_eight_simultaneous_decisions_have_one_winner(store, served):
    thread = store.json("run")["thread"]
    reviewers = [served.client("reviewer", f"reviewer-{n}") for n in range(8)]
    (refund,) = reviewers[0].get("/api/approvals").json()
    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(lambda r: r.post(f"/api/refunds/{refund['id']}/decision", json={"approve": True}), reviewers)
        )
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 7
    approved = next(step for step in store.json("show", thread)["timeline"] if step["kind"] == "approved")
    assert approved["via"] == "api" and all(approved["actor"] in answer.text for answer in answers)
    assert store.paid() == [("ORD-8842", "299.00")]


@pytest.mark.slow
def test_a_customers_case_from_start_to_finish(store, served):
    agent = served.client("agent")
    assert problem(agent.post("/api/cases", json={"order_id": "ORD-001", "customer": "someone-else"})) == 404
    case = agent.post("/api/cases", json={"message": "我要退款", "customer": "demo"}).json()
    path = f"/api/cases/{case['thread']}"
    assert problem(agent.post(f"{path}/confirmation", json={"confirm": True})) == 409
    assert agent.post(f"{path}/messages", json={"message": "ORD-8842"}).json()["status"] == "awaiting_customer"
    assert agent.post(f"{path}/confirmation", json={"confirm": True}).json()["status"] == "awaiting_approval"
    with agent.stream("GET", f"{path}/events") as following:
        store.json("resume", case["thread"], "--approve")
        assert events(following)[-1][1]["status"] == "done"
    assert "已退款" in agent.get(path).json()["reply"] and "我要退款" not in served.output


def test_keys_paging_and_bad_bodies(store, served):
    admin, body = served.client("admin"), {"order_id": "ORD-8842", "amount": "1"}
    with ThreadPoolExecutor(4) as pool:
        same = list(
            pool.map(lambda _: admin.post("/api/cases", json=body, headers={"Idempotency-Key": "k"}).json(), range(4))
        )
    assert same == [same[0]] * 4
    assert problem(admin.post("/api/cases", json={**body, "amount": 2}, headers={"Idempotency-Key": "k"})) == 422
    for bad in ({}, {**body, "amout": 1}, {**body, "amount": True}, {**body, "amount": -1}, {"message": "x" * 8001}):
        assert problem(admin.post("/api/cases", json=bad)) == 422
    assert problem(admin.post("/api/cases", json={"message": "x" * 2_000_000})) == 413
    assert (
        problem(admin.get("/api/cases/%00"))
        == problem(admin.post("/api/refunds/x/decision", json={"approve": True}))
        == 404
    )
    for amount in (2, 3.5):
        admin.post("/api/cases", json={**body, "amount": amount})
    first = admin.get("/api/approvals?limit=2")
    last = admin.get(first.links["next"]["url"])
    assert [refund["amount"] for refund in first.json() + last.json()] == ["1.00", "2.00", "3.50"] and not last.links


def test_the_rate_limit_can_be_set(store):
    store.set(REFUND_GRAPH_RATE_PER_MINUTE=2)
    reviewer = InProcessServer(store).client("reviewer")
    assert [reviewer.get("/api/approvals").status_code for _ in range(3)] == [200, 200, 429]


def test_progress_streams_and_tokens_are_counted(store, model):
    admin = InProcessServer(store).client("admin")
    with admin.stream(
        "POST", "/api/cases", json={"order_id": "ORD-001"}, headers={"Accept": "text/event-stream"}
    ) as response:
        assert [name for name, _ in events(response)] == ["step", "step", "step", "case"]
    assert 'refund_graph_model_tokens_total{kind="output"} 20.0' in admin.get("/metrics").text


@pytest.mark.slow
def test_a_slow_model_blocks_nothing_and_shutdown_lets_it_finish(store, model):
    thread = store.json("run")["thread"]
    store.set(REFUND_GRAPH_MODEL="competent@10")
    served = Served(store)
    agent, reviewer = served.client("agent"), served.client("reviewer")
    with ThreadPoolExecutor(50) as pool:
        slow = [pool.submit(agent.post, "/api/cases", json={"order_id": "ORD-001"}) for _ in range(50)]
        eventually(lambda: len(model.sizes) == 51)
        (refund,) = reviewer.get("/api/approvals").json()
        assert (
            reviewer.post(f"/api/refunds/{refund['id']}/decision", json={"approve": False}).json()["thread"] == thread
        )
        assert not any(request.done() for request in slow)
        served.process.send_signal(signal.SIGTERM)
        assert {request.result().json()["status"] for request in slow} == {"done"}
    assert served.process.wait(60) == 0 and store.paid() == [("ORD-001", "99.00")]


@pytest.mark.slow
def test_a_case_that_the_model_failed_is_kept_and_start_up_finishes_it(store, model):
    store.set(REFUND_GRAPH_MODEL="locked")
    first = Served(store)
    case = first.client("agent").post("/api/cases", json={"order_id": "ORD-001"}).json()
    assert case["status"] == "failed" and "OPENAI_API_KEY" in case["error"]
    first.process.kill()
    store.set(REFUND_GRAPH_MODEL="competent")
    Served(store, "again")
    assert eventually(store.paid) == [("ORD-001", "99.00")]


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(store, served):
    (refund,) = store.json("run")["refunds"]
    known = {"thread": refund["thread"], "refund_id": refund["id"], "photo_id": "none"}
    lines = [f'"path.{name}" = "{value}"' for name, value in known.items()]
    store.file("\n".join(["[parameters]", *lines]), "schemathesis.toml")
    header = f"Authorization: {served.client('admin').headers['Authorization']}"
    options = [
        "--checks",
        "not_a_server_error,response_schema_conformance,status_code_conformance",
        "--max-examples",
        20,
    ]
    options += [
        "--seed",
        1,
        "--suppress-health-check",
        "all",
        "--header",
        header,
        "--exclude-path-regex",
        "events$",
        "--generation-database",
        "none",
    ]
    fuzzer = store.spawn(
        "run", f"{served.url}/openapi.json", *options, command=[str(Path(sys.executable).with_name("schemathesis"))]
    )
    output = fuzzer.communicate(timeout=600)[0]
    assert fuzzer.returncode == 0, output
    assert '"status": 5' not in served.output
