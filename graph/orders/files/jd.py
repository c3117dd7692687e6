"""JD's order export: one row per product, with the order's amounts on each."""

from graph.domain.order import Order
from graph.domain.pricing import squared
from graph.orders.files.formats import Row, RowReader, meanings, names
from graph.orders.files.marketplaces import CHINESE, never_paid
from graph.orders.files.routing import ON_DELIVERY

_STATUSES = meanings(
    unpaid="等待付款|待付款|未付款|等待付款确认|延迟付款确认",
    paid="等待出库|等待发货|待出库|暂停",
    shipped="等待确认收货|已出库",
    delivered="完成|已完成",
    cancelled="已取消|取消",
    disputed="锁定|已锁定",
)
# (删除)等待出库 was cancelled while it waited for dispatch. The prefix says what holds now.
_PREFIXED = {
    prefix + word: before if before in ("unpaid", "cancelled") else now
    for prefix, now in {"删除": "cancelled", "锁定": "disputed", "暂停": "paid"}.items()
    for word, before in _STATUSES.items()
}


def _order(read: RowReader, rows: list[Row]) -> Order:
    """应付金额 is what was left to pay after discounts and the buyer's stored balance."""
    order = read.as_written(rows)
    total = order.total_minor
    if listed := read.amount(rows, "listed", order.currency):
        total = max(
            total, min(total + read.amount(rows, "from_balance", order.currency), listed + order.shipping_minor)
        )
    order = squared(order._replace(total_minor=total))
    is_owed = order.status in ("paid", "shipped", "cancelled") and ON_DELIVERY.search(read.word(rows, "payment_method"))
    if is_owed or (order.status == "cancelled" and never_paid(read, rows)):
        return order._replace(status="unpaid")
    if order.status == "cancelled" and not order.refunded_minor:
        return order._replace(unsure_minor=total)  # JD refunds a cancelled order itself, and the file does not show it
    return order


JD = CHINESE._replace(
    name="JD",
    headers=names(
        order_id="订单号",
        customer="下单帐号|下单账号",
        total="应付金额|订单金额",
        shipping="运费金额",
        status="订单状态",
        ordered_at="下单时间",
        delivered_at="订单完成时间",
        payment_method="支付方式",
        note="商家备注",
        sku="商品ID",
        item="商品名称",
        quantity="订购数量",
        unit_price="京东价",
        listed="订单金额",
        from_balance="余额支付",
        paid_at="付款确认时间",
    ),
    required=("order_id", "total", "unit_price"),
    statuses=_STATUSES | _PREFIXED,
    rule=_order,
)
