"""Imports a file of orders, all or nothing, in short transactions so that refunds keep working meanwhile."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from graph.admin import demo
from graph.books import Books
from graph.domain import rules
from graph.domain.balance import Balance, balance_of
from graph.domain.errors import Invalid
from graph.domain.facts import Facts
from graph.domain.money import Money
from graph.domain.order import DEFAULT_SHOP, SANDBOX, Order, checked_shop
from graph.domain.policy import Policy
from graph.domain.text import Text, one_line
from graph.domain.wording import moment
from graph.gateways import registry
from graph.ledger import flags, orders, refunds, shops
from graph.ledger.locks import hold
from graph.orders import twins
from graph.orders.files.problems import Warnings
from graph.orders.files.reader import OrderFile, ReadOptions
from graph.orders.merging import Merger

BATCH, MANY = 20_000, 1_000
DEMO_DROPPED = Text("This store is now real: the two demo orders and their pretend refunds were dropped.")
CAUSES = {rule.cause.code: rule.cause for rule in rules.RULES if rule.cause}


@dataclass
class Summary:
    format_name: str = ""
    orders: int = 0
    skipped: int = 0
    kept_live: int = 0
    """Left out, since a platform keeps them current."""
    newest_at: float = 0
    refundable_minor: Counter[str] = field(default_factory=Counter)
    automatic: int = 0
    """Orders whose whole balance could go back now with no person involved, budgets aside."""
    causes: Counter[str] = field(default_factory=Counter)
    """The other orders, under each of the CAUSES that applies."""
    warnings: list[Text] = field(default_factory=list)

    @property
    def refundable(self) -> list[Money]:
        return [Money(minor, currency) for currency, minor in sorted(self.refundable_minor.items())]


def import_orders(
    books: Books,
    path: Path,
    options: ReadOptions,
    on_rows: Callable[[int], None] = lambda rows: None,
    on_orders: Callable[[int], None] = lambda orders: None,
) -> Summary:
    """Reports the rows read so far to `on_rows`, and then the orders saved so far to `on_orders`."""
    real, policy, notes = options.gateway != SANDBOX, books.policy(), Warnings()
    shop = _checked_shop(options)
    with hold(books.locks, "import", 5):
        source = OrderFile(path, options, books.now(), on_rows)
        summary = Summary(source.format_name)
        with books.database.write() as connection:
            demo.check_can_hold(connection, real=real)
            number = orders.begin_import(connection)
            earlier = orders.stored_keys(connection, BATCH)
            merger, begun_at = Merger(connection, shop, replace=options.replace), books.now()
        is_swept = False
        try:
            stream = source.orders()
            while batch := list(islice(stream, BATCH)):
                if not (batch := _not_kept_live(books, merger.named(batch), summary)):
                    continue
                balances = _balances(books, merger, batch, real, notes)
                with books.database.write() as connection:
                    orders.stage(connection, number, [held.order for held in balances])
                _count(summary, balances, policy, books.now())
                on_orders(summary.orders)
            with books.database.write() as connection:
                if real and summary.orders and demo.make_real(connection):
                    summary.warnings.append(DEMO_DROPPED)
                for key in {refund.order_key for refund in refunds.created_between(connection, begun_at)}:
                    if (new := orders.staged(connection, number, key)) and (stored := orders.get(connection, key)):
                        orders.restage(connection, number, merger.merge(connection, stored, new))
                shops.add(connection, shop)
                orders.complete_import(connection, number)
                if len(earlier) < BATCH:  # then nothing else can have been replaced
                    orders.sweep_keys(connection, earlier)
            is_swept = len(earlier) < BATCH
        finally:
            if not is_swept:
                _sweep(books)
    if summary.orders >= MANY:
        books.database.after_a_bulk_load()
    summary.skipped = source.skipped
    summary.warnings += notes.texts + source.warnings
    return summary


def describe(summary: Summary, *, for_a_page: bool = False) -> list[Text]:
    """The summary, a line at a time, without its warnings. A page names no setting, and shows times its own way."""
    count, name, automatic = summary.orders, summary.format_name, summary.automatic
    totals = ", ".join(map(str, summary.refundable)) or "0"
    lines = [
        Text("Format: {name}", name=name),
        Text("Imported 1 order; {totals} is refundable.", totals=totals)
        if count == 1
        else Text("Imported {count:,} orders; {totals} is refundable.", count=count, totals=totals),
    ]
    if summary.skipped:
        lines.append(Text("Left out for bad rows: {skipped:,}.", skipped=summary.skipped))
    if summary.kept_live:
        lines.append(Text("Left out, since their platform keeps them current: {count:,}.", count=summary.kept_live))
    if summary.newest_at and not for_a_page:
        newest = moment(summary.newest_at)
        lines.append(Text("The newest order is from {newest}.", newest=newest))
    lines.append(
        Text(
            "{automatic:,} of {count:,} can be refunded in full automatically, within the policy's budgets.",
            automatic=automatic,
            count=count,
        )
    )
    if summary.causes:
        lines.append(Text("Why the others cannot (an order may have several causes):"))
    for cause, times in summary.causes.most_common():
        _, label, setting = CAUSES[cause]
        label = Text("{label} ({setting})", label=label, setting=setting) if setting and not for_a_page else label
        lines.append(Text("  {times:,}: {causes}", times=times, causes=label))
    return lines


def _checked_shop(options: ReadOptions) -> str:
    shop = checked_shop(options.shop)
    if not registry.declared(options.gateway).takes_files:
        raise Invalid("takes_no_files", "That platform supplies its own orders. Run `refund-graph orders sync`.")
    if shop != DEFAULT_SHOP and registry.declared(options.gateway).supplies_orders:
        raise Invalid("one_back_end", "Your own back end pays the default shop's orders alone. Choose another gateway.")
    return shop


def _not_kept_live(books: Books, batch: list[Order], summary: Summary) -> list[Order]:
    """An order of a platform that is no longer connected is the file's again, under the key that it has."""
    with books.database.read() as connection:
        if not (live := twins.of_filed(connection, batch)):
            return batch
    connected = {source.name for source in books.order_sources}
    kept = {key for key, order in live.items() if order.gateway in connected}
    summary.kept_live += len(kept)
    return [order._replace(key=live.get(order.key, order).key) for order in batch if order.key not in kept]


