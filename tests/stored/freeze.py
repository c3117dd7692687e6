"""Writes the fixture for a new format, once, at its release: `python -m tests.stored.freeze`."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver

from graph import RefundDesk
from graph.admin.people import People
from graph.conversations import cases
from graph.domain.case import Ask
from graph.domain.refund import Actor
from graph.ledger.schema import REVISIONS
from graph.orders.files.reader import ReadOptions
from graph.orders.importing import import_orders
from graph.settings import Settings

NOW = 1_798_761_600.0
POLICY = '[returns]\naddress = "Returns, 1 Mill Lane"\n[limits.CNY]\ntwo_approvers_from = "1000"\n'
ORDERS = """order_id,customer,currency,total,status,sku,item,quantity,unit_price
A-1,c1,CNY,90,delivered,MUG,杯子,3,30
A-2,c1,CNY,300,delivered,,,,
A-3,c2,CNY,1500,delivered,,,,
A-4,c3,CNY,40,delivered,,,,
A-5,c5,CNY,59,delivered,MUG,Mug,2,12
A-5,,,,,LAMP,Lamp,1,35
A-6,c6,CNY,59,delivered,MUG,Mug,2,12
A-6,,,,,LAMP,Lamp,1,35
A-7,c7,CNY,70,delivered,,,,
A-8,c7,CNY,80,delivered,,,,
A-9,c9,CNY,900,delivered,,,,
A-10,c10,CNY,100,delivered,,,,
A-11,c11,CNY,90,delivered,MUG,Mug,3,30
A-12,c12,CNY,400,delivered,,,,
A-13,c13,CNY,35,delivered,LAMP,Lamp,1,35
"""
STAFF, CUSTOMER = Actor("staff", "cli"), Actor("customer", "chat")


def create_waiting_refunds(desk):
    """A payout, an approval, a second approval, a confirmation, a return, a tentative approval and a receipt."""
    desk.open("A-1", items={"MUG": 1}, by=STAFF)
    desk.open("A-2", "包装破了，请退款", by=STAFF)
    (large,) = desk.open("A-3", by=STAFF).refunds
    desk.decide(large.id, approve=True, by=Actor("lead", "web"))
    desk.open(message="A-4 arrived broken, please refund", customer="c3", by=CUSTOMER)
    desk.open("A-5", reason_code="not_wanted", by=STAFF)
    desk.open("A-6", "the item is broken, please refund", key="tentative", by=STAFF)
    (returned,) = desk.open("A-13", reason_code="not_wanted", by=STAFF).refunds
    desk.returns.receive(returned.id, by=STAFF)


def create_waiting_conversations(desk):
    """Questions about the order and about a withdrawal, a case with staff, an unanswered form and a Studio pause."""
    desk.open(message="I want a refund", customer="c7", key="order-question", by=CUSTOMER)
    thread = desk.open(message="A-9 is broken, please refund", customer="c9", key="withdrawal", by=CUSTOMER).thread
    desk.confirm(thread, True, by=CUSTOMER)
    desk.say(thread, "cancel my refund", by=CUSTOMER)
    desk.open("A-10", "I want to talk to a human", customer="c10", key="with-staff", by=CUSTOMER)
    form = Ask("A-11", items={"MUG": 2}, reason_code="damaged")
    cases.open_case(desk._app.books, "unanswered-form", form, STAFF, "en", "unanswered-form")
    with SqliteSaver.from_conn_string(str(desk.settings.home / "checkpoints.db")) as saver:
        graph = desk.served_graph.copy({"checkpointer": saver})
        message = {"role": "user", "content": "A-12 arrived broken, please refund"}
        graph.invoke({"messages": [message]}, {"configurable": {"thread_id": "studio-thread"}})


if __name__ == "__main__":
    output_directory = Path(__file__).with_name(REVISIONS[-1])
    output_directory.mkdir()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        (home / "policy.toml").write_text(POLICY)
        (home / "orders.csv").write_text(ORDERS, encoding="utf-8")
        with RefundDesk(Settings({"REFUND_GRAPH_HOME": name})) as desk:
            desk._app.books.now = lambda: NOW
            import_orders(desk._app.books, home / "orders.csv", ReadOptions())
            People(desk._app.books).add_user("lead", "admin", "long enough")
            create_waiting_refunds(desk)
            create_waiting_conversations(desk)
        for database in ("ledger", "checkpoints"):
            with closing(sqlite3.connect(home / f"{database}.db")) as connection:
                dump = "\n".join(connection.iterdump()) + "\n"
            (output_directory / f"{database}.sql").write_text(dump, encoding="utf-8")
