"""The demo orders, and the rule that sandbox and real orders never share a store."""

from collections.abc import Sequence

from sqlalchemy import Connection

from graph.books import Books
from graph.domain.errors import Conflict
from graph.domain.order import SANDBOX, Item, Order
from graph.domain.text import Text
from graph.ledger import cases, flags, orders, tables
from graph.ledger.locks import hold

SMALL, LARGE = "ORD-001", "ORD-8842"
ALIASES = {"SMALL": SMALL, "LARGE": LARGE}
CUSTOMER = "demo"
COMPLAINT = Text("The packaging arrived damaged, please refund.")
"""What the demo's customer writes, if whoever runs it gives no message."""


def _order(order_id: str, total_minor: int, sku: str, name: str, note: str) -> Order:
    items = (Item(sku, name, 1, total_minor),)
    return Order(
        order_id, order_id, CUSTOMER, "CNY", total_minor, status="delivered", note=note, items=items, gateway=SANDBOX
    )


ORDERS = (
    _order(SMALL, 99_00, "STICKERS", "Stickers / 贴纸", "Damaged packaging / 包装破损"),
    _order(LARGE, 299_00, "GIFT-BOX", "Course gift box / 课程礼盒", "Crushed outer box / 外盒压损"),
)


def is_demo(order: Order) -> bool:
    return order.key in (SMALL, LARGE) and order.gateway == SANDBOX and not order.as_of


def fill(connection: Connection, given: Sequence[Order] = ORDERS) -> None:
    flags.put(connection, "money", "sandbox")
    orders.complete_import(connection, orders.begin_import(connection))
    if given:
        orders.stage(connection, orders.LIVE, given)


def reset(books: Books, given: Sequence[Order] = ORDERS, *, to_real: bool = False) -> list[str]:
    """Returns the threads that were dropped."""
    with hold(books.locks, "import"), books.database.write() as connection:
        if not flags.is_sandbox(connection):
            raise Conflict(
                "real_store",
                "This store holds real orders, so it is never reset. For a demo, point REFUND_GRAPH_HOME at a new "
                "folder.",
            )
        threads = _drop_cases(connection)
        for table in (tables.orders, tables.imports, tables.shops, tables.erased):
            connection.execute(table.delete())
        fill(connection, given)
        if to_real:
            make_real(connection)
    return threads


def check_can_hold(connection: Connection, *, real: bool) -> None:
    if not flags.is_sandbox(connection):
        if not real:
            raise Conflict(
                "real_store",
                "This store holds real orders, so it cannot take sandbox ones. Point REFUND_GRAPH_HOME at a new "
                "folder.",
            )
    elif real and orders.any_except(connection, [SMALL, LARGE]):
        raise Conflict(
            "sandbox_store",
            "This store holds imported sandbox orders. To add more, choose the sandbox again (--gateway sandbox). "
            "Before using real ones, run `refund-graph demo reset` (with no shop or platform set).",
        )


def make_real(connection: Connection) -> bool:
    """Drops the demo orders and their pretend refunds. Returns whether there were any to drop."""
    if not flags.is_sandbox(connection):
        return False
    check_can_hold(connection, real=True)
    _drop_cases(connection)
    demo_rows = tables.orders.c.key.in_([SMALL, LARGE]) & (tables.orders.c.gateway == SANDBOX)
    connection.execute(tables.orders.delete().where(demo_rows))
    flags.put(connection, "money", "real")
    return True


def _drop_cases(connection: Connection) -> list[str]:
    threads = cases.threads(connection)
    for table in (tables.outbox, tables.events, tables.refunds, tables.days, tables.turns, tables.cases):
        connection.execute(table.delete())
    for table in (tables.corrections, tables.outside_refunds, tables.replies, tables.photos):
        connection.execute(table.delete())
    return threads
