"""`reconcile`: the ledger against the gateways, or against a bill."""

from pathlib import Path
from typing import Annotated

import typer

from graph.commands.backup import RELEASED
from graph.commands.terminal import Json, terminal
from graph.domain.text import Text

_STILL_HELD = Text(
    "Automatic refunds stay held, since not every payment since the backup can be seen from here. Import "
    "a fresh export or reconcile each bill, check `refund-graph payouts list`, then run `refund-graph release`."
)


def reconcile(
    bill: Annotated[
        Path | None, typer.Argument(help="An Alipay or WeChat Pay merchant bill. Default: ask the gateways.")
    ] = None,
    days: Annotated[int, typer.Option(min=1, help="How far back to ask the gateways.")] = 90,
    as_json: Json = False,
) -> None:
    """Compare the ledger with the gateways or a bill. Exits 1 on any difference."""
    with terminal(as_json) as out:
        from graph.service.backups import HELD

        finance = out.desk.finance
        report = finance.reconcile_bill(bill) if bill else finance.reconcile(days, by=out.actor)
        found = report.differences
        out.report(
            {"checked": report.checked, "differences": [{**d._asdict(), "detail": out.words(d.detail)} for d in found]}
        )
        if found:
            headers = [
                Text("Gateway"),
                Text("Order"),
                Text("Refund"),
                Text("Difference"),
            ]
            out.table(headers, [(d.gateway, d.order_id or "-", d.refund_id or "-", d.detail) for d in found])
        verdict = Text(
            "Refunds checked: {checked:,}. Differences: {count:,}.", checked=report.checked, count=len(found)
        )
        (out.warn if found else out.say)(verdict)
        if report.released:
            out.say(RELEASED)
        elif out.desk.backups.is_held:
            out.say(HELD if found else _STILL_HELD, color="yellow")
    raise typer.Exit(bool(found))
