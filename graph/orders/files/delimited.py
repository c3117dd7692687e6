"""CSV files: comma, semicolon or tab, in the encodings that shops use."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet

from graph.domain.errors import Invalid
from graph.domain.text import Text
from graph.orders.files.limits import MAX_LINE_LENGTH, MAX_TITLE_ROWS
from graph.orders.files.problems import located
from graph.orders.files.table import Matcher, NoHeader, Table, not_a_table, too_large

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_BLOCK = 2**16


def _telling_bytes(path: Path) -> bytes:
    """The file from just before its first byte outside ASCII, since ASCII reads the same in most encodings."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 1024), b"")
        first = next((block for block in blocks if not block.isascii()), b"")
        if not first:
            file.seek(0)
        return first + file.read(_BLOCK)


def _lines(file: TextIO) -> Iterator[str]:
    for line in iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""):
        if len(line) > MAX_LINE_LENGTH:
            raise too_large(Text("{limit:,} characters in one line", limit=MAX_LINE_LENGTH))
        yield line


def _rows(lines: Iterator[str], delimiter: str, number: int) -> Iterator[tuple[int, list[str]]]:
    # Strict parsing catches an unclosed quote, but would also refuse padding after a closing one.
    padding = re.compile('" +(?=[\t\r\n]|$)' if delimiter == "\t" else f'"[ \t]+(?=[{delimiter}\r\n]|$)')
    trimmed = (padding.sub('"', line) if '"' in line else line for line in lines)
    try:
        for row in csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            yield number, row
    except csv.Error:
        fault = Invalid("bad_quoting", 'a quote (") is not closed or is out of place, or a cell is far too long.')
        raise located(fault, number + 1) from None


def _with_quotes_doubled(lines: Iterator[str], delimiter: str) -> Iterator[str]:
    """Mends the `\\"` that PHP writes inside a cell, but not a cell that ends in a backslash or a re-saved line."""
    undoubled = re.compile(rf'\\"(?!{delimiter}[^ \\])')
    doubled = re.compile(rf'\\""(?:[^"{delimiter}\r\n]|"[{delimiter}\r\n])')
    return (undoubled.sub(r'\\""', line) if '\\"' in line and not doubled.search(line) else line for line in lines)


def _find_table(lines: Iterator[str], match_header: Matcher) -> Table:
    for number, line in enumerate(islice(lines, MAX_TITLE_ROWS), 1):
        for delimiter in ",;\t":
            with suppress(csv.Error):
                if header := match_header(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))):
                    below = _with_quotes_doubled(lines, delimiter) if header.format.is_written_by_php else lines
                    return Table(header, _rows(below, delimiter, number))
    raise NoHeader


@contextmanager
def open_delimited(path: Path, match_header: Matcher) -> Iterator[Table]:
    encoding = chardet.detect(_telling_bytes(path), include_encodings=_ENCODINGS, prefer_superset=True)["encoding"]
    if encoding is None:
        raise not_a_table()
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield _find_table(_lines(file), match_header)
    except UnicodeError:
        raise Invalid(
            "bad_encoding",
            "The file is not {encoding} text throughout: save it again as CSV in UTF-8.",
            encoding=encoding,
        ) from None
