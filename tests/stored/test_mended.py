"""A store that the first release wrote while it got amounts wrong. `history_0001.sql` is never edited."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from graph.ledger import totals


@pytest.fixture(autouse=True)
def old_store(store):
    with closing(sqlite3.connect(store.folder / "old.backup")) as connection:
        connection.executescript(Path(__file__).with_name("history_0001.sql").read_text(encoding="utf-8"))
        connection.execute("INSERT INTO flags VALUES ('policy', ?)", [json.dumps([10**18, "window_days = 9"])])
        connection.commit()
    store.json("restore", "old.backup")
    store.json("release")


def test_the_policy_that_machines_shared_stays_in_force(store):
    assert store.json("policy", "show")["window_days"] == 9 and store.json("policy", "history")[0]["at"] < "2002"


def test_a_refund_paid_by_hand_after_it_failed_is_one_decision(store):
    with store.app().books.database.read() as connection:
        (tally,) = totals.since(connection, 0).values()
    assert (tally.reviewed_count, tally.reviewed_minor) == (2, 305_00) and tally.waited_seconds >= 0


def test_an_erased_customer_stays_erased(store):
    store.load("order_id,customer,currency,total,status\nB-2,gone@example.com,CNY,50,delivered\n", "manual")
    assert not store.holds("gone@example.com")


def test_a_request_that_was_priced_too_high_is_not_approved_unseen(store):
    (lamp,) = store.json("pending")
    assert lamp["amount"] == "95.00" and "now come to ¥70.00" in store.fails("resume", lamp["thread"], "--approve")


def test_the_line_that_went_back_is_the_one_that_was_priced(store):
    assert [item["returned"] for item in store.json("orders", "show", "B-4")["items"]] == [1, 0]


def test_an_outside_refund_that_was_passed_over_counts_when_its_bill_is_read_again(store):
    rows = "T1,B-5,退款,2020-01-02 10:00:00,-40,R1\nT1,B-5,退款,2020-01-02 11:00:00,-30,R2\n"
    store.cli(
        "reconcile", store.file(f"支付宝交易号,商户订单号,业务类型,完成时间,订单金额（元）,退款批次号/请求号\n{rows}")
    )
    assert store.json("orders", "show", "B-5")["refundable"] == "80.00"
