"""Makes one order out of its rows."""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache, partial

from graph.domain.errors import Invalid
from graph.domain.money import decimals
from graph.domain.order import HIGH_RISK, Item, Order, customer_key, order_key
from graph.domain.text import Text, one_line
from graph.gateways import registry
from graph.orders.files.cells import BLANKS, identifier
from graph.orders.files.dates import Dates
from graph.orders.files.formats import AT, DATE_FIELDS, FIELDS, NUMBER_FIELDS, ORDER_FIELDS, Header, Row, fold
from graph.orders.files.limits import MAX_CELL_LENGTH, MAX_ORDER_ROWS
from graph.orders.files.numbers import Numbers, currency_of, marked_currency, without_minus
from graph.orders.files.options import ReadOptions
from graph.orders.files.own import MAPPED, OWN, OWN_AMOUNTS, with_own_amounts
from graph.orders.files.problems import Unsettled, Warnings, bad_value, located
from graph.orders.files.repeats import Repeats, disagreement
from graph.orders.files.routing import Routing
from graph.orders.files.staging import SEPARATOR, StagedRow, Staging
from graph.orders.files.taobao import TAOBAO

_ITEM_START, _ITEM_END = len(ORDER_FIELDS), len(FIELDS)
_CURRENCY, _REFUNDED = AT["currency"], AT["refunded"]
_UNSAID = BLANKS - {"-", "--", "–", "—"}
"""Accounts write zero as a dash."""
_ZERO = re.compile(r"\D*0[0.,]*\D*")
_NO_STATUS = Text("Some orders have no status where others have one, so they cannot be refunded.")
_UNSURE = Text("Some orders may have had a refund whose amount the file does not give. A person checks their requests.")


@lru_cache(maxsize=256)
def currency_code(text: str) -> str:
    code = currency_of(text) or text.upper()
    decimals(code)
    return code


