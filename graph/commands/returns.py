"""`returns`: refunds that wait for their goods."""

from typing import Annotated

import typer

from graph.commands.item_flags import AcceptedItems, parse_accepted_items
from graph.commands.terminal import Json, Terminal, terminal
from graph.domain.refund import Refund, Status
from graph.domain.text import Text, one_line
from graph.domain.wording import STATUS_LABELS, day, format_line, ledger_line, summary

RefundId = Annotated[str, typer.Argument(metavar="ID", help="The refund's id, from `returns list`.")]
Message = Annotated[str | None, typer.Option("--message", "-m", help="A word to the customer, who reads it.")]
Reason = Annotated[str | None, typer.Option(help="Why, for the record. The customer does not see it.")]
Version = Annotated[int | None, typer.Option(help="Only if the refund is still in this version.")]


def list_returns(
    words: Annotated[str | None, typer.Argument(metavar="[NUMBER]", help="A tracking or order number.")] = None,
    as_json: Json = False,
) -> None:
    """List the refunds that wait for goods to come back, or find a parcel's."""
    with terminal(as_json) as out:
        from graph.queries.views import refund_json

        found = (
            out.desk.returns.find(words) if words else out.desk.inbox.queue(Status.AWAITING_RETURN, "", None).refunds
        )
        out.report([refund_json(refund, out.lang) for refund in found])
        if not found:
            out.say(Text("No return was found.") if words else Text("No goods are on their way back."))
            return
        headers = [
            Text("Refund"),
            Text("Order and amount"),
            Text("Items"),
            Text("Tracking number"),
            Text("Due"),
            Text("Status"),
        ]
        out.table(
            headers,
            [
                (
                    r.id,
                    summary(r),
                    _format_items(r),
                    r.tracking or "-",
                    day(r.return_by),
                    r.problem or STATUS_LABELS[r.status],
                )
                for r in found
            ],
        )


def received(
    refund_id: RefundId,
    amount: Annotated[str | None, typer.Option(help="Pay less than was set aside.")] = None,
    item: AcceptedItems = None,
    restock: Annotated[
        bool | None,
        typer.Option("--restock/--no-restock", help="Put it back in stock. Default: unless damaged or paid less for."),
    ] = None,
    message: Message = None,
    reason: Reason = None,
    version: Version = None,
    read: Annotated[
        str | None, typer.Option(metavar="MARK", help="You have read the customer's later messages.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Record that the goods have arrived, which pays the refund."""
    with terminal(as_json) as out:
        refund = out.desk.returns.receive(
            refund_id,
            by=out.actor,
            amount=amount,
            items=parse_accepted_items(item),
            restock=restock,
            message=message,
            reason=reason,
            version=version,
            read=read,
        )
        _report(out, refund)


def refused(
    refund_id: RefundId, message: Message = None, reason: Reason = None, version: Version = None, as_json: Json = False
) -> None:
    """Record that what came back earns no refund. This frees the money."""
    with terminal(as_json) as out:
        _report(out, out.desk.returns.refuse(refund_id, by=out.actor, message=message, reason=reason, version=version))


def track(
    refund_id: RefundId, number: Annotated[str, typer.Argument(help="The parcel's.")], as_json: Json = False
) -> None:
    """Record a return's tracking number."""
    with terminal(as_json) as out:
        _report(out, out.desk.returns.track(refund_id, number, by=out.actor))


def _format_items(refund: Refund) -> str:
    lines = [format_line(line, refund.currency) for line in refund.lines if line.accepted]
    return one_line(", ".join(lines), 500) or refund.goods


def _report(out: Terminal, refund: Refund) -> None:
    from graph.queries.views import refund_json

    out.report(refund_json(refund, out.lang))
    if refund.problem:
        out.say(refund.problem, color="yellow")
    out.system(ledger_line(refund, paid_now=True))
