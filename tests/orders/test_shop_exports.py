import zipfile
from datetime import datetime

import pytest

from graph.domain.errors import Invalid
from graph.domain.order import Item
from graph.orders.files.bills import BillRefund, read_bill
from graph.orders.files.reader import OrderFile, ReadOptions

SHOPIFY = """\
Name,Email,Financial Status,Fulfillment Status,Currency,Subtotal,Shipping,Taxes,Total,Created at,Lineitem quantity,\
Lineitem name,Lineitem price,Lineitem sku,Lineitem taxable,Lineitem discount,Cancelled at,Payment Method,\
Refunded Amount,Outstanding Balance
#1,A@example.com,paid,fulfilled,USD,50.00,5.00,3.00,58.00,2025-05-11 09:55:16 -0400,2,Mug,20.00,MUG,true,10.00,,Card,0,0
#1,A@example.com,,,,,,,,2025-05-11 09:55:16 -0400,1,Gift card,20.00,GIFT,false,0.00,,,,
#2,,partially_refunded,partial,USD,30.00,0,0,30.00,2025-05-13 10:00:00 -0400,1,Tea,30.00,,true,0,,manual,12.50,0
#3,,pending,fulfilled,USD,30.00,0,0,30.00,2025-05-13 10:00:00 -0400,1,Tea,30.00,,true,0,,Card,0,30.00
#4,,partially_paid,fulfilled,USD,30.00,0,0,30.00,2025-05-13 10:00:00 -0400,1,Tea,30.00,,true,0,,Card,0,20.00
#5,,paid,unfulfilled,USD,30.00,0,0,30.00,2025-05-13 10:00:00 -0400,1,Tea,30.00,,true,0,2025-05-14,Card,0,0
#6,,paid,fulfilled,USD,9,0,0,9.00,2025-05-13 10:00:00 -0400,1,Tea,9.00,,true,0,,Cash on Delivery (COD),0,0
"""
WOOCOMMERCE = """\
order_id,order_number,order_date,status,shipping_total,shipping_tax_total,order_total,order_currency,payment_method,\
transaction_id,customer_email,billing_email,refund_items,paid_date,line_item_1,line_item_2
71,W1,16-05-2024 07:32:06,completed,5,0.5,38.50,EUR,stripe,ch_1,,a@example.com,\
amount:3.00|reason:late|date:2024-05-19;amount:1.25|reason:|date:2024-05-20,2024-05-16,\
name:Mug|sku:MUG|quantity:2|total:20.004|tax:2.00,name:Tea: green|sku:|quantity:1|total:10.00|tax:1.00
72,W2,16-05-2024 08:00:00,wc-processing,0,0,10.00,EUR,cod,,,b@example.com,,,name:Tea|quantity:1|total:10.00,
73,W3,16-05-2024 09:00:00,refunded,0,0,10.00,EUR,paypal,9XK,,b@example.com,,2024-05-16,name:Tea|quantity:1|total:10.00,
74,W4,16-05-2024 10:00:00,cancelled,0,0,10.00,EUR,stripe,,,b@example.com,,,name:Tea|quantity:1|total:10.00,
"""
STRIPE = """\
id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Converted Amount,Status,Dispute Status,order (metadata)
ch_1,2024-02-14 16:17:09,15.00,5.00,usd,true,534.80,Paid,,S1
ch_2,2024-02-14 16:18:09,500,0,jpy,true,120.00,Paid,won,S2
ch_3,2024-02-14 16:19:09,20.00,0.00,usd,true,700.00,Paid,needs_response,S3
ch_4,2024-02-14 16:10:09,15.00,0.00,usd,false,534.80,Failed,,S1
ch_5,2024-02-14 16:21:09,15.00,0.00,usd,false,534.80,Paid,,S5
"""
TAOBAO = """\
订单编号,买家会员名,买家应付邮费,总金额,买家实际支付金额,订单状态,订单创建时间,订单付款时间 ,\
宝贝标题 ,宝贝种类 ,宝贝总数量,退款金额
="3500000000000000001",买家甲,0,327.70,148.90,交易成功,2024/2/21 8:00,2024/2/21 8:01,茶杯,1,2,178.80
="3500000000000000002",买家乙,0,37.00,0.00,交易关闭,2024/2/21 9:00,,茶杯,1,1,0.00
="3500000000000000003",买家丙,0,64.80,0.00,交易关闭,2024/2/21 9:00,2024/2/21 9:01,茶杯,1,1,64.80
="3500000000000000004",买家丁,5,50.00,50.00,买家已付款，等待卖家发货,2024/2/21 9:00,2024/2/21 9:01,茶杯，茶壶,2,3,10.00
"""
JD = """\
订单号,商品ID,商品名称,订购数量,支付方式,下单时间,京东价,订单金额,余额支付,应付金额,订单状态,下单帐号,运费金额,付款确认时间
201,11,茶杯,2,在线支付,2024-02-21 08:00:00,30.00,100.00,20.00,76.00,完成,jd_a,6.00,2024-02-21 08:01:00
201,12,茶壶,1,在线支付,2024-02-21 08:00:00,40.00,100.00,20.00,76.00,完成,jd_a,6.00,2024-02-21 08:01:00
202,12,茶壶,1,货到付款,2024-02-21 09:00:00,40.00,40.00,0.00,40.00,等待确认收货,jd_b,0.00,
203,12,茶壶,1,在线支付,2024-02-21 09:00:00,40.00,40.00,0.00,40.00,已取消,jd_b,0.00,
"""
DOUYIN = """\
主订单编号,子订单编号,选购商品,商品数量,商家编码,订单应付金额,运费,订单提交时间,订单完成时间,订单状态,售后状态
"\t6900000000000000001","\t11",茶杯,2,CUP,45.00,5.00,2024-02-21 08:00:00,2024-02-25 08:00:00,已完成,-
"\t6900000000000000001","\t12",茶壶,1,POT,45.00,0.00,2024-02-21 08:00:00,2024-02-26 08:00:00,已完成,退款成功
"\t6900000000000000001","\t13",赠品,1,GIFT,0.00,0.00,2024-02-21 08:00:00,-,已发货,-
"\t6900000000000000002","\t21",茶壶,1,POT,45.00,0.00,2024-02-21 09:00:00,-,已发货,待商家处理
"\t6900000000000000003","\t31",茶壶,1,POT,45.00,0.00,2024-02-21 09:00:00,-,已关闭,-
"\t6900000000000000004","\t41;42",茶杯;茶壶,1;1,CUP;POT,65.00,0.00,2024-02-21 09:00:00,-,已发货,-;-
"""
WECHAT_PAY = """\
交易时间,微信订单号,商户订单号,交易状态,货币种类,应结订单金额,商户退款单号,退款金额,退款状态,订单金额,申请退款金额
`2024-02-21 10:00:00,`4200000000000000000001,`M1,`REFUND,`CNY,`0.00,`R1,`9.00,`SUCCESS,`0.00,`10.00
`2024-02-21 08:00:00,`4200000000000000000001,`M1,`SUCCESS,`CNY,`90.00,`0,`0.00,`,`100.00,`0.00
`2024-02-21 11:00:00,`4200000000000000000001,`M1,`REFUND,`CNY,`0.00,`R2,`4.50,`PROCESSING,`0.00,`5.00
`2024-02-21 12:00:00,`4200000000000000000001,`M1,`REFUND,`CNY,`0.00,`R3,`1.80,`FAIL,`0.00,`2.00
`2024-02-21 13:00:00,`4200000000000000000002,`M0,`REFUND,`CNY,`0.00,`R4,`7.00,`SUCCESS,`0.00,`7.00
总交易单数,应结订单总金额,退款总金额,充值券退款总金额,手续费总金额,订单总金额,申请退款总金额
`5,`90.00,`22.30,`0.00,`0.54,`100.00,`24.00
"""
ALIPAY = """\
#支付宝业务明细查询
#账号：[20880000000000000156]
#起始日期：[2024年02月21日 00:00:00]   终止日期：[2024年02月22日 00:00:00]
#-----------------------------------------业务明细列表----------------------------------------
支付宝交易号,商户订单号,业务类型,商品名称,创建时间,完成时间,订单金额（元）,商家实收（元）,退款批次号/请求号,备注
2024022122001400000001\t,M1\t,交易\t,茶杯,2024-02-21 07:59:00,2024-02-21 08:00:00,100.00,95.00,\t,
2024022122001400000001\t,M1\t,退款\t,茶杯,2024-02-21 07:59:00,2024-02-21 10:00:00,-15.00,-14.25,R1\t,
2024022022001400000002\t,M0\t,退款\t,茶壶,2024-02-20 07:00:00,2024-02-21 13:00:00,-7.00,-7.00,R4\t,
#-----------------------------------------业务明细列表结束------------------------------------
#交易合计：1笔，商家实收共95.00元，商家优惠共5.00元
#导出时间：[2024年02月22日 09:00:00]
"""


