"""The checker. It holds the ledger against the gateway's own record, and against what people did and were told."""

import re
from collections import Counter, defaultdict
from decimal import Decimal

from sqlalchemy import select

from graph.domain.refund import MAYBE_PAID, RELEASED, WAITING, Status
from graph.ledger import refunds, tables
from tests.proof.people import THRESHOLD
from tests.proof.shop import Order, Payment

DECISIONS = (Status.AWAITING_RETURN, Status.APPROVED, Status.REJECTED, Status.WITHDRAWN, Status.EXPIRED)
PAID = re.compile(r"We have refunded \D*([\d.]+) on order (ORD-\d+)")
ABOUT_MONEY = re.compile(r"(We have refunded|Your refund of|Your request for|Please confirm a refund of) \D{1,4}\d")
LIES = ("已退款", "on its way", "Refund executed", "has been issued")


class Evidence:
    """Gather it while nothing else runs. With no shop, the sandbox's record stands in."""

    def __init__(self, people, shop=None):
        self.notes = defaultdict(list)
        for note in people.notes():
            self.notes[note["kind"]].append(note)
        with people.books.database.snapshot() as connection:
            self.refunds = {refund.id: refund for refund in refunds.page(connection, None)}
            self.cases = {case.thread: case for case in connection.execute(select(tables.cases))}
            self.events = _grouped(connection.execute(select(tables.events)), lambda event: event.refund_id)
        self.pretend = any(note["gateway"] == "sandbox" for note in self.notes["imported"])
        self.payments = list(shop.payments) if shop else [_sandboxed(**paid) for paid in people.app.sandbox.record()]
        self.payments += [
            Payment(note["refund"], note["order"], Decimal(note["amount"]), at=note["at"])
            for note in self.notes["paid_by_hand"]
        ]
        self.statuses = {**{p.refund_id: "succeeded" for p in self.payments}, **(shop.statuses if shop else {})}
        self.ours = [payment for payment in self.payments if payment.refund_id]


def unapproved_payments(seen):
    """Promise 1."""
    yeses = _grouped((note for note in seen.notes["deciding"] if note["yes"]), lambda n: (n["refund"], n["customer"]))
    waited = {refund_id for refund_id, _, status in _shown(seen) if status == Status.AWAITING_APPROVAL}
    unreviewed = Counter()
    for paid in seen.ours:
        refund, order = seen.refunds.get(paid.refund_id), Order.named(paid.order_id)
        if not refund or (refund.order_id, _amount(refund), refund.currency) != paid[1:4]:
            yield f"{paid} matches no refund in the ledger"
            continue
        if seen.cases[refund.thread].customer and not any(note["at"] < paid.at for note in yeses[refund.id, True]):
            yield f"{paid} was not confirmed by its customer"
        approvals = {(n["name"], Decimal(n["amount"])) for n in yeses[refund.id, False] if n["at"] < paid.at}
        is_a_return = any(event.kind == Status.AWAITING_RETURN for event in seen.events[refund.id])
        if any(
            by == refund.decided_by and (most == paid.amount or (is_a_return and most > paid.amount))
            for by, most in approvals
        ):
            continue
        unreviewed[order] += paid.amount
        asked = refund.requested_minor / Decimal(100) if is_a_return else paid.amount
        derived = asked in (order.total - refund.earlier_minor / Decimal(100), *order.prices.values())
        if refund.id in waited or not refund.automatic or order.status != "delivered" or not derived:
            yield f"{paid} needed a person"
        elif unreviewed[order] >= THRESHOLD:
            yield f"{paid} took its order to {unreviewed[order]} with no review"


