"""Whether a refund on the staff's list is still owed."""

from graph.domain import rules
from graph.domain.balance import Balance
from graph.domain.refund import CHECK_FIRST, DO_NOT_PAY, MAYBE_PAID_SINCE, RELEASED, Refund, Status
from graph.domain.text import Text, joined
from graph.refunds import rechecking

PAYABLE_BY_HAND = (Status.AWAITING_PAYOUT, Status.APPROVED, Status.FAILED)
_DO_NOT_PAY = Text("Do not pay this. {why}").coded(DO_NOT_PAY)
_CHECK_FIRST = Text("Check before you pay this. {why}").coded(CHECK_FIRST)
_ASKED_AGAIN = Text("It was requested again, as {id}.")
_STANDING = frozenset(Status) - RELEASED


def objection(refund: Refund, held: Balance, *, just_restored: bool = False) -> Text | None:
    """None for one that a gateway may have paid: what staff record of that is what the gateway did."""
    if refund.status not in PAYABLE_BY_HAND:
        return None
    if why := _stop(refund, held):
        return _DO_NOT_PAY.fill(why=why)
    found = rechecking.news(refund, held)
    if found and held.doubt and held.doubt.code == "payout_shown":
        found = [rules.reason(*held.doubt)]
    if just_restored and refund.restored and not refund.cleared_by and not refund.paused:
        found.append(MAYBE_PAID_SINCE)
    return _CHECK_FIRST.fill(why=joined(found)) if found else None


def may_be_shown(refund: Refund, held: Balance) -> bool:
    """Whether the shop's figure has risen by just its amount, as it would if staff had paid it there.

    Any number of refunds may have been paid between a backup and its restore.
    """
    risen_minor = held.elsewhere_minor - refund.elsewhere_minor
    return risen_minor == refund.amount_minor or (refund.restored and risen_minor > refund.amount_minor)


def replaces(new: Refund, failed: Refund, left_minor: int) -> bool:
    """Whether a later request is for all that a failed one was. `left_minor` is what its order has left after it."""
    if new.items and failed.items:
        return all(new.items.get(key, 0) >= units for key, units in failed.items.items())
    return new.requested_minor == failed.amount_minor or new.requested_minor > failed.amount_minor > left_minor


def _stop(refund: Refund, held: Balance) -> Text | None:
    if refund.status == Status.FAILED:
        for other in held.refunds:
            later = other.held_minor and other.created_at > refund.created_at and not other.is_reissue
            if later and (other.items.keys() & refund.items.keys() or replaces(other, refund, held.refundable_minor)):
                return _ASKED_AGAIN.fill(id=other.id)
        return rechecking.stop(refund, held, _STANDING)
    why = rechecking.stop(refund, held)
    if why is None or why.code != "too_little_left":
        return why
    # Staff pay on the shop's platform, so what the shop shows as refunded may be this very payment.
    is_shown = may_be_shown(refund, held) or (held.doubt is not None and held.doubt.code == "payout_shown")
    paid_minor = sum(r.amount_minor for r in held.refunds if r.sent_at and r.held_minor)
    return None if is_shown and held.elsewhere_minor + paid_minor <= held.order.total_minor else why
