"""A platform's first sync, while refunds are being paid through it."""

import json
import os
import sys
import threading
import time
from itertools import count

from benchmarks.rig import OURS, ROOMY_POLICY, stand_in_shop, table, trial
from graph import RefundDesk
from graph.settings import Settings

SIZES = {"woocommerce": (10_000, 100_000), "shopify": (10_000, 100_000)}


def _keep_refunding(desk: RefundDesk, last: int, stop: threading.Event, seconds: list[float]) -> None:
    for number in count(last, -1):
        started = time.perf_counter()
        if desk.open(str(number), items={"LAMP": 1}).refunds[0].status == "succeeded":
            seconds.append(time.perf_counter() - started)
        if stop.wait(1):
            return


def _measure(url: str, name: str, orders: int) -> list[object]:
    with stand_in_shop(name, orders) as settings, trial(OURS, url) as store:
        store.settings |= settings
        (store.home / "policy.toml").write_text(ROOMY_POLICY)
        with RefundDesk(Settings(store.settings)) as desk:
            desk.open("1001")
            stop, refunds = threading.Event(), list[float]()
            refunding = threading.Thread(target=_keep_refunding, args=(desk, 1000 + orders, stop, refunds))
            started, sync = time.perf_counter(), store.spawn("orders", "sync", "--json")
            refunding.start()
            _, status, used = os.wait4(sync.pid, 0)
            seconds = time.perf_counter() - started
            stop.set()
            refunding.join()
        if status or json.load(sync.stdout or sys.stdin)["orders"] + len(refunds) + 1 < orders:
            raise RuntimeError(f"{name} was not synced whole")
        again = store.timed("orders", "sync")[0]
    ours, slowest = used.ru_utime + used.ru_stime, max(refunds)
    return [
        name,
        f"{orders:,}",
        f"{seconds:.0f}",
        f"{ours:.0f}",
        used.ru_maxrss // 1024,
        f"{slowest:.2f}",
        f"{again:.1f}",
    ]


def report(url: str) -> None:
    header = [
        "Platform",
        "Orders",
        "First sync, s",
        "Of which our CPU, s",
        "Peak MB",
        "Slowest refund meanwhile, s",
        "Next sync, s",
    ]
    table(header, (_measure(url, name, orders) for name, sizes in SIZES.items() for orders in sizes))
