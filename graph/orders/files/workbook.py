"""xlsx workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from graph.domain.text import Text, one_line
from graph.orders.files.formats import NUMBER_FIELDS, Header
from graph.orders.files.limits import MAX_SHEET_CELLS, MAX_TITLE_ROWS, MAX_UNPACKED_BYTES
from graph.orders.files.numbers import NATIVE
from graph.orders.files.problems import Warnings
from graph.orders.files.table import Matcher, NoHeader, Table, not_a_table, too_large

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]{0,80}?r="([A-Z]{1,3})(\d{1,10})"[^>/]{0,80}>')


def _check_size(path: Path) -> None:
    """A sheet is loaded whole, as a rectangle, so one stray far-off cell can cost gigabytes."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            megabytes = MAX_UNPACKED_BYTES // 2**20
            raise too_large(Text("{megabytes} MB once unpacked: save it as CSV", megabytes=megabytes))
        for name in archive.namelist():
            columns, height = {b"A"}, 0
            with archive.open(name) as part:
                while block := part.read(2**20) + part.readline(200):
                    if cells := _FILLED_CELL.findall(block):
                        columns.update(column for column, _ in cells)
                        height = max(height, int(cells[-1][1]))
            width = max(sum((byte - 64) * 26**power for power, byte in enumerate(c[::-1])) for c in columns)
            if width * height > MAX_SHEET_CELLS:
                raise too_large(
                    Text("{limit:,} cells in one sheet, counting empty ones: save it as CSV", limit=MAX_SHEET_CELLS)
                )


def _text(cell: object, is_number: bool = False) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return str(cell)
    # Spreadsheets keep 15 digits. The rest is binary noise in an amount, and lost digits in an id.
    if not abs(cell) < 10**15:
        return f"{cell:.14E}"
    text = f"{Decimal(f'{cell:.15g}'):f}"
    return NATIVE + text if is_number and "." in text else text


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, Sequence[object]]]:
    rows: Iterable[Sequence[object]] = () if sheet.start is None else sheet.iter_rows(preserve_errors=True)
    return enumerate(rows, 1)


def _below(header: Header, rows: Iterator[tuple[int, Sequence[object]]]) -> Iterator[tuple[int, list[str]]]:
    numeric = {index for field in NUMBER_FIELDS for index in header.columns.get(field, ())}
    for number, row in rows:
        yield number, [_text(cell, index in numeric) for index, cell in enumerate(row)]


def _tables(book: CalamineWorkbook, match_header: Matcher) -> Iterator[tuple[str, Table]]:
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            rows = _rows(book.get_sheet_by_name(sheet.name, load_merged_cells=False))
            for _, row in islice(rows, MAX_TITLE_ROWS):
                if header := match_header([_text(cell) for cell in row]):
                    yield one_line(sheet.name), Table(header, _below(header, rows))
                    break


@contextmanager
def open_workbook(path: Path, match_header: Matcher, warnings: Warnings) -> Iterator[Table]:
    """The first visible sheet that has a header row."""
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            tables = _tables(book, match_header)
            first = next(tables, None)
            others = [name for name, _ in tables]
    except CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError:
        raise not_a_table() from None
    if first is None:
        raise NoHeader
    for name in others:
        warnings.add(
            Text(
                "Only sheet '{first}' was read. Sheet '{name}' also holds orders: import it as a file of its own.",
                first=first[0],
                name=name,
            )
        )
    yield first[1]
