"""Each platform's export gives an order, and each of its items, what was really paid."""

import pytest

from tests.orders.shop import export, load, mapped, paid, refused, shown, why_it_waits

SHOPIFY = (
    "Name,Financial Status,Fulfillment Status,Currency,Subtotal,Shipping,Taxes,Total,Discount Amount,Refunded Amount,"
    "Outstanding Balance,Duties,Tax 1 Name,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,"
    "Lineitem discount,Lineitem fulfillment status\n"
)
CUP, POT = "1,Cup,40,CUP,0,fulfilled", "1,Teapot,60,POT,0,fulfilled"
UNSENT_CUP = CUP.replace("fulfilled", "pending")
AMAZON = """\
amazon-order-id,purchase-date,order-status,product-name,sku,item-status,quantity,currency,item-price,item-tax,\
shipping-price,shipping-tax,gift-wrap-price,gift-wrap-tax,item-promotion-discount,ship-promotion-discount
111-1,2026-12-20T10:00:00+00:00,Shipped,Cup,CUP,Shipped,2,USD,40.00,3.00,5.00,0.50,4.00,0.40,10.00,
111-1,2026-12-20T10:00:00+00:00,Shipped,Teapot,POT,Shipped,1,USD,40.00,4.00,5.00,,,,,-5.00
111-1,2026-12-20T10:00:00+00:00,Shipped,Tray,TRAY,Cancelled,0,,,,,,,,,
""".replace(",", "\t")


def shopify(*lines, status="paid", fulfilment="fulfilled", subtotal=100, total=100, rate="", **figures):
    shipping, taxes, discount, refunded, owed, duties = (
        figures.get(name, 0) for name in ("shipping", "taxes", "discount", "refunded", "owed", "duties")
    )
    order = (
        f"{status},{fulfilment},CNY,{subtotal},{shipping},{taxes},{total},{discount},{refunded},{owed},{duties},{rate}"
    )
    first, *others = lines or (CUP, POT)
    return f"{SHOPIFY}#1,{order},{first}\n" + "".join(f"#1{',' * 13}{line}\n" for line in others)


def woo(total, cup="quantity:1|total:40.00", fee=0, fees="", refunds="", tax=0, note=""):
    return (
        "order_id,status,order_currency,order_total,tax_total,fee_total,fee_items,refund_items,customer_note,"
        f"line_item_1,line_item_2\n1,completed,CNY,{total},{tax},{fee},{fees},{refunds},{note},"
        f"name:Cup|sku:CUP|{cup},name:Teapot|sku:POT|quantity:1|total:60.00\n"
    )


def test_money_never_paid_is_not_refunded_whatever_the_status(store):
    load(store, export("shopify_edited_order"))
    assert [paid(store, order) for order in ("2001", "2002", "2003")] == [["65.00"], ["70.00"], ["60.00"]]


def test_a_line_taken_off_the_order_is_not_goods(store):
    load(store, export("shopify_edited_order"))
    assert "does not name one item" in store.fails("run", "2001", "--item", "SCARF-R")
    assert paid(store, "2001", "SCARF-B") == ["65.00"]
    assert store.json("run", "2002", "--item", "CAP-S")["refunds"][0]["amount"] == "70.00"


def test_a_line_that_the_shop_still_owes_for_stays_refundable_but_is_not_goods(store):
    load(store, shopify(UNSENT_CUP, POT, owed=-40))
    assert paid(store, "1", "POT") + paid(store, "1") == ["60.00", "40.00"]


def test_a_balance_that_fits_no_line_leaves_the_items_to_a_person(store):
    load(store, shopify(owed=25))
    assert "¥15.00" in why_it_waits(store, "1", "--item", "CUP")


def test_a_free_shipping_code_does_not_come_off_the_goods(store):
    load(store, export("shopify_free_shipping_code"))
    assert paid(store, "2101", "CUP", "POT") == ["40.00", "60.00"]


def test_a_code_that_may_have_hit_any_line_leaves_the_item_to_a_person(store):
    load(store, export("shopify_one_item_discount"))
    why = why_it_waits(store, "2401", "--item", "CUP")
    assert "¥0.00" in why and "¥50.00" in why


