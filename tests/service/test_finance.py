import csv
import io
from datetime import UTC, datetime

import pytest
from sqlalchemy import text

LONG_ID = "3512345678901234567"


def test_reconcile_lists_every_difference_with_the_sandbox(store):
    store.json("run", "small")
    store.json("resume", store.json("run", "large", "--amount", "100")["thread"], "--approve")
    assert store.json("reconcile") == {"checked": 2, "differences": []}
    with store.app().sandbox._transaction() as connection:
        connection.execute(text("UPDATE sandbox_payments SET amount_minor = 1 WHERE order_id = 'ORD-001'"))
        connection.execute(text("UPDATE sandbox_payments SET refund_id = 'rf_other' WHERE order_id = 'ORD-8842'"))
    result = store.cli("reconcile", "--json")
    assert result.code == 1
    assert all(f'"kind": "{kind}"' in result.out for kind in ("amount", "status", "missing_from_ledger"))
    assert len(store.paid()) == 2


def bill(store, *amounts, day="2020-01-02"):
    """Refunds on one order, each numbered by its amount and place."""
    rows = "".join(f"T1,A1,退款,{day} 10:00:00,-{amount},R{amount}-{place}\n" for place, amount in enumerate(amounts))
    return store.file(f"支付宝交易号,商户订单号,业务类型,完成时间,订单金额（元）,退款批次号/请求号\n{rows}", "bill.csv")


@pytest.mark.parametrize(
    ("known", "bills", "day", "left", "is_sure"),
    [
        (0, [[40, 30, 30]], "2020-01-02", "50.00", True),
        (0, [[40], [40, 30], [40, 30, 30]], "2020-01-02", "50.00", True),
        (100, [[40, 30, 30]], "2020-01-02", "50.00", True),
        (40, [[30, 40]], "2020-01-02", "80.00", True),
        (40, [[40]], "2099-01-02", "70.00", True),
        (40, [[30]], "2020-01-02", "110.00", False),
    ],
)
def test_each_outside_refund_in_a_bill_counts_once(store, known, bills, day, left, is_sure):
    store.load(f"order_id,currency,total,refunded,status\nA1,CNY,150,{known},delivered\n", "manual")
    for amounts in bills * 2:
        store.cli("reconcile", bill(store, *amounts, day=day))
    shown = store.json("orders", "show", "A1")
    assert (shown["refundable"], shown["doubt"] is None) == (left, is_sure)


def test_a_payout_by_hand_that_the_bill_shows_counts_once(store):
    store.load("order_id,currency,total,status,sku,unit_price\nA1,CNY,100,delivered,MUG,30\nA1,,,,TEA,70\n", "manual")
    store.json("payouts", "done", store.json("run", "A1", "--item", "MUG")["refunds"][0]["id"], "--reference", "T-1")
    for amounts, left in (([30], "70.00"), ([30, 30], "40.00")):
        store.cli("reconcile", bill(store, *amounts, day="2099-01-02"))
        assert store.json("orders", "show", "A1")["refundable"] == left


def test_an_export_is_safe_to_open_in_a_spreadsheet(store):
    store.load(f"order_id,customer,currency,total,status\n{LONG_ID},@顾客,CNY,300,delivered\n")
    store.json("resume", store.json("run", LONG_ID)["thread"], "--reject", "--reason", '=SUM(A1);+1 "已用过"')
    store.json("export", "--output", "out.csv")
    data = (store.folder / "out.csv").read_bytes()
    (row,) = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
    assert data.startswith(b"\xef\xbb\xbf") and not any(cell[:1] in tuple("=+-@\t") for cell in row.values())
    assert (row["order_id"], row["customer"], row["amount"]) == (f"{LONG_ID}\t", "'@顾客", "300.00")
    assert row["decision_note"] == "'=SUM(A1);'+1 \"已用过\"" and "rejected 300.00 by" in row["trail"]


def test_an_export_keeps_to_its_dates(store):
    store.json("run", "small")
    today = datetime.now(UTC).date()
    assert len(store.json("export", "--from", "2020-01-01", "--to", today)) == 1
    assert store.json("export", "--to", "2020-01-01") == []
    assert store.cli("export").out.count("ORD-001") == 1
