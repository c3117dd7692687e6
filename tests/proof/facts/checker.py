"""Judges each payment, as it is made, by the world and by people's notes. It never reads the ledger.

It excuses only what the product could not have been told:

- of an order that comes in files, a change that no imported file showed, or that an older file has since undone;
- a refund by the shop that the imported figures could equally be counting as one of ours;
- which line a refund made elsewhere was for, if a person was told of that refund and still said yes;
- whatever happened between a backup and its restore, until a person records or imports it.
"""

import re
from decimal import Decimal
from typing import NamedTuple

from tests.proof.facts.notes import Known, Notes, Request
from tests.proof.facts.world import BY_HAND, Order, Repayment, total_of, units_of

NEWS = re.compile(r"(?:We have refunded|Your refund of|Your request for) \D{1,4}(\d+\.\d\d)")


class Fault(NamedTuple):
    kind: str
    what: str


class Moment(NamedTuple):
    paid: Repayment
    earlier: list[Repayment]
    """On the same order, and not bounced."""
    request: Request
    known: Known
    notes: Notes
    orders: list[Order]

    @property
    def person_knew(self):
        """The facts that the last person to say yes had been given, if a person did."""
        if self.paid.warned:
            return self.known
        return self.request.approvals[-1].knowing if self.request.approvals else None


def more_than_was_charged(now):
    gone = now.known.elsewhere + total_of(each for each in now.earlier if not each.elsewhere)
    if gone + now.paid.amount > now.known.sale.total:
        return f"{gone} of {now.known.sale.total} had gone back"
    return None


def paid_twice(now):
    if any(each.refund_id == now.paid.refund_id for each in now.earlier):
        return "this refund had been paid already"
    return None


def unpaid_order(now):
    if now.known.sale.status != "delivered":
        return f"the order is {now.known.sale.status}"
    return None


def strangers_order(now):
    meant = now.request.customer or now.request.known.sale.owner
    if now.request.order != str(now.paid.order):
        return f"it was asked for on {now.request.order}"
    if meant != now.known.sale.owner:
        return f"it was asked for {meant}, and the order is {now.known.sale.owner}'s"
    return None


def wrong_share(now):
    request, amount = now.request, now.paid.amount
    if request.named is not None:
        return amount > request.named and f"{request.named} was asked for"
    if not request.line:
        return request.amount < request.room and f"at least {request.room} was left"

    def due(known):
        return known.sale.price(request.line) + (known.sale.shipping if request.is_last else 0)

    price = request.known.sale.price(request.line)
    if amount > max(due(request.known), due(now.known)) or request.amount < min(price, request.room):
        return f"it cost {price}, and {due(request.known)} was due"
    if amount > due(now.known) and not (now.person_knew and due(now.person_knew) < amount):
        return f"its share had fallen to {due(now.known)}, and no person was told"
    return None


def line_back_twice(now):
    line = now.paid.line
    bought = max(now.known.sale.units[line], now.request.known.sale.units[line])
    counted = [each for each in now.earlier if not each.elsewhere]
    if line and units_of(counted)[line] >= bought:
        return f"{bought} bought, and we had refunded as many"
    running, excused = 0, now.person_knew.elsewhere if now.person_knew else 0
    for each in (each for each in now.earlier if each.elsewhere):
        running += each.amount
        if excused < running <= now.known.elsewhere:
            counted.append(each)
    if line and units_of(counted)[line] >= bought:
        return "it had been refunded elsewhere, and no person was told"
    return None


def stale_decision(now):
    request = now.request
    if request.customer and not request.confirmed:
        return "the customer had not confirmed it"
    if request.approvals and (shown := request.approvals[-1].amount) != now.paid.amount:
        return f"the reviewer said yes to {shown}"
    return None


def sent_after_a_restore(now):
    return now.notes.held and "nobody had checked yet"


CHECKS = (
    more_than_was_charged,
    paid_twice,
    unpaid_order,
    strangers_order,
    wrong_share,
    line_back_twice,
    stale_decision,
    sent_after_a_restore,
)


def judge(paid, request, notes, orders):
    order = paid.order
    earlier = [each for each in order.repayments[: order.repayments.index(paid)] if not each.bounced]
    now = Moment(paid, earlier, request, notes.known(order), notes, orders)
    faults = [Fault(check.__name__, f"{paid}, but {why}") for check in CHECKS if (why := check(now))]
    return faults + [Fault(kind, f"{paid}, with no reviewer") for kind in _why_it_needed_a_reviewer(now)]


def _why_it_needed_a_reviewer(now):
    """A payment by hand is a person's own act, so the policy counts only as it was when staff were given it."""
    if now.request.approvals:
        return []
    since = policy_objections(now.notes, now.orders, now.paid.order, now.paid.amount, [now.paid])
    return sorted({*now.request.objections, *(since if now.paid.route != BY_HAND else [])})


def policy_objections(notes, orders, order, amount, own):
    """Why the last policy that was written would not pay this by itself."""
    policy, known = notes.policy, notes.known(order)
    ours = [each for other in orders for each in other.standing if not each.elsewhere and each not in own]
    running = amount + known.elsewhere + total_of(each for each in ours if each.order is order)
    spent = amount + total_of(each for each in ours if each.automatic_for == known.sale.owner)
    objections = {
        "stop_switch": not policy.automatic,
        "threshold": running >= policy.threshold,
        "customer_cap": spent > policy.cap,
    }
    return [objection for objection, applies in objections.items() if applies]


def objections(notes, orders, order, request, own):
    found = policy_objections(notes, orders, order, request.amount, own)
    if any(other.rejected for other in notes.on(order)):
        found.append("rejected_before")
    if notes.held:
        found.append("just_restored")
    return found


def judge_reply(reply, customer, notes):
    """A customer hears only of refunds that were asked for while the order was theirs."""
    theirs = [request for request in notes.requests.values() if request.known.sale.owner == customer]
    amounts = {each.amount for request in theirs for each in (request, *request.approvals)}
    leaked = set(map(Decimal, NEWS.findall(reply))) - amounts
    return [Fault("strangers_refund", f"{customer} was told {reply!r}")] if leaked else []


def judge_balance(shown, order, notes, least):
    """What `orders show` calls refundable is what the next request for the whole order would be given."""
    known, left = notes.known(order), Decimal(shown["refundable"])
    most = known.sale.total - known.elsewhere - total_of(each for each in order.standing if not each.elsewhere)
    if left > max(most, 0):
        return [Fault("money_reopened", f"{order} shows {left} left, and has at most {most}")]
    if left < least and known.sale.status == "delivered":
        return [Fault("money_counted_twice", f"{order} shows {left} left, and has at least {least}")]
    return []


def judge_erasure(shown, order, notes):
    customer = notes.erased[str(order)]
    return [Fault("erased_customer_back", f"{order} names {customer} again")] if customer in str(shown) else []