@pytest.mark.parametrize(
    ("text", "cup", "pot"),
    [
        pytest.param(shopify(CUP, POT, "1,Tip,15,,0,pending", total=115), "40.00", "60.00", id="tip"),
        pytest.param(
            shopify(CUP, POT, "1,Tip,15,,0,", subtotal=115, total=115), "40.00", "60.00", id="tip in subtotal"
        ),
        pytest.param(shopify(total=112, duties=12), "40.00", "60.00", id="duties"),
        pytest.param(shopify(total=107), "40.00", "60.00", id="unnamed charge"),
        pytest.param(shopify(CUP, POT, "0,Tray,9,TRAY,0,pending"), "40.00", "60.00", id="no units"),
        pytest.param(shopify(total=132, shipping=20, taxes=12, rate="VAT 10%"), "44.00", "88.00", id="taxed shipping"),
        pytest.param(shopify(total=130, shipping=20, taxes=10, rate="VAT 10%"), "44.00", "86.00", id="taxed goods"),
        pytest.param(shopify(total=120, shipping=20, taxes=11, rate="VAT 10%"), "40.00", "80.00", id="tax included"),
        pytest.param(shopify(total=110, shipping=20, taxes=10, discount=20), "44.00", "66.00", id="free shipping, tax"),
        pytest.param(
            shopify("1,Cup,40,CUP,10,fulfilled", POT, subtotal=90, total=95, shipping=20, discount=25),
            "30.00",
            "65.00",
            id="line and shipping discounts",
        ),
        pytest.param(woo(130), "40.00", "60.00", id="fee with no column"),
        pytest.param(woo(110, tax=10), "44.00", "66.00", id="tax not on the lines"),
    ],
)
def test_an_item_gets_its_own_discount_and_tax_and_no_fees(store, text, cup, pot):
    load(store, text)
    assert paid(store, "1", "CUP", "POT") == [cup, pot]


def test_a_tip_is_no_item_and_takes_no_part_of_a_discount(store):
    load(store, shopify(CUP, "1,Tip,15,,0,pending", subtotal=30, total=45, discount=10))
    assert "does not name one item" in store.fails("run", "1", "--item", "Tip")
    assert paid(store, "1", "CUP") == ["30.00"]


def test_a_fee_goes_back_only_with_the_whole_order(store):
    load(store, export("woo_fee"))
    assert paid(store, "301", "CUP", "POT") + paid(store, "301") == ["40.00", "60.00", "30.00"]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(woo(90), id="gift card"),
        pytest.param(woo(90, fee=-10), id="negative fee"),
        pytest.param(woo(120, fee=20, fees="name:Rush|total:30.00|tax:0;name:Club|total:-10.00|tax:0"), id="both fees"),
        pytest.param(
            "订单号,商品ID,京东价,订单金额,应付金额,订单状态\n1,CUP,40,100,90,完成\n1,POT,60,100,90,完成\n", id="JD"
        ),
    ],
)
def test_a_discount_on_no_named_line_shows_a_person_the_range(store, text):
    load(store, text)
    why = why_it_waits(store, "1", "--item", "CUP")
    assert "¥30.00" in why and "¥40.00" in why


def test_a_negative_line_comes_off_the_only_item(store):
    load(store, export("woo_negative_line"))
    assert paid(store, "303", "POT") == ["50.00"]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(woo(100, "quantity:1|total:40.00|refunded:40.00", refunds="amount:40.00"), id="WooCommerce"),
        pytest.param(woo(100, "quantity:1|total:40.00|refunded:40.00"), id="WooCommerce, on the line alone"),
        pytest.param(shopify(UNSENT_CUP, POT, status="partially_refunded", refunded=40), id="Shopify"),
        pytest.param(
            "主订单编号,子订单编号,商家编码,订单应付金额,订单状态,售后状态\n"
            "1,11,CUP,40,已关闭,退款成功\n1,12,POT,60,已完成,-\n",
            id="Douyin",
        ),
        pytest.param(
            "主订单编号,子订单编号,商家编码,购买数量,买家应付货款,买家实付金额,退款金额,订单状态,退款状态\n"
            "1,11,CUP,1,40,0,40,交易关闭,退款成功\n1,12,POT,1,60,60,无退款申请,交易成功,没有申请退款\n",
            id="Tmall",
        ),
        pytest.param("order_id,currency,sku,line_total,line_refunded\n1,CNY,CUP,40,40\n1,CNY,POT,60,0\n", id="ours"),
    ],
)
def test_a_line_that_the_export_marks_as_refunded_is_not_offered_again(store, text):
    load(store, text)
    assert "has 0 of" in store.fails("run", "1", "--item", "CUP")
    assert shown(store, "1", "refunded", "refundable") == ("40.00", "60.00")


def test_only_the_refunded_units_of_a_line_are_gone(store):
    load(store, woo(100, "quantity:3|total:40.00|refunded:13.33", refunds="amount:13.33"))
    assert "has 2 of" in store.fails("run", "1", "--item", "CUP:3")


