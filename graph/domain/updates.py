"""What a stored order keeps when the shop describes it again. Nothing says which of two exports is the newer."""

from collections import Counter
from collections.abc import Iterator, Sequence

from graph.domain.balance import read_report
from graph.domain.lines import keyed
from graph.domain.order import Item, Order, Report
from graph.domain.refund import Refund


def updated(stored: Order, new: Order, refunds: Sequence[Refund]) -> Order:
    """The new order, in which each line is the same line, and nothing that was known to be refunded is forgotten."""
    if new.currency != stored.currency:
        return new._replace(items=keyed(new.items))

    def weight(report: Report) -> tuple[int, bool, int]:
        return (*read_report(stored, report, refunds).weight, report.minor)

    kept = max(filter(None, [stored.report, stored.earlier_report]), key=weight)
    if kept.at == stored.refunded_at and weight(kept) > weight(new.report):
        # It came from a person, a bill or a gateway, and the file may never show such refunds.
        new = new._replace(refunded_minor=kept.minor, refunded_at=kept.at)
    elif kept.minor > new.refunded_minor or weight(kept)[0] > weight(new.report)[0]:
        new = new._replace(refunded_before_minor=kept.minor, refunded_before_at=kept.at)
    items = keyed(new.items, stored.items) if new.items else _unlisted(stored, new)
    items = tuple(_still_marked(items, stored.items))
    new = new._replace(high_risk=new.high_risk or stored.high_risk)
    return new._replace(items=items, unsure_minor=_unsure_minor(stored, new), settled_minor=stored.settled_minor)


def _unlisted(stored: Order, new: Order) -> Sequence[Item]:
    """A file with no lines does not say that there are none. At another total, their prices no longer hold."""
    same = all(getattr(new, part) == getattr(stored, part) for part in ("total_minor", "shipping_minor", "fees_minor"))
    if same and not stored.unplaced_minor:
        return stored.items
    return [item._replace(price_minor=None, next_minor=()) for item in stored.items]


def _unsure_minor(stored: Order, new: Order) -> int:
    if stored.status == "disputed" and new.status != "disputed":  # it was won, or lost with the money
        return stored.total_minor
    shown = new.unsure_minor if new.unsure_minor > stored.settled_minor else 0
    return max(shown, stored.unsure_minor)


def reported(order: Order, report: Report, refunds: Sequence[Refund]) -> Order:
    """With a gateway's figure, if that is news. It covers one way of paying back, so a lower one is not."""
    known, new = (read_report(order, each, refunds) for each in (order.report, report))
    if report.minor <= order.refunded_minor and new.elsewhere_minor <= known.elsewhere_minor:
        return order
    return updated(order, order._replace(refunded_minor=report.minor, refunded_at=report.at), refunds)


def _still_marked(items: Sequence[Item], earlier: Sequence[Item]) -> Iterator[Item]:
    forgotten: Counter[str] = Counter()
    for item in earlier:
        forgotten[item.key] += item.refunded
    for item in items:
        forgotten[item.key] -= item.refunded
    for item in items:
        more = max(0, min(forgotten[item.key], item.quantity - item.refunded))
        forgotten[item.key] -= more
        yield item._replace(refunded=item.refunded + more, next_minor=()) if more else item
