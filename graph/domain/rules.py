"""The one list of rules. A new rule is one entry in `RULES`.

A rule that finds something gives a reason: its code, and the parameters of its sentence. What follows from that
depends on the stage at which it is asked.
"""

from collections.abc import Callable, Collection, Mapping
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from graph.domain.balance import Balance
from graph.domain.facts import Facts
from graph.domain.order import NOT_REFUNDABLE, STATUS_NAMES
from graph.domain.policy import Policy
from graph.domain.reasons import SHOWN_BY_A_PHOTO
from graph.domain.refund import BEFORE_STAFF, OPEN, Refund, Status
from graph.domain.text import Text

Found = Mapping[str, object] | bool | None
"""The parameters of the rule's sentence, True if it has none, and anything false if the rule has no objection."""


class Stage(Enum):
    REQUEST = auto()
    """It is refused."""
    JUDGEMENT = auto()
    """At the gate or a confirmation, it waits for a reviewer. Just before an automatic one is sent, it pauses."""
    APPROVAL = auto()
    """It needs a second reviewer."""
    NEWS = auto()
    """From the request until the money moves: a reviewer must see it, and it stops a payment approved without it."""
    PAYMENT = auto()
    """From the request until the money moves: it cannot be confirmed, approved, sent or paid by hand."""


class Cause(NamedTuple):
    """How the summary of an import counts the orders that a rule applies to."""

    code: str
    label: Text
    setting: str | None = None
    """The key of the policy file that decides it."""


class Rule(NamedTuple):
    code: str
    sentence: Text
    check: Callable[[Facts], Found] = lambda facts: None
    """A rule with none is found by reading the message, and comes with the request."""
    stages: tuple[Stage, ...] = (Stage.JUDGEMENT,)
    cause: Cause | None = None
    of_policy: bool = False
    """Whether another policy could decide otherwise, which `policy simulate` needs to know."""


_REQUEST, _NEWS, _PAYMENT = (Stage.REQUEST,), (Stage.NEWS,), (Stage.PAYMENT,)
_NOTHING_LEFT = Cause("nothing_left", Text("nothing left to refund"))
_THRESHOLD = Cause("threshold", Text("at or over the threshold"), "automatic_below")
_SKU = Cause("sku", Text("an item that is never automatic, or has no SKU"), "never_automatic_skus")
_RISK = Cause("risk", Text("a gift card, a high-risk order or a listed customer"))
_DOUBT = Cause("doubt", Text("earlier refunds that a person must check"))


def _on_the_balance(code: str, sentence: Text) -> Rule:
    def check(facts: Facts) -> Found:
        doubt = facts.held.doubt
        return doubt is not None and doubt.code == code and (doubt.figures or True)

    return Rule(code, sentence, check, cause=_DOUBT)


