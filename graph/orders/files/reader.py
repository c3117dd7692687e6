"""Reads a file of orders."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from graph.domain.errors import Invalid
from graph.domain.order import Order
from graph.domain.text import Text, one_line
from graph.orders.files.assembly import Assembler, currency_code
from graph.orders.files.columns import check_columns
from graph.orders.files.opening import open_table
from graph.orders.files.options import ReadOptions
from graph.orders.files.problems import Unsettled, Warnings
from graph.orders.files.recognition import Recogniser
from graph.orders.files.staging import SEPARATOR, StagedRow, Staging

__all__ = ["OrderFile", "ReadOptions"]


class OrderFile:
    """Construction finds the header, and raises Invalid for a file that is no order file.

    `on_rows` is given the number of rows read so far. `warnings` and `skipped` are complete once `orders()` is
    exhausted. It can raise after yielding some orders, so a caller that wants all or nothing needs a transaction.
    """

    def __init__(
        self, path: Path, options: ReadOptions, as_of: float, on_rows: Callable[[int], None] = lambda _: None
    ) -> None:
        if options.currency:
            options = options._replace(currency=currency_code(options.currency.strip()))
        self._path, self._options, self._as_of, self._on_rows = path, options, as_of, on_rows
        self.warnings: list[Text] = []
        self.skipped = 0
        with open_table(path, Recogniser(options.columns), Warnings()) as table:
            self.format_name = table.header.format.name

    def orders(self) -> Iterator[Order]:
        """Each order once, sorted by key."""
        warnings = Warnings()
        self.warnings, self.skipped = warnings.texts, 0
        try:
            with closing(Staging(warnings)) as staging:
                with open_table(self._path, Recogniser(self._options.columns), warnings) as table:
                    header = table.header
                    check_columns(header, warnings)
                    staging.load(table, self._on_rows)
                assembler = Assembler(header, staging, self._options, self._as_of, warnings)
                for rows in staging.groups():
                    try:
                        order = assembler.order(rows)
                    except Unsettled:
                        raise
                    except Invalid as error:
                        self._skip(rows, error, warnings)
                    else:
                        if order:
                            yield order
            warnings.finish()
        except sqlite3.OperationalError as error:
            raise Invalid(
                "no_temporary_space",
                "The file could not be sorted in the temporary folder ({error}): free some space or set TMPDIR.",
                error=error,
            ) from None

    def _skip(self, rows: list[StagedRow], error: Invalid, warnings: Warnings) -> None:
        if not self._options.skip_bad_rows:
            raise Invalid(
                error.code, "{fault} Correct it, or leave such orders out with --skip-bad-rows.", fault=error.text
            ) from None
        self.skipped += 1
        if order_id := one_line(rows[0][3].partition(SEPARATOR)[0], 40):
            warnings.add(Text("{fault} Order {order_id} was left out.", fault=error.text, order_id=order_id))
        else:
            warnings.add(Text("{fault} The row was left out.", fault=error.text))
