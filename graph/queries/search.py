"""One search box for orders, customers, threads and refunds. It reads the ledger only, and asks no shop."""

import re
from typing import NamedTuple

from graph.books import Books
from graph.domain.balance import Balance
from graph.domain.case import Case, case_id
from graph.domain.order import customer_key, keys_named
from graph.domain.refund import Refund
from graph.domain.text import printable
from graph.domain.tracking import tracking_key
from graph.ledger import cases, orders, refunds, search, shops
from graph.orders import lookup

MAX_FOUND, PAGE = 25, 50
_ORDERS_READ = 200
_THREAD_PREFIX = re.compile(r"[0-9a-f-]{4,36}")


class Found(NamedTuple):
    orders: list[Balance]
    refunds: list[Refund]
    cases: list[Case]


class Search:
    def __init__(self, books: Books) -> None:
        self._books = books

    def latest(self) -> Found:
        with self._books.database.read() as connection:
            return Found([], search.latest_refunds(connection, MAX_FOUND), [])

    def orders(self, after: str = "") -> tuple[list[Balance], str | None]:
        """A page of orders, newest first, and the key to ask `after` for more."""
        with self._books.database.read() as connection:
            found = orders.newest(connection, orders.get(connection, printable(after)) if after else None, PAGE + 1)
            return lookup.balances(connection, found[:PAGE]), found[PAGE - 1].key if found[PAGE:] else None

    def find(self, words: str) -> Found:
        """Up to MAX_FOUND of each kind, newest first."""
        words = printable(words).strip()
        customer, lowered = customer_key(words), words.lower()
        with self._books.database.read() as connection:
            named = keys_named(words, shops.names(connection))
            keys = dict.fromkeys([*named, *search.order_keys_of_customer(connection, customer, _ORDERS_READ)])
            matching = [o for o in orders.among(connection, list(keys)) if o.key in named or o.customer == customer]
            is_partial = not matching and (len(words) > 1 or not words.isascii())  # one character is a Chinese surname
            if is_partial:
                keys = dict.fromkeys(search.order_keys_containing(connection, words, _ORDERS_READ))
                matching = orders.among(connection, list(keys))
            matching.sort(key=lambda order: (order.key not in named, -(order.ordered_at or 0)))
            balances = lookup.balances(connection, matching[:MAX_FOUND])
            theirs = search.cases_of_customer(connection, customer, MAX_FOUND)
            found = [
                *search.refunds_among(connection, [lowered]),
                *refunds.of_orders(connection, named),
                *refunds.with_tracking(connection, tracking_key(words)),
                *refunds.of_customer(connection, customer, MAX_FOUND),
            ]
            if is_partial:
                found += [refund for held in balances for refund in held.refunds]
                found = found or search.refunds_containing(connection, words, MAX_FOUND)
            if _THREAD_PREFIX.fullmatch(lowered):
                threads = search.cases_starting_with(connection, lowered, MAX_FOUND)
            else:
                threads = list(filter(None, [cases.get(connection, case_id(words))]))
            found += [refund for case in threads for refund in refunds.of_thread(connection, case.thread)]
        newest = sorted({refund.id: refund for refund in found}.values(), key=lambda refund: refund.id, reverse=True)
        return Found(balances, newest[:MAX_FOUND], [*threads, *theirs][:MAX_FOUND])
