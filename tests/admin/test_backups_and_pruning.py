"""Backups, restores, damage and pruning."""

import resource
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from graph.admin.people import People
from tests.gateways.shop_rig import shop_behind_a_proxy
from tests.store import COMMAND


def restored(store, *, postgres=None):
    store.start_afresh("restored", postgres=bool(store.cluster) if postgres is None else postgres)
    store.json("restore", "saved.backup")


@pytest.mark.parametrize(
    ("source", "target"),
    [
        pytest.param(False, False, marks=pytest.mark.sqlite_only),
        *(
            pytest.param(*pair, marks=pytest.mark.postgres_only)
            for pair in [(False, True), (True, False), (True, True)]
        ),
    ],
)
def test_a_backup_restores_whole_with_its_paused_threads(store, source, target):
    store.start_afresh("source", postgres=source)
    store.policy('[limits.CNY]\nautomatic_below = "150"')
    store.json("run", "small", "--message", "包装破了，请退款")
    thread = store.json("run", "large")["thread"]
    store.json("users", "add", "lead", "--role", "admin", "--password-stdin", stdin="long enough")
    before = [store.json(*command) for command in (["refunds", "list"], ["policy", "show"], ["demo", "payments"])]
    store.json("backup", "saved.backup")
    assert "already exists" in store.fails("backup", "saved.backup")
    assert "already holds data" in store.fails("restore", "saved.backup")
    restored(store, postgres=target)
    waiting = store.json("refunds", "list")[1]
    assert "may have been paid since" in waiting["problem"]
    before[0][1] |= {"problem": waiting["problem"], "version": 1}
    assert [
        store.json(*command) for command in (["refunds", "list"], ["policy", "show"], ["demo", "payments"])
    ] == before
    assert People(store.app().books).sign_in("lead", "long enough")
    assert store.json("resume", thread, "--approve")["status"] == "done" and len(store.paid()) == 2


def test_an_old_backup_does_not_pay_again_what_was_paid_since(store):
    store.load("order_id,currency,total,status\nA1,CNY,10,delivered\nA2,CNY,10,delivered\n")
    store.json("backup", "saved.backup")
    store.json("run", "small")
    world = store.app().sandbox
    restored(store)
    store.app().sandbox.take_record_of(world)
    assert "restored from a backup" in store.json("run", "A1")["refunds"][0]["reasons"][0]
    assert "which the ledger lacks" in store.cli("reconcile").out and store.cli("doctor").code == 1
    assert "no longer held" in store.cli("reconcile").out
    assert store.json("run", "small")["refunds"] == [] and store.json("run", "A2")["status"] == "done"
    assert store.paid() == [("ORD-001", "99.00"), ("A2", "10.00")]


def test_a_thread_approved_since_the_backup_is_asked_about_not_paid_again(store):
    with shop_behind_a_proxy(store) as (shop, _):
        shop.reports_refunds = False
        thread = store.json("run", "A-1002")["thread"]
        store.json("backup", "saved.backup")
        store.json("resume", thread, "--approve")
        restored(store)
        assert store.cli("reconcile").code == 1
        store.json("resume", thread, "--approve")
        assert store.statuses() == ["succeeded"] and len(shop.payments) == 1


@pytest.mark.parametrize("fault", ["429", "500-before"])
@pytest.mark.parametrize("paid_by_hand", [True, False])
def test_a_restore_sends_nothing_until_a_person_has_checked(store, fault, paid_by_hand):
    with shop_behind_a_proxy(store) as (shop, proxy):
        proxy.faults = [fault]
        (stuck,) = store.json("run", "A-1001")["refunds"]
        store.json("backup", "saved.backup")
        restored(store)
        for command in ("recover", "reconcile", "recover"):
            store.cli(command)
        assert store.json("payouts", "list")[0]["paused"] and store.desk().backups.is_held and shop.payments == []
        if paid_by_hand:
            store.json("payouts", "done", stuck["id"], "--reference", "T-1")
        store.json("release")
        store.json("recover")
        assert store.statuses() == ["succeeded"] and len(shop.payments) == (not paid_by_hand)


