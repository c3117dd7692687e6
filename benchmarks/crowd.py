"""200 conversations at once on one `serve`, with a model that takes 2 seconds."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.rig import OURS, Client, case_over_http, table, trial

AT_ONCE, EACH, MODEL_SECONDS, START_SECONDS = 200, 10, 2, 5


def _peak_mb(pid: int) -> int:
    """With its workers'."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024
    return own + sum(_peak_mb(int(child)) for child in children)


def _measure(url: str, workers: int) -> list[object]:
    with trial(OURS, url, f"competent@{MODEL_SECONDS}") as contender:
        contender.stock(AT_ONCE * EACH)
        tokens = contender.token("agent"), contender.token("reviewer")
        with contender.serving(workers) as (address, pid), ThreadPoolExecutor(AT_ONCE) as pool:

            def converse(first: int) -> None:
                for number in range(first * EACH, (first + 1) * EACH):
                    case_over_http(Client(address, tokens[0]), Client(address, tokens[1]), number)

            time.sleep(START_SECONDS * (workers > 1))  # the first to answer does not speak for the others
            started = time.perf_counter()
            errors = sum(bool(done.exception()) for done in [pool.submit(converse, first) for first in range(AT_ONCE)])
            rate = AT_ONCE * EACH / (time.perf_counter() - started)
            return [workers, f"{rate:.0f}", f"{rate * MODEL_SECONDS / AT_ONCE:.0%}", errors, _peak_mb(pid)]


def report(url: str) -> None:
    header = ["Workers", "Cases/s, 200 at once", "Of the ideal", "Errors", "Peak MB"]
    table(header, (_measure(url, workers) for workers in (1, 2)))
