"""`orders`: importing and syncing them, showing one, and correcting its refunded figure."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import typer

from graph.commands.output.refund_table import refund_table
from graph.commands.terminal import Json, Terminal, terminal
from graph.domain import rules
from graph.domain.balance import Balance
from graph.domain.order import DEFAULT_SHOP, MANUAL, STATUS_NAMES
from graph.domain.text import Text, one_line, verbatim
from graph.domain.wording import moment, timestamp
from graph.gateways import registry


def _columns(pairs: list[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        field, _, column = (part.strip() for part in pair.partition("="))
        if not (field and column) or columns.setdefault(field.lower(), column) != column:
            raise typer.BadParameter("give FIELD=COLUMN, once for each field", param_hint="--map")
    return columns


@contextmanager
def _progress(out: Terminal) -> Iterator[tuple[Callable[[int], None], Callable[[int], None]]]:
    """One bar while rows are read, and then another while orders are saved."""
    with ExitStack() as bars:
        on_rows = bars.enter_context(out.progress(Text("Reading rows")))

        @cache
        def saving() -> Callable[[int], None]:
            bars.close()
            return bars.enter_context(out.progress(Text("Saving orders")))

        yield on_rows, lambda count: saving()(count)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """An import makes millions of tuples and almost no cycles. Looking for them as usual takes a tenth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def import_orders(
    file: Annotated[Path, typer.Argument(help="A CSV, xlsx or zip file, as it was exported.")],
    gateway: Annotated[
        Literal[tuple(registry.for_files())],  # type: ignore[valid-type]
        typer.Option(help="Who pays these orders' refunds. manual: your staff do."),
    ] = MANUAL,
    currency: Annotated[str | None, typer.Option(help="For a file that names no currency, such as CNY.")] = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="FIELD=COLUMN", help="Where a field stands, such as total=Paid. Repeatable."),
    ] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2026.")] = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark, if the file leaves it open.")
    ] = None,
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows", help="Leave out orders with a bad row.")] = False,
    shop: Annotated[str, typer.Option(metavar="NAME", help="Keeps a second shop's orders apart.")] = DEFAULT_SHOP,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let the file give stored orders another customer or currency.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Load orders from Shopify, WooCommerce, Stripe, Amazon, Taobao, JD, Douyin, WeChat Pay, Alipay or any table."""
    columns = _columns(pairs or [])
    with terminal(as_json) as out:
        from graph.orders.files.options import ReadOptions
        from graph.orders.importing import describe

        options = ReadOptions(gateway, currency, date_order, decimal, skip_bad_rows, columns, shop, replace)
        with _progress(out) as (on_rows, on_orders), _seldom_collecting():
            summary = out.desk.orders.import_file(file, options, on_rows, on_orders)
        for line in describe(summary):
            out.say(line)
        for warning in summary.warnings:
            out.say(warning, color="yellow")
        out.report(
            {
                "orders": summary.orders,
                "refundable": {money.currency: money.plain for money in summary.refundable},
                "warnings": [out.words(warning) for warning in summary.warnings],
                "format": summary.format_name,
                "skipped": summary.skipped,
                "newest_order_at": timestamp(summary.newest_at or None),
                "automatic": summary.automatic,
                "not_automatic": dict(summary.causes.most_common()),
            }
        )


def sync(as_json: Json = False) -> None:
    """Fetch the orders that have changed on WooCommerce or Shopify. `serve` does this by itself."""
    with terminal(as_json) as out:
        with out.progress(Text("Saving orders")) as on_orders:
            results = out.desk.orders.sync(on_orders)
        for done in results:
            out.say(
                Text(
                    "{shop}: {added:,} new, {changed:,} changed.",
                    shop=done.shop,
                    added=done.added,
                    changed=done.changed,
                )
            )
            for warning in done.warnings:
                out.say(warning, color="yellow")
            if done.error:
                out.warn(done.error)
        shops = [
            {
                **vars(done),
                "warnings": list(map(out.words, done.warnings)),
                "error": done.error and out.words(done.error),
            }
            for done in results
        ]
        out.report({"orders": sum(done.added + done.changed for done in results), "shops": shops})
    if any(done.error for done in results):
        raise typer.Exit(1)


def show(order_id: Annotated[str, typer.Argument(metavar="ID")], as_json: Json = False) -> None:
    """Show an order, what is left to refund on it, and its refunds."""
    with terminal(as_json) as out:
        _show(out, out.desk.orders.balance(order_id))


def correct(
    order_id: Annotated[str, typer.Argument(metavar="ID")],
    refunded: Annotated[str, typer.Option(help="All that was refunded other than through this program. It may be 0.")],
    as_json: Json = False,
) -> None:
    """Say how much of an order was refunded elsewhere. No import can lower that figure."""
    with terminal(as_json) as out:
        _show(out, out.desk.orders.correct(order_id, refunded, by=out.actor))


def _show(out: Terminal, held: Balance) -> None:
    order, status = held.order, STATUS_NAMES[held.order.status]
    facts, corrections, doubt = (
        out.desk.orders.describe(held, out.lang),
        out.desk.orders.corrections(order),
        rules.doubt_about(held),
    )
    out.report(facts)
    total, paid, left = map(order.money, (order.total_minor, held.refunded_minor, held.refundable_minor))
    out.say(
        one_line(" · ".join(filter(None, [order.ref, out.words(status), order.customer, order.gateway]))),
        bold=True,
    )
    out.say(Text("{total} charged, {paid} refunded, {left} refundable", total=total, paid=paid, left=left))
    if reserved := held.used_minor - held.refunded_minor:
        out.say(Text("{reserved} is reserved for requests that are not yet paid.", reserved=order.money(reserved)))
    if order.as_of:
        out.say(Text("As of {as_of}", as_of=moment(order.as_of)), dim=True)
    for each in corrections:
        at, amount = moment(each.at), order.money(each.refunded_minor)
        out.say(Text("{at}: {by} said that {refunded} was refunded elsewhere.", at=at, by=each.actor, refunded=amount))
    for remark in filter(None, [one_line(order.note or "", 2000) and f"“{one_line(order.note or '', 2000)}”", doubt]):
        out.say(remark)
    if order.items:
        headers = [
            verbatim(""),
            Text("SKU"),
            Text("Item"),
            Text("Quantity"),
            Text("Price"),
            Text("Refunded or requested by item"),
        ]
        cells = (["" if cell is None else str(cell) for cell in item.values()] for item in facts["items"])
        out.table(headers, [[f"#{place}", *row] for place, row in enumerate(cells, 1)])
    if held.refunds:
        refund_table(out, held.refunds)
