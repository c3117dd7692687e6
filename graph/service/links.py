"""`desk.links`: customers' ways into their chat page."""

import math
from typing import NamedTuple

from graph.admin.links import LINK_SECONDS, Chat, Links
from graph.conversations.cases import checked_customer
from graph.domain.errors import Conflict, Invalid, TooMany
from graph.domain.order import MAX_ID_LENGTH, customer_key, is_address
from graph.domain.text import Lang, one_line
from graph.ledger import attempts
from graph.service.actors import Who, actor_for
from graph.service.wiring import App

TRIES_PER_ADDRESS, TRIES_PER_VISITOR, TRIES_SECONDS = 5, 20, 3600


class Link(NamedTuple):
    url: str
    expires_at: float


class CustomerLinks:
    def __init__(self, app: App) -> None:
        self._app, self._links = app, Links(app.books)

    def create(self, customer: str, *, by: Who = None, url: str | None = None) -> Link:
        """Lets whoever holds it talk as this customer. Its maker cannot approve what comes through it."""
        books = self._app.books
        if not (url := url or self._app.outbox.url):
            raise Conflict(
                "no_address", "A link needs the server's address. Start `serve`, or set REFUND_GRAPH_PUBLIC_URL."
            )
        path = self._links.new_path(checked_customer(books, customer), actor_for(by).name)
        return Link(url + path, books.now() + LINK_SECONDS)

    def for_the_demo(self, customer: str, url: str) -> str:
        """It has no maker, so that one person can try both sides."""
        return url + self._links.new_path(customer, None)

    def revoke(self, customer: str) -> None:
        """Ends every link that the customer has, at once. Their requests stay, and a new link works."""
        self._links.revoke(checked_customer(self._app.books, customer))

    def read(self, token: str) -> Chat:
        return self._links.read(token)

    def ask_by_mail(self, order_id: str, address: str, *, visitor: str, lang: Lang) -> None:
        """A link is mailed later, if that is the order's address. Nothing here depends on whether it is."""
        books, address = self._app.books, customer_key(address)
        if not (order_id := one_line(order_id, 2 * MAX_ID_LENGTH)) or not is_address(address):
            raise Invalid("bad_help_form", "Give your order's number, and the e-mail address that you ordered with.")
        with books.database.write() as connection:
            now = books.now()
            wait = attempts.take(connection, f"visitor {visitor}", TRIES_PER_VISITOR, TRIES_SECONDS, now)
            wait = wait or attempts.take(connection, f"address {address}", TRIES_PER_ADDRESS, TRIES_SECONDS, now)
            if not wait:
                self._app.announcer.ask_for_a_link(connection, order_id, address, lang, now)
        if wait:
            raise TooMany(math.ceil(wait))
