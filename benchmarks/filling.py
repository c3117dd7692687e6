"""Fills a store with cases by cloning three real ones, since running 100,000 would take a quarter of an hour."""

import uuid
from contextlib import closing
from typing import Any

from sqlalchemy import MetaData, Table, inspect, select

from benchmarks.in_process import STAFF, case
from benchmarks.rig import message
from graph import RefundDesk
from graph.domain.refund import first_id_at
from graph.ledger.database import Database
from graph.service.wiring import App

_LINKS = {
    "cases": "thread",
    "turns": "thread",
    "refunds": "thread",
    "events": "refund_id",
    "sandbox_payments": "refund_id",
    "checkpoints": "thread_id",
    "checkpoint_blobs": "thread_id",
}


def clone_cases(desk: RefundDesk, first_order: int, count: int) -> None:
    """Each takes its own order, from `first_order` on. One in ten waits, and the rest are paid."""
    case(desk, 0)
    case(desk, 1)
    desk.open(message=message(3), by=STAFF)
    with closing(App(desk.settings)) as app:  # the desk offers no way to write rows, and should not
        _clone_rows(app, first_order, count)
        app.books.database.after_a_bulk_load()


def _clone_rows(app: App, first_order: int, count: int) -> None:
    with app.books.database.read() as connection:
        table = Table("refunds", MetaData(), autoload_with=connection)
        originals = {row.order_id: row for row in connection.execute(select(table))}
    began, copies = app.books.now() - count, []
    for place, number in enumerate(range(first_order, first_order + count)):
        old = originals["ORD-3" if number % 10 == 9 else f"ORD-{number % 2}"]
        names = {old.thread: str(uuid.uuid4()), old.id: f"{first_id_at(began + place)}{place:012x}"}
        copies.append({**names, old.order_id: f"ORD-{number}", old.customer: f"c{number}"})
    files = [] if app.settings.database_url else ["sandbox.db", "checkpoints.db"]
    for database in (app.books.database, *(Database.sqlite(app.settings.home / name) for name in files)):
        for name, link in _LINKS.items():
            _clone(database, name, link, copies)


def _clone(database: Database, name: str, link: str, copies: list[dict[str, str]]) -> None:
    with database.read() as connection:
        if not inspect(connection).has_table(name):
            return
        table = Table(name, MetaData(), autoload_with=connection)
        originals = connection.execute(select(table)).mappings().all()
    for start in range(0, len(copies), 1000):
        rows: list[dict[str, Any]] = [
            {
                str(key): names.get(value, value) if isinstance(value, str) else value
                for key, value in row.items()
                if (name, key) != ("events", "id")
            }
            for names in copies[start : start + 1000]
            for row in originals
            if row[link] in names
        ]
        with database.write() as connection:
            connection.execute(table.insert(), rows)
