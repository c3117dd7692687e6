"""What the exports of Taobao and Tmall, JD and Douyin have in common."""

from graph.domain.order import Order
from graph.domain.text import Text
from graph.orders.files.formats import Format, Row, RowReader
from graph.orders.files.routing import MARKETPLACE

CHINESE = Format("", {}, (), {}, currency="CNY", utc_offset_hours=8, paid_through=MARKETPLACE)
REFUNDED_IN_FULL = "已全额退款"
REFUNDED = ("退款成功", REFUNDED_IN_FULL)
"""How an after-sales status ends when money went back."""
NOTHING_REFUNDED = frozenset(
    {
        "",
        "无",
        "无售后",
        "没有申请退款",
        "无退款申请",
        "售后关闭",
        "退款关闭",
        "已关闭",
        "售后已拒绝",
        "换货成功",
        "补寄成功",
    }
)

_IN_AFTER_SALES = Text("Some orders have an open after-sales case. They count as disputed.")


def never_paid(read: RowReader, rows: list[Row]) -> bool:
    return read.has("paid_at") and not read.text(rows, "paid_at")


def noting_disputes(read: RowReader, rows: list[Row], order: Order) -> Order:
    if order.status == "disputed":
        read.tally(_IN_AFTER_SALES, rows)
    return order
