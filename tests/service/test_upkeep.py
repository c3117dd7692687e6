"""One refund's trouble stays its own, in `recover` and in the background jobs."""

import asyncio
import json
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

from graph.agent.runner import Runner
from graph.conversations import cases
from graph.domain.case import Ask
from graph.gateways.shop import Shop
from graph.gateways.transport import TIME_OUTS_BEFORE_RATIONING
from graph.jobs import timers
from graph.jobs.tasks import TASKS
from graph.service import upkeep
from tests.gateways import wallets
from tests.gateways.shop_rig import shop_behind_a_proxy
from tests.gateways.wechatpay_rig import wechat_behind_a_proxy
from tests.loopback import eventually
from tests.store import STAFF

SECRET = "hunter2"
HOUR = 3600


@pytest.fixture
def wechat(store):
    with wechat_behind_a_proxy(store) as wechat:
        yield wechat


@pytest.fixture
def served(store):
    with shop_behind_a_proxy(store, {f"S-{number}": "10.00" for number in range(20)}) as pair:
        yield pair


def leave_pending(store, shop, count):
    """Refunds that the shop will report as paid when it is next asked."""
    shop.status = "pending"
    with store.desk() as desk:
        ids = [desk.open(f"S-{number}").refunds[0].id for number in range(count)]
    shop.status = "succeeded"
    return ids


def statuses(store):
    return {refund["order_id"]: refund["status"] for refund in store.json("refunds", "list")}


def hours_later(store):
    desk = store.desk()
    desk._app.books.now = lambda: time.time() + 2 * HOUR
    return desk


def by_recover(store):
    result = store.cli("recover")
    assert result.code == 1
    return result.out + result.err


def by_the_jobs(store):
    desk = hours_later(store)
    for task in TASKS:
        task.run(desk)
    return ""


@contextmanager
def hanging(proxy):
    """Yields the requests that reach it."""
    asked, over, answer = [], threading.Event(), proxy.answer

    def hang(request):
        asked.append(request)
        over.wait(120)
        return answer(request)

    proxy.answer = hang
    try:
        yield asked
    finally:
        over.set()


def without_the_library(store, monkeypatch):
    monkeypatch.delitem(sys.modules, "graph.gateways.wechatpay")
    monkeypatch.setitem(sys.modules, "wechatpayv3.utils", None)


BREAKAGES = {
    "WECHATPAY_MCH_ID is not set": lambda store, monkeypatch: store.set(WECHATPAY_MCH_ID=""),
    "WECHATPAY_TIMEOUT must": lambda store, monkeypatch: store.set(REFUND_GRAPH_WECHATPAY_TIMEOUT="soon"),
    "PRIVATE_KEY_FILE names": lambda store, monkeypatch: (store.folder / "WECHATPAY-private.pem").unlink(),
    "wechatpay is not installed": without_the_library,
}


@pytest.mark.parametrize("work", [by_recover, by_the_jobs])
@pytest.mark.parametrize("cause", BREAKAGES)
def test_a_gateway_that_cannot_be_set_up_stops_only_its_own_refunds(store, wechat, served, monkeypatch, cause, work):
    stuck = wallets.request(store)
    leave_pending(store, served[0], 1)
    BREAKAGES[cause](store, monkeypatch)
    work(store)
    assert statuses(store) == {"A-1001": "pending", "S-0": "succeeded"}
    assert [(row["id"], cause in row["problem"]) for row in store.json("payouts", "list")] == [(stuck["id"], True)]
    assert "1 in need of a person" in store.cli("doctor").out
    assert cause in store.cli("recover").err.splitlines()[-1]


@pytest.mark.parametrize("work", [by_recover, by_the_jobs])
def test_a_watched_refund_whose_gateway_is_switched_off_stops_nothing(store, wechat, served, work):
    watched = store.json("run", "S-0")["refunds"][0]
    wallets.request(store)
    store.set(REFUND_GRAPH_SHOP_URL="")
    work(store)
    assert watched["status"] == "succeeded" and statuses(store) == {"S-0": "succeeded", "A-1001": "succeeded"}
    assert "at shop were not sent or checked: 1. REFUND_GRAPH_SHOP_URL is not set" in store.fails("recover")


@pytest.mark.parametrize("work", [by_recover, by_the_jobs])
def test_an_unexpected_error_puts_its_refund_on_the_stuck_list_and_is_not_quoted(store, served, monkeypatch, work):
    broken, _ = leave_pending(store, served[0], 2)
    find = Shop.find
    monkeypatch.setattr(Shop, "find", lambda self, it: int(SECRET) if it.id == broken else find(self, it))
    shown = work(store)
    (row,) = store.json("payouts", "list")
    assert statuses(store) == {"S-0": "pending", "S-1": "succeeded"}
    assert row["id"] == broken and "ValueError" in row["problem"]
    assert SECRET not in shown and not store.holds(SECRET)
    monkeypatch.setattr(Shop, "find", find)
    assert store.json("recover")["unfinished"] == store.json("payouts", "list") == []


