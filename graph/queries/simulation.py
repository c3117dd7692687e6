"""What another policy would have done to past requests."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from graph.books import Books
from graph.domain import rules
from graph.domain.facts import Facts
from graph.domain.money import Money
from graph.domain.policy import DAY, Policy, Spent
from graph.domain.refund import Refund, Status
from graph.domain.text import Text
from graph.ledger import refunds, search

PREVIEWED = 2_000
_ROWS = {
    "requests": Text("Requests"),
    "automatic": Text("Automatic"),
    "automatic_share": Text("Share automatic"),
    "automatic_amount": Text("Money automatic"),
    "reviewed": Text("Sent to a reviewer"),
    "reviewed_amount": Text("Money reviewed"),
    "most_reviews_in_a_day": Text("Most reviews in a day"),
    "overruled_amount": Text("Automatic, though a reviewer refused it"),
}


@dataclass
class Split:
    """Requests and their money, as one policy divides them."""

    automatic: int = 0
    automatic_minor: Counter[str] = field(default_factory=Counter)
    reviewed_minor: Counter[str] = field(default_factory=Counter)
    reviews_by_day: Counter[int] = field(default_factory=Counter)
    overruled_minor: Counter[str] = field(default_factory=Counter)
    """Paid automatically here, though a reviewer in fact rejected it or took it off."""

    def count(self, refund: Refund, automatic: bool) -> None:
        if not automatic:
            self.reviews_by_day[int(refund.created_at // DAY)] += 1
            self.reviewed_minor[refund.currency] += refund.requested_minor
            return
        self.automatic += 1
        self.automatic_minor[refund.currency] += refund.requested_minor
        granted = 0 if refund.status == Status.REJECTED else refund.amount_minor
        self.overruled_minor[refund.currency] += refund.requested_minor - granted

    def as_json(self) -> dict[str, Any]:
        def amounts(totals: Counter[str]) -> dict[str, str]:
            return {currency: Money(minor, currency).plain for currency, minor in sorted(totals.items()) if minor}

        reviewed = self.reviews_by_day.total()
        return {
            "requests": self.automatic + reviewed,
            "automatic": self.automatic,
            "automatic_share": round(self.automatic / (self.automatic + reviewed or 1), 4),
            "automatic_amount": amounts(self.automatic_minor),
            "reviewed": reviewed,
            "reviewed_amount": amounts(self.reviewed_minor),
            "most_reviews_in_a_day": max(self.reviews_by_day.values(), default=0),
            "overruled_amount": amounts(self.overruled_minor),
        }


def simulate(books: Books, policy: Policy, latest: int | None = None) -> tuple[Split, Split]:
    """What happened, and what would have. Each request is judged on its order as it stood at the time."""
    with books.database.read() as connection:
        # A request that the customer never confirmed was never judged.
        past = search.latest_refunds(connection, latest)[::-1] if latest else refunds.created_between(connection)
        return _replay((r for r in past if (r.automatic or r.reasons) and not (r.is_reissue or r.discarded)), policy)


def side_by_side(actual: Split, simulated: Split) -> list[tuple[Text, str, str]]:
    one, other = actual.as_json(), simulated.as_json()
    return [(label, _cell(one[key]), _cell(other[key])) for key, label in _ROWS.items()]


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{amount} {currency}" for currency, amount in value.items()) or "0"
    return f"{value:.0%}" if isinstance(value, float) else f"{value:,}"


def _replay(past: Iterable[Refund], policy: Policy) -> tuple[Split, Split]:
    actual, simulated = Split(), Split()
    by_day: Counter[tuple[int, str]] = Counter()
    by_customer: defaultdict[tuple[str, str], deque[tuple[float, int]]] = defaultdict(deque)
    for refund in past:
        day = (int(refund.created_at // DAY), refund.currency)
        recent = by_customer[refund.customer, refund.currency] if refund.customer else deque()
        while recent and recent[0][0] <= refund.created_at - 30 * DAY:
            recent.popleft()
        facts = Facts.as_requested(policy, refund, Spent(sum(minor for _, minor in recent), by_day[day]))
        automatic = not (refund.doubts or rules.reasons(rules.Stage.JUDGEMENT, facts))
        if automatic:
            by_day[day] += refund.requested_minor
            recent.append((refund.created_at, refund.requested_minor))
        actual.count(refund, refund.automatic)
        simulated.count(refund, automatic)
    return actual, simulated
