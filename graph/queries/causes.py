"""Why money went back lately, and for which products."""

from collections import Counter
from typing import NamedTuple

from graph.books import Books
from graph.domain.money import Money
from graph.domain.policy import DAY
from graph.ledger import orders, search
from graph.queries.overview import DAYS

MAX_READ, MAX_PRODUCTS = 500, 10


class Causes(NamedTuple):
    reasons: list[tuple[str | None, int, Money]]
    """Each reason with its refunds and their sum, commonest first."""
    products: list[tuple[str, int]]
    """Each with its units. A bare amount is for no product."""
    is_cut: bool
    """Whether these are only the latest MAX_READ paid refunds."""


def causes(books: Books, currency: str) -> Causes:
    with books.database.read() as connection:
        paid = search.paid_since(connection, books.now() - DAYS * DAY, currency, MAX_READ)
        lines = orders.items_of(connection, list({key for key, _, items, goods, _ in paid if items or goods}))
    counts, sums, units = Counter[str | None](), Counter[str | None](), Counter[str]()
    named = Counter[tuple[str, str]]()
    for key, _, items, _, _ in paid:
        named.update({(key, line): count for line, count in items.items()})
    for key, reason, items, goods, minor in paid:
        counts[reason] += 1
        sums[reason] += minor
        names = {item.key: item.name or item.sku for item in lines.get(key, ())}
        for line, count in items.items():
            units[names.get(line, line)] += count
        for item in lines.get(key, ()) if goods and not items else ():  # the rest of the order
            units[names[item.key]] += max(0, item.quantity - named[key, item.key])
    reasons = [(reason, count, Money(sums[reason], currency)) for reason, count in counts.most_common()]
    return Causes(reasons, (+units).most_common(MAX_PRODUCTS), len(paid) == MAX_READ)
