"""Builds the parts from settings. Each is built, and its libraries imported, when first used."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, cast

from graph.admin import demo
from graph.admin.policy_history import PolicyHistory
from graph.books import Books
from graph.conversations.terms_file import TermsFile
from graph.domain.errors import Unavailable, missing_extra
from graph.domain.order import SANDBOX
from graph.gateways import registry
from graph.gateways.base import Gateway
from graph.gateways.sandbox import Sandbox
from graph.ledger import flags, schema, shops
from graph.ledger.database import Database
from graph.ledger.locks import FileLocks, Locks
from graph.notify.announcements import CUSTOMER, LINK, SHOP, STAFF, Announcer
from graph.notify.outbox import Outbox
from graph.orders.sources import order_sources
from graph.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from graph.agent.nodes import Nodes
    from graph.agent.runner import Runner

Part = TypeVar("Part")


class App:
    def __init__(self, settings: Settings, model: BaseChatModel | None = None) -> None:
        registry.check(settings)
        self.settings, self._model = settings, model
        self.policy = PolicyHistory(
            settings.home / "policy.toml", lambda: self.books.database, shared=bool(settings.database_url)
        )
        self.terms = TermsFile(
            settings.home / "terms.md", lambda: self.books.database, shared=bool(settings.database_url)
        )
        addresses = {
            STAFF: settings.notify,
            SHOP: settings.webhook_url,
            CUSTOMER: settings.smtp_url,
            LINK: settings.smtp_url,
        }
        channels = [name for name, address in addresses.items() if address]
        self.announcer = Announcer(channels, settings.lang, settings.remind_seconds)
        self.outbox = Outbox(settings, lambda: self.books, self.announcer)
        self._built: dict[str, object] = {}
        self._building = threading.RLock()
        self._closers: list[Callable[[], object]] = []

    @cached_property
    def locks(self) -> Locks:
        if url := self.settings.database_url:
            return self._advisory_locks(url)
        home = self.settings.home
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / "locks").mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise Unavailable(
                "bad_home",
                "The data folder {home} cannot be used ({strerror}). Set REFUND_GRAPH_HOME to another.",
                home=home,
                strerror=error.strerror,
            ) from None
        return FileLocks(home / "locks")

    @cached_property
    def books(self) -> Books:
        database = self._open("ledger.db", 1)
        schema.migrate(database, self.locks, demo.fill)
        books = Books(
            database,
            self.locks,
            self.policy,
            self.gateway,
            self.announcer,
            self.announcer.call_staff,
            self.announcer.replied,
            self.terms,
        )
        books.order_sources = order_sources(self.settings, self.gateway)
        if books.order_sources:
            with database.write() as connection:
                demo.make_real(connection)
                for source in books.order_sources:
                    shops.add(connection, source.shop)
        return books

    @property
    def is_sandbox(self) -> bool:
        with self.books.database.read() as connection:
            return flags.is_sandbox(connection)

    @property
    def sandbox(self) -> Sandbox:
        return self._once(SANDBOX, self._build_sandbox)

    def gateway(self, name: str) -> Gateway:
        return self.sandbox if name == SANDBOX else self._once(name, lambda: registry.connect(name, self.settings))

    @property
    def model_name(self) -> str | None:
        """None if the built-in rules do the reading."""
        return type(self._model).__name__ if self._model else self.settings.model

    def chat_model(self) -> BaseChatModel:
        if self._model:
            return self._model
        from graph.agent.llm.endpoint import connect

        return self._once("endpoint", lambda: connect(self.settings))

    @cached_property
    def nodes(self) -> Nodes:
        from graph.agent.model_call import ModelCaller
        from graph.agent.nodes import Nodes

        model_caller = (
            ModelCaller(self.books, self.chat_model, self.settings.model_seconds) if self.model_name else None
        )
        return Nodes(self.books, model_caller, self.settings.lang)

    @property
    def runner(self) -> Runner:
        return self._once("runner", self._build_runner)

    def close(self) -> None:
        while self._closers:
            with suppress(sqlite3.Error):
                self._closers.pop()()

    def _once(self, name: str, build: Callable[[], Part]) -> Part:
        if name not in self._built:
            with self._building:
                if name not in self._built:
                    self._built[name] = build()
        return cast(Part, self._built[name])

    def _open(self, file_name: str, writers: int) -> Database:
        self.locks  # noqa: B018  (makes the folder, or says what Postgres needs)
        if url := self.settings.database_url:
            from graph.ledger.postgres import Postgres

            database: Database = Postgres(url, writers)
        else:
            database = Database.sqlite(self.settings.home / file_name)
        self._closers.append(database.close)
        return database

    def _advisory_locks(self, url: str) -> Locks:
        try:
            from graph.ledger.postgres import AdvisoryLocks
        except ModuleNotFoundError:
            raise missing_extra("postgres") from None
        locks = AdvisoryLocks(url)
        self._closers.append(locks.close)
        return locks

    def _build_sandbox(self) -> Sandbox:
        return Sandbox.on(self._open("sandbox.db", 2), self.locks, self.settings.sandbox_delay_seconds)

    def _build_runner(self) -> Runner:
        from graph.agent.checkpoints import open_postgres, open_sqlite
        from graph.agent.runner import Runner

        nodes, url = self.nodes, self.settings.database_url
        checkpoints = (
            open_postgres(url, self.locks) if url else open_sqlite(self.settings.home / "checkpoints.db", self.locks)
        )
        self._closers.append(checkpoints.close)
        return Runner(nodes, checkpoints)
