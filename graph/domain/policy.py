"""The shop's settings for which refunds may go out with no person involved. `rules` applies them."""

from collections.abc import Mapping
from typing import NamedTuple

DAY = 86_400


class Limits(NamedTuple):
    automatic_below_minor: int
    customer_30_days_minor: int
    daily_budget_minor: int
    two_approvers_from_minor: int | None = None
    photo_from_minor: int | None = None


class Returns(NamedTuple):
    required_for: tuple[str, ...] = ("not_wanted",)
    days: float = 14
    address: str | None = None

    def address_for(self, order_status: str, reason_code: str | None) -> str | None:
        """None if the customer may have nothing to send."""
        return self.address if order_status in ("shipped", "delivered") and reason_code != "not_received" else None


class Spent(NamedTuple):
    """Automatic refunds so far, in one currency, and what else the ledger remembers against another."""

    customer_minor: int
    today_minor: int
    trusted: bool = True
    """False after a restore, when the ledger may have missed refunds."""
    escalated: bool = False
    """Whether a request on this order that was meant for a person ended before one decided it."""
    with_staff: bool = False
    """Whether the customer is talking to staff about it."""


class Policy(NamedTuple):
    limits: Mapping[str, Limits] = {"CNY": Limits(200_00, 600_00, 10_000_00)}
    automatic: bool = True
    automatic_statuses: tuple[str, ...] = ("delivered",)
    window_days: int = 30
    approval_expires_hours: float | None = None
    never_automatic_skus: frozenset[str] = frozenset()
    never_automatic_customers: frozenset[str] = frozenset()
    trusted_models: frozenset[str] = frozenset()
    """The models whose interpretation of a forwarded message may be paid with no reviewer."""
    returns: Returns = Returns()
