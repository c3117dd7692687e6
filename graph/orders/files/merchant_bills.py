"""The merchant bills of WeChat Pay and Alipay, where each payment and each refund has a row of its own."""

from typing import Literal, NamedTuple

from graph.domain.order import Order
from graph.domain.text import Text
from graph.gateways import registry
from graph.orders.files.formats import Format, Row, RowReader, meanings, names, rewritten
from graph.orders.files.problems import bad_value

Outcome = Literal["succeeded", "pending", "failed"]

_REFUND_ROWS = ("refund", "退款")
_OUTCOMES: dict[str, Outcome] = {
    "": "succeeded",  # Alipay lists a refund only once it is paid
    "success": "succeeded",
    "fail": "failed",
    "closed": "failed",
    "refundclose": "failed",
}
_NO_PAYMENT = Text(
    "Some refunds are for payments that are not in this file. They made no order and changed none: to "
    "count them, import one file that holds both."
)


class BillRefund(NamedTuple):
    refund_id: str
    """The merchant's own refund number."""
    order_id: str
    payment_reference: str | None
    amount_minor: int
    currency: str
    status: Outcome
    at: float


def is_refund(read: RowReader, row: Row) -> bool:
    return read.word([row], "status") in _REFUND_ROWS


def entry(read: RowReader, row: Row) -> Order:
    """One row alone. A refund's amount, which Alipay writes below zero, stands as its total."""
    if not is_refund(read, row):
        return read.as_written([row])
    field = "refund_amount" if read.has("refund_amount") else "total"
    text = read.text([row], field)
    size = text.strip("()").replace("-", "", 1).replace("−", "", 1)
    if not read.amount([row], field, read.currency([row]), size):
        raise read.fault(bad_value("bad_amount", text, Text("is no amount for a refund.")), [row], field)
    return read.as_written([rewritten(row, total=size)])


def refunds_in(read: RowReader, rows: list[Row]) -> list[BillRefund]:
    """Where joined bills list a refund twice, the later row counts. An unclear outcome may still be paid."""
    found: dict[str | int, BillRefund] = {}
    for row in rows:
        if is_refund(read, row):
            line, refund_id = entry(read, row), read.identifier([row], "refund_id")
            outcome = _OUTCOMES.get(read.word([row], "refund_status"), "pending")
            found[refund_id or row[0]] = BillRefund(
                refund_id,
                line.order_id,
                line.payment_reference,
                line.total_minor,
                line.currency,
                outcome,
                line.ordered_at or 0,
            )
    return list(found.values())


def _order(read: RowReader, rows: list[Row]) -> Order | None:
    refunded = sum(refund.amount_minor for refund in refunds_in(read, rows) if refund.status != "failed")
    payments = [row for row in rows if not is_refund(read, row)]
    if not payments:
        read.tally(_NO_PAYMENT, rows)
        return None
    revoked = [row for row in payments if read.word([row], "status") == "revoked"]
    return read.as_written(revoked or payments)._replace(refunded_minor=refunded)


WECHAT_PAY = Format(
    name="WeChat Pay",
    headers=names(
        order_id="商户订单号",
        customer="用户标识",
        currency="货币种类",
        total="订单金额|总金额|应结订单金额",
        status="交易状态",
        ordered_at="交易时间",
        payment_reference="微信订单号",
        note="商品名称",
        refund_id="商户退款单号",
        refund_amount="申请退款金额|退款金额",
        refund_status="退款状态",
    ),
    required=("order_id", "total", "status", "ordered_at", "payment_reference"),
    statuses=meanings(paid="SUCCESS|REFUND", unpaid="REVOKED"),
    rule=_order,
    currency="CNY",
    utc_offset_hours=8,
    paid_through=registry.WECHAT_PAY.name,
    asides={"总交易单数": 2},
)
ALIPAY = Format(
    name="Alipay",
    headers=names(
        order_id="商户订单号",
        total="订单金额（元）",
        status="业务类型",
        ordered_at="完成时间|创建时间",
        payment_reference="支付宝交易号",
        note="商品名称",
        refund_id="退款批次号/请求号|退款批次号",
    ),
    required=("order_id", "total", "status", "ordered_at", "payment_reference"),
    statuses=meanings(paid="交易|退款"),
    rule=_order,
    currency="CNY",
    utc_offset_hours=8,
    paid_through=registry.ALIPAY.name,
    asides={"^\ufeff?#": 1, "总交易单数": 2},
)