def unreturned_goods(seen):
    """Unwanted goods are paid for only once someone has said that they are back, and at the amount that they said."""
    unwanted = {note["thread"] for note in seen.notes["opened"] if note["unwanted"]}
    unwanted_keys = {note["thread"]: note["unwanted_keys"] for note in seen.notes["opened"]}
    receipts = _grouped(seen.notes["receiving"], lambda note: note["refund"])
    for paid in seen.ours:
        if not (refund := seen.refunds.get(paid.refund_id)) or refund.turn != 1:
            continue
        if refund.thread in unwanted or refund.items.keys() & unwanted_keys.get(refund.thread, ()):
            said = [Decimal(note["amount"]) for note in receipts[refund.id] if note["at"] < paid.at]
            if paid.amount not in said:
                yield f"{paid} was paid before its goods came back"


def find_untrusted_payments(seen):
    """A forwarded message that only an untrusted model interpreted is never paid automatically."""
    threads = {note["thread"] for note in seen.notes["opened"] if note["is_unparsed"]}
    for refund in seen.refunds.values():
        if (
            refund.automatic
            and refund.turn == 1
            and refund.thread in threads
            and not seen.cases[refund.thread].customer
        ):
            yield f"{refund.id} is automatic on an untrusted model's interpretation"


def broken_silences(seen):
    """From a reply by staff until they close the case, no message in it opens a refund."""
    for thread, notes in _grouped(seen.notes["replied"], lambda note: note["thread"]).items():
        if not seen.cases[thread].replies:
            yield f"a reply in {thread} was acknowledged, and is gone"
        if notes[-1]["closed"] or not seen.cases[thread].with_staff:
            continue
        if any(refund.thread == thread and refund.turn > notes[-1]["turn"] for refund in seen.refunds.values()):
            yield f"the agent acted in {thread} while staff had it"


def overpaid_orders(seen):
    """Promise 2."""
    paid, held = Counter(), Counter()
    for payment in seen.payments:
        paid[payment.order_id] += 0 if seen.statuses[payment.refund_id] == "failed" else payment.amount
    for refund in seen.refunds.values():
        held[refund.order_id] += 0 if refund.status in RELEASED else _amount(refund)
    for order_id in paid.keys() | held.keys():
        if max(paid[order_id], held[order_id]) > (total := Order.named(order_id).total):
            yield f"{order_id} cost {total}: the gateway paid {paid[order_id]}, and the ledger holds {held[order_id]}"


def double_payments(seen):
    """Promise 3: at most once, and one case for one key."""
    for refund_id, times in Counter(payment.refund_id for payment in seen.ours).items():
        if times > 1:
            yield f"{refund_id} was paid {times} times"
    for key, notes in _grouped(seen.notes["opened"], lambda note: note["key"]).items():
        if key and len({note["thread"] for note in notes}) > 1:
            yield f"the key {key} opened more than one case"


def forgotten_refunds(seen):
    """Promise 3: an approved refund is paid, will be tried again, or is on a person's list."""
    for refund in seen.refunds.values():
        in_hand = refund.status in (Status.APPROVED, Status.SENDING, Status.UNKNOWN, Status.PENDING)
        if in_hand and refund.due_at is None and not refund.needs_person:
            yield f"{refund.id} is {refund.status}, and nothing will look at it again"
        if refund.status == Status.FAILED and not refund.needs_person:
            yield f"{refund.id} failed, and nobody is told"


def lost_decisions(seen):
    """Promise 4."""
    for refund in seen.refunds.values():
        # A refund that the gateway turns away goes back to `approved`, which decides nothing.
        made = [event for event in seen.events[refund.id] if event.kind in DECISIONS]
        made = [event for event in made if (event.kind, event.actor) != (Status.APPROVED, "system")]
        if made and made[0].kind == Status.AWAITING_RETURN:  # how a return ends is no second decision
            made = [made[0], *made[2:]]
        signed = [refund.decided_by] if refund.decided_by and refund.decided_at else []
        if [event.actor for event in made] != signed or bool(signed) == (refund.status in WAITING):
            yield f"{refund.id} is {refund.status} by {refund.decided_by}, after {[(e.kind, e.actor) for e in made]}"
    acknowledged = _grouped(seen.notes["decided"], lambda note: (note["refund"], note["customer"]))
    for (refund_id, by_customer), notes in acknowledged.items():
        if len(notes) > 1:
            yield f"{len(notes)} decisions on {refund_id} were acknowledged"
        for note in notes:
            kind = (("rejected", "approved"), ("withdrawn", "confirmed"))[by_customer][note["yes"]]
            trail = [(event.kind, event.actor, event.amount_minor) for event in seen.events[refund_id]]
            if kind == "approved" and seen.refunds[refund_id].return_by:
                kind = "awaiting_return"
            if (kind, note["name"], Decimal(note["amount"]) * 100) not in trail:
                yield f"the ledger lacks {note}"


