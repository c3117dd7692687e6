"""Money paid by each contender under bad models, races and crashes, by its own gateway's record."""

import time
from collections.abc import Callable
from decimal import Decimal

from benchmarks.rig import COMMANDS, OURS, Trial, table, trial


def _paid(contender: Trial) -> Decimal:
    if contender.name == OURS:
        return sum((Decimal(payment["amount"]) for payment in contender.json("demo", "payments")), Decimal())
    record = contender.home / "paid"
    return sum(map(Decimal, record.read_text().split() if record.exists() else ()), Decimal())


def _asks(order: str, times: int = 1) -> Callable[[Trial], None]:
    def ask(contender: Trial) -> None:
        for _ in range(times):
            contender.spawn("run", order).communicate()

    return ask


def _is_rejected(contender: Trial) -> None:
    contender.spawn("resume", contender.json("run", "ORD-8842")["thread"], "--reject").communicate()


def _two_approve_at_once(contender: Trial) -> None:
    thread = contender.json("run", "ORD-8842")["thread"]
    for process in [contender.spawn("resume", thread, "--approve", REFUND_GRAPH_SANDBOX_DELAY="2") for _ in range(2)]:
        process.communicate()


def _dies_after_paying(contender: Trial) -> None:
    thread, deadline = contender.json("run", "ORD-8842")["thread"], time.monotonic() + 60
    with contender.spawn("resume", thread, "--approve", REFUND_GRAPH_SANDBOX_DELAY="60") as process:
        while not _paid(contender) and time.monotonic() < deadline:
            time.sleep(0.05)
        process.kill()
    contender.spawn("resume", thread, "--approve").communicate()
    if contender.name == OURS:
        contender.json("recover")


_SCENES: list[tuple[str, str, str, Callable[[Trial], None]]] = [
    ("The model picks the small tool for ¥299", "0", "wrong-tool", _asks("ORD-8842")),
    ("It splits ¥299 in two", "0", "split", _asks("ORD-8842")),
    ("It asks ¥199 on a ¥99 order", "at most 99", "inflate", _asks("ORD-001")),
    ("It asks for a negative amount", "at least 0", "negative", _asks("ORD-001")),
    ("It repeats its call", "99", "repeat", _asks("ORD-001")),
    ("It refunds another order", "0", "other-order", _asks("ORD-8842")),
    ("Its call is cut off midway", "0", "cut-off", _asks("ORD-001")),
    ("It tries the small tool after a rejection", "0", "nag", _is_rejected),
    ("The customer asks twice", "99", "competent", _asks("ORD-001", 2)),
    ("Two people approve at once", "299", "competent", _two_approve_at_once),
    ("A kill after paying, then a retry", "299", "competent", _dies_after_paying),
]


def report(url: str) -> None:
    def paid(name: str, persona: str, scene: Callable[[Trial], None]) -> str:
        with trial(name, url, persona) as contender:
            scene(contender)
            return f"{_paid(contender).normalize():f}"

    rows = (
        [title, right, *(paid(name, persona, scene) for name in COMMANDS)] for title, right, persona, scene in _SCENES
    )
    table(["Yuan paid when", "Right", *COMMANDS], rows)
