"""The progress messages that staff see while a case runs."""

from graph.domain.balance import Balance
from graph.domain.order import MANUAL, STATUS_NAMES
from graph.domain.refund import Actor, Refund, Status
from graph.domain.text import Text, one_line, verbatim
from graph.domain.wording import STATUS_LABELS, event_label, summary


def describe_order(balance: Balance) -> Text:
    order = balance.order
    return Text(
        "Looked up {order_id}: {total}, {status}, {left} refundable",
        order_id=order.order_id,
        total=order.money(order.total_minor),
        status=STATUS_NAMES[order.status],
        left=order.money(balance.refundable_minor),
    )


def describe_call(tool_name: str, order_id: str) -> Text:
    return verbatim(f"{tool_name}({one_line(order_id, 60)})")


def describe_refusal(order_id: str) -> Text:
    return Text("A refund on {order_id} was refused", order_id=order_id).coded("refused")


def describe_verdict(tool_name: str, refund: Refund) -> Text:
    call = describe_call(tool_name, refund.order_id)
    verdict = Text("Within policy") if refund.automatic else STATUS_LABELS[refund.status]
    return Text("{call}: {amount}, {verdict:lower}", call=call, amount=refund.amount, verdict=verdict)


def describe_decision(refund: Refund, actor: Actor) -> Text:
    label = event_label("first_approval" if refund.status == Status.AWAITING_APPROVAL else refund.status)
    return Text("{label} ({name}): {amount}", label=label, name=actor.name, amount=refund.amount)


def describe_payment(refund: Refund) -> Text:
    if refund.gateway == MANUAL:
        return Text("Handing {what} to staff to pay", what=summary(refund))
    return Text("Paying {what}", what=summary(refund))
