"""The policy in force is the ledger's latest. `policy.toml` is how a new one gets there."""

import socket
import time
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from graph.admin.policy_file import edited, parse, text_of
from graph.admin.saving import save
from graph.domain.errors import Conflict, Invalid
from graph.domain.policy import Policy
from graph.domain.refund import Actor
from graph.ledger import policies
from graph.ledger.database import Database
from graph.settings import shell_user


class PolicyHistory:
    """A file counts when its content changes, whatever its date. One that is missing or says nothing changes nothing.

    Processes that share a database but no disk pass `shared`. Never call this inside a transaction.
    """

    def __init__(self, path: Path, database: Callable[[], Database], *, shared: bool) -> None:
        self.path, self._database, self._shared = path, database, shared
        self._read: tuple[object, str | None] = None, None
        self._may_be_old = False

    def __call__(self) -> Policy:
        policy = parse(self.text() or "", self.path)
        return policy._replace(automatic=False) if self._may_be_old else policy

    def text(self) -> str | None:
        """None while the defaults are in force. Raises if this machine's file is broken."""
        try:
            stat = self.path.stat()
        except FileNotFoundError:
            self._may_be_old = False
            return self._latest()
        stamp, (known, text) = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino), self._read
        if stamp != known or self._may_be_old:
            self._may_be_old = self._is_an_earlier_one(text := self.in_the_file())
            if not self._may_be_old:
                self._take_in(text)
            self._read = stamp, text
        return self._latest() if self._shared or text is None else text

    def last_good(self) -> str | None:
        with suppress(Invalid):
            return self.text()
        return self._latest()

    def _latest(self) -> str | None:
        with self._database().read() as connection:
            return policies.latest(connection)

    def in_the_file(self) -> str | None:
        text = text_of(self.path) if self.path.exists() else ""
        parse(text, self.path)
        return text if tomllib.loads(text) else None

    def apply(self, actor: Actor) -> None:
        """Puts this machine's file in force, even if another machine's has changed since."""
        if (text := self.in_the_file()) is None:
            raise Invalid("no_policy", "{path} is missing or empty.", path=self.path)
        with self._database().write() as connection:
            policies.add(connection, time.time(), *actor, text)
            policies.see(connection, self._source(), text)

    def change(self, settings: Mapping[str, Any], actor: Actor, seen: int | None) -> None:
        """Edits the policy in force, which replaces a broken file. `seen` is the version that its author was shown."""
        self.last_good()
        with self._database().write() as connection:
            number, before = policies.in_force(connection)
            parse(text := edited(before, settings), self.path)
            if seen not in (None, number) and text != before:
                raise Conflict("policy_changed", "Someone changed the policy since this page was shown. Look again.")
            policies.add(connection, time.time(), *actor, text)
            policies.see(connection, self._source(), text)
            save(self.path, text)  # last, so that its failure leaves the ledger as it was

    def _is_an_earlier_one(self, text: str | None) -> bool:
        """A machine that joins with such a file has an old copy, or a change back. Only a person knows which."""
        if text is None or not self._shared:
            return False
        with self._database().read() as connection:
            is_new_here = policies.last_seen(connection, self._source()) is None
            return is_new_here and text != policies.latest(connection) and policies.has_been_in_force(connection, text)

    def _take_in(self, text: str | None) -> None:
        with self._database().read() as connection:
            if text in (None, policies.last_seen(connection, self._source())):
                return
        with self._database().write() as connection:
            # Another process may have recorded a newer save while this one waited for its turn.
            if (text := self.in_the_file()) is None or text == policies.last_seen(connection, self._source()):
                return
            policies.add(connection, time.time(), _owner(self.path), "file", text)
            policies.see(connection, self._source(), text)

    def _source(self) -> str:
        return f"{socket.gethostname()}:{self.path.absolute()}" if self._shared else ""


def _owner(path: Path) -> str:
    try:
        return path.owner()
    except KeyError, NotImplementedError, OSError:
        return shell_user()