RULES = (
    # Refusals
    Rule(
        "not_refundable",
        Text("Order {order_id} is {status}, so it cannot be refunded."),
        lambda f: (
            f.order.status in NOT_REFUNDABLE and {"order_id": f.order.order_id, "status": STATUS_NAMES[f.order.status]}
        ),
        _REQUEST,
        Cause("not_refundable", Text("unpaid, disputed or of unknown status")),
    ),
    Rule(
        "already_waiting",
        Text("Order {order_id} already has a request waiting, and nothing more to refund."),
        lambda f: not f.held.refundable_minor and f.has_earlier(OPEN) and {"order_id": f.order.order_id},
        _REQUEST,
        _NOTHING_LEFT,
    ),
    Rule(
        "nothing_left",
        Text("Order {order_id} has nothing left to refund."),
        lambda f: not f.held.refundable_minor and {"order_id": f.order.order_id},
        _REQUEST,
        _NOTHING_LEFT,
    ),
    # From the message
    Rule("unsure", Text("The message was not understood for certain. Check that it asks for this refund.")),
    Rule(  # only requests stored by formats 0001 and 0002 have it
        "part_unknown",
        Text(
            "The message does not say clearly which items or how much. This is all that is left, so lower it if less "
            "is due."
        ),
    ),
    Rule(
        "reason_unknown",
        Text("The customer's reason is not known. Check whether the goods arrived, and should come back."),
    ),
    Rule("escalated", Text("The model asked for a person to decide.")),
    Rule("again", Text("The order already has a refund, and this message may only repeat or chase that request.")),
    Rule("wrote_again", Text("The customer wrote again before this was read.")),
    Rule("left_over", Text("The amount or items are those of the request before, and may have been sent by mistake.")),
    # Under any policy
    Rule(
        "free_amount",
        Text("The amount is neither the whole balance nor the price of named items."),
        lambda f: f.is_free_amount,
    ),
    Rule(
        "overruled_before",
        Text("A reviewer rejected or lowered an earlier refund on this order."),
        lambda f: (
            bool(f.held.refunds)
            and any(r.status == Status.REJECTED or r.amount_minor < r.requested_minor for r in f.held.refunds)
        ),
        cause=_DOUBT,
    ),
    Rule(
        "rest_of_undecided",
        Text("Another request on this order is still undecided."),
        # The only offers on the order are this request's other lines, which are confirmed together with it.
        lambda f: f.has_earlier(BEFORE_STAFF) and (not f.items or f.carries_shipping),
        cause=_DOUBT,
    ),
    Rule(
        "failed_before",
        Text("An earlier refund on this order failed."),
        lambda f: f.has_earlier((Status.FAILED,)),
        cause=_DOUBT,
    ),
    Rule(
        "maybe_covered",
        Text("An earlier refund named no items, so it may already cover these."),
        lambda f: bool(
            f.items and (f.held.elsewhere_minor or any(r.held_minor and not r.items for r in f.held.refunds))
        ),
    ),
    Rule(
        "not_received",
        Text("The customer says that it was not received, and the order shows as delivered."),
        lambda f: f.reason_code == "not_received" and f.order.status == "delivered",
    ),
    Rule(
        "gift_card", Text("It includes a gift card, which may have been spent."), lambda f: f.has_gift_card, cause=_RISK
    ),
    Rule(
        "high_risk",
        Text("The platform marks this order as high-risk."),
        lambda f: f.order.high_risk,
        (Stage.JUDGEMENT, Stage.NEWS),
        _RISK,
    ),
    Rule("test_order", Text("It is a test order, so no real money was paid for it."), lambda f: f.order.is_test),
    Rule(
        "with_staff",
        Text("The customer is talking to staff, who may have offered something else."),
        lambda f: f.spent.with_staff,
    ),
    Rule(
        "reason_changed",
        Text(
            "An earlier request for these goods had to wait or come back. It was dropped, and the reason has changed."
        ),
        lambda f: f.changed_its_reason,
    ),
    Rule(
        "escalated_before",
        Text("An earlier request on this order was meant for a person, and ended before one decided it."),
        lambda f: f.spent.escalated,
    ),
    Rule(
        "lines_changed",
        Text("The order's lines have changed since an earlier refund, which may have been for these items."),
        lambda f: bool(f.items) and f.lost_track_of_items,
    ),
    Rule(
        "share_range",
        Text(
            "The shop does not say which items a discount came off, so these cost between {least} and {most}. "
            "Check the order, and lower the amount to what was paid."
        ),
        lambda f: (
            (share := f.order.unplaced_minor > 0 and f.share)
            and share.least_minor < share.most_minor
            and {"least": f.order.money(share.least_minor), "most": f.order.money(share.most_minor)}
        ),
        (Stage.JUDGEMENT, Stage.NEWS),
    ),
    Rule(
        "amount_unknown",
        Text("Up to {most} may have gone back already, by a refund or dispute of unknown amount. Check what is left."),
        lambda f: f.order.unknown_minor > 0 and {"most": f.order.money(f.order.unknown_minor)},
        (Stage.JUDGEMENT, Stage.NEWS),
        _DOUBT,
    ),
    Rule(
        "total_rose",
        Text("An earlier file gave this order's total as {before}. Check that {now} was really paid."),
        lambda f: (
            (lowest := f.order.lowest_total_minor) is not None
            and f.running_minor > lowest
            and {"before": f.order.money(lowest), "now": f.order.money(f.order.total_minor)}
        ),
        (Stage.JUDGEMENT, Stage.NEWS),
        _DOUBT,
    ),
    _on_the_balance(
        "payout_shown",
        Text(
            "The shop reports {theirs} refunded, which fits a payout that is not recorded. If it was paid, record it."
        ),
    ),
    _on_the_balance(
        "other_currency",
        Text(
            "This order has refunds in another currency, so nothing more is refunded. Import it again in that currency."
        ),
    ),
    _on_the_balance(
        "figures_differ",
        Text(
            "The shop reports {theirs} refunded; the ledger has {mine} refunded here and {before} before that. "
            "Check which is right."
        ),
    ),
    _on_the_balance(
        "figure_fell",
        Text(
            "The shop now shows {now} refunded, but {before} was known before, and still counts. If that was wrong, "
            "say so with `refund-graph orders correct`."
        ),
    ),
    # The policy's
    Rule(
        "stop_switch",
        Text("Automatic refunds are switched off."),
        lambda f: not f.policy.automatic,
        cause=Cause("stop_switch", Text("automatic refunds are switched off"), "automatic"),
        of_policy=True,
    ),
    Rule(
        "untrusted_model",
        Text("The model {name} read this message, and is not a trusted model. Check that it asks for this refund."),
        lambda f: (
            (name := f.refund and f.refund.model_name) is not None
            and name not in f.policy.trusted_models
            and {"name": name}
        ),
        of_policy=True,
    ),
    Rule(
        "restored",
        Text("The store was restored from a backup, so this order may have been refunded since. Check first."),
        lambda f: not f.spent.trusted,
        of_policy=True,
    ),
    Rule(
        "status",
        Text("The order is {status}, a status that is not refunded automatically."),
        lambda f: f.order.status not in f.policy.automatic_statuses and {"status": STATUS_NAMES[f.order.status]},
        cause=Cause("status", Text("a status that waits"), "automatic_statuses"),
        of_policy=True,
    ),
    Rule(
        "window",
        Text("The order is more than {days} days old."),
        lambda f: f.age_days > f.policy.window_days and {"days": f.policy.window_days},
        cause=Cause("window", Text("too old"), "window_days"),
        of_policy=True,
    ),
    Rule(
        "sku",
        Text("{barred} is never refunded automatically."),
        lambda f: f.barred_skus != "" and {"barred": f.barred_skus},
        cause=_SKU,
        of_policy=True,
    ),
    Rule(
        "sku_unknown",
        Text("Some SKUs are never refunded automatically, and these goods have none to check."),
        lambda f: bool(f.policy.never_automatic_skus) and "" in f.skus,
        cause=_SKU,
        of_policy=True,
    ),
    Rule(
        "listed_customer",
        Text("This customer's refunds are never automatic."),
        lambda f: f.order.customer in f.policy.never_automatic_customers,
        cause=_RISK,
        of_policy=True,
    ),
    Rule(
        "no_return_address",
        Text(
            "The goods should come back first, and the policy has no return address. Tell the customer where to send "
            "them, and approve once they have arrived."
        ),
        lambda f: f.must_come_back and not f.policy.returns.address,
        of_policy=True,
    ),
    Rule(
        "nothing_to_return",
        Text("The goods should come back first, and may not have reached the customer. Approving pays at once."),
        lambda f: f.must_come_back and bool(f.policy.returns.address) and not f.return_address,
        of_policy=True,
    ),
    Rule(
        "photo",
        Text("Damaged or wrong goods from {limit} need a photo and a person."),
        lambda f: (
            f.reason_code in SHOWN_BY_A_PHOTO
            and f.limits is not None
            and f.limits.photo_from_minor is not None
            and f.running_minor >= f.limits.photo_from_minor
            and {"limit": f.order.money(f.limits.photo_from_minor)}
        ),
        of_policy=True,
    ),
    Rule(
        "currency",
        Text("The policy sets no limits for {currency}."),
        lambda f: f.limits is None and {"currency": f.order.currency},
        cause=Cause("currency", Text("a currency with no limits"), "limits"),
        of_policy=True,
    ),
    Rule(
        "threshold",
        Text("Refunds on this order would total {running}; only totals below {limit} are automatic."),
        lambda f: (
            f.limits is not None
            and f.running_minor >= f.limits.automatic_below_minor
            and {"running": f.order.money(f.running_minor), "limit": f.order.money(f.limits.automatic_below_minor)}
        ),
        cause=_THRESHOLD,
        of_policy=True,
    ),
    Rule(
        "customer_cap",
        Text("This customer's automatic refunds would pass {limit} in 30 days."),
        lambda f: (
            f.limits is not None
            and f.order.customer is not None
            and f.spent.customer_minor + f.amount_minor > f.limits.customer_30_days_minor
            and {"limit": f.order.money(f.limits.customer_30_days_minor)}
        ),
        of_policy=True,
    ),
    Rule(
        "daily_budget",
        Text("Today's automatic refunds would pass {limit}."),
        lambda f: (
            f.limits is not None
            and f.spent.today_minor + f.amount_minor > f.limits.daily_budget_minor
            and {"limit": f.order.money(f.limits.daily_budget_minor)}
        ),
        of_policy=True,
    ),
    Rule(
        "two_approvers",
        Text("This amount needs two approvers."),
        # By the running total, so that splitting a refund does not avoid the second person.
        lambda f: (
            f.limits is not None
            and f.limits.two_approvers_from_minor is not None
            and f.running_minor >= f.limits.two_approvers_from_minor
        ),
        (Stage.JUDGEMENT, Stage.APPROVAL),
        _THRESHOLD,
        of_policy=True,
    ),
    # What has changed since the request
    Rule(
        "refunded_elsewhere",
        Text("The order was refunded elsewhere ({now} in all, against {then} when requested)."),
        lambda f: (
            f.refund is not None
            and f.refunded_elsewhere_since(f.refund)
            and {"now": f.order.money(f.order.most_reported_minor), "then": f.order.money(f.refund.reported_minor)}
        ),
        _NEWS,
    ),
    Rule(
        "items_gone",
        Text("These items are no longer on the order, or have been refunded since."),
        lambda f: f.items_are_gone,
        _NEWS,
    ),
    Rule(
        "share_fell",
        Text("These items now come to {share}."),
        lambda f: (
            (share := not f.is_free_amount and f.share)
            and share.most_minor + f.rounding_minor < f.amount_minor
            and {"share": f.order.money(share.most_minor)}
        ),
        _NEWS,
    ),
    Rule(
        "currency_changed",
        Text("The order's currency has changed."),
        lambda f: f.refund is not None and f.refund.currency != f.order.currency,
        _PAYMENT,
    ),
    Rule(
        "owner_changed",
        Text("The order now belongs to another customer."),
        lambda f: f.refund is not None and f.refund.customer not in (None, f.order.customer),
        _PAYMENT,
    ),
    Rule(
        "status_changed",
        Text("The order is now {status}."),
        lambda f: f.order.status in NOT_REFUNDABLE and {"status": STATUS_NAMES[f.order.status]},
        _PAYMENT,
    ),
    Rule(
        "too_little_left",
        Text("The order now has only {left} left."),
        lambda f: f.amount_minor > f.held.refundable_minor and {"left": f.order.money(f.held.refundable_minor)},
        _PAYMENT,
    ),
)

