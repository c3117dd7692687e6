"""Sorts a table's rows into orders on disk, so that memory does not grow with the file."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, islice
from operator import itemgetter

from graph.domain.errors import Invalid
from graph.domain.order import order_key
from graph.domain.text import Text
from graph.orders.files.cells import clean
from graph.orders.files.formats import AT, FIELDS, NUMBER_FIELDS, ORDER_FIELDS, Header, fold
from graph.orders.files.limits import MAX_FOOTER_ROWS, MAX_ORDER_ROWS, MAX_ROWS
from graph.orders.files.problems import Warnings, located
from graph.orders.files.table import Table, too_large

SEPARATOR = "\x1f"
"""Joins a row's cells, in the order of `Header.fields`. Cleaning has removed it from the cells themselves."""

StagedRow = tuple[str, int, int, str]
"""Order key, row number, cells too many or (below zero) too few, and the joined cells."""

_TOTAL, _SKU, _ITEM = AT["total"], AT["sku"], AT["item"]
_PROGRESS_ROWS = 5_000
_WRAPPED = re.compile("\x1f[='`]")
_SUMMARY = re.compile(
    r"(?:(?:grand |sub ?)?totals?|sum|summe|gesamt|count|合计|总计|小计|汇总)(?:\s*[:：(（].*|\s+(?:rows|orders).*)?",
    re.I,
)
_REMARK = re.compile(r".*[\s:：].*|\D*|.*[条行笔].*", re.S)


class Staging:
    def __init__(self, warnings: Warnings) -> None:
        # An empty name gives a private file that SQLite removes itself, even after a crash.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("CREATE TABLE rows (key TEXT, number INTEGER, surplus INTEGER, cells TEXT)")
        self._warnings = warnings
        self._uneven: Counter[int] = Counter()
        self._keeps_empty_ends = False
        self._count = 0

    def close(self) -> None:
        self._db.close()

    def load(self, table: Table, on_rows: Callable[[int], None]) -> None:
        source = _counted(table.rows, on_rows)
        if asides := table.header.format.asides:
            source = _without(asides, source)
        rows = self._order_rows(table, source)
        self._count = self._db.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", rows).rowcount
        if not self._count:
            raise Invalid("no_orders", "The file has a header but no orders.")

    def groups(self) -> Iterator[list[StagedRow]]:
        """Each order's rows in file order, cut off one past the limit. A row with no id stands alone."""
        for key, rows in groupby(self._db.execute("SELECT * FROM rows ORDER BY key, number"), itemgetter(0)):
            if key:
                yield list(islice(rows, MAX_ORDER_ROWS + 1))
            else:
                yield from ([row] for row in rows)

    def values(self, fields: Iterable[str]) -> Iterator[str]:
        places = [AT[field] for field in fields]
        for surplus, cells in self._db.execute("SELECT surplus, cells FROM rows"):
            if not self._shifted(surplus):
                yield from filter(None, map(cells.split(SEPARATOR).__getitem__, places))

    def check_width(self, number: int, surplus: int) -> None:
        if self._shifted(surplus):
            fault = Invalid(
                "shifted_cells",
                "it has {more} cells than the header, so its values may be in the wrong columns; a value that "
                "contains the separator needs quotes.",
                more=Text("more") if surplus > 0 else Text("fewer"),
            )
            raise located(fault, number)
        if surplus < 0:
            self._warnings.once(
                "short",
                Text(
                    "Some rows, such as row {number}, end early. Their last columns were read as empty.", number=number
                ),
            )

    def _shifted(self, surplus: int) -> bool:
        """An uneven row is harmless only as a habit of the file: all end in a separator, or none does."""
        if surplus > 0:
            return surplus > 1 or not 1 < self._count == self._uneven[1]
        return surplus < 0 and self._keeps_empty_ends

    def _order_rows(self, table: Table, rows: Iterator[tuple[int, list[str]]]) -> Iterator[StagedRow]:
        header = table.header
        width = len(header.cells)
        named = max(index for index, name in enumerate(header.cells) if name) + 1
        pick = itemgetter(*(header.columns.get(field, [-1])[0] for field in header.fields))
        id_heading, key = order_key(header.name("order_id")), ""
        of_order = [AT[field] for field in ORDER_FIELDS if not (field == "total" and header.is_by_line)]
        doubtful: list[StagedRow] = []
        for number, row in rows:
            surplus, empty_end = 0, not (row and row[-1])
            if len(row) > width:
                surplus = len(row) - width + any(map(str.strip, row[width:]))
            elif len(row) < named:
                surplus = len(row) - named
                row += [""] * -surplus
            row.append("")  # what an absent column reads
            cells = list(map(str.strip, pick(row)))
            joined = SEPARATOR.join(cells)
            if not "".join(cells).isprintable() or _WRAPPED.search(joined) or joined[:1] in "='`":
                cells = [cell and clean(cell) for cell in cells]
                joined = SEPARATOR.join(cells)
            above, key = key, order_key(cells[0])
            is_item = key == above and (cells[_SKU] or cells[_ITEM])
            if not (key and (cells[_TOTAL] or is_item)) or key == id_heading or _SUMMARY.fullmatch(key):
                if not any(cells) or _is_aside(row, cells, header):
                    key = ""
                    continue
                if above and not any(cells[at] for at in of_order) and (cells[_SKU] or cells[_ITEM]):
                    key = above
                elif len(doubtful) < MAX_FOOTER_ROWS and _may_be_footer(row, cells):
                    doubtful.append((key, number, surplus, joined))
                    key = ""
                    continue
            if doubtful:
                yield from doubtful
                doubtful.clear()
            if surplus:
                self._uneven[surplus] += 1
            self._keeps_empty_ends |= empty_end
            yield key, number, surplus, joined
        if doubtful:
            numbers = ", ".join(str(row[1]) for row in doubtful)
            self._warnings.add(Text("Rows skipped as a footer: {numbers}.", numbers=numbers))


def _counted(rows: Iterator[tuple[int, list[str]]], on_rows: Callable[[int], None]) -> Iterator[tuple[int, list[str]]]:
    for count, row in enumerate(rows, 1):
        if count > MAX_ROWS:
            raise too_large(Text("{limit:,} rows: split it", limit=MAX_ROWS))
        if not count % _PROGRESS_ROWS:
            on_rows(count)
        yield row


def _without(asides: Mapping[str, int], rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    left = 0
    for number, row in rows:
        if text := "".join(row).strip():
            left = left or next((count for pattern, count in asides.items() if re.search(pattern, text)), 0)
            if left:
                left -= 1
            else:
                yield number, row


def _is_aside(row: list[str], cells: list[str], header: Header) -> bool:
    """A line of sums, a comment or the header again, any of which may stand between orders."""
    first = next(filter(None, map(str.strip, row)))
    if _SUMMARY.fullmatch(cells[0] or first) or (
        first.startswith("# ") and not first[2:].isdigit() and not any(cells[1:])
    ):
        return True
    return bool(total := cells[_TOTAL]) and fold(total) == fold(header.name("total"))


def _may_be_footer(row: list[str], cells: list[str]) -> bool:
    """A remark or unlabelled sums. These are bad rows if an order follows them."""
    filled = [cell for cell in map(str.strip, row) if cell]
    if cells[_SKU] or cells[_ITEM]:
        return False
    if cells[0]:
        return len(filled) <= 2 and filled[0] == row[0].strip() and bool(_REMARK.fullmatch(filled[0]))
    return len(filled) == 1 or not any(cells[AT[field]] for field in FIELDS if field not in NUMBER_FIELDS)
