"""An amount on several rows of an order may be the order's, given again, or each line's own."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Literal

from graph.domain.errors import Invalid
from graph.domain.order import Order
from graph.domain.text import Text, joined, one_line
from graph.orders.files.formats import SUMS, Header, Row, RowReader, fold
from graph.orders.files.numbers import NATIVE
from graph.orders.files.problems import Unsettled, bad_value

_OF_ORDER = re.compile("order|grand|订单")
_OF_LINE = re.compile("line|item|product|商品")
_SUB_ORDER = re.compile("suborder|orderitem|子订单")


def disagreement(text: str, known: str, source: int) -> Invalid:
    other = one_line(known.removeprefix(NATIVE), 40)
    fault = Text("disagrees with '{other}' in row {source} of the same order.", other=other, source=source)
    return bad_value("conflicting_rows", text.removeprefix(NATIVE), fault)


class Repeats:
    """For one file. `orders` yields the rows of all that have several, and is asked only when one leaves it open."""

    def __init__(self, header: Header, read: RowReader, orders: Callable[[], Iterable[list[Row]]]) -> None:
        self._header, self._read, self._orders = header, read, orders
        # Beside an order's total, the other amounts are the order's too.
        fields = [field for field in SUMS if (field == "total") != header.is_by_line and field in header.columns]
        self._open = [field for field in fields if f"order_{field}" not in header.mapped]

    def check(self, rows: list[Row], order: Order) -> None:
        """Raises `Unsettled` if taking an amount once for the order could be wrong."""
        for field in self._open:
            if field == "total" and _prices_show(order) == "order":
                continue
            filled = [row for row in rows if self._read.amount([row], field, order.currency)]
            if len(filled) > 1 and not self._is_the_orders(field):
                fault = Text(
                    "is also in row {source} of the same order, and the file does not settle whether it is the "
                    "order's amount or each line's. Say which: {of_order} or {of_line}.",
                    source=filled[0][0],
                    of_order=self._flag("order", field),
                    of_line=self._flag("line", field),
                )
                text = self._read.text(filled[1:], field).removeprefix(NATIVE)
                raise self._read.fault(bad_value("ambiguous_amount", text, fault, Unsettled), filled[1:], field)

    def advised(self, error: Invalid, field: str) -> Invalid:
        """A disagreement between rows, with the way to read the amounts as the lines' own."""
        if field not in SUMS:
            return error
        advice = Text("If each line has its own amount, use {of_line}.", of_line=self._flag("line", field))
        return Invalid(error.code, joined([error.text, advice]))

    def _flag(self, whose: str, field: str) -> str:
        pair = f"{whose}_{field}={one_line(self._header.name(field), 40)}"
        return f'--map "{pair}"' if re.search(r"[^\w=-]", pair) else f"--map {pair}"

    def _is_the_orders(self, field: str) -> bool:
        if field != "total":
            return self._is_named_so(field)
        return self._votes["order"] > self._votes["line"] or (self._is_named_so(field) and not self._votes["line"])

    def _is_named_so(self, field: str) -> bool:
        name = fold(self._header.name(field))
        if field not in self._header.mapped and name == field:
            return True  # as our own format defines it
        has_sub_orders = any(_SUB_ORDER.search(fold(cell)) for cell in self._header.cells)
        return bool(_OF_ORDER.search(name)) and not (_OF_LINE.search(name) or has_sub_orders)

    @cached_property
    def _votes(self) -> Counter[str | None]:
        votes: Counter[str | None] = Counter()
        for rows in self._orders():
            with suppress(Invalid):  # a bad row is reported when its order's turn comes
                currency = self._read.currency(rows)
                totals = [
                    self._read.amount([row], "total", currency) for row in rows if self._read.text([row], "total")
                ]
                if len(totals) > 1:
                    votes["line" if len(set(totals)) > 1 else _prices_show(self._read.as_written(rows))] += 1
        return votes


def _prices_show(order: Order) -> Literal["order", "line"] | None:
    """Whose amount the total looks like, beside the prices of the lines."""
    prices = [item.price_minor for item in order.items if item.price_minor is not None]
    if len(prices) < 2 or len(prices) < len(order.items) or not order.total_minor:
        return None
    from_each = sum([abs(order.total_minor - price) for price in prices])
    from_sum = abs(order.total_minor - order.shipping_minor - order.fees_minor - sum(prices))
    return "order" if from_sum < from_each else None if from_each else "line"