class Assembler:
    """`order` and `rows` are for whoever reads the file. The other public methods make it a format's `RowReader`."""

    def __init__(self, header: Header, staging: Staging, options: ReadOptions, as_of: float, warnings: Warnings):
        self._header, self._staging, self._options = header, staging, options
        self._as_of, self._warnings = as_of, warnings
        gateway = registry.declared(options.gateway)
        self._routing = Routing(gateway, header.format.paid_through) if gateway.reaches_a_service else None
        plain = Assembler.as_written if header.columns.keys().isdisjoint(OWN_AMOUNTS) else with_own_amounts
        self._rule = header.format.rule or plain
        self._places = {field: place for place, field in enumerate(header.fields) if field in header.columns}
        self._numbers = Numbers(options.decimal, partial(staging.values, NUMBER_FIELDS))
        self._dates = Dates(options.date_order, partial(staging.values, DATE_FIELDS), header.format.utc_offset_hours)
        self._item = lru_cache(maxsize=2**15)(self._new_item)
        self._amount = lru_cache(maxsize=2**16)(self._numbers.amount)
        self._timestamp = lru_cache(maxsize=2**13)(self._dates.timestamp)
        self._fold = lru_cache(maxsize=256)(fold)
        self._everywhere = cache(lambda field: frozenset(staging.values([field])) - BLANKS)
        self._repeats = Repeats(header, self, self._all_rows) if header.format in (OWN, MAPPED, TAOBAO) else None

    def order(self, staged: list[StagedRow]) -> Order | None:
        if not staged[0][0] and self._header.format.has_rows_without_id:
            self._staging.check_width(*staged[0][1:3])
            left_out = Text("Some rows, such as row {number}, have no id and were left out.", number=staged[0][1])
            self._warnings.once("no id", left_out)
            return None
        rows = self.rows(staged)
        order = self._rule(self, rows)
        if order is None:
            return None
        if self._repeats and len(rows) > 1:
            self._repeats.check(rows, order)
        if rows[0][1][_REFUNDED] in _UNSAID and self._lacks_refunded(rows, order):
            order = order._replace(lacks_refunded=True)
        if "risk" in self._places and self.word(rows, "risk") in HIGH_RISK:
            order = order._replace(high_risk=True)
        if order.unsure_minor or order.lacks_refunded:
            self.tally(_UNSURE, rows)
        if order.refunded_minor > order.total_minor:
            number, shown = rows[0][0], one_line(order.order_id)
            self._warnings.add(
                Text(
                    "Row {number}: order {shown} has more refunded than its total, so nothing is refundable.",
                    number=number,
                    shown=shown,
                )
            )
        if self._routing is None or order.status == "unpaid":
            return order
        if why := self._routing.why_by_hand(order, self.word(rows, "payment_method")):
            self._warnings.tally(why, order.order_id)
            return order._replace(gateway=registry.MANUAL.name)
        return order

    def _lacks_refunded(self, rows: list[Row], order: Order) -> bool:
        """A blank means that nothing was refunded, except in a file that writes 0 for that."""
        if order.refunded_minor or order.status == "unpaid" or not self._writes_zero_refunded:
            return False
        return all(cells[_REFUNDED] in _UNSAID for _, cells in rows)

    @cached_property
    def _writes_zero_refunded(self) -> bool:
        return self.has("refunded") and any(map(_ZERO.fullmatch, self._staging.values(["refunded"])))

    def _all_rows(self) -> Iterator[list[Row]]:
        for staged in self._staging.groups():
            if len(staged) > 1:
                yield [(number, joined.split(SEPARATOR)) for _, number, _, joined in staged]

    def is_by_line(self) -> bool:
        return self._header.is_by_line

    def everywhere(self, field: str) -> frozenset[str]:
        return self._everywhere(field) if self.has(field) else frozenset()

    def has(self, field: str) -> bool:
        return field in self._places

    def fields(self, stem: str) -> list[str]:
        return sorted((field for field in self._places if field.startswith(stem)), key=lambda name: (len(name), name))

    def text(self, rows: list[Row], field: str) -> str:
        if (place := self._places.get(field)) is not None:
            for _, cells in rows:
                if cells[place] not in BLANKS:
                    return cells[place]
        return ""

    def word(self, rows: list[Row], field: str) -> str:
        return self._fold(self.text(rows, field))

    def amount(self, rows: list[Row], field: str, currency: str, text: str | None = None) -> int:
        text = self.text(rows, field) if text is None else text
        try:
            return self._amount(text, currency) if text else 0
        except Invalid as error:
            raise self.fault(error, rows, field) from None

    def signed(self, rows: list[Row], field: str, currency: str, text: str | None = None) -> int:
        text = self.text(rows, field) if text is None else text
        size = without_minus(text)
        return self.amount(rows, field, currency, text) if size is None else -self.amount(rows, field, currency, size)

    def identifier(self, rows: list[Row], field: str) -> str:
        try:
            return identifier(self.text(rows, field))
        except Invalid as error:
            raise self.fault(error, rows, field) from None

    def fault(self, error: Invalid, rows: list[Row], field: str) -> Invalid:
        return self._at(error, next((row for row in rows if self.text([row], field)), rows[0])[0], field)

    def tally(self, about: Text, rows: list[Row]) -> None:
        self._warnings.tally(about, rows[0][1][0])

    def as_written(self, rows: list[Row]) -> Order:
        currency = self.currency(rows)
        cells = rows[0][1] if len(rows) == 1 else self._merged(rows, currency)
        order_id, customer, _, total, shipping, refunded, status, ordered, delivered, reference, note = cells[
            :_ITEM_START
        ]
        items = self._items(rows, currency)
        field = "order_id"
        try:
            identifier(order_id)
            field = "customer"
            buyer = None if customer in BLANKS else customer_key(identifier(customer))
            field = "total"
            if not total:
                raise Invalid("missing_total", "the order has no total.")
            total_minor = self._amount(total, currency)
            field = "shipping"
            shipping_minor = 0 if shipping in BLANKS else self._amount(shipping, currency)
            field = "refunded"
            refunded_minor = 0 if refunded in BLANKS else self._amount(refunded, currency)
            field = "ordered_at"
            ordered_at = None if ordered in BLANKS else self._timestamp(ordered)
            field = "delivered_at"
            delivered_at = None if delivered in BLANKS else self._timestamp(delivered)
            field = "payment_reference"
            payment = None if reference in BLANKS else identifier(reference)
        except Invalid as error:
            source = next(number for number, row in rows if row[AT[field]] == cells[AT[field]])
            raise self._at(error, source, field) from None
        # By position, which is twice as fast as by name.
        return Order(
            order_key(order_id),
            order_id,
            buyer,
            currency,
            total_minor,
            shipping_minor,
            refunded_minor,
            self._status(status, rows),
            ordered_at,
            delivered_at,
            payment,
            note or None,
            items,
            self._options.gateway,
            self._as_of,
        )

    def _at(self, error: Invalid, number: int, field: str) -> Invalid:
        return located(error, number, self._header.name(field))

    def rows(self, staged: list[StagedRow]) -> list[Row]:
        if len(staged) > MAX_ORDER_ROWS:
            fault = Text("an order may have at most {limit:,} rows.", limit=MAX_ORDER_ROWS)
            raise self._at(Invalid("too_many_items", fault), staged[-1][1], "order_id")
        rows = []
        for _, number, surplus, joined in staged:
            if surplus:
                self._staging.check_width(number, surplus)
            cells = joined.split(SEPARATOR)
            if len(joined) > MAX_CELL_LENGTH and len(longest := max(cells, key=len)) > MAX_CELL_LENGTH:
                fault = Text("is longer than {limit:,} characters.", limit=MAX_CELL_LENGTH)
                raise self._at(
                    bad_value("cell_too_long", longest, fault), number, self._header.fields[cells.index(longest)]
                )
            rows.append((number, cells))
        if not staged[0][0]:
            raise self._at(Invalid("missing_id", "the order id is empty."), staged[0][1], "order_id")
        return rows

    def currency(self, rows: list[Row]) -> str:
        for number, cells in rows:
            if (text := cells[_CURRENCY]) not in BLANKS:
                try:
                    return currency_code(text)
                except Invalid as error:
                    raise self._at(error, number, "currency") from None
        if self._header.format.currency:
            return self._header.format.currency
        amounts = (cells[AT[field]] for _, cells in rows for field in NUMBER_FIELDS)
        if currency := self._options.currency or next(filter(None, map(marked_currency, amounts)), None):
            return currency
        kind = Invalid if "currency" in self._header.columns else Unsettled
        fault = kind(
            "missing_currency",
            Text(
                "the order has no currency. Fill in a currency column, or add --currency with a code such as CNY or "
                "USD."
            ),
        )
        raise located(fault, rows[0][0])

    def _merged(self, rows: list[Row], currency: str) -> list[str]:
        """The order's own columns, from whichever rows give them."""
        merged = rows[0][1][:_ITEM_START]
        for number, cells in rows[1:]:
            if (own := cells[1:_ITEM_START]) == merged[1:] or not any(own):
                continue
            for index in range(1, _ITEM_START):
                text, known = cells[index], merged[index]
                if not text or text == known or (known and text in BLANKS):
                    continue
                if known in BLANKS:
                    merged[index] = text
                    continue
                field = FIELDS[index]
                source = next(earlier for earlier, row in rows if row[index] == known)
                if self._meaning(known, source, field, currency) != self._meaning(text, number, field, currency):
                    error = disagreement(text, known, source)
                    raise self._at(self._repeats.advised(error, field) if self._repeats else error, number, field)
        return merged

    def _meaning(self, text: str, number: int, field: str, currency: str) -> object:
        readers: dict[str, Callable[[str], object]] = {
            "customer": customer_key,
            "currency": currency_code,
            "note": str.split,
            "status": lambda word: self._header.format.statuses.get(fold(word), fold(word)),
            **dict.fromkeys(DATE_FIELDS, self._timestamp),
        }
        try:
            return self._amount(text, currency) if field in NUMBER_FIELDS else readers.get(field, str)(text)
        except Invalid as error:
            raise self._at(error, number, field) from None

    def _status(self, text: str, rows: list[Row]) -> str:
        if status := self._header.format.statuses.get(self._fold(text)):
            return status
        if not (text or self.everywhere("status")):
            return "paid"
        if not text:
            self.tally(_NO_STATUS, rows)
            return "unknown"
        shown = one_line(text, 40)
        self._warnings.once(
            f"status {shown}",
            Text(
                "Row {number}: status '{shown}' is not recognised, so orders that have it cannot be refunded.",
                number=rows[0][0],
                shown=shown,
            ),
        )
        return "unknown"

    def _items(self, rows: list[Row], currency: str) -> tuple[Item, ...]:
        items = []
        for number, cells in rows:
            sku, name, count, price = cells[_ITEM_START:_ITEM_END]
            if not (sku or name):
                if price in BLANKS or len(rows) == 1:
                    continue
                name = f"#{rows.index((number, cells)) + 1}"  # dropping it would give its share to the other lines
            item = self._item(sku, name, count, price, currency)
            if not isinstance(item, Item):
                raise self._at(item[0], number, item[1])
            items.append(item)
        return tuple(items)

    def _new_item(self, sku: str, name: str, count: str, price: str, currency: str) -> Item | tuple[Invalid, str]:
        """The item, or what is wrong and in which field."""
        field = "sku"
        try:
            identifier(sku)
            field = "quantity"
            quantity = 1 if count in BLANKS else self._numbers.quantity(count)
            field = "unit_price"
            line = None if price in BLANKS else self._numbers.line_price(price, quantity, currency)
        except Invalid as error:
            return error.with_traceback(None), field
        return Item(sku, name, quantity, line)