def _balances(books: Books, merger: Merger, batch: list[Order], real: bool, notes: Warnings) -> list[Balance]:
    with books.database.read() as connection:
        # The demo's orders and their pretend refunds are dropped when a real import completes.
        if real and flags.is_sandbox(connection):
            return [balance_of(order, ()) for order in batch]
        ours = orders.refunds_of(connection, [order.key for order in batch])
        before = {order.key: order for order in orders.among(connection, list(ours))} if ours else {}
        batch = merger.merged(connection, batch, ours)
    balances = [balance_of(order, ours.get(order.key, ())) for order in batch]
    for held in balances:
        if held.refunds or held.doubt:
            _note_changes(held, before.get(held.order.key, held.order), notes)
    return balances


def _note_changes(held: Balance, before: Order, notes: Warnings) -> None:
    order, shown = held.order, one_line(held.order.order_id)
    if held.doubt and held.doubt.code != "payout_shown":  # the payout itself gets that warning
        notes.add(Text("Order {shown}: {doubt}", shown=shown, doubt=rules.doubt_about(held)))
    if before.gateway != order.gateway:
        notes.add(
            Text(
                "Order {shown} has refunds, and its gateway changed from {gateway} to {gateway2}. Only new refunds "
                "use the new one.",
                shown=shown,
                gateway=before.gateway,
                gateway2=order.gateway,
            )
        )
    if other := next((refund.currency for refund in held.refunds if refund.currency != order.currency), None):
        notes.add(
            Text(
                "Order {shown} has refunds in {other} but is now in {currency}, so its balance cannot be trusted. "
                "Import it again in the right currency.",
                shown=shown,
                other=other,
                currency=order.currency,
            )
        )


def _count(summary: Summary, balances: Sequence[Balance], policy: Policy, now: float) -> None:
    summary.orders += len(balances)
    summary.newest_at = max(summary.newest_at, *(held.order.ordered_at or 0 for held in balances))
    for held in balances:
        left = held.refundable_minor
        summary.refundable_minor[held.order.currency] += left
        causes = rules.causes(Facts(policy, held, left, now))
        summary.automatic += not causes
        for cause in causes:
            summary.causes[cause] += 1


def _sweep(books: Books) -> None:
    after: str | None = ""
    while after is not None:
        started = time.monotonic()
        with books.database.write() as connection:
            after = orders.sweep(connection, after, BATCH)
        # Other processes poll for the write lock, and would never find it free between these transactions.
        time.sleep(min(0.1, (time.monotonic() - started) / 2))
