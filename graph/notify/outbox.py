"""Sees that what a change puts in the outbox is delivered, whichever client made the change."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING

from graph import logs
from graph.books import Books
from graph.ledger import flags
from graph.notify import delivery
from graph.notify.announcements import CUSTOMER, LINK, Announcer
from graph.settings import Settings

if TYPE_CHECKING:
    from graph.notify.letters import Letters
    from graph.notify.smtp import MailServer
    from graph.notify.staff import Send
    from graph.notify.webhooks import Webhooks

QUIET_SECONDS = 3.0
"""Changes that follow each other more closely than this share a digest."""
LONGEST_WAIT_SECONDS = 30.0


class Outbox:
    def __init__(self, settings: Settings, books: Callable[[], Books], announcer: Announcer) -> None:
        self._settings, self._books, self._announcer = settings, books, announcer
        self._state = threading.Condition()
        self._timer: threading.Thread | None = None
        self._waiting_since: float | None = None
        self._changed_at, self._pauses = 0.0, 0
        self._flush_owed = self._stopped = False

    def count_destinations(self) -> int:
        """Raises if a setting for one of them is wrong."""
        return len(self._staff) + bool(self._webhooks) + bool(self._mail_server)

    def notify_staff(self, ahead: float = 0) -> None:
        more = bool(self._staff)
        while more:
            more = delivery.to_staff(self._books(), self._staff, self._settings.lang, self._settings.public_url, ahead)

    def send_webhooks(self, ahead: float = 0) -> None:
        more = True
        while more and self._webhooks:
            more = delivery.to_shop(self._books(), self._webhooks.send, ahead)

    def mail_customers(self, ahead: float = 0) -> None:
        self._mail(CUSTOMER, ahead)

    def mail_links(self, ahead: float = 0) -> None:
        self._mail(LINK, ahead)

    def _mail(self, channel: str, ahead: float) -> None:
        more = True
        while more and self._mail_server:
            more = delivery.to_customers(self._books(), channel, self._mail_server, self._letters(), ahead)

    def check_mail(self) -> None:
        """Signs in to the mail server, if one is set, and sends nothing."""
        with self._mail_server.session() if self._mail_server else nullcontext():
            pass

    def deliver(self, ahead: float = 0) -> None:
        """Sends what is due. `ahead` brings forward the retries that are due within so many seconds."""
        self.notify_staff(ahead)
        self.send_webhooks(ahead)
        self.mail_customers(ahead)
        self.mail_links(ahead)

    def serve_from(self, url: str) -> None:
        """Checks the settings for messages, and tells commands on this store that a server will deliver theirs."""
        self.count_destinations()
        with self._books().database.write() as connection:
            self._announcer.share(connection)
            flags.put(connection, "url", url)

    def deliver_soon(self) -> None:
        """Is called inside the transaction that makes a change, so it never waits for a delivery."""
        with self._state:
            self._changed_at, self._flush_owed = time.monotonic(), True
            if self._waiting_since is None:
                self._waiting_since = self._changed_at
                self._state.notify()
            if self._timer is None:
                self._timer = threading.Thread(target=self._keep_delivering, name="outbox", daemon=True)
                self._timer.start()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Holds the timer back: for work that should make one digest, or while jobs do the delivering."""
        with self._state:
            self._pauses += 1
        try:
            yield
        finally:
            with self._state:
                self._pauses -= 1
                self._state.notify()

    def close(self) -> None:
        """Stops the timer and, if this process has changed anything, delivers what is left."""
        with self._state:
            owed, self._flush_owed, self._stopped = self._flush_owed, False, True
            self._state.notify()
        if self._timer:
            self._timer.join()  # a delivery under way holds the outbox's lock, and the last one would be skipped
        if owed:
            self.deliver()

    def _keep_delivering(self) -> None:
        while self._wait_until_due():
            try:
                self.deliver()
            except Exception:
                logs.log.info("delivery_failed", exc_info=True)  # the messages stay, and `close` reports the cause

    def _wait_until_due(self) -> bool:
        """False once stopped."""
        with self._state:
            while not self._stopped:
                if self._waiting_since is None or self._pauses:
                    self._state.wait()
                    continue
                due_at = min(self._changed_at + QUIET_SECONDS, self._waiting_since + LONGEST_WAIT_SECONDS)
                if (left := due_at - time.monotonic()) > 0:
                    self._state.wait(left)
                    continue
                # While changes keep coming, the latest may not be committed yet, so another round follows.
                is_quiet = time.monotonic() >= self._changed_at + QUIET_SECONDS
                self._waiting_since = None if is_quiet else time.monotonic()
                return True
        return False

    @property
    def url(self) -> str | None:
        """Where people reach the server: as set here, or as it last said."""
        with self._books().database.read() as connection:
            return self._settings.public_url or flags.get(connection, "url")

    def _letters(self) -> Letters:
        from graph.notify.letters import Letters

        return Letters(self._books(), self.url, self._settings.shop_name)

    @cached_property
    def _mail_server(self) -> MailServer | None:
        if not self._settings.smtp_url:
            return None
        from graph.notify.smtp import MailServer

        return MailServer(self._settings)

    @cached_property
    def _staff(self) -> dict[str, Send]:
        if not (urls := self._settings.notify):
            return {}
        from graph.notify.staff import destinations

        return destinations(urls)

    @cached_property
    def _webhooks(self) -> Webhooks | None:
        if not (url := self._settings.webhook_url):
            return None
        from graph.domain.signing import Signer
        from graph.notify.webhooks import Webhooks

        return Webhooks(url, Signer(Settings.shop_secret.require(self._settings), Settings.shop_secret.name))
