"""Where LangGraph keeps paused threads. A lost checkpoint costs nothing, since the ledger can rebuild it."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from graph.ledger.database import connect_sqlite, storage_failure
from graph.ledger.locks import Locks, hold


class Checkpoints(NamedTuple):
    saver: BaseCheckpointSaver[Any]
    driver_error: type[Exception]
    close: Callable[[], None]
    scrub: Callable[[], object] = lambda: None
    """Leaves no trace on disk of deleted threads."""


@contextmanager
def translate_errors(driver_error: type[Exception]) -> Iterator[None]:
    try:
        yield
    except driver_error as error:
        raise storage_failure(error) from error


def open_sqlite(path: Path, locks: Locks) -> Checkpoints:
    # The saver commits whatever is open on its connection, so it gets a file and a connection of its own.
    with translate_errors(sqlite3.Error), hold(locks, "checkpoints"):
        saver = SqliteSaver(connection := connect_sqlite(path, durable=False))
        saver.setup()
    return Checkpoints(
        saver, sqlite3.Error, connection.close, lambda: connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    )


def open_postgres(url: str, locks: Locks) -> Checkpoints:
    import psycopg
    from langgraph.checkpoint.postgres import PostgresSaver
    from psycopg_pool import ConnectionPool

    from graph.ledger.postgres import conninfo

    # Without autocommit the saver's writes are rolled back. It uses one connection at a time; the pool reconnects it.
    pool: ConnectionPool[Any] = ConnectionPool(
        conninfo(url, "synchronous_commit=off"),
        kwargs={"autocommit": True},
        min_size=1,
        max_size=2,
        check=ConnectionPool.check_connection,
        open=True,
    )
    with translate_errors(psycopg.Error), hold(locks, "checkpoints"):
        (saver := PostgresSaver(pool)).setup()
    return Checkpoints(saver, psycopg.Error, pool.close)
