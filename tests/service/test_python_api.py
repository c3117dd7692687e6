"""`RefundDesk`, as a program of the shop's own would use it."""

import re
import threading
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk

from graph import RefundDesk
from graph.domain.errors import Invalid, Unavailable
from graph.domain.listener import Listener
from graph.notify import delivery, outbox
from graph.orders.files.options import ReadOptions
from tests.loopback import eventually
from tests.store import ROOT

ORDERS = "order_id,currency,total\n" + "".join(f"A{n},CNY,300\n" for n in range(5))


@pytest.fixture
def heard(receiver, monkeypatch):
    """Staff's channels and the shop's webhook, with a timer that is soon due."""
    monkeypatch.setattr(outbox, "QUIET_SECONDS", 0.5)
    return receiver


def test_the_manuals_examples_run(store):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL):
        store.json("demo", "reset")
        exec(example, names)
    assert "token" in names


def test_refunds_are_listed_and_paged_as_a_case_shows_them(store):
    desk = store.desk()
    small, large = (desk.open(order).refunds[0] for order in ("ORD-001", "ORD-8842"))
    assert desk.pending() == [large] and large.amount == Decimal("299.00")
    assert desk.refunds("succeeded") == desk.refunds(limit=1) == [small] and desk.refunds(after=small.id) == [large]
    assert desk.backlog().open_refunds["awaiting_approval"] == 1
    for wrong in ({"status": "paid"}, {"limit": 0}):
        with pytest.raises(Invalid):
            desk.refunds(**wrong)


def test_an_imported_order_is_paid_by_hand_and_exported(store):
    desk = store.desk()
    assert desk.orders.import_file(str(store.file(ORDERS))).orders == 5 and not desk.is_sandbox
    desk.decide(desk.open("A1").refunds[0].id, approve=True, by="lead")
    (payout,) = desk.payouts.to_do()
    desk.payouts.record_paid(payout.id, "transfer-1", by="clerk")
    assert desk.orders.balance("A1").refundable_minor == 0
    today, day = datetime.now(UTC).date(), timedelta(days=1)
    (row,) = desk.finance.export(today - day, today)
    assert "by clerk (python)" in row["trail"] and list(desk.finance.export(today + day)) == []


def test_a_backup_restores_into_a_held_store(store):
    desk = store.desk()
    thread = desk.open("ORD-8842").thread
    desk.backups.save("saved")
    store.start_afresh("second", postgres=bool(store.cluster))
    desk = store.desk()
    desk.backups.restore("saved")
    assert desk.backups.is_held and [refund.thread for refund in desk.pending()] == [thread]
    assert desk.finance.reconcile().released and not desk.backups.is_held


def test_checks_keep_their_names_in_any_language(store):
    store.set(REFUND_GRAPH_LANG="zh")
    names = ["store", "policy", "terms", "model", "messages", "work"]
    assert [check.name for check in store.desk().checks() if check.ok] == names
    assert [check["name"] for check in store.json("doctor")["checks"]] == names


def test_the_check_of_the_model_calls_your_own(store, model, monkeypatch):
    own = store.app().chat_model()
    monkeypatch.delenv("REFUND_GRAPH_MODEL")
    (check,) = (check for check in store.desk(model=own).checks() if check.name == "model")
    assert check.ok and check.detail.params == {"name": type(own).__name__}


def test_closing_delivers_even_after_an_error(store, heard, monkeypatch):
    monkeypatch.setattr(outbox, "QUIET_SECONDS", 600)
    with pytest.raises(KeyError), RefundDesk() as desk:
        desk.open("ORD-8842")
        assert heard.taken == []
        raise KeyError
    assert [len(heard.bodies(path)) for path in ("/a", "/b", "/hook")] == [1, 1, 1]


def test_an_open_desk_delivers_with_no_server(store, heard, monkeypatch):
    desk = store.desk()
    refund = desk.open("ORD-8842").refunds[0]
    assert eventually(lambda: heard.bodies("/a") and heard.bodies("/hook"))
    desk.decide(refund.id, approve=True, by="lead")
    assert eventually(lambda: heard.bodies("/hook")[1:])[0]["type"] == "refund.succeeded"


