"""Runs many requests at once. Each has a key drawn from its content, so a rerun repeats nothing."""

import hashlib
import json
import unicodedata
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from graph.domain.case import Ask
from graph.domain.errors import RefundGraphError, Unavailable
from graph.domain.order import order_key
from graph.orders.files.request_file import RequestRow, read_requests
from graph.queries.results import CaseResult
from graph.service.actors import Who

if TYPE_CHECKING:
    from graph.service.desk import RefundDesk


class Done(NamedTuple):
    row: RequestRow
    result: CaseResult | RefundGraphError


class Batches:
    def __init__(self, desk: RefundDesk) -> None:
        self._desk = desk

    def read(self, file: str | Path) -> list[RequestRow]:
        """A CSV or xlsx file with the column order_id, and any of message, amount, sku or item, and quantity."""
        return read_requests(Path(file))

    def run(
        self, rows: Sequence[RequestRow], *, concurrency: int = 8, rules_only: bool = False, by: Who = None
    ) -> Iterator[Done]:
        """Yields rows as they finish. After an outage or an interrupt, those under way finish and no more start."""
        self._desk.load_graph()
        run = partial(self._run_row, rules_only=rules_only, by=by)
        to_do: Iterator[RequestRow] = iter(rows)
        running: set[Future[Done]] = set()
        with self._desk.outbox.paused(), ThreadPoolExecutor(concurrency) as pool:
            while running := running | {pool.submit(run, row) for row in islice(to_do, concurrency - len(running))}:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for done in map(Future.result, finished):
                    if isinstance(done.result, Unavailable):
                        to_do = iter(())
                    yield done

    def _run_row(self, row: RequestRow, *, rules_only: bool, by: Who) -> Done:
        ask = Ask(
            row.order_id or None,
            row.message or None,
            amount=row.amount and f"{row.amount} {row.currency}".strip(),
            items={row.item: row.quantity} if row.item else None,
            direct=row.is_whole_order,
            rules_only=rules_only,
        )
        try:
            return Done(row, self._desk.submit(ask, key=_key(row), by=by))
        except RefundGraphError as error:
            return Done(row, error)


def _key(row: RequestRow) -> str:
    """Stored with the case, so it must not change."""
    content: list[object] = [order_key(row.order_id), _plain(row.message)]
    if row.amount or row.item or row.is_whole_order:
        content += [row.amount, row.item and row.item.casefold(), row.quantity]
    return "batch:" + hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


def _plain(message: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", message).lower().replace("’", "'").split())
