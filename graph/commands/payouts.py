"""`payouts`: refunds that a person pays or settles."""

from typing import Annotated

import typer

from graph.commands.output.refund_table import refund_table
from graph.commands.terminal import Json, Terminal, terminal
from graph.domain.refund import Refund
from graph.domain.text import Text
from graph.domain.wording import ledger_line

RefundId = Annotated[str, typer.Argument(metavar="ID", help="The refund's id, from `payouts list`.")]


def list_payouts(as_json: Json = False) -> None:
    """List the refunds to pay by hand, and those that are stuck."""
    with terminal(as_json) as out:
        from graph.queries.views import refund_json

        found = out.desk.payouts.to_do()
        out.report([refund_json(refund, out.lang) for refund in found])
        if found:
            refund_table(out, found)
            if any(refund.paused for refund in found):
                out.say(Text("To send one that was not sent: {command}", command=out.command("payouts send ID")))
        else:
            out.say(Text("Nothing needs a person."))


def done(
    refund_id: RefundId,
    reference: Annotated[str, typer.Option(help="The bank's or platform's number for the payment.")],
    already_paid: Annotated[
        bool, typer.Option("--already-paid", help="It is no longer owed, but the money has left.")
    ] = False,
    off_platform: Annotated[
        bool,
        typer.Option("--off-platform", help="Paid in a way that the shop's exports will not show, as by transfer."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Record that a refund has been paid."""
    with terminal(as_json) as out:
        how = {"already_paid": already_paid, "off_platform": off_platform}
        _report(out, out.desk.payouts.record_paid(refund_id, reference, by=out.actor, **how))


def send(refund_id: RefundId, as_json: Json = False) -> None:
    """Send a refund that a restore or a change of policy has paused."""
    with terminal(as_json) as out:
        _report(out, out.desk.payouts.send(refund_id, by=out.actor))


def failed(
    refund_id: RefundId, reason: Annotated[str, typer.Option(help="Why, for the record.")], as_json: Json = False
) -> None:
    """Record that a refund was not paid and will not be. This frees its money."""
    with terminal(as_json) as out:
        _report(out, out.desk.payouts.record_unpaid(refund_id, reason, by=out.actor))


def _report(out: Terminal, refund: Refund) -> None:
    from graph.queries.views import refund_json

    out.report(refund_json(refund, out.lang))
    out.system(ledger_line(refund, paid_now=True))
