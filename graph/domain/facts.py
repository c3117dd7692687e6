"""What the rules look at."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from graph.domain.balance import Balance
from graph.domain.errors import Invalid
from graph.domain.order import Item, Order
from graph.domain.policy import DAY, Limits, Policy, Spent
from graph.domain.refund import Refund, Status
from graph.domain.shares import Share, bought, returned, share_of, units_left
from graph.domain.text import one_line

NOTHING_SPENT = Spent(0, 0)


@dataclass(slots=True)
class Facts:
    policy: Policy
    held: Balance
    """The order and its other refunds."""
    amount_minor: int
    asked_at: float
    items: Mapping[str, int] | None = None
    is_free_amount: bool = False
    spent: Spent = NOTHING_SPENT
    refund: Refund | None = None
    """Once it is on record."""
    order: Order = field(init=False)
    limits: Limits | None = field(init=False)
    running_minor: int = field(init=False)
    """All that would have been refunded on the order."""

    def __post_init__(self) -> None:
        self.order = self.held.order
        self.limits = self.policy.limits.get(self.order.currency)
        self.running_minor = self.held.used_minor + self.amount_minor

    @classmethod
    def as_requested(cls, policy: Policy, refund: Refund, spent: Spent = NOTHING_SPENT) -> Facts:
        """From what the row remembers of its order."""
        order = Order(refund.order_key, refund.order_id, refund.customer, refund.currency, refund.order_total_minor)
        items = tuple(Item(sku, "", 1, None) for sku in refund.skus)
        order = order._replace(status=refund.order_status, ordered_at=refund.order_dated_at, items=items)
        held = Balance(order, (), 0, refund.earlier_minor, None)
        return cls(policy, held, refund.requested_minor, refund.created_at, spent=spent, refund=refund)

    @property
    def age_days(self) -> float:
        """From delivery, or else from the order's date. An order with no date is never too old."""
        dated_at = self.order.delivered_at or self.order.ordered_at
        return 0 if dated_at is None else (self.asked_at - dated_at) / DAY

    @property
    def skus(self) -> list[str]:
        """Of what goes back. An empty one stands for goods that the shop gives no SKU for."""
        return [item.sku for item in self.order.items if not self.items or item.key in self.items] or [""]

    @property
    def reason_code(self) -> str | None:
        return self.refund.reason_code if self.refund else None

    @property
    def changed_its_reason(self) -> bool:
        dropped = (r for r in self.held.refunds if r.status in (Status.WITHDRAWN, Status.EXPIRED) and not r.guessed)
        return any(
            (earlier.return_address or earlier.reasons)
            and (
                earlier.reason_code not in (None, self.reason_code) or (earlier.sends_back and not self.must_come_back)
            )
            and not (self.items and earlier.items and earlier.items.keys().isdisjoint(self.items))
            for earlier in dropped
        )

    @property
    def has_gift_card(self) -> bool:
        return any(item.is_gift_card for item in self.order.items if not self.items or item.key in self.items)

    @property
    def must_come_back(self) -> bool:
        refund = self.refund
        return refund is not None and (refund.sends_back or refund.reason_code in self.policy.returns.required_for)

    @property
    def return_address(self) -> str | None:
        """None unless the goods must come back, have been sent, and have somewhere to go."""
        return self.policy.returns.address_for(self.order.status, self.reason_code) if self.must_come_back else None

    @property
    def barred_skus(self) -> str:
        barred = self.policy.never_automatic_skus
        return one_line(", ".join(sku for sku in self.skus if sku.casefold() in barred)) if barred else ""

    @property
    def share(self) -> Share | None:
        """None if it names no items, or they can no longer be priced."""
        try:
            return share_of(self.held, self.items) if self.items else None
        except Invalid:
            return None

    @property
    def rounding_minor(self) -> int:
        """A platform's odd cents fall on one unit or another, by the order in which they are refunded."""
        return len(self.items or ()) if self.order.source_id else 0

    @property
    def carries_shipping(self) -> bool:
        return self.order.shipping_minor > 0 and Counter(self.items) == units_left(self.held)

    @property
    def items_are_gone(self) -> bool:
        return bool(self.items and Counter(self.items) - units_left(self.held))

    @property
    def lost_track_of_items(self) -> bool:
        """Whether more went back than the order's lines now account for."""
        return bool(self.held.refunds and returned(self.held) - bought(self.order))

    def has_earlier(self, statuses: Collection[Status]) -> bool:
        return bool(self.held.refunds) and any(refund.status in statuses for refund in self.held.refunds)

    def refunded_elsewhere_since(self, refund: Refund) -> bool:
        unexplained = self.held.doubt is not None and self.order.most_reported_minor > refund.reported_minor
        return unexplained or self.held.elsewhere_minor > refund.elsewhere_minor