def test_an_unexpected_error_in_a_case_is_reported_and_not_quoted(store, monkeypatch):
    cases.open_case(store.app().books, "left-behind", Ask(message="Please refund ORD-001"), STAFF, "en")
    monkeypatch.setattr(Runner, "finish", lambda *_: int(SECRET))
    said = store.fails("recover")
    assert "left-behind was not finished" in said and "ValueError" in said and SECRET not in said


def test_recover_does_the_rest_and_ends_with_each_thing_that_it_could_not_do(store, served, receiver):
    leave_pending(store, served[0], 1)
    store.policy("automatic = = true")
    store.set(REFUND_GRAPH_NOTIFY="nonsense")
    result = store.cli("recover", "--json")
    expiry, staff = json.loads(result.out)["errors"]
    assert "not expired" in expiry and "policy.toml" in expiry and "REFUND_GRAPH_NOTIFY" in staff
    assert result.code == 1 and result.err.splitlines()[-2:] == [expiry, staff]
    assert statuses(store) == {"S-0": "succeeded"} and "succeeded" in str(receiver.bodies("/hook"))


def test_recover_ends_by_counting_the_refunds_that_a_gateway_left_open(store, served):
    leave_pending(store, served[0], 2)
    served[1].down = True
    assert store.cli("recover").out.splitlines()[-1].startswith("Refunds still unfinished: 2, of which 0 need")


@pytest.mark.slow
def test_the_worker_starts_with_a_broken_policy_and_a_broken_gateway(store, served):
    served[0].status = "pending"
    desk = store.desk()
    desk._app.books.now = lambda: time.time() - HOUR
    desk.open("S-0")
    served[0].status = "succeeded"
    store.policy("automatic = = true")
    worker = store.spawn("worker", ALIPAY_APP_ID="1", ALIPAY_SANDBOX="yes")
    eventually(lambda: worker.poll() is not None or desk.refunds("succeeded"))
    assert worker.poll() is None


@pytest.mark.slow
def test_a_hanging_gateway_keeps_no_other_waiting_in_recover(store, wechat, served):
    leave_pending(store, served[0], upkeep.AT_ONCE + 1)
    wallets.request(store)
    store.set(REFUND_GRAPH_SHOP_TIMEOUT=600)
    desk = store.desk()
    with hanging(served[1]):
        process = store.spawn("recover")
        assert [refund.order_id for refund in eventually(lambda: desk.refunds("succeeded"))] == ["A-1001"]
    assert process.wait(120) == 0 and desk.refunds("pending") == []


@pytest.mark.slow
def test_a_hanging_gateway_keeps_no_other_waiting_in_the_jobs(store, wechat, served, monkeypatch):
    monkeypatch.setattr(upkeep, "REFUNDS_PER_TICK", 2)
    leave_pending(store, served[0], 3)
    store.set(REFUND_GRAPH_SHOP_TIMEOUT=600)
    desk = hours_later(store)
    with ExitStack() as jobs, hanging(served[1]) as asked:
        jobs.enter_context(timers.running(desk))
        eventually(lambda: asked)
        wallets.request(store)
        assert [refund.order_id for refund in eventually(lambda: desk.refunds("succeeded"))] == ["A-1001"]


@pytest.mark.slow
def test_a_long_queue_at_a_hanging_gateway_costs_a_few_time_outs_and_each_refund_says_why(store, served):
    ids = leave_pending(store, served[0], 20)
    store.set(REFUND_GRAPH_SHOP_TIMEOUT=2)
    with hanging(served[1]) as asked:
        done = store.json("recover")
    assert sorted(done["unfinished"]) == sorted(ids) and len(asked) < len(ids)
    assert all("did not answer in time" in refund["problem"] for refund in done["refunds"])
    assert store.json("recover")["unfinished"] == []


def test_a_gateway_that_answers_again_is_no_longer_rationed(store, served):
    leave_pending(store, served[0], TIME_OUTS_BEFORE_RATIONING)
    store.set(REFUND_GRAPH_SHOP_TIMEOUT=2)
    desk = store.desk()
    with hanging(served[1]):
        desk.recover()
    assert desk._app.gateway("shop").check()
    pair, answer = threading.Barrier(2, timeout=60), served[1].answer

    def answer_two_at_once(request):
        pair.wait()
        return answer(request)

    served[1].answer = answer_two_at_once
    assert len(desk.recover().paid) == TIME_OUTS_BEFORE_RATIONING


@pytest.mark.postgres_only
def test_the_postgres_worker_does_not_use_the_platforms_default_event_loop(store, served, monkeypatch):
    """On Windows that is one which psycopg refuses."""
    leave_pending(store, served[0], 1)
    monkeypatch.setattr(asyncio.events, "new_event_loop", lambda: pytest.fail("the default loop was asked for"))
    desk = hours_later(store)
    with timers.running(desk):
        assert eventually(lambda: desk.refunds("succeeded"))
