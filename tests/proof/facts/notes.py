"""What people asked and decided, and what the product has been told. A restore takes these back to the backup's."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from tests.proof.facts.world import Sale, total_of


class Policy(NamedTuple):
    automatic: bool = True
    threshold: int = 150
    cap: int = 400
    two_approvers_from: int = 1000

    def as_toml(self):
        return (
            f"automatic = {str(self.automatic).lower()}\n[limits.CNY]\n"
            f'automatic_below = "{self.threshold}"\ncustomer_30_days = "{self.cap}"\n'
            f'two_approvers_from = "{self.two_approvers_from}"\n'
        )


class Known(NamedTuple):
    """What the product could know of an order."""

    sale: Sale
    elsewhere: Decimal
    """The least that can have gone back by other routes than its own."""


class Approval(NamedTuple):
    amount: Decimal
    """That the reviewer was shown, or lowered it to."""
    knowing: Known


@dataclass
class Request:
    order: str
    known: Known
    """When it was made."""
    customer: str | None
    line: str | None
    named: Decimal | None
    is_last: bool
    """Whether every other unit had gone back or been asked for, so that shipping is due."""
    room: Decimal
    """The least that was left on the order, if every earlier request is counted."""
    amount: Decimal = Decimal(0)
    """That the product offered."""
    reasons: list[str] = field(default_factory=list)
    briefing: Known | None = None
    """The facts when its reasons last changed, which is what a reviewer who reads them has been told."""
    confirmed: bool = False
    objections: list[str] = field(default_factory=list)
    """Why it needed a reviewer, when it was made or confirmed."""
    approvals: list[Approval] = field(default_factory=list)
    rejected: bool = False
    dropped: bool = False


@dataclass
class Notes:
    policy: Policy = field(default_factory=Policy)
    imported: dict[str, Known] = field(default_factory=dict)
    requests: dict[str, Request] = field(default_factory=dict)
    """By thread."""
    erased: dict[str, str] = field(default_factory=dict)
    """The customer, by order."""
    filed_as_refunded: set[str] = field(default_factory=set)
    """The orders that an imported file has shown with a refund."""
    two_shops: bool = False
    held: bool = False
    """From a restore until a person has checked."""

    def known(self, order):
        """The back end can be asked at any time. Of other orders there is only what was imported."""
        if order.live:
            return Known(order.sale, total_of(each for each in order.standing if each.elsewhere))
        return self.imported.get(str(order))

    def take_in(self, order, export):
        """A file has no date, so its facts replace the earlier ones, except that refunded money stays refunded.

        Its figure does not say whose refunds it counts, so any of ours may be in it.
        """
        before = self.imported.get(str(order))
        ours = total_of(each for each in order.repayments if not each.elsewhere)
        elsewhere = max(export.refunded - ours, before.elsewhere if before else Decimal(0))
        self.imported[str(order)] = Known(export.sale, elsewhere)
        if export.refunded:
            self.filed_as_refunded.add(str(order))

    def on(self, order):
        return [request for request in self.requests.values() if request.order == str(order)]

    def open_on(self, order):
        """Those that have been paid, or may yet be."""
        return [request for request in self.on(order) if not request.dropped]
