"""A list of refunds."""

from collections.abc import Sequence

from graph.commands.terminal import Terminal
from graph.domain.refund import Refund
from graph.domain.text import Text, joined, one_line
from graph.domain.wording import STATUS_LABELS, moment, summary


def refund_table(out: Terminal, refunds: Sequence[Refund], *, waiting: bool = False) -> None:
    first = Text("Thread") if waiting else Text("Refund")
    last = Text("Why it waits") if waiting else Text("Status")
    rows = [
        (
            refund.thread if waiting else refund.id,
            summary(refund),
            one_line(refund.goods, 40) if refund.items else "",
            moment(refund.created_at),
            joined([*filter(None, [refund.problem]), *refund.reasons]) if waiting else _status(refund),
        )
        for refund in refunds
    ]
    out.table([first, Text("Order and amount"), Text("Items"), Text.within("time", "Requested"), last], rows)


def _status(refund: Refund) -> Text:
    label = STATUS_LABELS[refund.status]
    return Text("{label}: {problem}", label=label, problem=refund.problem) if refund.problem else label
