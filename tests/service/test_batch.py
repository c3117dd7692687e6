import signal

import pytest

from tests.loopback import eventually

ORDERS = "order_id,currency,total,status\n" + "".join(
    f"ORD-{n},CNY,{250 if n % 4 else 10},delivered\n" for n in range(10, 34)
)
REQUESTS = "order_id,message\n" + "".join(f'ORD-{n},"Defective, please refund"\n' for n in range(10, 34))
PARTS = """\
order_id,currency,total,status,sku,item,quantity,unit_price
A1,CNY,150,delivered,CUP,Cup,3,30
A1,,,,POT,Teapot,1,60
"""


def test_a_rerun_repeats_nothing(store, model):
    store.load(ORDERS)
    file = store.file(REQUESTS + 'ord-12,"Defective, please refund"\n', "batch.csv")
    first, second = (store.json("batch", file) for _ in range(2))
    assert first["outcomes"] == second["outcomes"] == {"succeeded": 6, "awaiting_approval": 18}
    assert (first["paid_now"], second["paid_now"], len(model.sizes), len(store.paid())) == (6, 0, 24, 6)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_batch_is_finished_by_running_it_again(store, stop):
    store.load(ORDERS)
    file = store.file(REQUESTS, "batch.csv")
    process = store.spawn("batch", file, "--concurrency", 2, REFUND_GRAPH_SANDBOX_DELAY=1)
    eventually(store.paid)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert store.json("batch", file)["outcomes"] == {"succeeded": 6, "awaiting_approval": 18}
    assert len(store.paid()) == 6


def test_a_bad_row_is_named_and_the_rest_go_on(store):
    result = store.cli("batch", store.file("Recall list\n\nOrder ID;Message\nORD-404;\nORD-001;\nORD-8842;取消退款\n"))
    assert result.code == 1 and "Row 4: No order 'ORD-404'" in result.out
    assert store.statuses() == ["succeeded"]


def test_a_model_that_is_down_stops_the_batch(store, model):
    store.load(ORDERS)
    store.set(REFUND_GRAPH_MODEL="locked")
    assert "Not started" in store.cli("batch", store.file(REQUESTS, "batch.csv"), "--concurrency", 2).out
    assert len(model.sizes) <= 3


@pytest.mark.parametrize(
    "text", ["order_id,reason\nORD-001,where is it\n", "order_id,message\nORD-001,\nORD-8842,a,b\n"]
)
def test_a_faulty_file_starts_nothing(store, text):
    store.fails("batch", store.file(text))
    assert store.statuses() == []


def amounts_asked(store, text):
    """Those of all the store's refunds, once the batch has run."""
    store.json("batch", store.file(text, "batch.csv"), "--concurrency", 1)
    return sorted((refund["amount"] for refund in store.json("refunds", "list")), key=float)


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("order_id,message,amount\nA1,,10\nA1,,30\n", ["10.00", "30.00"]),
        ("订单号;退款金额\nA1;10,5\nA1;¥30\n", ["10.50", "30.00"]),
        ("order_id,message,sku,quantity\nA1,broken,CUP,2\nA1,broken,POT,\n", ["60.00", "60.00"]),
        ("订单号,商品,数量,金额\nA1,Cup,1,\nA1,Teapot,1,5\nA1,,,7\n", ["5.00", "7.00", "30.00"]),
        ("order_id,amount,Ticket ID,Refund reason,Country\nA1,all,77,late,DE\n", ["150.00"]),
    ],
)
def test_a_row_asks_for_its_own_amount_or_item(store, text, amounts):
    store.load(PARTS)
    assert amounts_asked(store, text) == amounts_asked(store, text) == amounts


def test_an_amount_that_a_spreadsheet_rewrote_is_the_same_request(store):
    store.load(PARTS)
    amounts_asked(store, "order_id,amount,sku\nA1,10.00,cup\n")
    assert amounts_asked(store, "order_id,amount,sku\nA1,10,cup\n") == ["10.00"]


def test_an_amount_in_another_currency_is_not_paid(store):
    store.load(PARTS)
    assert "not in CNY" in store.cli("batch", store.file("order_id,amount,currency\nA1,10,USD\n", "batch.csv")).out
    assert store.paid() == []


def test_a_recall_is_for_whole_orders_under_a_key_that_never_changes(store):
    store.load(PARTS)
    earlier = store.json("run", "A1", "--key", "batch:c3aaa1048035b7650633188e3077b334")
    report = store.json("batch", store.file("order_id,message\nA1,\n", "batch.csv"))
    assert (report["cases"][0]["thread"], store.paid()) == (earlier["thread"], [("A1", "150.00")])


@pytest.mark.parametrize(
    ("columns", "first", "second", "named"),
    [
        ("amount", "10", "", "Row 3, column amount"),
        ("amount", "", "", "Row 2, column amount"),
        ("sku", "CUP", "-", "Row 3, column sku"),
        ("amount", "10", "0", "Row 3, column amount"),
        ("amount", "10", "-5", "Row 3, column amount"),
        ("amount", "10", "half", "Row 3, column amount"),
        ("amount", "10", "1.000", "Row 3, column amount"),
        ("quantity", "1", "1", "Row 2, column quantity"),
        ("sku,quantity", "CUP,1", "POT,0", "Row 3, column quantity"),
        ("amount,金额", "1,1", "2,2", "more than one"),
        *(
            (name, "x", "", f"Column '{name}'")
            for name in ("ammount", "Refund (USD)", "Product name", "补偿", "退款比例")
        ),
        ("how much", "10", "12.50", "Column 'how much'"),
        ("", "10", "", "Column '3'"),
    ],
)
def test_a_part_that_would_be_misread_stops_the_batch_before_it_starts(store, columns, first, second, named):
    store.load(PARTS)
    assert named in store.fails(
        "batch", store.file(f"order_id,message,{columns}\nA1,,{first}\nA1,,{second}\n", "b.csv")
    )
    assert store.statuses() == []


@pytest.mark.parametrize(
    ("column", "cell"), [("应退", "-10"), ("approved", "CNY 10"), ("品名", "Mug"), ("sku_name", "MUG")]
)
def test_an_unknown_cell_beside_a_bare_order_starts_nothing(store, column, cell):
    assert column in store.fails("batch", store.file(f"order_id,message,{column}\nORD-001,,{cell}\n"))
    assert store.statuses() == []


def test_a_rows_shop_is_read(store):
    for shop, total in (("default", 10), ("woo", 20)):
        store.load(f"order_id,currency,total,status\n1,CNY,{total},delivered\n", "sandbox", "--shop", shop)
    store.json("batch", store.file("order_id,shop,amount\n1,woo,all\n"))
    assert store.paid() == [("1", "20.00")]