@pytest.mark.parametrize(
    ("text", "order", "most"),
    [
        pytest.param(export("douyin_part_refund"), "7000000000000000001", "60.00", id="Douyin"),
        pytest.param(shopify(status="partially_refunded"), "1", "100.00", id="Shopify"),
        pytest.param(
            "id,Created (UTC),Amount,Amount Refunded,Currency,Status\n1,2026-12-20,30,,cny,Partially Refunded\n",
            "1",
            "30.00",
            id="Stripe",
        ),
        pytest.param(
            export("tmall_row_per_item").replace("退款金额", "退款状态").replace(",0.00,", ",退款成功,"),
            "4000000000000000001",
            "100.00",
            id="Tmall",
        ),
        pytest.param("订单号,商品ID,京东价,应付金额,订单状态\n1,CUP,40,40,(删除)等待出库\n", "1", "40.00", id="JD"),
    ],
)
def test_a_refund_shown_without_its_amount_is_for_a_person_to_check(store, text, order, most):
    load(store, text)
    assert shown(store, order, "refunded", "refundable") == ("0.00", most)
    assert f"Up to ¥{most}" in why_it_waits(store, order, "--amount", "1")


@pytest.mark.parametrize(
    ("word", "status"),
    [("(删除)等待确认收货", "cancelled"), ("（锁定）等待出库", "disputed"), ("(删除)等待付款", "unpaid")],
)
def test_the_prefix_of_a_jd_status_says_what_holds_now(store, word, status):
    load(store, f"订单号,商品ID,京东价,应付金额,订单状态\n1,CUP,40,40,{word}\n")
    assert shown(store, "1", "status") == (status,)


def test_stripes_rows_without_an_id_are_left_out(store):
    summary = load(store, export("stripe_row_without_id"))
    assert (summary["orders"], summary["refundable"]) == (1, {"USD": "12.00"})
    assert "row 3, have no id" in " ".join(summary["warnings"])


def test_a_banks_alipay_bill_is_read_and_counts_once_when_joined(store):
    load(store, export("alipay_bank_bill") * 2)
    assert paid(store, "L1") == ["20.00"]


@pytest.mark.parametrize(
    ("cell", "note"),
    [
        (r'"the 12\" pan"', r"the 12\" pan"),
        (r'"size 12\""', r"size 12\""),
        (r'"{\"a\":\"b\",\"c\":1}"', r"{\"a\":\"b\",\"c\":1}"),
        (r'"12\", not ""ten"""', r'12\", not "ten"'),
        (r'"{\""a\"",\""b\""}"', r"{\"a\",\"b\"}"),
        (r'"oh well :\"', "oh well :\\"),
    ],
)
def test_webtoffees_quote_after_a_backslash_is_part_of_the_cell(store, cell, note):
    load(store, woo(100, note=cell))
    assert shown(store, "1", "note", "refundable") == (note, "100.00")


def test_tmalls_row_per_item_makes_one_order(store):
    text = export("tmall_row_per_item")
    assert load(store, text + text)["refundable"] == {"CNY": "100.00"}
    assert paid(store, "4000000000000000001", "CUP", "POT") == ["40.00", "60.00"]


@pytest.mark.parametrize(
    "flags", [[], mapped(order_id="amazon-order-id", total="item-price"), mapped(line_total="item-price")]
)
def test_amazons_lines_add_up_with_their_tax_promotions_and_gift_wrap(store, flags):
    assert load(store, AMAZON, *flags)["refundable"] == {"USD": "86.90"}
    assert paid(store, "111-1", "CUP:2", "POT") == ["33.00", "49.50"]


def test_amazons_prices_in_euros_include_their_tax(store):
    assert load(store, AMAZON.replace("USD", "EUR"))["refundable"] == {"EUR": "79.00"}


def test_an_order_that_amazon_has_since_cancelled_is_not_refundable(store):
    load(store, AMAZON)
    header, cup, _, cancelled = AMAZON.splitlines(keepends=True)
    load(store, header + cup.replace("111-1", "111-2") + cancelled.replace("Shipped", "Cancelled"))
    assert shown(store, "111-1", "status", "refundable") == ("unpaid", "0.00")


def test_equal_lines_count_twice_only_where_they_stand_together(store):
    header, _, pot, _ = AMAZON.splitlines(keepends=True)
    assert load(store, header + pot + pot)["refundable"] == {"USD": "88.00"}
    assert "repeats row 2" in refused(store, header + pot + header + pot)
