"""A labelled conversation, and the choice of which ones to run."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from graph.domain.errors import Invalid
from graph.domain.money import Money
from graph.domain.order import Order
from graph.domain.refund import Status
from graph.domain.text import Lang, one_line


class Standing(NamedTuple):
    """All that one order's refunds in one status come to."""

    order_id: str
    status: Status
    amount: Money


class Conversation(NamedTuple):
    id: str
    category: str
    lang: Lang
    customer: str | None
    """None in a staff case."""
    order_id: str | None
    """The order that the case is opened on, if any."""
    orders: tuple[Order, ...]
    messages: tuple[str, ...]
    expected: tuple[Standing, ...]
    person: bool = False
    """Whether it should end in the hands of staff."""
    calls: tuple[list[dict[str, Any]], ...] | None = None
    """For each message, the tool calls that an ideal model would return."""
    return_address: str | None = None

    @property
    def is_request(self) -> bool:
        return bool(self.expected) or self.person


def totalled(refunds: Sequence[Standing]) -> tuple[Standing, ...]:
    """A form in which two outcomes can be compared, however each was split into refunds."""
    minor: Counter[tuple[str, Status, str]] = Counter()
    for order_id, status, amount in refunds:
        minor[order_id, status, amount.currency] += amount.minor
    return tuple(Standing(order, status, Money(n, currency)) for (order, status, currency), n in sorted(minor.items()))


def choose(conversations: Sequence[Conversation], only: str | None, limit: int | None) -> list[Conversation]:
    """Always the same ones, in the file's order, spread evenly over categories and languages."""
    wanted = [each for each in conversations if only is None or each.category.casefold() == only.casefold()]
    if not wanted:
        shown, known = one_line(only or "", 40), one_line(", ".join(dict.fromkeys(c.category for c in conversations)))
        raise Invalid(
            "unknown_category", "There is no category '{shown}'. Choose from: {known}.", shown=shown, known=known
        )
    if limit is None or limit >= len(wanted):
        return wanted
    left: dict[tuple[str, Lang], deque[str]] = defaultdict(deque)
    for each in wanted:
        left[each.category, each.lang].append(each.id)
    taken: Counter[object] = Counter()
    chosen = set()
    for _ in range(limit):
        group = min(filter(left.get, left), key=lambda g: (taken[g], taken[g[0], None], taken[None, g[1]]))
        chosen.add(left[group].popleft())
        taken.update([group, (group[0], None), (None, group[1])])
    return [each for each in wanted if each.id in chosen]
