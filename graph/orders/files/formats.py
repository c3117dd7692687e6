"""How the layout of an order file is described."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from graph.domain.errors import Invalid
from graph.domain.order import Order
from graph.domain.text import Text

ORDER_FIELDS = (
    "order_id",
    "customer",
    "currency",
    "total",
    "shipping",
    "refunded",
    "status",
    "ordered_at",
    "delivered_at",
    "payment_reference",
    "note",
)
ITEM_FIELDS = ("sku", "item", "quantity", "unit_price")
FIELDS = ORDER_FIELDS + ITEM_FIELDS
AT = {field: index for index, field in enumerate(FIELDS)}
NUMBER_FIELDS = ("total", "shipping", "refunded", "quantity", "unit_price")
DATE_FIELDS = ("ordered_at", "delivered_at")
SUMS = ("total", "shipping", "fees", "refunded")
"""Amounts that a file may give for the order or for each line. `order_` or `line_` before the name says which."""


Row = tuple[int, list[str]]
"""A row's number, and its cells in the order of `Header.fields`."""


class RowReader(Protocol):
    """What a format's rule reads an order's rows with. A bad value raises `Invalid`, naming its row and column."""

    def as_written(self, rows: list[Row]) -> Order:
        """The order that these rows would make in our own format."""

    def has(self, field: str) -> bool:
        """Whether the file has a column for the field."""

    def fields(self, stem: str) -> list[str]:
        """A run of numbered fields, in the order of their numbers."""

    def text(self, rows: list[Row], field: str) -> str:
        """The first thing that these rows say in a field, if the file has it."""

    def word(self, rows: list[Row], field: str) -> str:
        """The text, folded."""

    def identifier(self, rows: list[Row], field: str) -> str:
        """The text, checked as an id."""

    def amount(self, rows: list[Row], field: str, currency: str, text: str | None = None) -> int:
        """The amount in a field, or in `text`, a part of it. Zero if there is none."""

    def signed(self, rows: list[Row], field: str, currency: str, text: str | None = None) -> int:
        """As `amount`, but it may be below zero."""

    def is_by_line(self) -> bool:
        """Whether the file has only the lines' amounts, and no total for the order."""

    def everywhere(self, field: str) -> frozenset[str]:
        """All that the whole file says in one of FIELDS, which should be one with few values."""

    def currency(self, rows: list[Row]) -> str:
        """From the rows' own column, or else the format, the user's option or a mark on an amount."""

    def fault(self, error: Invalid, rows: list[Row], field: str) -> Invalid:
        """The error, with the row and column where the field stands."""

    def tally(self, about: Text, rows: list[Row]) -> None:
        """Counts the order under a warning."""


class Format(NamedTuple):
    name: str
    headers: Mapping[str, tuple[str, ...]]
    """The names a column may go by, best first, for each of FIELDS and for any field that `rule` reads."""
    required: tuple[str, ...]
    """The fields whose columns identify the header row."""
    statuses: Mapping[str, str]
    """The file's status words, folded, and our status for each."""
    rule: Callable[[RowReader, list[Row]], Order | None] | None = None
    """Makes an order of its rows, where naming the columns is not enough. None from it means there is no order."""
    currency: str | None = None
    utc_offset_hours: int = 0
    """The zone of a time that names none."""
    paid_through: str | None = None
    """The service that took every payment in such a file."""
    numbered: str | None = None
    """The folded stem of a run of columns such as line_item_1, line_item_2."""
    asides: Mapping[str, int] = {}
    """Patterns for the text of a title or footer row, each with the number of rows to skip from there."""
    has_rows_without_id: bool = False
    """Whether the platform itself writes such rows, for things that are no orders."""
    is_written_by_php: bool = False
    """Its CSV writer leaves a quote undoubled after a backslash."""


class Header(NamedTuple):
    format: Format
    cells: Sequence[str]
    columns: Mapping[str, list[int]]
    """Where each field stands. More than one place is a fault of the file."""
    mapped: frozenset[str] = frozenset()
    """The fields that the user named a column for, as they wrote them."""
    ignored: frozenset[int] = frozenset()
    """The places of the columns that the user said to pass over."""

    @property
    def is_by_line(self) -> bool:
        """In a file with no total for the order, the column of `line_total` stands for `total` too."""
        return self.columns.get("line_total") == self.columns["total"]

    @property
    def fields(self) -> tuple[str, ...]:
        return FIELDS + tuple(field for field in self.columns if field not in AT)

    def name(self, field: str) -> str:
        return self.cells[self.columns[field][0]] if field in self.columns else field


def rewritten(row: Row, **texts: str) -> Row:
    """The row with other text in some of FIELDS."""
    number, cells = row[0], row[1].copy()
    for field, text in texts.items():
        cells[AT[field]] = text
    return number, cells


def fold(word: str) -> str:
    """Headers and status words match without regard to case, width, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", word).casefold()))


def names(**headers: str) -> dict[str, tuple[str, ...]]:
    """Each field's column names, written with `|` between them."""
    return {field: tuple(text.split("|")) for field, text in headers.items()}


def meanings(**statuses: str) -> dict[str, str]:
    """The words for each of our statuses, written with `|` between them."""
    return {fold(word): status for status, words in statuses.items() for word in words.split("|")}
