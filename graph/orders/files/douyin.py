"""Douyin's order export: one row per sub-order, with an amount, a status and an after-sales status of its own."""

from graph.domain.order import Order
from graph.orders.files.formats import Row, RowReader, fold, meanings, names, rewritten
from graph.orders.files.marketplaces import CHINESE, NOTHING_REFUNDED, REFUNDED, REFUNDED_IN_FULL, noting_disputes
from graph.orders.files.sub_orders import as_one_line, each_once, summed


def _order(read: RowReader, rows: list[Row]) -> Order:
    parts = [as_one_line(_sub_order(read, row)) for row in each_once(read, rows)]
    return noting_disputes(read, rows, summed(parts))


def _sub_order(read: RowReader, row: Row) -> Order:
    if ";" in read.text([row], "sub_order") + read.text([row], "quantity"):
        # Sub-orders joined in one row have one amount between them, so their items have no prices.
        row = rewritten(row, sku="", item="")
    part = read.as_written([row])
    cases = [fold(case) for case in read.text([row], "after_sales").split(";")]
    if not all(case in NOTHING_REFUNDED or case.endswith(REFUNDED) for case in cases):
        return part._replace(status="disputed")
    # 退款成功 also stands for a small compensation. Only a refund in full closes the sub-order.
    is_closed = part.status == "cancelled"
    if all(case.endswith(REFUNDED if is_closed else REFUNDED_IN_FULL) for case in cases):
        return part._replace(refunded_minor=part.total_minor)
    shows_refund = any(case.endswith(REFUNDED) for case in cases)
    if is_closed and not (shows_refund or read.text([row], "paid_at")):
        return part._replace(status="unpaid")
    if (shows_refund or is_closed) and not part.refunded_minor:
        return part._replace(unsure_minor=part.total_minor)
    return part


DOUYIN = CHINESE._replace(
    name="Douyin",
    headers=names(
        order_id="主订单编号",
        total="订单应付金额",
        shipping="运费",
        status="订单状态",
        ordered_at="订单提交时间",
        delivered_at="订单完成时间",
        note="商家备注",
        sku="商家编码",
        item="选购商品",
        quantity="商品数量",
        sub_order="子订单编号",
        after_sales="售后状态",
        paid_at="支付完成时间",
    ),
    required=("order_id", "total"),
    statuses=meanings(
        unpaid="待支付|待付款",
        paid="待发货|备货中|已支付",
        shipped="已发货|部分发货",
        delivered="已完成",
        cancelled="已关闭|已取消",
    ),
    rule=_order,
)
