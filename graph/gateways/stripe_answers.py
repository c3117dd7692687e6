"""What Stripe's refunds and errors mean for us, and what a person should do about them."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

import stripe

from graph.domain.errors import Invalid, RefundGraphError, Unavailable
from graph.domain.text import Text, one_line
from graph.gateways.base import Outcome, Result
from graph.gateways.stripe_amounts import from_stripe
from graph.gateways.transport import NoAnswer

Value = TypeVar("Value")

UNPAID = ("failed", "canceled")

_KEY = re.compile(r"\b[sr]k\w*_(?:test|live)_\S*")
_ONLY_BY_HAND = ("charge_not_refundable", "invalid_charge_amount_no_decimal_compatible")

HELD = Text(
    "Stripe is holding it for approval. Approve it in Stripe's Dashboard; if it was rejected there, "
    "record it as failed. Do not refund it again."
)
_NEEDS_FUNDS = Text("Stripe is holding it until your balance covers it. Add funds in Stripe's Dashboard.")
_NEEDS_CUSTOMER = Text("Stripe needs the customer's bank details. Ask the customer to follow Stripe's e-mail.")
_NO_FUNDS = Text(
    "Your Stripe balance is too low. Add funds, then run `refund-graph recover`. Stripe may repeat this "
    "answer for 24 hours."
)
_OTHER_PARAMETERS = Text(
    "Stripe has seen this refund's id with other details. Look at the payment in Stripe's Dashboard, "
    "then record the outcome."
)
_REPLAYED = Text(
    "Stripe keeps repeating the error from the first try, and may still pay it. Do not refund it again "
    "before Stripe's support confirms the outcome."
)
_TWICE = Text("Stripe has more than one refund with this id. Look at the payment in Stripe's Dashboard.")
_UNREADABLE = Text("Stripe's answer could not be understood. Look at the payment in Stripe's Dashboard.")


def field[Value](theirs: object, name: str, kind: type[Value]) -> Value:
    """One that money depends on, so that a null is not read as zero or as no."""
    if isinstance(value := getattr(theirs, name, None), kind):
        return value
    raise Invalid(
        "stripe_incomplete", "Stripe's answer has no `{name}`. Look at the payment in Stripe's Dashboard.", name=name
    )


def currency_of(theirs: stripe.Charge | stripe.Refund) -> str:
    return field(theirs, "currency", str).upper()


def paid_by(refunds: Iterable[stripe.Refund]) -> int:
    """In Stripe's units."""
    return sum(field(theirs, "amount", int) for theirs in refunds if theirs.status not in UNPAID)


def of_refunds(copies: Sequence[stripe.Refund]) -> Outcome:
    """The refunds that carry one id of ours. If several are paying, their sum shows up as a difference."""
    paying = [copy for copy in copies if copy.status not in UNPAID]
    if len(paying) < 2:
        return of_refund((paying or copies)[0])
    total = from_stripe(paid_by(paying), currency_of(paying[0]))
    return of_refund(paying[0])._replace(amount_minor=total, problem=_TWICE, needs_person=True)


def of_refund(theirs: stripe.Refund) -> Outcome:
    problem: Text | None = None
    if theirs.status == "succeeded":
        result = Result.SUCCEEDED
    elif theirs.status in UNPAID:
        result, problem = Result.FAILED, _failed(getattr(theirs, "failure_reason", None) or theirs.status)
    elif theirs.status == "requires_action":
        result, problem = Result.PENDING, _NEEDS_CUSTOMER
    elif theirs.status == "pending":
        result = Result.PENDING
        problem = _NEEDS_FUNDS if getattr(theirs, "pending_reason", None) == "insufficient_funds" else None
    else:
        result, problem = Result.UNKNOWN, _UNREADABLE
    amount_minor = from_stripe(field(theirs, "amount", int), currency_of(theirs))
    return Outcome(result, theirs.id, problem, problem is not None, amount_minor)


def of_failed_send(error: Exception) -> Outcome:
    status, kind, code = _parts(error)
    if code == "approval_required":
        # It runs by itself once approved. Pending is the state that keeps the money reserved and is never resent.
        return Outcome(Result.PENDING, problem=HELD, needs_person=True)
    if isinstance(error, stripe.RateLimitError) or (isinstance(error, NoAnswer) and not error.may_have_arrived):
        return Outcome(Result.NOT_TAKEN, problem=failure(error).text)
    if isinstance(error, stripe.IdempotencyError):
        return Outcome(Result.UNKNOWN, problem=_OTHER_PARAMETERS, needs_person=True)
    if not isinstance(error, stripe.StripeError) or not 400 <= status < 500 or status in (408, 409):
        replayed = status >= 500 and getattr(error, "headers", {}).get("Idempotent-Replayed") == "true"
        return Outcome(Result.UNKNOWN, problem=_REPLAYED if replayed else failure(error).text, needs_person=replayed)
    if code in ("balance_insufficient", "insufficient_funds"):
        return Outcome(Result.NOT_TAKEN, problem=_NO_FUNDS, needs_person=True)
    if status not in (400, 402) or kind is None or code == "resource_missing":
        return Outcome(Result.NOT_TAKEN, problem=failure(error).text, needs_person=True)
    said = one_line(_KEY.sub("…", error.user_message or code or "-"))
    if code in _ONLY_BY_HAND:
        by_hand = Text(
            "Stripe cannot refund this payment ({said}). Pay it another way, then record the outcome.", said=said
        )
        return Outcome(Result.BY_HAND, problem=by_hand)
    refused = Text(
        "Stripe refused it ({said}). Look at the payment in Stripe's Dashboard before paying another way.", said=said
    )
    return Outcome(Result.FAILED, problem=refused)


def failure(error: Exception) -> RefundGraphError:
    """Never quotes the error, since Stripe's text can hold part of the key."""
    status, _, code = _parts(error)
    if status in (401, 403):
        return Invalid(
            "stripe_refused",
            "Stripe rejected the key (HTTP {status}). Check STRIPE_API_KEY, which must be able to write refunds "
            "and read charges, PaymentIntents and disputes, then run `refund-graph recover`.",
            status=status,
        )
    if code == "resource_missing":
        return no_payment()
    if not isinstance(error, stripe.StripeError | NoAnswer):
        return Unavailable("stripe_down", _UNREADABLE)
    detail = error.kind if isinstance(error, NoAnswer) else f"HTTP {status}"
    return Unavailable(
        "stripe_down",
        "The request to Stripe did not get through ({detail}). If this lasts, check the network and Stripe's status.",
        detail=detail,
    )


def no_payment() -> Invalid:
    return Invalid(
        "no_payment",
        "Stripe has no charge for this order's payment reference. Check that STRIPE_API_KEY is for the right "
        "account and mode, then run `refund-graph recover`; or pay it another way and record the outcome.",
    )


def _failed(reason: str) -> Text:
    if reason == "charge_for_pending_refund_disputed":
        return Text(
            "The refund failed because the customer disputed the payment. Answer the dispute in Stripe's "
            "Dashboard, and do not pay another way."
        )
    return Text(
        "Stripe says that the refund did not reach the customer ({reason}). Pay it another way.",
        reason=one_line(reason),
    )


def _parts(error: Exception) -> tuple[int, str | None, str | None]:
    """The HTTP status, and Stripe's own type and code, which the SDK copies onto only some of its errors."""
    body = getattr(error, "error", None)
    return getattr(error, "http_status", None) or 0, getattr(body, "type", None), getattr(body, "code", None)
