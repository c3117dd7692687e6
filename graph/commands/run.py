"""`run` and `resume`: opening a case, and deciding its refund."""

from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from graph.commands.item_flags import AcceptedItems, parse_accepted_items, parse_lines
from graph.commands.output.header import header
from graph.commands.output.review_card import review_card
from graph.commands.terminal import Json, Terminal, Thread, terminal
from graph.domain.case import Ask
from graph.domain.errors import Conflict, Invalid
from graph.domain.reasons import ReasonCode
from graph.domain.refund import Refund, Status
from graph.domain.request import sum_quantities
from graph.domain.text import Text, one_line, printable, yes_or_no

if TYPE_CHECKING:
    from graph.queries.results import CaseResult


class _Terms(NamedTuple):
    """What goes with a yes or a no."""

    amount: str | None = None
    reason: str | None = None
    message: str | None = None
    read: str | None = None
    version: int | None = None
    items: dict[str, int | None] | None = None


def run(
    order: Annotated[str | None, typer.Argument(help="The order's id. In the demo: small, large, or nothing.")] = None,
    message: Annotated[str | None, typer.Option("--message", "-m", help="The customer's own words.")] = None,
    item: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SKU[:QTY][:REASON]",
            help="A SKU, a name, or #2 for the second line, such as MUG:2:damaged. Repeatable.",
        ),
    ] = None,
    amount: Annotated[str | None, typer.Option(help="Refund this amount, such as 49.90.")] = None,
    reason_code: Annotated[ReasonCode | None, typer.Option(help="Why. The policy may ask for the goods back.")] = None,
    customer: Annotated[str | None, typer.Option(help="Ask as this customer, who then confirms the amount.")] = None,
    no_model: Annotated[bool, typer.Option("--no-model", help="Use the built-in rules, not the model.")] = False,
    key: Annotated[str | None, typer.Option(help="Running again with the same key returns the same case.")] = None,
    as_json: Json = False,
) -> None:
    """Open a case. A small refund is paid at once; a large one waits for a person."""
    with terminal(as_json) as out:
        if message is not None and not printable(message).strip():
            raise Invalid("empty_message", "The message is empty. Leave it out to refund the whole order.")
        if order is None and message is None and out.desk.is_sandbox:
            order = "large"
        ask = _build_ask(order, message, amount, item)
        ask = ask._replace(customer=customer, rules_only=no_model, reason_code=reason_code)
        header(out, rules_only=no_model)
        case = out.desk.submit(ask, key=key, by=out.actor, listener=out.listener)
        if not as_json:
            case = _review(
                out, case, out.desk.conversations.view(case.thread).waiting(Status.AWAITING_APPROVAL), _Terms()
            )
        _conclude(out, case)


def resume(
    thread: Thread,
    approve: Annotated[bool, typer.Option("--approve", help="Pay the refund.")] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Pay nothing.")] = False,
    reason: Annotated[str | None, typer.Option(help="Why, for the record. The customer does not see it.")] = None,
    message: Annotated[
        str | None, typer.Option("--message", "-m", help="A word to the customer, who reads it.")
    ] = None,
    amount: Annotated[str | None, typer.Option(help="Approve a lower amount.")] = None,
    item: AcceptedItems = None,
    refund: Annotated[str | None, typer.Option(help="Which refund, if several wait.")] = None,
    read: Annotated[
        str | None, typer.Option(metavar="MARK", help="You have read the customer's later messages.")
    ] = None,
    version: Annotated[int | None, typer.Option(help="Decide only if the refund is still in this version.")] = None,
    as_json: Json = False,
) -> None:
    """Decide a waiting refund. With neither --approve nor --reject, it asks."""
    if reject and (approve or amount is not None or item):
        raise typer.BadParameter("--reject goes with none of --approve, --amount and --item.")
    with terminal(as_json) as out:
        thread = out.desk.conversations.find(thread)
        waiting = out.desk.conversations.to_decide(thread, refund)
        if len(waiting) > 1 and (approve or reject or amount is not None or item):
            listed = ", ".join(f"{each.id} ({each.order_ref} {each.amount})" for each in waiting)
            raise Invalid("several_waiting", "Several refunds wait; choose one with --refund: {listed}.", listed=listed)
        if not (approve or reject or out.can_ask):
            raise typer.BadParameter("There is no terminal to ask on, so give --approve or --reject.")
        header(out)
        terms = _Terms(amount, reason, message, read, version, parse_accepted_items(item))
        if approve or reject:
            case = _decide(out, waiting[0], approve, terms)
        else:
            case = _review(out, out.desk.case(thread), waiting, terms)
        _conclude(out, case)


def _build_ask(order: str | None, message: str | None, amount: str | None, item_flags: list[str] | None) -> Ask:
    lines = [line._replace(quantity=1) if line.quantity is None else line for line in parse_lines(item_flags)]
    if any(line.reason_code for line in lines):
        return Ask(order, message, amount, lines=lines)
    return Ask(order, message, amount, sum_quantities(lines) or None)


def _review(out: Terminal, case: CaseResult, waiting: list[Refund], terms: _Terms) -> CaseResult:
    """Shows each waiting refund and, on a terminal, asks about it."""
    with out.desk.outbox.paused():  # staff need not be called to a refund that is being decided here
        queue = deque(waiting)
        while queue:
            refund = queue.popleft()
            read = review_card(out, refund)
            if not out.can_ask:
                continue
            if (answer := _ask_approval(out, refund, terms)) is None:
                break
            shown = terms._replace(read=read, version=refund.version)
            try:
                decided = _decide(out, refund, answer, shown if answer else shown._replace(amount=None, items=None))
                case = replace(decided, paid=case.paid | decided.paid)
            except Conflict as error:
                if error.code != "facts_changed":
                    raise
                out.warn(Text("Nothing was approved, because the order has changed since the request."))
                queue.extendleft(r for r in out.desk.conversations.view(refund.thread).refunds if r.id == refund.id)
    return case


def _ask_approval(out: Terminal, refund: Refund, terms: _Terms) -> bool | None:
    """Ask until the answer is yes or no. Return None at the end of the input."""
    items = [f"{item} × {quantity}" if quantity else item for item, quantity in (terms.items or {}).items()]
    prompt = Text("Approve {what}? [y/n] ", what=one_line(terms.amount or ", ".join(items) or str(refund.amount)))
    while (typed := out.ask(prompt)) is not None:
        if (answer := yes_or_no(typed)) is not None:
            return answer
    return None


def _decide(out: Terminal, refund: Refund, approve: bool, terms: _Terms) -> CaseResult:
    return out.desk.decide(refund.id, approve=approve, by=out.actor, listener=out.listener, **terms._asdict())


def _conclude(out: Terminal, case: CaseResult) -> None:
    if out.as_json:
        out.report(case.as_json())
        return
    view = out.desk.conversations.view(case.thread)
    thread, waiting = case.thread, view.waiting(Status.AWAITING_APPROVAL)
    out.say(Text("Thread: {thread}", thread=thread), dim=not waiting)
    for refund in waiting:
        which = f" --refund {refund.id}" if len(waiting) > 1 else ""
        for flag in ("--approve", "--reject"):
            out.say("  " + out.command(f"resume {thread}{which} {flag}"))
    if view.turn.question:
        out.say(Text("To answer: {command}", command=out.command(f"chat --thread {thread}")))
    for refund in view.told:
        if refund.problem:
            out.say(refund.problem, color="yellow")
    out.agent_says(case.reply)
    for line in view.ledger_lines(case.paid):
        out.system(line)
