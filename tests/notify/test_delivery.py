"""Notifications and webhooks, through the real libraries to a receiver on loopback."""

import time

import pytest
from standardwebhooks import Webhook

from graph.service import upkeep
from tests.gateways.shop_rig import SECRET, shop_behind_a_proxy
from tests.loopback import eventually
from tests.web.served import Served


def later(store, hours):
    app = store.app()
    app.books.now = lambda: time.time() + hours * 3600
    upkeep.recover(app)


def test_staff_hear_of_a_wait_once_and_are_reminded_once(store, receiver):
    store.json("run", "small")
    thread = store.json("run", "large", "--message", "my private words", "--amount", "299")["thread"]
    (told,) = receiver.bodies("/a")
    assert "ORD-8842 ¥299.00 (sandbox)" in told["message"] and "private" not in told["message"]
    assert f"https://refunds.example/cases/{thread}" in told["message"]
    for hours in (3.5, 5, 50):
        later(store, hours)
    assert [body["title"] for body in receiver.bodies("/a")] == ["A refund is waiting", "A refund has waited too long"]


def test_no_reminder_follows_a_decision(store, receiver):
    store.json("resume", store.json("run")["thread"], "--reject")
    later(store, 5)
    assert len(receiver.bodies("/a")) == 1


def test_each_outcome_reaches_the_shop_signed(store, receiver):
    store.json("resume", store.json("run")["thread"], "--approve")
    hooks = [Webhook(SECRET).verify(r.body, dict(r.headers)) for r in receiver.taken if r.path == "/hook"]
    assert [(hook["type"], hook["data"]["amount"]) for hook in hooks] == [
        ("refund.awaiting_approval", "299.00"),
        ("refund.succeeded", "299.00"),
    ]


def test_a_failing_destination_undoes_nothing_and_alone_is_retried(store, receiver):
    receiver.failing = {"/b", "/hook"}
    store.json("run", "small")
    store.json("run", "large")
    assert store.paid() == [("ORD-001", "99.00")] and "could not be delivered" in store.cli("doctor").out
    receiver.failing = set()
    store.json("recover")
    store.json("recover")
    assert [len(receiver.bodies(path)) for path in ("/a", "/b", "/hook")] == [1, 1, 2]


def test_a_late_failure_alerts_staff(store, receiver):
    with shop_behind_a_proxy(store) as (shop, _):
        store.json("run", "A-1001")
        shop.status = "failed"
        later(store, 48)
    assert [body["title"] for body in receiver.bodies("/a")] == ["A refund failed after it was paid"]


def test_a_batch_makes_one_digest(store, receiver):
    store.load("order_id,currency,total\n" + "".join(f"A{n},CNY,300\n" for n in range(20)))
    store.json("batch", store.file("order_id,message\n" + "".join(f"A{n},\n" for n in range(20)), "batch.csv"))
    (digest,) = receiver.bodies("/a")
    assert digest["message"].endswith("and 14 more.")


@pytest.mark.slow
def test_a_server_delivers_for_a_command_that_lacks_its_settings(store, receiver, monkeypatch):
    served = Served(store)
    monkeypatch.delenv("REFUND_GRAPH_NOTIFY")
    store.json("run")
    assert eventually(lambda: receiver.bodies("/a")) and receiver.url not in served.output


def test_staff_hear_once_of_a_conversation_that_needs_a_person(store, receiver):
    thread = store.json("chat", "--customer", "demo", stdin="my private words, for a human\na human, I said")["thread"]
    (told,) = receiver.bodies("/a")
    assert f"/cases/{thread}" in told["message"] and "private" not in told["message"]