def beijing(hour):
    return datetime.fromisoformat(f"2024-02-21 {hour:02}:00+08:00").timestamp()


@pytest.fixture
def saved(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "export").write_text(text, encoding=encoding)
        return tmp_path / "export"

    return saved


@pytest.fixture
def read(saved):
    def read(text, **options):
        file = OrderFile(saved(text), ReadOptions(**options), 0)
        return list(file.orders()), " ".join(warning.say("en") for warning in file.warnings)

    return read


EXPECTED = {
    "Shopify": (
        SHOPIFY,
        "delivered 5800 0, shipped 3000 1250, unpaid 0 0, paid 1000 0, cancelled 3000 0, delivered 900 0",
    ),
    "WooCommerce": (WOOCOMMERCE, "delivered 3850 425, unpaid 1000 0, paid 1000 1000, unpaid 1000 0"),
    "Stripe": (STRIPE, "paid 1500 500, paid 500 0, disputed 2000 0, unpaid 1500 0, unpaid 1500 0"),
    "Taobao/Tmall": (TAOBAO, "delivered 32770 17880, unpaid 3700 0, cancelled 6480 6480, paid 5000 1000"),
    "JD": (JD, "delivered 9600 0, unpaid 4000 0, unpaid 4000 0"),
    "Douyin": (DOUYIN, "delivered 9000 0, disputed 4500 0, unpaid 4500 0, shipped 6500 0"),
    "WeChat Pay": (WECHAT_PAY, "paid 10000 1500"),
    "Alipay": (ALIPAY, "paid 10000 1500"),
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
@pytest.mark.parametrize("name", EXPECTED)
def test_each_export_gives_its_statuses_charges_and_earlier_refunds(saved, name, encoding):
    text, expected = EXPECTED[name]
    file = OrderFile(saved(text, encoding), ReadOptions(), 0)
    assert file.format_name == name
    assert ", ".join(f"{o.status} {o.total_minor} {o.refunded_minor}" for o in file.orders()) == expected


@pytest.mark.parametrize(
    ("text", "shipping_minor", "items"),
    [
        (SHOPIFY, 500, [("MUG", "Mug", 2, 3300), ("GIFT", "Gift card", 1, 2000)]),
        (WOOCOMMERCE, 550, [("MUG", "Mug", 2, 2200), ("", "Tea: green", 1, 1100)]),
        (JD, 600, [("11", "茶杯", 2, 6000), ("12", "茶壶", 1, 4000)]),
        (DOUYIN, 500, [("CUP", "茶杯", 2, 4000), ("POT", "茶壶", 1, 4500), ("GIFT", "赠品", 1, 0)]),
    ],
)
def test_lines_are_weighed_after_their_discounts_and_with_their_tax(read, text, shipping_minor, items):
    order = read(text)[0][0]
    assert (order.shipping_minor, order.items) == (shipping_minor, tuple(Item(*item) for item in items))


@pytest.mark.parametrize("text", [TAOBAO, DOUYIN])
def test_products_that_share_a_row_are_not_offered_as_items(read, text):
    assert read(text)[0][-1].items == ()


@pytest.mark.parametrize("text", [TAOBAO, JD, DOUYIN, WECHAT_PAY, ALIPAY])
def test_chinese_platforms_are_in_yuan_and_beijing_time(read, text):
    order = read(text, currency=None)[0][0]
    assert (order.currency, order.ordered_at) == ("CNY", beijing(8))


@pytest.mark.parametrize(
    ("text", "gateway", "expected", "warning"),
    [
        (SHOPIFY, "shop", "shop manual shop shop shop manual", "on delivery or offline"),
        (SHOPIFY, "sandbox", "sandbox " * 6, ""),
        (WOOCOMMERCE, "stripe", "stripe stripe manual stripe", "no Stripe id"),
        (JD, "alipay", "manual alipay alipay", "on the marketplace"),
        (WECHAT_PAY, "alipay", "manual", "not paid through"),
        (WECHAT_PAY, "wechatpay", "wechatpay", ""),
        ("order_id,currency,total\nA1,USD,5\n", "stripe", "manual", "Orders: 1, such as A1"),
    ],
)
def test_paid_orders_that_the_gateway_cannot_refund_go_to_staff(read, text, gateway, expected, warning):
    orders, warnings = read(text, gateway=gateway)
    assert [order.gateway for order in orders] == expected.split()
    assert warning in warnings


@pytest.mark.parametrize("text", [WECHAT_PAY, ALIPAY])
def test_a_refund_without_its_payment_is_reported_and_joined_bills_count_once(read, text):
    (order,), warnings = read(text + text)
    assert (order.order_id, order.refunded_minor, len(order.payment_reference)) == ("M1", 1500, 22)
    assert "Orders: 1, such as M0" in warnings


def test_a_bills_footer_is_skipped_wherever_its_columns_were_moved(read):
    moved = "\n".join(",".join(line.split(",")[::-1]) for line in WECHAT_PAY.splitlines())
    assert read(moved) == read(WECHAT_PAY)


def test_a_bill_lists_every_refund(saved):
    bill = read_bill(saved(WECHAT_PAY))
    assert bill[:3] == ("wechatpay", beijing(8), beijing(13))
    assert bill.refunds[0] == BillRefund("R1", "M1", "4200000000000000000001", 1000, "CNY", "succeeded", beijing(10))
    assert [refund.status for refund in bill.refunds] == ["succeeded", "pending", "failed", "succeeded"]
    for other in (SHOPIFY, "a,b\n1,2\n"):
        with pytest.raises(Invalid, match="not a merchant bill"):
            read_bill(saved(other))


def test_alipays_zip_is_read_as_it_comes(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "bill.zip", "w") as archive:
        archive.writestr("业务明细(汇总).csv", "门店编号,门店名称,交易订单总笔数\n合计,,1\n".encode("gbk"))
        archive.writestr("业务明细.csv", ALIPAY.encode("gbk"))
    bill = read_bill(path)
    assert (bill.gateway, [(r.refund_id, r.amount_minor) for r in bill.refunds]) == (
        "alipay",
        [("R1", 1500), ("R4", 700)],
    )
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", ALIPAY)
    with pytest.raises(Invalid, match="more than one"):
        read_bill(path)


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("交易时间,交易分类,交易对方,收/支,金额", "Alipay"),
        ("交易时间,交易类型,交易对方,商品,收/支,金额(元),当前状态", "WeChat Pay"),
    ],
)
def test_a_consumers_bill_is_refused_by_name(read, header, name):
    with pytest.raises(Invalid, match=f"personal {name} bill"):
        read(f"账单明细\n{header}\n", columns={"order_id": "交易时间", "total": "金额"})


def test_any_other_table_is_read_through_a_map(read):
    text, columns = "单号,实付,状态\nY1,12.50,交易成功\n", {"order_id": "单号", "total": "实付", "status": "状态"}
    (order,), _ = read(text, currency="CNY", columns=columns)
    assert (order.order_id, order.total_minor, order.status) == ("Y1", 1250, "delivered")
    for wrong, message in [
        ({}, "--map"),
        ({**columns, "total": "金额"}, "'金额'.*实付"),
        ({"sum": "实付"}, "no field"),
    ]:
        with pytest.raises(Invalid, match=message):
            read(text, columns=wrong)


def test_a_map_overrides_one_column_of_a_known_format(read):
    order = read(STRIPE, columns={"order_id": "order (metadata)"})[0][0]
    assert (order.order_id, order.payment_reference, order.status) == ("S1", "ch_1", "paid")


@pytest.mark.parametrize(
    ("text", "good", "bad", "place"),
    [
        (WOOCOMMERCE, "quantity:2", "quantity:x", "Row 2, column line_item_1"),
        (WOOCOMMERCE, "amount:3.00", "amount:x", "Row 2, column refund_items"),
        (SHOPIFY, "false,0.00", "false,x", "Row 3, column Lineitem discount"),
        (WECHAT_PAY, "`0.00,`10.00", "`0.00,`x", "Row 2, column 申请退款金额"),
        (TAOBAO, '="3500000000000000002"', "3.5E+18", "Row 3, column 订单编号"),
    ],
)
def test_a_bad_cell_is_named_by_the_files_own_column(read, text, good, bad, place):
    with pytest.raises(Invalid, match=place):
        read(text.replace(good, bad))
