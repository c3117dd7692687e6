"""Times `refund-graph orders import` beside a bare script: python -m benchmarks.import_orders [ROWS]"""

import argparse
import csv
import os
import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

COLUMNS = (
    "order_id,customer,currency,total,shipping,refunded,status,ordered_at,delivered_at,payment_reference,"
    "sku,item,quantity,unit_price,note"
)
IMPORT = [sys.executable, "-m", "cli", "orders", "import", "--gateway", "sandbox", "--json"]
PROBES = 1_000


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.1f} s, {self.cpu_seconds:6.1f} s of CPU, {self.peak_megabytes:4.0f} MB"


def generate(path: Path, rows: int) -> None:
    """Orders of one to three lines, with customers, amounts and times that seldom repeat."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS.split(","))
        writer.writerows(islice(_lines(rows), rows))


def _lines(orders: int) -> Iterator[list[object]]:
    chance, now = random.Random(1), time.time()
    for number in range(orders):
        items = [(chance.randrange(2000), chance.randint(1, 3)) for _ in range(chance.choice((1, 1, 1, 2, 3)))]
        total = sum((500 + sku * 7) * quantity for sku, quantity in items) + 600
        ordered = now - 86_400 * 60 * (1 - number / orders)
        times = [time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at)) for at in (ordered, ordered + 200_000)]
        customer, reference = f"c{chance.randrange(orders)}@example.com", f"pay_{chance.getrandbits(64):x}"
        order = [f"A{number:09}", customer, "CNY", f"{total / 100:.2f}", "6.00", "0.00", "delivered", *times, reference]
        for sku, quantity in items:
            yield [*order, f"SKU-{sku}", f"Item {sku}", quantity, f"{(500 + sku * 7) / 100:.2f}", ""]


def bare(path: Path) -> None:
    """Reads the file and inserts it as text, in one transaction, with no checks and no index."""
    from sqlalchemy import Column, MetaData, Table, Text, create_engine

    table = Table("rows", MetaData(), *(Column(name, Text) for name in COLUMNS.split(",")))
    with create_engine(f"sqlite:///{path.with_suffix('.db')}").begin() as connection, path.open(newline="") as file:
        table.create(connection)
        rows = csv.DictReader(file)
        while batch := list(islice(rows, 5_000)):
            connection.execute(table.insert(), batch)


def measure(command: list[str]) -> Cost:
    """A small launcher takes the figures, since a child's peak memory starts at that of its parent."""
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    started = time.perf_counter()
    cpu_seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", launcher, *command]).split())
    return Cost(time.perf_counter() - started, cpu_seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


@contextmanager
def refunding(first: int) -> Iterator[list[float]]:
    """Makes a refund every half second through the whole graph, and yields the list of how long each took."""
    from graph import RefundDesk
    from graph.domain.refund import Actor

    done, seconds = threading.Event(), list[float]()

    def refund(number: int) -> float:
        started = time.perf_counter()
        if not desk.open(f"P{number}", amount="1", by=Actor("benchmark", "cli")).paid:
            raise RuntimeError(f"order P{number} was not refunded")
        return time.perf_counter() - started

    def keep_refunding() -> None:
        for number in range(first + 1, first + PROBES // 2):
            seconds.append(refund(number))
            if done.wait(0.5):
                return

    with RefundDesk() as desk, ThreadPoolExecutor(1) as pool:
        refund(first)  # loads the graph
        probe = pool.submit(keep_refunding)
        try:
            yield seconds
        finally:
            done.set()
            probe.result()


def compare(rows: int, folder: Path) -> None:
    path, probes = folder / "orders.csv", folder / "probes.csv"
    os.environ.update(REFUND_GRAPH_HOME=str(folder / "home"), REFUND_GRAPH_DATABASE_URL="", REFUND_GRAPH_NOTIFY="")
    os.environ.update(REFUND_GRAPH_MODEL="", REFUND_GRAPH_SHOP_URL="", REFUND_GRAPH_SANDBOX_DELAY="0")
    generate(path, rows)
    probes.write_text("order_id,currency,total,status\n" + "".join(f"P{n},CNY,1,delivered\n" for n in range(PROBES)))
    measure([*IMPORT, str(probes)])
    print(f"{rows:,} rows, {path.stat().st_size / 2**20:.0f} MB")
    floor = measure([sys.executable, "-m", "benchmarks.import_orders", "--bare", str(path)])
    print(f"  bare script   {floor}")
    for label, first in (("first import", 0), ("second import", PROBES // 2)):
        with refunding(first) as seconds:
            cost = measure([*IMPORT, str(path)])
        print(
            f"  {label:13} {cost}; {cost.seconds / floor.seconds:.2f} times the bare script "
            f"({cost.cpu_seconds / floor.cpu_seconds:.2f} in CPU); "
            f"slowest of {len(seconds)} refunds {max(seconds):.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--bare", type=Path, help="run only the bare script, on this file")
    arguments = parser.parse_args()
    if arguments.bare:
        bare(arguments.bare)
        return
    for rows in arguments.rows:
        with TemporaryDirectory() as folder:
            compare(rows, Path(folder))


if __name__ == "__main__":
    main()