def test_no_refund_waits_for_a_delivery(store, heard, monkeypatch):
    arrived, free, answer = threading.Event(), threading.Event(), heard.answer
    monkeypatch.setattr(heard, "answer", lambda request: (arrived.set(), free.wait(60), answer(request))[-1])
    with RefundDesk() as desk:
        desk.open("ORD-8842")
        assert arrived.wait(60) and desk.open("ORD-001").paid and heard.taken == []
        free.set()
    assert len(heard.bodies("/hook")) == 2


def test_a_slow_batch_makes_one_digest(store, heard):
    with RefundDesk() as desk:
        desk.orders.import_file(store.file(ORDERS), ReadOptions("sandbox"))
        rows = desk.batches.read(store.file("order_id,message\nA0,\nA1,\nA2,\n", "batch.csv"))
        for _ in desk.batches.run(rows, concurrency=1):
            time.sleep(0.7)
    assert len(heard.bodies("/a")) == 1 and len(heard.bodies("/hook")) == 3


def test_closing_delivers_more_than_one_round_holds(store, heard, monkeypatch):
    monkeypatch.setattr(delivery, "BATCH", 2)
    store.load(ORDERS)
    monkeypatch.setattr(outbox, "QUIET_SECONDS", 600)
    with RefundDesk() as desk:
        for number in range(5):
            desk.open(f"A{number}")
    assert len(heard.bodies("/hook")) == 5 and len(heard.bodies("/a")) == 3


def test_a_wrong_destination_is_reported_on_closing_and_undoes_nothing(store):
    store.set(REFUND_GRAPH_NOTIFY="nonsense://nowhere")
    with pytest.raises(Invalid, match="REFUND_GRAPH_NOTIFY"), RefundDesk() as desk:
        desk.open("ORD-8842")
    assert store.statuses() == ["awaiting_approval"]


@pytest.mark.parametrize("fields", [{"items": {}}, {"items": {"A": 0.5}}, {"amount": ""}, {"customer": ""}])
def test_an_empty_or_odd_field_is_not_taken_for_the_whole_order(store, fields):
    with pytest.raises(Invalid):
        store.desk().open("ORD-001", **fields)
    assert store.paid() == []


def test_a_decision_is_a_real_yes_or_no(store):
    desk = store.desk()
    (refund,) = desk.open("ORD-8842").refunds
    for wrong in ({"approve": "no"}, {"approve": False, "amount": "5"}):
        with pytest.raises(Invalid):
            desk.decide(refund.id, **wrong)
    assert store.statuses() == ["awaiting_approval"]


def test_a_listener_that_raises_leaves_no_claim_unsent(store):
    def step(text):
        raise BrokenPipeError

    desk = store.desk()
    desk.open("ORD-001")
    with pytest.raises(BrokenPipeError):
        desk.decide(desk.open("ORD-8842").refunds[0].id, approve=True, listener=Listener(step))
    assert store.statuses() == ["succeeded", "approved"]
    desk.recover()
    assert store.statuses() == ["succeeded", "succeeded"]


class OwnModel(BaseChatModel):
    """It streams, and never says why it stopped."""

    arguments: str

    @property
    def _llm_type(self):
        return "own"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, *arguments, **options):
        raise NotImplementedError

    def _stream(self, *arguments, **options):
        call = {"name": "execute_small_refund", "args": self.arguments, "id": "1", "index": 0}
        yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=[call]))


def test_a_model_of_ones_own_need_only_finish_its_call(store):
    with pytest.raises(Unavailable, match="OwnModel did not finish"):
        store.desk(model=OwnModel(arguments='{"order_id": "ORD-0')).open(message="Please refund ORD-001")
    assert store.paid() == []
    store.desk(model=OwnModel(arguments='{"order_id": "ORD-001"}')).recover()
    assert store.paid() == [("ORD-001", "99.00")]
