"""A refund that waits, as its reviewer sees it."""

from graph.commands.terminal import Terminal
from graph.domain.order import STATUS_NAMES
from graph.domain.reasons import REASON_LABELS
from graph.domain.refund import Refund
from graph.domain.refund_lines import get_extra_minor, get_lines
from graph.domain.text import Text, one_line
from graph.domain.wording import format_line, summary

_AFTER_A_RETURN = Text("If you approve, it is paid once the goods are back.")


def review_card(out: Terminal, refund: Refund) -> str | None:
    """All that a reviewer needs in order to decide. Returns the mark of any unread messages that it showed."""
    from rich.cells import cell_len

    order, unread = out.desk.inbox.order_and_unread(refund)
    status, total, earlier = (
        STATUS_NAMES[order.status],
        order.money(order.total_minor),
        order.money(refund.earlier_minor),
    )
    refund_lines = get_lines(refund, order)
    lines = [format_line(line, refund.currency) for line in refund_lines if line.accepted]
    if extra_minor := get_extra_minor(refund, refund_lines):
        lines.append(f"{out.words(Text('Shipping and other charges'))} ({order.money(extra_minor)})")
    items = one_line(", ".join(lines), 500)
    rows: list[tuple[Text, Text | str]] = [
        (Text.within("card", "Refund"), summary(refund)),
        (
            Text.within("card", "Order"),
            Text(
                "{total} paid, {status}, {earlier} refunded or reserved before",
                total=total,
                status=status,
                earlier=earlier,
            ),
        ),
        (Text.within("card", "Items"), items or refund.goods),
        (Text.within("card", "Reason"), REASON_LABELS.get(refund.reason_code or "", "")),
        (Text.within("card", "Photos"), str(refund.photos or "")),
        (Text.within("card", "Return"), _AFTER_A_RETURN if refund.return_address else ""),
        (Text.within("card", "Note"), one_line(order.note or "", 500)),
        (Text.within("card", "Customer"), refund.words and f"“{one_line(refund.words, 8000)}”"),
        *((Text.within("card", "Unread"), f"“{one_line(said, 8000)}”") for said in (unread.messages if unread else ())),
        *((Text.within("card", "Why"), reason) for reason in refund.reasons),
        (Text.within("card", "Warning"), refund.problem or ""),
        (Text.within("card", "Approved"), refund.first_approver or ""),
    ]
    out.say()
    out.say(Text("Approval needed"), color="yellow", bold=True)
    shown = [(out.words(label), out.words(value)) for label, value in rows if value]
    width = max(8, *(cell_len(label) for label, _ in shown))
    for name, words in shown:
        out.say(f"  {name}{' ' * (width - cell_len(name))}  {words}")
    out.say()
    return unread.mark if unread else None
