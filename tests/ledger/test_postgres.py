"""Several processes on one Postgres, with no shared disk."""

import os
import signal

import psycopg
import pytest
from procrastinate.schema import migrations_path

from tests.gateways.shop_rig import shop_behind_a_proxy
from tests.loopback import eventually, free_port
from tests.web.served import Served

pytestmark = pytest.mark.postgres_only


@pytest.mark.slow
@pytest.mark.empty_store
def test_servers_share_the_work_and_keep_nothing_on_disk(store):
    first = Served(store)
    store.set(REFUND_GRAPH_HOME=store.folder / "another-machine")
    second = Served(store, "second")
    (refund,) = first.client("agent").post("/api/cases", json={"order_id": "ORD-8842"}).json()["refunds"]
    decided = second.client("reviewer").post(f"/api/refunds/{refund['id']}/decision", json={"approve": True})
    assert decided.json()["status"] == "done" and store.paid() == [("ORD-8842", "299.00")]
    assert not list(store.folder.rglob("*.db"))


def test_the_stop_switch_on_one_machine_stops_them_all(store):
    store.policy("automatic = false")
    store.json("policy", "show")
    store.set(REFUND_GRAPH_HOME=store.folder / "another-machine")
    assert store.json("run", "small")["status"] == "awaiting_approval"


@pytest.mark.slow
def test_a_worker_finishes_a_dead_processs_case_even_after_a_database_restart(store):
    worker = store.spawn("worker")
    assert "Model" in worker.stdout.readline() and "Working" in worker.stdout.readline()
    process = store.spawn("run", "ORD-001", REFUND_GRAPH_SANDBOX_DELAY=120)
    eventually(store.paid)
    store.cluster.stop()
    process.kill()
    store.cluster.start()
    eventually(lambda: store.statuses() == ["succeeded"])
    worker.terminate()
    assert worker.wait(60) == 0 and len(store.paid()) == 1


@pytest.mark.slow
def test_a_worker_migrates_a_queue_created_by_procrastinate_3_10(store):
    with psycopg.connect(os.environ["REFUND_GRAPH_DATABASE_URL"], autocommit=True) as connection:
        for path in sorted(migrations_path.glob("*.sql")):
            if path.name < "03.11":
                connection.execute(path.read_text(encoding="utf-8"))
        worker = store.spawn("worker")
        eventually(lambda: connection.execute("SELECT 1 FROM procrastinate_periodic_defers").fetchone())
    worker.terminate()
    assert "failed" not in worker.communicate(timeout=60)[1] and worker.returncode == 0


@pytest.mark.slow
def test_a_server_outlives_a_database_restart(store):
    served = Served(store)
    agent = served.client("agent")
    agent.post("/api/cases", json={"order_id": "ORD-8842"})
    store.cluster.stop()
    try:
        assert agent.get("/healthz").status_code == 503
    finally:
        store.cluster.start()
    assert agent.post("/api/cases", json={"order_id": "ORD-001"}).json()["status"] == "done"


@pytest.mark.slow
def test_a_process_that_stalls_and_wakes_neither_pays_again_nor_overwrites(store):
    with shop_behind_a_proxy(store) as (shop, proxy):
        proxy.faults = ["hold-after"]
        stalled = store.spawn("run", "A-1001")
        assert proxy.holding.wait(120)
        stalled.send_signal(signal.SIGSTOP)
        eventually(lambda: store.json("recover")["threads"])
        assert store.statuses() == ["succeeded"]
        proxy.release.set()  # it now finds its connection dropped, which it would record as unknown
        stalled.send_signal(signal.SIGCONT)
        assert "Traceback" not in stalled.communicate(timeout=120)[1]
        assert store.statuses() == ["succeeded"] and len(shop.payments) == 1


@pytest.mark.parametrize("url", ["postgresql://user:hunter2@127.0.0.1:{}/x", "postgresql://user:hunter2@[oops"])
def test_a_bad_url_is_explained_without_its_password(store, url):
    store.set(REFUND_GRAPH_DATABASE_URL=url.format(free_port()))
    assert "hunter2" not in store.fails("pending")


@pytest.mark.parametrize("texts", [("window_days = 9", "automatic = false"), ("automatic = false", "window_days = 9")])
def test_a_machine_that_joins_with_an_earlier_policy_makes_nothing_automatic(store, texts):
    for text in texts:
        store.policy(text)
        store.json("policy", "show")
    store.home = store.folder / "another-machine"
    store.set(REFUND_GRAPH_HOME=store.home)
    store.policy(texts[0])
    assert store.json("run", "small")["status"] == "awaiting_approval" and "not in force" in store.cli("doctor").out
    assert store.json("policy", "apply")["automatic"] == ("9" in texts[0]) and store.cli("doctor").code == 0