BY_CODE = {rule.code: rule for rule in RULES}


def reason(code: str, found: Found = True) -> Text:
    return BY_CODE[code].sentence.fill(**(found if isinstance(found, Mapping) else {})).coded(code)


def reasons(stage: Stage, facts: Facts) -> list[Text]:
    return [reason(rule.code, found) for rule in _at(stage) if (found := rule.check(facts))]


def is_doubt(found: Text) -> bool:
    """Whether a reason would hold under any policy."""
    return found.code not in BY_CODE or not BY_CODE[found.code].of_policy


def is_news(found: Text) -> bool:
    return found.code in BY_CODE and Stage.NEWS in BY_CODE[found.code].stages


def doubt_about(held: Balance) -> Text | None:
    if held.doubt:
        return reason(held.doubt.code, held.doubt.figures)
    unsure = held.order.unknown_minor
    return reason("amount_unknown", {"most": held.order.money(unsure)}) if unsure else None


def needs_two(policy: Policy, refund: Refund) -> bool:
    return bool(reasons(Stage.APPROVAL, Facts.as_requested(policy, refund)))


def causes(facts: Facts) -> Collection[str]:
    """The codes of why a request would not be automatic, budgets aside. An import asks this a million times."""
    for cause, check in _with_causes(Stage.REQUEST):
        if check(facts):
            return (cause,)
    return {cause: None for cause, check in _with_causes(Stage.JUDGEMENT) if check(facts)}


@cache
def _at(stage: Stage) -> list[Rule]:
    return [rule for rule in RULES if stage in rule.stages]


@cache
def _with_causes(stage: Stage) -> list[tuple[str, Callable[[Facts], Found]]]:
    return [(rule.cause.code, rule.check) for rule in _at(stage) if rule.cause]
