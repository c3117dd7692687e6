"""Taobao and Tmall's two reports: a row for each order, and a row for each item."""

from graph.domain.order import Order
from graph.orders.files.formats import Row, RowReader, meanings, names, rewritten
from graph.orders.files.marketplaces import CHINESE, NOTHING_REFUNDED, REFUNDED, never_paid, noting_disputes
from graph.orders.files.sub_orders import as_one_line, each_once, summed


def _trade(read: RowReader, rows: list[Row]) -> Order:
    """What the buyer paid is already net of refunds, unless adding them back would come to more than was listed."""
    order = read.as_written(rows)
    listed, refunded = read.amount(rows, "listed", order.currency), order.refunded_minor
    total = order.total_minor + refunded
    if 0 < listed < total:
        total = max(order.total_minor, min(refunded, listed))
    may_be_unpaid = order.status == "cancelled" or not read.text(rows, "status")
    if order.status == "unpaid" or (may_be_unpaid and never_paid(read, rows) and not refunded):
        return order._replace(status="unpaid", total_minor=listed or total)
    if order.status == "cancelled":
        refunded = max(refunded, total)  # a paid trade closes only by being refunded in full
    return order._replace(total_minor=total, refunded_minor=refunded)


def _order(read: RowReader, rows: list[Row]) -> Order:
    order = _trade(read, rows)
    # Several products share one title cell and one count, so no share can be worked out for any of them.
    is_one_kind = read.text(rows, "kinds") in ("1", "1.0", "1,0")
    return order if is_one_kind or all(item.quantity == 1 for item in order.items) else order._replace(items=())


def _order_of_items(read: RowReader, rows: list[Row]) -> Order:
    return noting_disputes(read, rows, summed([_sub_order(read, row) for row in each_once(read, rows)]))


def _sub_order(read: RowReader, row: Row) -> Order:
    if read.word([row], "refunded") == "无退款申请":
        row = rewritten(row, refunded="0")
    part, case = _trade(read, [row]), read.word([row], "after_sales")
    paid, listed = (read.amount([row], field, part.currency) for field in ("total", "listed"))
    refunded = part.refunded_minor
    if listed:
        part = part._replace(shipping_minor=max(0, part.total_minor - listed))
    if not (case in NOTHING_REFUNDED or case.endswith(REFUNDED)):
        part = part._replace(status="disputed")
    elif case.endswith(REFUNDED) and not refunded:
        part = part._replace(unsure_minor=part.total_minor)
    elif 0 < refunded < part.total_minor and listed not in (paid, paid + refunded):
        # The figures do not show whether this refund is already off what the buyer paid.
        part = part._replace(unsure_minor=refunded)
    return as_one_line(part)


TAOBAO = CHINESE._replace(
    name="Taobao/Tmall",
    headers=names(
        order_id="订单编号|主订单编号",
        customer="买家会员名",
        total="买家实际支付金额|买家实付金额",
        shipping="买家应付邮费",
        refunded="退款金额",
        status="订单状态",
        ordered_at="订单创建时间",
        delivered_at="确认收货时间",
        payment_reference="支付单号",
        note="订单备注",
        item="宝贝标题|商品标题",
        quantity="宝贝总数量",
        kinds="宝贝种类",
        listed="总金额",
        paid_at="订单付款时间",
    ),
    required=("order_id", "total", "listed"),
    statuses=meanings(
        unpaid="等待买家付款",
        paid="买家已付款，等待卖家发货|买家已付款",
        shipped="卖家已发货，等待买家确认|卖家已发货|卖家部分发货",
        delivered="交易成功",
        cancelled="交易关闭",
    ),
    rule=_order,
)
TAOBAO_ITEMS = TAOBAO._replace(
    name="Taobao/Tmall items",
    headers=names(
        order_id="主订单编号",
        customer="买家会员名",
        total="买家实付金额|买家实际支付金额",
        refunded="退款金额",
        status="订单状态",
        ordered_at="订单创建时间",
        delivered_at="确认收货时间",
        payment_reference="支付单号",
        note="商家备注|订单备注",
        sku="商家编码|外部系统编号",
        item="商品标题|标题|宝贝标题",
        quantity="购买数量",
        sub_order="子订单编号",
        listed="买家应付货款",
        after_sales="退款状态",
        paid_at="订单付款时间",
    ),
    required=("order_id", "total", "sub_order", "quantity"),
    rule=_order_of_items,
)
