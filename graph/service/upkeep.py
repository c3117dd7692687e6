"""Work that no request is waiting for: finishing what a crash or an outage left, and asking gateways for news.

What goes wrong with one refund, case, gateway or step is noted, and stops no other.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from graph import logs
from graph.books import Books
from graph.conversations import turns
from graph.domain.case import MAX_TRIES, Case
from graph.domain.errors import Conflict, RefundGraphError, Unavailable
from graph.domain.order import MANUAL
from graph.domain.refund import Refund, Status
from graph.domain.text import Text, joined
from graph.ledger import cases, refunds
from graph.queries import views
from graph.refunds import decisions, outcomes, payments
from graph.service.wiring import App

AT_ONCE = 4
REFUNDS_PER_TICK = 500
WATCHED_PER_RECOVERY = 100
LONGEST_WAIT_SECONDS = 60
PATIENCE_SECONDS = 10
"""How long a periodic job waits for one case before it goes on to the next."""
HUNG_SECONDS = 300
"""Beyond the time that the model may take."""
HUNG = Text("The agent stopped making progress on this message.")
_UNEXPECTED = Text("An unexpected error ({kind}) stopped it. Run `refund-graph recover` to try again.")
_OPEN = (*payments.UNFINISHED, Status.UNKNOWN, Status.PENDING)


@dataclass
class Recovered:
    threads: list[str] = field(default_factory=list)
    refunds: dict[str, Refund] = field(default_factory=dict)
    paid: set[str] = field(default_factory=set)
    failures: list[RefundGraphError] = field(default_factory=list)
    unfinished: list[Refund] = field(default_factory=list)
    """Those that were tried, and that a problem still keeps from their end."""


def recover(app: App, on_wait: Callable[[float], None] = lambda seconds: None) -> Recovered:
    """Tries everything now, whatever its back-off. It skips what a live process holds, so it is safe at any time."""
    books, done = app.books, Recovered()
    with books.database.read() as connection:
        unfinished = cases.unfinished(connection)
        open_refunds = refunds.in_statuses(connection, _OPEN)
        open_refunds += refunds.latest_watched(connection, WATCHED_PER_RECOVERY)
        open_refunds += refunds.due(connection, books.now(), 10_000)
    _advance(books, open_refunds, done)
    _finish(app, unfinished, done)
    _send_again_when_safe(books, done, on_wait)
    with _apart(done, Text("Overdue requests were not expired.")):
        done.refunds |= {refund.id: refund for refund in decisions.expire_overdue(books)}
    with _apart(done, Text("Staff were not notified.")):
        app.outbox.notify_staff(ahead=3600)
    with _apart(done, Text("Webhooks were not sent.")):
        app.outbox.send_webhooks(ahead=3600)
    with _apart(done, Text("Customers were not mailed.")):
        app.outbox.mail_customers(ahead=3600)
        app.outbox.mail_links(ahead=3600)
    done.unfinished = [refund for refund in done.refunds.values() if refund.status in _OPEN and refund.problem]
    return done


def finish_cases(app: App) -> None:
    """Takes over cases whose process died, and tries failed ones again at doubling intervals."""
    with app.books.database.read() as connection:
        unfinished, now = cases.unfinished(connection), app.books.now()
    due = [
        c
        for c in unfinished
        if c.failures < MAX_TRIES and now - c.updated_at > (5 * 2**c.failures if c.failures else 1)
    ]
    _finish(app, due, Recovered(), studio_seconds=300, patience=PATIENCE_SECONDS)


def advance_refunds(app: App, gateways: Collection[str] | None = None) -> None:
    """Those that are due at these gateways, or at any."""
    with app.books.database.read() as connection:
        # A second's grace leaves a new refund to the request that made it.
        due = refunds.due(connection, app.books.now() - 1, REFUNDS_PER_TICK, gateways)
    _advance(app.books, due, Recovered())


def _send_again_when_safe(books: Books, done: Recovered, on_wait: Callable[[float], None]) -> None:
    now = books.now()
    never_arrived = [r for r in done.refunds.values() if r.problem and r.problem.code == outcomes.NOT_ARRIVED.code]
    if held_back := [r for r in never_arrived if 0 < (r.resend_after or 0) - now <= LONGEST_WAIT_SECONDS]:
        on_wait(seconds := max(refund.resend_after or 0 for refund in held_back) - now)
        time.sleep(seconds)
        _advance(books, held_back, done)


def _advance(books: Books, found: Iterable[Refund], done: Recovered) -> None:
    """Each gateway has threads of its own, so that one which hangs holds up no other's refunds."""
    queues: defaultdict[str, list[Refund]] = defaultdict(list)
    for refund in {refund.id: refund for refund in found}.values():
        queues[refund.gateway].append(refund)

    def work_through(gateway: str, queue: list[Refund]) -> list[Refund | None]:
        if gateway != MANUAL:  # a watched refund that cannot be checked does not change, so only this tells of it
            with _apart(done, Text("Refunds at {name} were not sent or checked: {n}.", name=gateway, n=len(queue))):
                books.gateway(gateway)
        with ThreadPoolExecutor(AT_ONCE) as pool:
            return list(pool.map(partial(_advance_one, books, done), queue))

    with ThreadPoolExecutor(max(1, len(queues))) as lanes:
        for results in lanes.map(work_through, queues.keys(), queues.values()):
            for moved in filter(None, results):
                done.refunds[moved.id] = moved
                if moved.status == Status.SUCCEEDED:
                    done.paid.add(moved.id)


def _advance_one(books: Books, done: Recovered, refund: Refund) -> Refund | None:
    what = Text("Refund {id} was not finished.", id=refund.id)
    try:
        return payments.advance(books, refund.id)
    except Exception as error:
        problem = _note(done, what, error)
    with _apart(done, what):
        if stuck := payments.mark_stuck(books, refund.id, problem):
            done.refunds[stuck.id] = stuck
    return None


def _finish(
    app: App, unfinished: Iterable[Case], done: Recovered, studio_seconds: float = 0, patience: float = math.inf
) -> None:
    def finish(case: Case) -> None:
        try:
            if ran := app.runner.finish(case.thread, studio_seconds):
                done.threads.append(case.thread)
                own = views.case_view(app.books, case.thread).refunds
                done.refunds |= {r.id: r for r in own if r.turn > case.answered or r.id in ran.paid}
                done.paid.update(ran.paid)
            else:
                set_aside_if_hung(case)
        except RefundGraphError as error:
            done.failures.append(error)
            if error.code == "set_aside":  # other messages may wait behind that one
                finish(case)
        except Exception as error:
            _note(done, Text("Thread {thread} was not finished.", thread=case.thread), error)

    def set_aside_if_hung(case: Case) -> bool:
        since = app.books.now() - 2 * app.settings.model_seconds - HUNG_SECONDS
        hung = case.updated_at <= since and turns.set_aside(app.books, case.thread, HUNG, if_untouched_since=since)
        if hung:
            done.failures.append(Conflict("set_aside", "{thread}: {hung}", thread=case.thread, hung=HUNG))
        return hung

    def watch(case: Case) -> None:
        """A thread cannot be stopped, so one that hangs is left behind. It holds up neither this nor the exit."""
        worker, deadline = threading.Thread(target=finish, args=(case,), daemon=True), time.monotonic() + patience
        worker.start()
        worker.join(1)
        with _apart(done, Text("Thread {thread} was not finished.", thread=case.thread)):
            while worker.is_alive() and time.monotonic() < deadline and not set_aside_if_hung(case):
                worker.join(1)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(watch, unfinished))


@contextmanager
def _apart(done: Recovered, left_undone: Text) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _note(done, left_undone, error)


def _note(done: Recovered, left_undone: Text, error: Exception) -> Text:
    """Returns the cause, in words that are safe to store."""
    logs.log.info("work_left_undone", exc_info=error, extra={"fields": left_undone.params})
    if isinstance(error, RefundGraphError):
        code, why = error.code, error.text
    else:  # its text could hold a key or a customer's words
        code, why = "unexpected", _UNEXPECTED.fill(kind=type(error).__name__)
    done.failures.append(Unavailable(code, joined([left_undone, why])))
    return why
