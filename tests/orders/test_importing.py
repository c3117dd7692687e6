import sys

import pytest
from sqlalchemy import func, select

from graph.ledger import tables
from graph.orders import importing
from graph.orders.files.reader import ReadOptions

HEADER = "order_id,currency,total,refunded,status,sku,unit_price\n"
KILLED_MIDWAY = """
import os, signal, sys
from pathlib import Path
from graph.orders import importing
from graph.orders.files.reader import ReadOptions
from graph.settings import Settings
from graph.service.wiring import App

importing.BATCH = 2
die = lambda orders: os.kill(os.getpid(), signal.SIGKILL)
importing.import_orders(App(Settings.load()).books, Path(sys.argv[1]), ReadOptions("sandbox"), on_orders=die)
"""


def two_items(refunded, currency="CNY"):
    return HEADER + f"A1,{currency},100,{refunded},delivered,MUG,30\nA1,,,,,TEA,70\n"


def many(total):
    return HEADER + "".join(f"A{number},CNY,{total},0,delivered,,\n" for number in range(1, 8))


def versions(store):
    with store.app().books.database.read() as connection:
        return connection.scalar(select(func.count()).where(tables.orders.c.key.startswith("A")))


def test_the_summary_counts_orders_under_every_cause(store):
    store.policy(
        'never_automatic_skus = ["card"]\n[limits.CNY]\nautomatic_below = "200"\n'
        'customer_30_days = "600"\ndaily_budget = "10000"\n'
    )
    text = (
        "order_id,currency,total,refunded,status,ordered_at,sku\n"
        "A1,CNY,199.99,0,delivered,,MUG\nA2,CNY,200,150,delivered,,MUG\nA3,CNY,5,0,shipped,2020-01-01,MUG\n"
        "A4,USD,5,0,delivered,,MUG\nA5,CNY,5,0,delivered,,CARD\nA6,CNY,5,5,delivered,,\nA7,CNY,5,0,unpaid,,\n"
    )
    summary = store.load(text)
    assert (summary["orders"], summary["automatic"]) == (7, 1)
    assert summary["refundable"] == {"CNY": "259.99", "USD": "5.00"}
    causes = ("threshold", "status", "window", "currency", "sku", "nothing_left", "not_refundable")
    assert summary["not_automatic"] == dict.fromkeys(causes, 1)
    assert "1 of 7 can be refunded" in store.cli("orders", "import", store.file(text), "--gateway", "sandbox").out
    for number in range(1, 8):
        store.json("run", f"A{number}")
    assert store.paid() == [("A1", "199.99")]
    store.policy("automatic = false\n")
    assert store.load(HEADER + "B1,CNY,5,0,delivered,,\n")["not_automatic"] == {"stop_switch": 1}


def test_a_bad_row_late_in_the_file_changes_nothing(store, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 2)
    store.load(many(10))
    path = store.file(many(20) + "A9,CNY,lots,0,delivered,,\n")
    assert "Row 9, column total" in store.fails("orders", "import", path, "--gateway", "sandbox")
    assert (store.json("orders", "show", "A1")["total"], versions(store)) == ("10.00", 7)
    summary = store.json("orders", "import", path, "--gateway", "sandbox", "--skip-bad-rows")
    assert (summary["refundable"], summary["skipped"], versions(store)) == ({"CNY": "140.00"}, 1, 7)


@pytest.mark.slow
def test_a_killed_import_changes_nothing_and_the_next_clears_up(store):
    store.load(many(10))
    assert store.spawn(store.file(many(20)), command=[sys.executable, "-c", KILLED_MIDWAY]).wait(60) == -9
    assert (store.json("orders", "show", "A1")["total"], versions(store)) == ("10.00", 9)
    store.load(HEADER + "A7,CNY,30,0,delivered,,\n")
    assert (store.json("orders", "show", "A1")["total"], versions(store)) == ("10.00", 7)


@pytest.mark.parametrize("reported", [0, 30])
def test_importing_again_neither_forgets_our_refund_nor_counts_it_twice(store, reported):
    store.load(two_items(0))
    store.json("run", "A1", "--item", "MUG")
    for _ in range(2):
        summary = store.load(two_items(reported))
        assert (summary["refundable"], summary["warnings"]) == ({"CNY": "70.00"}, [])
    store.json("run", "A1")
    assert store.paid() == [("A1", "30.00"), ("A1", "70.00")]


def test_a_figure_that_our_refunds_do_not_explain_makes_the_next_request_wait(store):
    store.load(two_items(0))
    store.json("run", "A1", "--item", "MUG")
    summary = store.load(two_items(45))
    (refund,) = store.json("run", "A1")["refunds"]
    assert (summary["not_automatic"], refund["status"]) == ({"doubt": 1}, "awaiting_approval")
    for words in (summary["warnings"][0], " ".join(refund["reasons"])):
        assert "¥45.00" in words
        assert "¥30.00" in words


def test_another_gateway_or_currency_for_an_order_with_refunds_is_warned_of(store):
    store.load(two_items(0), "manual")
    store.json("run", "A1", "--item", "MUG")
    said = " ".join(store.load(two_items(0, "USD"), "shop", "--replace")["warnings"])
    assert "from manual to shop" in said
    assert "refunds in CNY but is now in USD" in said


def test_the_demos_refunds_do_not_count_against_a_real_order_of_the_same_id(store):
    store.json("run", "ORD-001")
    summary = store.load(HEADER + "ORD-001,CNY,150,0,delivered,,\n", "manual")
    assert (summary["refundable"], len(summary["warnings"])) == ({"CNY": "150.00"}, 1)


@pytest.mark.slow
def test_refunds_keep_working_during_an_import(store, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 4)
    store.load(many(10))

    def refund_meanwhile(saved):
        assert store.race(["run", f"A{saved}"])[0].code == 0

    importing.import_orders(store.app().books, store.file(many(25)), ReadOptions("sandbox"), on_orders=refund_meanwhile)
    assert store.paid() == [("A4", "10.00"), ("A7", "10.00")]
    assert store.json("orders", "show", "A4")["refundable"] == "15.00"


def test_columns_are_mapped_on_the_command_line(store):
    command = ["orders", "import", store.file("No,Paid\nA1,5\n"), "--currency", "usd", "--map", "order_id=No", "--map"]
    assert store.json(*command, "total=Paid")["refundable"] == {"USD": "5.00"}
    assert store.cli(*command, "total").code == 2


def test_an_older_export_does_not_quietly_undo_a_refund_made_elsewhere(store):
    store.load(two_items(40))
    assert "¥40.00 was known before" in store.load(two_items(0))["warnings"][0]
    (refund,) = store.json("run", "A1")["refunds"]
    assert refund["status"] == "awaiting_approval" and "shows ¥0.00 refunded, but ¥40.00" in refund["reasons"][0]
