"""What is left to refund on an order, given the shop's figure and our own refunds."""

from collections.abc import Sequence
from typing import NamedTuple

from graph.domain.money import Money
from graph.domain.order import NOT_REFUNDABLE, Order, Report
from graph.domain.refund import MAYBE_PAID, Refund, Status

MAX_EXPLANATIONS = 10_000
"""Each refund of unsure outcome can double them."""


class Doubt(NamedTuple):
    """Why the balance cannot be trusted: the code of a rule, and the figures for its sentence."""

    code: str
    figures: dict[str, Money]


class Balance(NamedTuple):
    order: Order
    refunds: Sequence[Refund]
    elsewhere_minor: int
    """Refunded by someone other than us."""
    held_minor: int
    """Paid or reserved by us."""
    doubt: Doubt | None

    @property
    def used_minor(self) -> int:
        return self.elsewhere_minor + self.held_minor

    @property
    def refunded_minor(self) -> int:
        return self.elsewhere_minor + sum(r.amount_minor for r in self.refunds if r.status == Status.SUCCEEDED)

    @property
    def refundable_minor(self) -> int:
        return 0 if self.order.status in NOT_REFUNDABLE else max(0, self.order.total_minor - self.used_minor)


class Reading(NamedTuple):
    """What one report means beside our own refunds."""

    elsewhere_minor: int
    doubt: Doubt | None = None

    @property
    def weight(self) -> tuple[int, bool]:
        return self.elsewhere_minor, self.doubt is not None


def balance_of(order: Order, refunds: Sequence[Refund]) -> Balance:
    held = sum(refund.held_minor for refund in refunds)
    if any(refund.held_minor and refund.currency != order.currency for refund in refunds):
        return Balance(order, refunds, order.total_minor, 0, Doubt("other_currency", {}))
    elsewhere, doubt = reading = read_report(order, order.report, refunds)
    if (earlier := order.earlier_report) and (then := read_report(order, earlier, refunds)).weight > reading.weight:
        figures = {"now": order.money(order.refunded_minor), "before": order.money(earlier.minor)}
        elsewhere, doubt = then.elsewhere_minor, Doubt("figure_fell", figures)
    return Balance(order, refunds, elsewhere, held, doubt)


def read_report(order: Order, report: Report, refunds: Sequence[Refund]) -> Reading:
    """Separates our refunds from other people's in a figure.

    It is explained if it is what we knew before our first refund, plus none, some or all of ours in the order they
    were paid. Otherwise ours are assumed to be in it, so that none counts twice, and a person must look.
    """
    ours = [refund for refund in refunds if _may_be_in(report, refund)]
    if not ours:
        return Reading(report.minor)
    ours.sort(key=lambda refund: refund.sent_at or 0)
    known = max(refund.elsewhere_minor for refund in ours)
    recorded = [refund for refund in ours if refund.status != Status.AWAITING_PAYOUT]
    if report.minor in _explained(known, recorded):
        return Reading(known)
    theirs = order.money(report.minor)
    if report.minor in _explained(known, ours):
        return Reading(known, Doubt("payout_shown", {"theirs": theirs}))
    figures = {"theirs": theirs, "mine": order.money(sum(r.held_minor for r in recorded)), "before": order.money(known)}
    return Reading(max(known, report.minor - sum(r.held_minor for r in ours)), Doubt("figures_differ", figures))


def _may_be_in(report: Report, refund: Refund) -> bool:
    stood = refund.status in MAYBE_PAID or (refund.bounced_at is not None and report.at < refund.bounced_at)
    return stood and not refund.off_platform and refund.sent_at is not None and refund.sent_at <= report.at


def _explained(known: int, ours: Sequence[Refund]) -> set[int]:
    figures, latest = {known}, {known}
    for refund in ours:
        unsure = refund.status not in (Status.SUCCEEDED, Status.PENDING)
        latest = {figure + refund.amount_minor for figure in latest} | (latest if unsure else set())
        figures |= latest
        if len(figures) > MAX_EXPLANATIONS:
            break
    return figures
