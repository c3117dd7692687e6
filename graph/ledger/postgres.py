"""What is particular to Postgres: its connections, and locks that hold across machines."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, create_engine

from graph.domain.errors import Invalid
from graph.ledger.database import Database, storage_failure
from graph.settings import BAD_DATABASE_URL

STALL_SECONDS = 15
"""Postgres drops a process that is silent this long while it holds a lock or a transaction."""


def conninfo(url: str, *settings: str) -> str:
    try:
        given: dict[str, Any] = conninfo_to_dict(url)
    except psycopg.Error:  # its text quotes the URL, password and all
        raise Invalid("bad_setting", BAD_DATABASE_URL) from None
    ours = (f"idle_in_transaction_session_timeout={STALL_SECONDS}s", "synchronous_commit=on", *settings)
    options = " ".join([*(f"-c {setting}" for setting in ours), given.pop("options", "")])
    defaults = {"connect_timeout": 10, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}
    return make_conninfo(**{**defaults, **given, "options": options, "client_encoding": "utf8"})


class Postgres(Database):
    def __init__(self, url: str, writers: int = 1) -> None:
        """Those with the same `writers` number take turns, as they do on a SQLite file."""
        info = conninfo(url)
        engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: psycopg.connect(info),
            isolation_level="AUTOCOMMIT",
            pool_pre_ping=True,
            pool_size=5,
            max_overflow=5,
            pool_timeout=120,
            hide_parameters=True,
        )
        super().__init__(engine)
        self._take_turn = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({writers}, 0)"
        self._begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def _begin(self, connection: Connection) -> None:
        connection.exec_driver_sql(self._take_turn)

    @contextmanager
    def _unsynced(self, connection: Connection) -> Iterator[None]:
        """Two more round trips would cost what the sync does."""
        yield

    def after_a_bulk_load(self) -> None:
        """Until autovacuum has counted the new rows, Postgres would read whole tables in place of an index."""
        with self.read() as connection:
            connection.exec_driver_sql("ANALYZE (SKIP_LOCKED) orders, imports, refunds, events, cases, turns")

    def prepare(self) -> None:
        pass

    def scrub(self) -> None:
        """Autovacuum sees to it."""


class AdvisoryLocks:
    """One session holds all of this process's locks, so that 200 conversations need not take 200 connections."""

    def __init__(self, url: str) -> None:
        self._info = conninfo(url, f"idle_session_timeout={STALL_SECONDS}s")
        self._session: psycopg.Connection[Any] | None = None
        self._held: set[int] = set()
        self._turn, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._keep_alive, daemon=True).start()

    @contextmanager
    def attempt(self, name: str, wait_seconds: float = 0) -> Iterator[bool]:
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
        deadline = time.monotonic() + wait_seconds
        # Polling, since a session that blocks on a lock deadlocks with the checkpointer's CREATE INDEX CONCURRENTLY.
        while not (held := self._take(key)) and time.monotonic() < deadline:
            time.sleep(0.02)
        try:
            yield held
        finally:
            if held:
                with self._turn, suppress(psycopg.Error):
                    self._held.discard(key)
                    self._ask("SELECT pg_advisory_unlock(%s)", key)

    def close(self) -> None:
        self._closed.set()
        with self._turn:
            if self._session:
                self._session.close()

    def _take(self, key: int) -> bool:
        with self._turn:
            if key in self._held:  # a session can take its own lock twice
                return False
            try:
                taken = self._ask("SELECT pg_try_advisory_lock(%s)", key)
            except psycopg.Error as error:
                raise storage_failure(error) from error
            if taken:
                self._held.add(key)
            return taken

    def _ask(self, query: str, key: int) -> bool:
        """A lost session has lost its locks. Work under way goes on, and compare-and-set keeps it from doing harm."""
        if self._session:
            with suppress(psycopg.OperationalError):
                return self._session.execute(query, [key]).fetchone() == (True,)
            self._session.close()
        self._session = psycopg.connect(self._info, autocommit=True)
        return self._session.execute(query, [key]).fetchone() == (True,)

    def _keep_alive(self) -> None:
        while not self._closed.wait(STALL_SECONDS / 5):
            with self._turn, suppress(psycopg.Error):
                if self._session:
                    self._session.execute("SELECT 1")
