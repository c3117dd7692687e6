"""Connections and transactions. Writers take turns, so a check and its write can never be separated."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, create_engine
from sqlalchemy.exc import DBAPIError, IntegrityError

from graph.domain.errors import Unavailable
from graph.domain.text import one_line

BUSY_SECONDS = 60


def connect_sqlite(path: Path, *, durable: bool = True) -> sqlite3.Connection:
    """Opens a file that only its owner can read. SQLite gives its side files the same mode."""
    if not path.exists():
        # Closing any descriptor drops this process's SQLite locks on the file, so an existing one is left alone.
        try:
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        except OSError as error:
            raise storage_failure(error) from error
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def storage_failure(cause: BaseException) -> Unavailable:
    detail = one_line(str(cause))
    return Unavailable(
        "storage_failed",
        "The store could not be used ({detail}). Check the database and its disk, or restore a backup, then "
        "run `refund-graph recover`.",
        detail=detail,
    )


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        # Threads queue here rather than in SQLite, whose waiters poll.
        self._writer, self._line = threading.Lock(), threading.Lock()
        self._begin_snapshot = "BEGIN"

    @classmethod
    def sqlite(cls, path: Path) -> Database:
        engine = create_engine(
            f"sqlite:///{path}",
            creator=lambda: connect_sqlite(path),
            pool_size=16,
            max_overflow=-1,
            hide_parameters=True,
        )
        return cls(engine)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except IntegrityError:
            raise  # a broken invariant is a bug, not an outage
        except DBAPIError as error:
            raise storage_failure(error.orig or error) from error

    @contextmanager
    def write(self, *, synced: bool = True) -> Iterator[Connection]:
        """Commits if the block ends normally, and otherwise rolls back. Never call a gateway or model inside it.

        What is not `synced` outlives a crash of the process, and a power cut only once a synced commit has followed.
        """
        with self._writer, self.read() as connection, nullcontext() if synced else self._unsynced(connection):
            self._begin(connection)
            yield connection
            connection.commit()

    @contextmanager
    def write_in_line(self, *, synced: bool = True) -> Iterator[Connection]:
        """As `write`, for work that arrives in crowds. Only the first in this line competes with other writers.

        So what has begun is finished first, and a crowd does not move through every step together.
        """
        with self._line, self.write(synced=synced) as connection:
            yield connection

    def _begin(self, connection: Connection) -> None:
        """Asks often. By itself, SQLite sleeps up to 100 ms between tries, and the lock lies idle meanwhile."""
        driver: Any = connection.connection.driver_connection
        deadline = time.monotonic() + BUSY_SECONDS
        driver.execute("PRAGMA busy_timeout = 1")
        try:
            while True:
                try:
                    driver.execute("BEGIN IMMEDIATE")
                    break
                except sqlite3.Error as error:
                    if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                        raise storage_failure(error) from error
        finally:
            driver.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
        connection.begin()

    @contextmanager
    def _unsynced(self, connection: Connection) -> Iterator[None]:
        driver: Any = connection.connection.driver_connection
        driver.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            driver.rollback()  # the setting cannot change inside a transaction
            driver.execute("PRAGMA synchronous = FULL")

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads the store as it stood at one moment, and holds up no writer."""
        with self.read() as connection:
            connection.exec_driver_sql(self._begin_snapshot)
            yield connection

    def scrub(self) -> None:
        """Leaves no trace on disk of what was deleted."""
        with self.read() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def after_a_bulk_load(self) -> None:
        """SQLite's plans here do not depend on statistics."""

    def prepare(self) -> None:
        """Run once, under the set-up lock, before the first table is made."""
        with self.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self.engine.dispose()