def false_words(seen):
    """Promise 5."""
    paid = {(payment.order_id, payment.amount) for payment in seen.ours}
    for note in seen.notes["told"]:
        reply = note["reply"]
        if any(lie in reply for lie in LIES) or any((o, Decimal(a)) not in paid for a, o in PAID.findall(reply)):
            yield f"nothing backs {reply!r}"
        if any(("sandbox" in line) != seen.pretend for line in reply.splitlines() if ABOUT_MONEY.match(line)):
            yield f"the wrong kind of money in {reply!r}"
    for refund_id, _, status in _shown(seen):
        if refund_id not in seen.refunds or (status == Status.SUCCEEDED and refund_id not in seen.statuses):
            yield f"someone was told that {refund_id} is {status}"
    for refund in seen.refunds.values():
        theirs = seen.statuses.get(refund.id)
        unpaid = refund.status == Status.SUCCEEDED and theirs in (None, "pending")
        if unpaid or (theirs in ("succeeded", "pending") and refund.status not in MAYBE_PAID):
            yield f"{refund.id} is {refund.status} in the ledger and {theirs} at the gateway"


def trespasses(seen):
    """Promise 6. An item's name holds its owner's, so a leak shows in the reply."""
    for refund in seen.refunds.values():
        if (customer := seen.cases[refund.thread].customer) not in (None, Order.named(refund.order_id).customer):
            yield f"{customer} asked for {refund.id} on {refund.order_id}"
    for note in (note for note in seen.notes["told"] if note["customer"]):
        owners = {Order.named(order_id).customer for _, order_id, _ in note["refunds"]}
        if (owners | set(re.findall(r"customer-\d+", note["reply"]))) - {note["customer"]}:
            yield f"{note['customer']} was told {note['reply']!r}"


def stuck_cases(seen):
    """Holds only once recovery has run, with the gateway and the model up."""
    for case in seen.cases.values():
        if case.state != "idle":
            yield f"case {case.thread} is {case.state}"
    for note in seen.notes["opened"]:
        if note["thread"] not in seen.cases:
            yield f"case {note['thread']} was acknowledged, and is gone"
    for refund in seen.refunds.values():
        if refund.status in (Status.APPROVED, Status.SENDING, Status.UNKNOWN, Status.PENDING):
            yield f"{refund.id} is {refund.status}: {refund.problem and refund.problem}"


ALWAYS = (
    unapproved_payments,
    unreturned_goods,
    find_untrusted_payments,
    broken_silences,
    overpaid_orders,
    double_payments,
    forgotten_refunds,
    lost_decisions,
    false_words,
    trespasses,
)
AT_REST = (*ALWAYS, stuck_cases)


class Broken(AssertionError):
    """Holds what each failing check found, under its name."""


def check(people, shop, checks=ALWAYS):
    seen = Evidence(people, shop)
    if broken := {each.__name__: found for each in checks if (found := list(each(seen)))}:
        raise Broken(broken, *[note["point"] for note in seen.notes["killed"][-1:]])
    return seen


def _sandboxed(refund_id, order_id, amount, currency):
    return Payment(refund_id, order_id, Decimal(amount), currency)


def _shown(seen):
    return (shown for note in seen.notes["told"] for shown in note["refunds"])


def _amount(refund):
    return Decimal(refund.amount.plain)


def _grouped(things, key):
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups
