"""What each process of the soak does: cases, decisions from the shared queue, and the product's background jobs."""

import os
import random
import time
import traceback
from contextlib import contextmanager

from graph import logs
from graph.domain.case import Ask
from graph.domain.errors import RefundGraphError
from graph.domain.refund import WAITING, Status
from graph.jobs import timers
from graph.ledger import refunds
from tests.proof.people import People, request_for
from tests.proof.shop import Order

TICKETS, CLOSED = "tickets", "closed"


def work(settings, folder, seed, number):
    """Runs until it is killed. Once the `CLOSED` file exists, it opens no more cases."""
    os.dup2(os.open(folder / "log", os.O_CREAT | os.O_WRONLY | os.O_APPEND), 2)
    logs.start()
    people, chance, parent = People(settings), random.Random(f"{seed}-{number}"), os.getppid()
    tickets = os.open(folder / TICKETS, os.O_WRONLY | os.O_APPEND)
    with timers.running(people.desk):
        while os.getppid() == parent:
            if (folder / CLOSED).exists():
                time.sleep(0.2)
            else:
                # An append is a counter that no kill can leave locked.
                os.write(tickets, b".")
                ticket = os.lseek(tickets, 0, os.SEEK_CUR)
                # A repeat races the first try, or follows one that was killed. Other killed cases are never retried.
                for case in [ticket] + [max(1, ticket - chance.randrange(4))] * (chance.random() < 0.1):
                    with _noting_errors(people):
                        people.ask(_ask(seed, case), f"key-{case}")
            with _noting_errors(people):
                _decide(people, chance, f"reviewer-{number}")
            if chance.random() < 0.1:
                with _noting_errors(people):
                    send_what_is_paused(people, f"reviewer-{number}")


def _ask(seed, ticket):
    """Neighbouring tickets share an order, and go to different processes at nearly the same time."""
    chance, order = random.Random(f"{seed}/{ticket}"), Order(ticket * 2 // 3)
    asks = {
        25: Ask(order.id, direct=True),
        24: Ask(order.id, items={chance.choice(list(order.prices)): 1}),
        15: Ask(order.id, amount=str(chance.choice([5, 17, order.total - 1]))),
        16: Ask(message=request_for(order), rules_only=True),
        12: Ask(order.id, customer=order.customer, direct=True, reason_code="damaged"),
        2: Ask(message=request_for(order), customer=Order(order.number + 2).customer, rules_only=True),
        6: Ask(message=request_for(order)),
    }
    return chance.choices(list(asks.values()), list(asks))[0]


def _decide(people, chance, reviewer):
    """Everyone takes from the head of one queue, so decisions collide."""
    with people.books.database.read() as connection:
        waiting = [refund for status in sorted(WAITING) for refund in refunds.page(connection, status, limit=2)]
    if not waiting:
        return
    refund, yes = chance.choice(waiting), chance.random() < 0.8
    if refund.status == Status.AWAITING_CUSTOMER:
        people.confirm(refund, yes)
    else:
        people.review(refund, reviewer, yes, "1" if yes and chance.random() < 0.1 else None)


def send_what_is_paused(people, reviewer):
    """An automatic refund that a fault held up waits for a person if another on its order is rejected meanwhile."""
    with people.books.database.read() as connection:
        paused = [refund for refund in refunds.needing_a_person(connection) if refund.paused]
    for refund in paused:
        people.desk.payouts.send(refund.id, by=reviewer)
        people.note("sent", refund=refund.id)


@contextmanager
def _noting_errors(people):
    try:
        yield
    except RefundGraphError as error:
        people.note("refused", code=error.code)
        if error.code == "storage_failed":
            time.sleep(0.5)
    except Exception:
        people.note("crashed", traceback=traceback.format_exc())
