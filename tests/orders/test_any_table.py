"""In our own format and through --map, nothing that is absent or unclear is taken for all or for zero."""

import pytest

from tests.orders.shop import load, mapped, paid, refused, shown, why_it_waits

EQUAL = "No,Product,Paid\nA1,CUP,40\nA1,POT,40\n"
COLUMNS = ["--currency", "CNY", *mapped(order_id="No", sku="Product")]


def test_line_totals_add_up_to_the_order_with_its_shipping_and_fees(store):
    load(store, "order_id,currency,shipping,fees,sku,quantity,line_total\nA1,CNY,8,5,CUP,2,40\n,,,,POT,1,40\n")
    assert paid(store, "A1", "CUP", "CUP", "POT") + paid(store, "A1") == ["20.00", "20.00", "48.00", "5.00"]


def test_beside_a_total_line_totals_give_the_shares_and_fees_are_not_goods(store):
    load(
        store,
        "order_id,currency,total,fees,sku,unit_price,line_total\nA1,CNY,100,10,CUP,50,30\nA1,CNY,100,10,POT,60,60\n",
    )
    assert paid(store, "A1", "CUP", "POT") == ["30.00", "60.00"]


def test_a_line_without_its_amount_is_not_free(store):
    assert "Row 3, column line_total" in refused(
        store, "order_id,currency,sku,line_total\nA1,CNY,CUP,40\nA1,CNY,POT,\n"
    )


@pytest.mark.parametrize("flags", [[], ["--skip-bad-rows"]])
@pytest.mark.parametrize(
    "text",
    [
        EQUAL,
        EQUAL.replace("POT", "CUP"),
        "No,Product,Paid,unit_price\nA1,CUP,40,40\nA1,POT,40,40\n",
        "No,Product,Paid,unit_price\nA1,CUP,44,40\nA1,POT,44,40\n",
    ],
)
def test_equal_amounts_that_may_be_each_lines_stop_the_import(store, text, flags):
    message = refused(store, text, *COLUMNS, *mapped(total="Paid"), *flags)
    assert all(part in message for part in ("Row 3, column Paid", "--map order_total=Paid", "--map line_total=Paid"))


@pytest.mark.parametrize(("field", "total"), [("order_total", "40.00"), ("line_total", "80.00")])
def test_the_flag_settles_whose_amount_it_is(store, field, total):
    load(store, EQUAL, *COLUMNS, *mapped(**{field: "Paid"}))
    assert paid(store, "A1") == [total]


def test_a_column_called_total_can_be_the_lines(store):
    text = "order_id,currency,total,sku,unit_price\nA1,CNY,40,CUP,40\nA1,CNY,40,POT,40\n"
    assert "--map line_total=total" in refused(store, text)
    assert load(store, text, *mapped(line_total="total"))["refundable"] == {"CNY": "80.00"}


def test_amounts_that_differ_name_the_flag_and_make_equal_ones_doubtful(store):
    text = "order_id,currency,total,sku\nA1,CNY,40,CUP\nA1,CNY,60,POT\nA2,CNY,40,CUP\nA2,CNY,40,MUG\n"
    assert "--map line_total=total" in refused(store, text)
    assert "Row 5, column total" in refused(store, text, "--skip-bad-rows")


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("No,Product,Paid\nA1,CUP,80\nA1,POT,\n", "Paid"),
        ("No,Product,Order Total\nA1,CUP,80\nA1,POT,80\n", "Order Total"),
        ("No,Product,订单实付金额\nA1,CUP,80\nA1,POT,80\n", "订单实付金额"),
        ("No,Product,Paid,unit_price\nA1,CUP,80,45\nA1,POT,80,45\n", "Paid"),
        ("No,Product,Paid,unit_price\nA1,CUP,80,\nA1,POT,80,\nA2,CUP,70,40\nA2,MUG,70,30\n", "Paid"),
    ],
)
def test_a_total_that_the_file_shows_to_be_the_orders_counts_once(store, text, column):
    load(store, text, *COLUMNS, *mapped(total=column))
    assert paid(store, "A1") == ["80.00"]


def test_beside_line_totals_a_repeated_refund_may_be_each_lines_too(store):
    text, flags = "No,Product,Paid,Back\nA1,CUP,40,10\nA1,POT,60,10\n", [*COLUMNS, *mapped(line_total="Paid")]
    assert "--map line_refunded=Back" in refused(store, text, *flags, *mapped(refunded="Back"))
    assert load(store, text, *flags, *mapped(order_refunded="Back"))["refundable"] == {"CNY": "90.00"}
    assert load(store, text, *flags, *mapped(line_refunded="Back"))["refundable"] == {"CNY": "80.00"}


def test_a_taobao_order_on_several_rows_is_not_taken_for_one_of_them(store):
    text = "订单编号,总金额,买家实付金额,商品标题\n1,40,40,茶杯\n1,40,40,茶壶\n"
    assert "--map line_total=买家实付金额" in refused(store, text)


@pytest.mark.parametrize(
    "name", ["Refunded Amount", "amount_refunded", "退款金额", "已退", "refnuded", "refuned", "Returned", "售后状态"]
)
def test_an_unread_column_that_could_show_refunds_is_an_error(store, name):
    text = f"order_id,currency,total,{name}\nA1,CNY,100,30\n"
    assert f"Column '{name}'" in refused(store, text, "--skip-bad-rows")
    assert load(store, text, *mapped(refunded=name))["refundable"] == {"CNY": "70.00"}


def test_such_columns_can_be_ignored_by_name(store):
    text = "order_id,currency,total,Refundable,Refund fee\nA1,CNY,100,yes,2\n"
    assert '--map "ignore=Refundable,Refund fee"' in refused(store, text)
    summary = load(store, text, *mapped(ignore="Refundable,Refund fee"))
    assert (summary["format"], summary["refundable"], summary["warnings"]) == ("refund-graph", {"CNY": "100.00"}, [])


def test_other_unread_columns_are_only_listed(store):
    summary = load(store, "order_id,currency,total,refunded,Refund reason,Referrer\nA1,CNY,100,30,late,ad\n")
    assert summary["warnings"] == ["These columns were not read: Refund reason, Referrer."]


def test_a_platform_that_shows_no_refunds_is_held_to_the_same(store):
    text = "订单号,商品ID,京东价,应付金额,订单状态,退款金额\n1,CUP,40,40,完成,15\n"
    assert "Column '退款金额'" in refused(store, text)
    assert load(store, text, *mapped(refunded="退款金额"))["refundable"] == {"CNY": "25.00"}


def test_a_blank_status_is_paid_only_where_no_order_has_one(store):
    load(store, "order_id,currency,total,status\nA1,CNY,10,\nA2,CNY,10,unpaid\n")
    assert shown(store, "A1", "status", "refundable") == ("unknown", "0.00")
    load(store, "order_id,currency,total,status\nA3,CNY,10,\n")
    assert paid(store, "A3") == ["10.00"]


def test_a_blank_refund_is_zero_only_where_no_order_says_zero(store):
    load(store, "order_id,currency,total,refunded\nA1,CNY,10,\nA2,CNY,10,0.00\nA3,CNY,10,-\n")
    assert "Up to ¥10.00" in why_it_waits(store, "A1")
    load(store, "order_id,currency,total,refunded\nB1,CNY,10,\nB2,CNY,10,4\n")
    assert paid(store, "A3") == paid(store, "B1") == ["10.00"]
