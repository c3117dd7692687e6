"""Real processes racing and dying. The sandbox's own record is the judge."""

import threading
import time

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from graph.ledger import refunds
from graph.queries import views
from tests.loopback import eventually
from tests.store import STAFF

SLOW = {"REFUND_GRAPH_SANDBOX_DELAY": 0.3}


@pytest.mark.slow
@pytest.mark.empty_store
def test_a_first_start_by_several_processes_pays_one_order_once(store):
    results = store.race(*[["run", "ORD-001"]] * 4, **SLOW)
    assert [result.code for result in results] == [0] * 4, results
    assert sum("Refund executed" in result.out for result in results) == 1
    assert store.paid() == [("ORD-001", "99.00")]


@pytest.mark.slow
def test_simultaneous_approvals_pay_once(store):
    thread = store.json("run")["thread"]
    results = store.race(*[["resume", thread, "--approve"]] * 4, **SLOW)
    assert sorted(result.code for result in results) == [0, 1, 1, 1]
    assert store.paid() == [("ORD-8842", "299.00")]


@pytest.mark.slow
def test_approve_against_reject_has_one_winner(store):
    thread = store.json("run")["thread"]
    approval, rejection = store.race(["resume", thread, "--approve"], ["resume", thread, "--reject"], **SLOW)
    assert {approval.code, rejection.code} == {0, 1}
    assert len(store.paid()) == (approval.code == 0)


@pytest.mark.slow
def test_racing_partial_refunds_never_exceed_the_payment(store):
    store.race(*[["run", "ORD-001", "--amount", "60"]] * 4)
    assert store.statuses() == ["awaiting_approval"]


@pytest.mark.parametrize("order", ["ORD-001", "ORD-8842"])
@pytest.mark.slow
def test_a_kill_just_after_paying_pays_once(store, order):
    thread = store.json("run", order)["thread"] if order == "ORD-8842" else None
    command = ["resume", thread, "--approve"] if thread else ["run", order]
    process = store.spawn(*command, REFUND_GRAPH_SANDBOX_DELAY=60)
    eventually(store.paid)
    assert store.json("recover")["refunds"] == []  # its owner is alive
    process.kill()
    process.wait()
    if thread:
        assert "already decided" in store.fails("resume", thread, "--reject")
    (recovered,) = store.json("recover")["refunds"]
    assert store.json("show", recovered["thread"])["status"] == "done"
    store.json("run", order)
    assert len(store.paid()) == 1 and store.statuses() == ["succeeded"]


@pytest.mark.slow
def test_a_kill_during_the_model_call_loses_nothing(store, model):
    process = store.spawn("run", "ORD-8842", REFUND_GRAPH_MODEL="competent@30")
    eventually(lambda: model.sizes)
    process.kill()
    process.wait()
    (thread,) = store.json("recover")["threads"]
    store.json("resume", thread, "--approve")
    assert store.paid() == [("ORD-8842", "299.00")]


def test_a_lost_checkpoint_is_rebuilt_from_the_ledger(store):
    thread = store.json("run")["thread"]
    store.app().runner.erase_checkpoints([thread])
    assert store.json("resume", thread, "--approve")["status"] == "done"
    assert len(store.paid()) == 1


def test_a_decision_does_not_wait_for_whoever_holds_the_thread(store):
    thread = store.json("run")["thread"]
    with store.app().locks.attempt(thread) as held:
        assert held and "Refund executed" in store.cli("resume", thread, "--approve").out


def test_a_lock_that_is_held_is_refused_until_it_is_free(store):
    ours, theirs = store.app().locks, store.app().locks
    with ours.attempt("one") as first, ours.attempt("one") as again, theirs.attempt("one") as other:
        assert (first, again, other) == (True, False, False)
    with theirs.attempt("one") as afterwards:
        assert afterwards


def test_a_lock_has_one_holder_at_a_time(store):
    locks, inside, overlaps = store.app().locks, [], []

    def work():
        for _ in range(25):
            with locks.attempt("one", 60) as held:
                inside.append(held)
                time.sleep(0.001)  # or no other thread would get to run in here, with or without the lock
                overlaps.append(inside != [True])
                inside.pop()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(overlaps) == 100 and not any(overlaps)


@pytest.fixture
def paid_refund(store):
    desk = store.desk()
    (refund,) = desk.open("ORD-8842").refunds
    desk.decide(refund.id, approve=True)
    return desk._app.books, views.case_view(desk._app.books, refund.thread).refunds[0]


@pytest.mark.parametrize(
    ("statement", "guard"),
    [
        ("UPDATE refunds SET status = 'approved'", "paid_once"),
        ("UPDATE refunds SET decided_by = 'someone'", "decision_is_final"),
        ("UPDATE refunds SET order_key = 'OTHER'", "cannot_grow_or_move"),
        ("UPDATE events SET actor = 'someone'", "events_never_change"),
    ],
)
def test_the_database_itself_refuses_to_break_a_promise(paid_refund, statement, guard):
    with pytest.raises(DBAPIError, match=guard), paid_refund[0].database.write() as connection:
        connection.execute(text(statement))


def test_the_database_itself_refuses_to_overdraw_an_order(paid_refund):
    books, refund = paid_refund
    with pytest.raises(DBAPIError, match="exceed_the_payment"), books.database.write() as connection:
        refunds.add(connection, refund._replace(id="rf_another", amount_minor=1), STAFF)
