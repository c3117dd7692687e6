"""How costs grow with the store, on both databases."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from statistics import median

import httpx

from benchmarks import features
from benchmarks.filling import clone_cases
from benchmarks.in_process import STAFF
from benchmarks.rig import OURS, Trial, message, table, trial
from graph import RefundDesk
from graph.settings import Settings
from graph.web.pages.visits import SESSION_COOKIE

SIZES = (10_000, 1_000), (100_000, 10_000), (1_000_000, 100_000)
FIRST_CLONE = 4_000
PAGES = {"inbox": "/", "search": "/search?q=c4001", "overview": "/overview"}


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _everyday(store: Trial, desk: RefundDesk) -> dict[str, float]:
    runs = [store.timed("run", "--message", message(number), "--json") for number in (5, 7, 9)]
    figures = {
        "`run`, s": median(seconds for seconds, _ in runs),
        "`resume`, s": median(store.timed("resume", case["thread"], "--approve")[0] for _, case in runs),
        "`pending`, s": median(store.timed("pending")[0] for _ in range(5)),
    }
    desk.people.add_user("lead", "reviewer", "long enough")
    with store.serving() as (url, _), httpx.Client(base_url=url) as browser:
        browser.cookies.set(SESSION_COOKIE, desk.people.sign_in("lead", "long enough") or "")
        for name, path in PAGES.items():
            times = [browser.get(path).raise_for_status().elapsed.total_seconds() for _ in range(31)]
            figures[f"The {name} page, ms"] = 1000 * median(times)
    return figures


def _bulk(store: Trial, desk: RefundDesk, cases: int) -> dict[str, float]:
    rows = turns = cases // 50
    (store.home / "batch.csv").write_text(
        "order_id,message\n" + "".join(f"ORD-{n},{message(n)}\n" for n in range(100, 100 + rows))
    )
    thread = desk.open(message="你好", by=STAFF).thread
    return {
        "`export` of every case, s": store.timed("export", "--output", "export.csv")[0],
        "`reconcile` of every case, s": store.timed("reconcile")[0],
        "`backup`, s": store.timed("backup", "saved.backup")[0],
        "`batch` of 20, 200 and 2,000 rows, s": store.timed("batch", "batch.csv")[0],
        "A chat of 20, 200 and 2,000 turns, s": _seconds(
            lambda: [desk.say(thread, "你好", by=STAFF) for _ in range(turns)]
        ),
    }


def _measure(url: str, database_url: str, orders: int, cases: int) -> tuple[dict[str, float], list[features.Figures]]:
    with trial(OURS, url) as store:
        store.settings["REFUND_GRAPH_DATABASE_URL"] = database_url
        importing = store.stock(orders)
        with RefundDesk(Settings(store.settings)) as desk:
            clone_cases(desk, FIRST_CLONE, cases)
            figures = {**_everyday(store, desk), "`orders import`, s": importing, **_bulk(store, desk, cases)}
            return figures, features.measure(store, desk) if (orders, cases) == SIZES[-1] else []


@contextmanager
def _databases() -> Iterator[dict[str, Callable[[], str]]]:
    with import_module("tests.cluster").Cluster(fsync=True) as cluster:
        yield {"SQLite": str, "Postgres": cluster.new_database}


def report(url: str) -> None:
    by_feature: dict[str, features.Figures] = {}
    with _databases() as databases:
        for name, new_database in databases.items():
            columns, sized = zip(*(_measure(url, new_database(), *size) for size in SIZES), strict=True)
            header = [name, *(f"{orders:,} orders, {cases:,} cases" for orders, cases in SIZES)]
            table(header, ([row, *(f"{column[row]:.2f}" for column in columns)] for row in columns[0]))
            by_feature |= dict(zip((name, f"{name}, ten times"), sized[-1], strict=True))
    rows = next(iter(by_feature.values()))
    table(
        ["Milliseconds", *by_feature], ([row, *(f"{each[row]:,.0f}" for each in by_feature.values())] for row in rows)
    )
