"""What staff are told about a refund. Every sentence is derived from its ledger row."""

from datetime import UTC, datetime

from graph.domain.money import Money
from graph.domain.reasons import REASON_LABELS
from graph.domain.refund import OPEN, Refund, RefundLine
from graph.domain.refund import Status as S
from graph.domain.text import Text, verbatim

NO_REFUND = Text("No refund was made.")

MODEL_SAID = Text("Model (not shown to the customer): ")

STATUS_LABELS = {
    S.AWAITING_CUSTOMER: Text("Waiting for the customer to confirm"),
    S.AWAITING_APPROVAL: Text("Waiting for approval"),
    S.AWAITING_RETURN: Text("Waiting for the goods to come back"),
    S.APPROVED: Text("Approved, not yet sent"),
    S.SENDING: Text("Being sent"),
    S.AWAITING_PAYOUT: Text("Approved, to be paid by hand"),
    S.PENDING: Text("Accepted by the gateway, not yet paid"),
    S.UNKNOWN: Text("Sent, outcome unknown"),
    S.SUCCEEDED: Text("Paid"),
    S.FAILED: Text("Failed"),
    S.REJECTED: Text("Rejected"),
    S.WITHDRAWN: Text("Withdrawn"),
    S.EXPIRED: Text("Expired"),
}

_EVENT_LABELS = {
    "requested": Text("Requested"),
    "confirmed": Text("Confirmed by the customer"),
    "first_approval": Text("First of two approvals"),
    "approved": Text("Approved"),
    "photo": Text("A photo was added"),
    "tracked": Text("A tracking number was added"),
    "stuck": Text("Needs a person"),
    "restored": Text("Restored from a backup"),
    "order_changed": Text("The order changed"),
    "corrected": Text("The order's refunded figure was corrected"),
    "cleared": Text("Cleared to be sent"),
    "seen": Text("Dealt with"),
}


def summary(refund: Refund) -> Text:
    what = f"{refund.order_ref} {refund.amount}"
    return Text("{what} (sandbox)", what=what) if refund.pretend else verbatim(what)


def ledger_line(refund: Refund, *, paid_now: bool = False) -> Text:
    """The line for staff. Only the command that paid a refund says that it was executed."""
    label = STATUS_LABELS[refund.status]
    if refund.not_owed:
        label = Text("Not to be paid as it stands")
    elif refund.status == S.SUCCEEDED:
        label = Text("Refund executed") if paid_now else Text("Paid earlier")
    elif refund.status in (S.REJECTED, S.WITHDRAWN, S.EXPIRED, S.FAILED):
        label = Text("{label}; no refund was made", label=label)
    elif refund.status in OPEN:
        label = Text("{label}; nothing paid yet", label=label)
    what = summary(refund)
    return Text("{label} → {what}", label=label, what=what)


def describe_lines(refund: Refund) -> list[Text]:
    """Return each accepted item with its quantity and price, and then the refund's reason."""
    lines = [verbatim(format_line(line, refund.currency)) for line in refund.lines if line.accepted]
    return [*lines, *filter(None, [REASON_LABELS.get(refund.reason_code or "")])]


def format_line(line: RefundLine, currency: str) -> str:
    price = "" if line.accepted_minor is None else f" ({Money(line.accepted_minor, currency)})"
    return f"{line.accepted} × {line.name}{price}"


def event_label(kind: str) -> Text:
    return _EVENT_LABELS.get(kind) or STATUS_LABELS[S(kind)]


def moment(at: float | None) -> str:
    return "" if at is None else datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M UTC")


def day(at: float | None) -> str:
    return moment(at)[:10]


def timestamp(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