def test_payouts_by_hand_are_flagged_and_only_a_person_releases_them(store):
    store.load(
        "order_id,currency,total,status\nA1,CNY,10,delivered\nA2,CNY,10,delivered\nA3,CNY,10,delivered\n", "manual"
    )
    store.json("run", "A1")
    store.json("backup", "saved.backup")
    restored(store)
    assert "may have been paid" in store.json("payouts", "list")[0]["problem"]
    assert "stay held" in store.cli("reconcile").out and store.json("run", "A2")["status"] == "awaiting_approval"
    store.json("release")
    assert store.json("run", "A3")["status"] == "done"


def test_a_damaged_foreign_or_newer_backup_is_refused(store):
    store.json("backup", "saved.backup")
    whole = Path("saved.backup").read_bytes()
    for content in (b"", b"order_id,total", whole[: len(whole) // 2]):
        Path("bad.backup").write_bytes(content)
        assert "damaged" in store.fails("restore", "bad.backup")
    assert "No such file" in store.fails("restore", "absent.backup")
    with closing(sqlite3.connect("saved.backup")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer release" in store.fails("restore", "saved.backup")
    assert store.json("run", "small")["status"] == "done"


@pytest.mark.sqlite_only
@pytest.mark.parametrize("name", ["ledger.db", "checkpoints.db"])
def test_a_damaged_file_is_named_and_pays_nothing(store, name):
    thread = store.json("run")["thread"]
    (store.home / name).write_bytes(b"not a database" * 999)
    assert "could not be used" in store.fails("resume", thread, "--approve") and store.paid() == []


@pytest.mark.sqlite_only
@pytest.mark.parametrize("kilobytes", [0, 64, 96, 128, 160])
@pytest.mark.slow
def test_a_full_disk_gives_a_clear_error_and_no_payment_without_its_record(store, kilobytes):
    store.json("run", "large")
    store.paid()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1024,) * 2)

    result = subprocess.run([*COMMAND, "run", "small"], preexec_fn=fill_the_disk, capture_output=True, text=True)
    assert (result.returncode, "could not be used" in result.stderr) in ((0, False), (1, True)), result.stderr
    assert len(store.paid()) <= sum(status in ("sending", "succeeded") for status in store.statuses())
    store.json("recover")
    store.json("run", "small")
    assert store.paid() == [("ORD-001", "99.00")]


def test_pruning_forgets_words_and_keeps_the_money_trail(store):
    paid = store.json("run", "small", "--message", "it came squashed, please refund")["thread"]
    waiting = store.json("run", "large", "--message", "live words", "--amount", "250")["thread"]
    assert store.json("prune", "--older-than", 1) == {"conversations": 0}
    before = store.json("export")
    time.sleep(0.01)
    assert store.json("prune", "--older-than", 0) == {"conversations": 1}
    assert not store.holds("squashed") and store.holds("live words") and store.json("export") == before
    assert (
        store.json("show", paid)["status"] == "done" and store.json("resume", waiting, "--approve")["status"] == "done"
    )


def test_one_customer_can_be_forgotten(store):
    store.load(
        "order_id,customer,currency,total,status,note\nA1,who@example.com,CNY,300,delivered,blue "
        "door\nA2,c2,CNY,1,paid,\n"
    )
    store.json("run", "A2", "--message", "other words")
    store.json("cases", "close", store.json("run", "A1", "--message", "forwarded by mail")["thread"])
    thread = store.json("chat", "--customer", "who@example.com", stdin="my secret, please refund A1\n1\n1\ny")["thread"]
    assert "still open" in store.fails("prune", "--customer", "Who@example.com")
    store.json("resume", thread, "--approve")
    assert store.json("prune", "--customer", "Who@example.com") == {"conversations": 2}
    assert not any(map(store.holds, ("who@example.com", "my secret", "blue door", "forwarded by"))) and store.holds(
        "other words"
    )
    assert store.json("orders", "show", "A1")["refunded"] == "300.00"
