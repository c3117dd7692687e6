"""`batch`: a backlog or a recall."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from graph.commands.output.header import header
from graph.commands.terminal import Json, terminal
from graph.domain.errors import RefundGraphError
from graph.domain.money import Money, to_minor
from graph.domain.refund import Status
from graph.domain.text import Text, verbatim
from graph.domain.wording import STATUS_LABELS

ERRORS_SHOWN = 20


def batch(
    file: Annotated[Path, typer.Argument(help="CSV or xlsx: order_id, and message, amount or sku and quantity.")],
    concurrency: Annotated[int, typer.Option(min=1, max=200, help="How many cases run at once.")] = 8,
    no_model: Annotated[bool, typer.Option("--no-model", help="Use the built-in rules, not the model.")] = False,
    as_json: Json = False,
) -> None:
    """Open a case for each row of a file. Interrupt and rerun it freely: no row is done twice."""
    with terminal(as_json) as out:
        rows = out.desk.batches.read(file)
        header(out, rules_only=no_model)
        counts: Counter[str] = Counter()
        minor: dict[tuple[str, str], int] = Counter()
        cases: dict[str, dict[str, Any]] = {}
        errors: list[dict[str, Any]] = []
        paid_now = finished = 0
        with out.progress(Text("Cases"), len(rows)) as advance:
            for row, result in out.desk.batches.run(rows, concurrency=concurrency, rules_only=no_model, by=out.actor):
                advance(finished := finished + 1)
                if isinstance(result, RefundGraphError):
                    errors.append({"row": row.number, "order_id": row.order_id, "error": out.words(result.text)})
                    continue
                paid_now += len(result.paid)
                if (thread := result.thread) not in cases:
                    cases[thread] = {"row": row.number, **result.as_json()}
                    counts.update([refund.status for refund in result.refunds] or ["no_refund"])
                    for refund in result.refunds:
                        minor[refund.status, refund.currency] += to_minor(refund.amount, refund.currency)
        errors.sort(key=lambda error: error["row"])
        table: list[tuple[Text, str, str]] = [
            (STATUS_LABELS[s], f"{counts[s]:,}", ", ".join(str(Money(m, c)) for (of, c), m in minor.items() if of == s))
            for s in Status
            if counts[s]
        ]
        others = {
            Text("No refund"): counts["no_refund"],
            Text("Repeated rows"): finished - len(cases) - len(errors),
            Text("Errors"): len(errors),
            Text("Not started"): len(rows) - finished,
        }
        table += [(label, f"{count:,}", "") for label, count in others.items() if count]
        out.table([Text("Outcome"), Text("Count"), Text("Amount")], table)
        for error in errors[:ERRORS_SHOWN]:
            out.say(Text("Row {row}: {error}", row=error["row"], error=error["error"]), color="yellow")
        if idle := sorted(case["row"] for case in cases.values() if not case["refunds"]):
            listed = ", ".join(map(str, idle[:ERRORS_SHOWN])) + ("…" if idle[ERRORS_SHOWN:] else "")
            out.say(Text("Rows with no refund: {listed}", listed=listed))
        money = Text(" (sandbox)") if out.desk.is_sandbox else verbatim("")
        out.system(Text("Refunds paid in this run: {paid_now}{money}", paid_now=paid_now, money=money))
        in_order = sorted(cases.values(), key=lambda case: case["row"])
        out.report({"rows": len(rows), "paid_now": paid_now, "outcomes": counts, "errors": errors, "cases": in_order})
        if left := len(rows) - finished + len(errors):
            out.warn(
                Text(
                    "{left} of {count} rows were not done. Fix the cause and run it again.", left=left, count=len(rows)
                )
            )
            raise typer.Exit(1)
