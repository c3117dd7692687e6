"""What a released version stored, every later one opens and finishes. The fixtures are never edited."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.types import Command

from graph.admin import links
from graph.admin.people import People
from graph.ledger import refunds
from graph.refunds import payouts
from tests.store import REVIEWER
from tests.stored.freeze import NOW, POLICY


def open_frozen_store(store, revision):
    store.policy(POLICY)
    for dump in (Path(__file__).parent / revision).glob("*.sql"):
        with closing(sqlite3.connect(store.home / f"{dump.stem}.db")) as connection:
            connection.executescript(dump.read_text(encoding="utf-8"))
    if store.cluster:
        store.json("restore", store.home / "ledger.db")
        store.json("release")
    desk = store.desk()
    desk._app.books.now = lambda: NOW + 3600
    return desk


def get_refund(desk, order_id):
    return [refund for refund in desk.refunds() if refund.order_id == order_id][-1]


@pytest.mark.parametrize("revision", [directory.name for directory in Path(__file__).parent.glob("0*")])
def test_a_stored_thread_in_each_kind_of_wait_can_be_finished(store, revision):
    desk = open_frozen_store(store, revision)
    app = desk._app
    with app.books.database.read() as connection:
        payout, approval, second_approval, confirmation = (
            refunds.of_order(connection, f"A-{n}")[0] for n in range(1, 5)
        )
    assert (payout.items, approval.words, second_approval.first_approver) == ({"mug": 1}, "包装破了，请退款", "lead")
    if not store.cluster:
        assert app.runner.graph.get_state({"configurable": {"thread_id": approval.thread}}).next == ("approval",)
    for refund in (approval, second_approval):
        desk.decide(refund.id, approve=True, by=REVIEWER)
    desk.confirm(confirmation.thread, True, by=REVIEWER)
    owed = [refund for refund in payouts.to_do(app.books) if refund.order_id in ("A-1", "A-2", "A-3", "A-4")]
    paid = [payouts.record_paid(app.books, refund.id, "T-1", REVIEWER) for refund in owed]
    assert sorted(refund.amount_minor for refund in paid) == [30_00, 40_00, 300_00, 1500_00]
    assert [get_refund(desk, f"A-{n}").status for n in range(1, 5)] == ["succeeded"] * 4
    assert People(app.books).sign_in("lead", "long enough")


def test_a_return_of_format_0002_can_be_accepted_in_part_and_a_received_one_is_restocked(store):
    desk = open_frozen_store(store, "0002")
    received = desk.returns.receive(get_refund(desk, "A-5").id, items={"Lamp": 1}, by=REVIEWER)
    assert (received.amount_minor, received.items, received.status) == (35_00, {"lamp": 1}, "awaiting_payout")
    assert get_refund(desk, "A-13").restock and not get_refund(desk, "A-1").restock


def test_the_open_questions_of_format_0002_can_be_answered(store):
    desk = open_frozen_store(store, "0002")
    replaced = desk.say(
        desk.open("A-6", "the item is broken, please refund", key="tentative").thread, "refund the lamp"
    )
    assert "What is the reason" in replaced.reply
    assert [r.amount for r in desk.say(replaced.thread, "1").refunds if r.status != "withdrawn"] == [35]
    thread = desk.open(message="I want a refund", customer="c7", key="order-question").thread
    assert "reason for refunding order A-8" in desk.say(thread, "1").reply
    assert desk.say(get_refund(desk, "A-9").thread, "yes").refunds[0].status == "withdrawn"
    with_staff = desk.open("A-10", "I want to talk to a human", customer="c10", key="with-staff")
    assert with_staff.status == "awaiting_staff" and desk.conversations.close(with_staff.thread).status == "done"


def test_an_unanswered_form_of_format_0002_keeps_its_items_and_its_idempotency_key(store):
    desk = open_frozen_store(store, "0002")
    case = desk.open("A-11", items={"MUG": 2}, reason_code="damaged", key="unanswered-form")
    assert (case.thread, [(r.amount, r.reason_code) for r in case.refunds]) == ("unanswered-form", [(60, "damaged")])


@pytest.mark.sqlite_only
def test_a_thread_that_studio_paused_in_format_0002_resumes_with_a_tool_result(store):
    desk = open_frozen_store(store, "0002")
    graph = desk.served_graph.copy({"checkpointer": desk._app.runner.checkpoints.saver})
    result = graph.invoke(Command(resume=True), {"configurable": {"thread_id": "studio-thread"}})
    assert [message.type for message in result["messages"]] == ["human", "ai", "ai", "tool", "ai"]
    assert result["refunds"][0]["status"] == "awaiting_payout"


@pytest.mark.sqlite_only
def test_messages_that_the_first_release_left_unanswered_are_all_answered(store):
    store.policy(POLICY)
    with closing(sqlite3.connect(store.home / "ledger.db")) as connection:
        connection.executescript((Path(__file__).parent / "0001/ledger.sql").read_text(encoding="utf-8"))
        (thread,) = connection.execute("SELECT thread FROM refunds WHERE order_id = 'A-2'").fetchone()
        for number, message in ((2, "cancel my refund"), (3, "hello?")):
            row = (thread, number, NOW + number, "staff", "cli", message)
            connection.execute("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, NULL, 0, '', '[]', NULL)", row)
        connection.execute("UPDATE cases SET turn = 3, state = 'failed' WHERE thread = ?", [thread])
        connection.commit()
    store.json("recover")
    assert all(step["reply"] for step in store.json("show", thread)["timeline"] if step["kind"] == "message")
    assert "cancel my refund" in store.fails("resume", thread, "--approve")


def test_a_token_and_a_chat_link_of_the_first_release_still_let_their_holders_in(store, monkeypatch):
    access, old = json.loads(Path(__file__).with_name("access_0001.json").read_text()), store.folder / "old.backup"
    with closing(sqlite3.connect(old)) as connection:
        connection.executescript((Path(__file__).parent / "0001/ledger.sql").read_text(encoding="utf-8"))
        connection.executescript("".join(access["rows"]))
    store.json("restore", old)
    people = store.desk().people
    monkeypatch.setattr(links, "LINK_SECONDS", None)
    assert people.holder("token", access["token"]).name == "helpdesk"
    assert store.desk().links.read(access["chat_link"]).customer == "c3"
