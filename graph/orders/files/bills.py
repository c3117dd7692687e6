"""Reads the refunds in a merchant bill, to compare with the ledger."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from graph.domain.errors import Invalid
from graph.orders.files.assembly import Assembler
from graph.orders.files.columns import check_columns
from graph.orders.files.merchant_bills import ALIPAY, WECHAT_PAY, BillRefund, entry, refunds_in
from graph.orders.files.opening import open_table
from graph.orders.files.options import ReadOptions
from graph.orders.files.problems import Warnings
from graph.orders.files.recognition import Recogniser
from graph.orders.files.staging import Staging
from graph.orders.files.table import NoHeader

__all__ = ["Bill", "BillRefund", "read_bill"]


class Bill(NamedTuple):
    gateway: str
    first_at: float
    last_at: float
    """With `first_at`, the span of all the rows, payments included."""
    refunds: list[BillRefund]
    """Oldest first."""


def read_bill(path: Path) -> Bill:
    """Raises `Invalid` for any other file, for a bill with no rows and for any bad row."""
    warnings = Warnings()
    with closing(Staging(warnings)) as staging:
        try:
            with open_table(path, Recogniser({}), warnings) as table:
                header = table.header
                gateway = header.format.paid_through
                if gateway is None or header.format not in (ALIPAY, WECHAT_PAY):
                    raise NoHeader
                check_columns(header, warnings)
                staging.load(table, lambda rows: None)
        except NoHeader:
            raise Invalid(
                "not_a_bill", "This is not a merchant bill: use Alipay's 业务明细 or WeChat Pay's 交易账单."
            ) from None
        read, refunds = Assembler(header, staging, ReadOptions(), 0, warnings), []
        first, last = float("inf"), 0.0
        for rows in map(read.rows, staging.groups()):
            for row in rows:
                if (at := entry(read, row).ordered_at) is None:
                    raise read.fault(Invalid("bad_date", "the time is empty."), [row], "ordered_at")
                first, last = min(first, at), max(last, at)
            refunds += refunds_in(read, rows)
    refunds.sort(key=lambda refund: refund.at)
    return Bill(gateway, first, last, refunds)
