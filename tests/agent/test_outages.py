"""Every message gets an answer, whatever fails meanwhile, and one bad case stops no other."""

import sys
import threading
import time

import pytest

from graph.agent import nodes
from graph.conversations import cases, turns
from graph.conversations.unanswered import Kept
from graph.domain.case import MAX_TRIES, Ask
from graph.service import upkeep
from tests.store import ROOT, STAFF


def replies(store, thread):
    return [step["reply"] for step in store.json("show", thread)["timeline"] if step["kind"] == "message"]


def write(store, thread, *messages):
    for message in messages:
        with pytest.raises(Kept):
            store.desk().say(thread, message, by=STAFF)


def test_messages_sent_during_an_outage_are_each_answered_in_order(shop, model, chat):
    thread = chat("hello")["thread"]
    shop.set(REFUND_GRAPH_MODEL="locked")
    write(shop, thread, "Please refund A-1004", "yes", "Please refund A-1002")
    assert shop.json("show", thread)["status"] == "failed"
    shop.set(REFUND_GRAPH_MODEL="competent")
    shop.json("recover")
    _, first, early_yes, second = replies(shop, thread)
    assert "confirm a refund of ¥159.00" in first and "confirm a refund of ¥500.00" in second
    assert "confirm a refund of ¥159.00" in early_yes and shop.paid() == []  # it was written before any offer


def test_a_request_is_not_automatic_while_a_later_message_may_take_it_back(shop, model):
    shop.set(REFUND_GRAPH_MODEL="locked")
    with pytest.raises(Kept) as kept:
        shop.desk().open(message="Please refund A-1004")
    write(shop, kept.value.thread, "Sorry, cancel my refund")
    shop.set(REFUND_GRAPH_MODEL="competent")
    shop.json("recover")
    assert shop.paid() == [] and "Shall I withdraw" in replies(shop, kept.value.thread)[-1]


@pytest.mark.parametrize("where", ["its own case", "another conversation", "a forwarded case"])
def test_a_refund_with_an_unread_message_is_approved_only_by_someone_who_has_read_it(shop, model, chat, where):
    thread = chat("Please refund A-1002", "yes")["thread"]
    other = shop.json("run", "B-2001", "--amount", "5")["thread"]
    shop.set(REFUND_GRAPH_MODEL="locked")
    if where == "a forwarded case":
        shop.fails("run", "A-1002", "--message", "don't bother")
    else:
        shop.cli(
            "chat", *(["--thread", thread] if where == "its own case" else ["--customer", "c1"]), stdin="don't bother"
        )
    error = shop.fails("resume", thread, "--approve")
    assert "don't bother" in error and "don't bother" in shop.cli("show", thread).out
    assert "has written since" in shop.fails("resume", thread, "--approve", "--read", "anything")
    shop.json("resume", other, "--approve")
    shop.json("resume", thread, "--approve", "--read", error.partition("--read ")[2][:8])
    assert shop.paid() == [("B-2001", "5.00"), ("A-1002", "500.00")]


def test_staff_are_called_when_the_server_gives_up_and_recover_still_finishes_it(store, model):
    store.set(REFUND_GRAPH_MODEL="locked")
    store.fails("run", "ORD-001")
    app = store.app()
    for hours in range(1, MAX_TRIES + 2):
        app.books.now = lambda hours=hours: time.time() + hours * 3600
        upkeep.finish_cases(app)
    assert len(model.sizes) == MAX_TRIES and len(store.json("cases", "list")) == 1
    store.set(REFUND_GRAPH_MODEL="competent")
    store.json("recover")
    assert (store.paid(), store.json("cases", "list")) == ([("ORD-001", "99.00")], [])


def on_poison(monkeypatch, fault):
    interpret = nodes.interpret_message

    def interpret_with_fault(context, *rest):
        if "poison" in context.turn.message:
            fault()
        return interpret(context, *rest)

    monkeypatch.setattr(nodes, "interpret_message", interpret_with_fault)


def left_by_a_crash(app, message):
    return cases.open_case(app.books, f"thread-{message[-7:]}".lower(), Ask(message=message), STAFF, "en").case.thread


def test_a_case_that_crashes_is_set_aside_and_a_batch_goes_on(store, monkeypatch):
    on_poison(monkeypatch, lambda: 1 / 0)
    result = store.cli("batch", store.file("order_id,message\nORD-8842,poison\nORD-001,\n"), "--concurrency", 1)
    assert result.code == 1 and "set aside" in result.out and store.paid() == [("ORD-001", "99.00")]
    (case,) = store.json("cases", "list")
    assert "ZeroDivisionError" in case["error"] and "passed it to the shop's staff" in replies(store, case["thread"])[0]
    assert store.json("recover")["threads"] == []


def test_a_case_that_hangs_is_set_aside_and_pays_nothing_when_it_wakes(store, monkeypatch):
    asleep, wake, app = threading.Event(), threading.Event(), store.app()
    on_poison(monkeypatch, lambda: (asleep.set(), wake.wait(60)))
    monkeypatch.setattr(upkeep, "AT_ONCE", 1)
    hung = left_by_a_crash(app, "poison, please refund ORD-8842")
    left_by_a_crash(app, "Please refund ORD-001")
    threading.Thread(target=lambda: asleep.wait(60) and setattr(app.books, "now", lambda: time.time() + 3600)).start()
    done = upkeep.recover(app)
    assert [error.code for error in done.failures] == ["set_aside"] and store.paid() == [("ORD-001", "99.00")]
    wake.set()
    with app.locks.attempt(hung, 60):
        assert (store.json("show", hung)["status"], store.json("pending")) == ("awaiting_staff", [])


@pytest.mark.slow
def test_a_case_that_kills_every_process_that_tries_it_is_set_aside(store):
    script = (
        "import os, cli; from graph.agent import nodes; interpret = nodes.interpret_message\n"
        "nodes.interpret_message = lambda c, *a: os._exit(9) if 'poison' in c.turn.message else interpret(c, *a)\n"
        "cli.main()"
    )
    thread = left_by_a_crash(store.app(), "poison")
    run = lambda: store.spawn("recover", command=[sys.executable, "-c", script], PYTHONPATH=ROOT).wait(120)  # noqa: E731
    assert [run() for _ in range(turns.MAX_TAKEOVERS + 1)] == [9] * turns.MAX_TAKEOVERS + [0]
    assert store.json("show", thread)["status"] == "awaiting_staff"


def test_a_message_that_waits_in_another_case_stops_an_automatic_refund(shop, model):
    shop.set(REFUND_GRAPH_MODEL="locked")
    for message in ("Please refund", "Do not refund, I found it"):
        shop.fails("run", "A-1004", "--message", message)
    assert len(shop.json("cases", "list")) == 2
    shop.set(REFUND_GRAPH_MODEL="competent")
    shop.app().runner.finish(shop.json("cases", "list")[0]["thread"])
    assert (shop.statuses(), shop.paid()) == (["awaiting_approval"], [])
