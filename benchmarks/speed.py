"""Speed and cost beside the peers. Each round runs every contender once, and the median round is reported."""

import sys
import time
from collections import defaultdict
from statistics import median

from benchmarks.rig import COMMANDS, LANGGRAPH, OURS, Client, case_over_http, table, trial

ROUNDS, QUICK_CASES, SLOW_CASES, GUIDED_CASES = 5, 300, 2, 40
Figures = dict[str, float]
_ROWS = {
    "Model calls a case": ".0f",
    "Request bytes a case": ",.0f",
    "Disk a finished case, KB": ".1f",
    "Cases/s in process, instant model": ".0f",
    "Cases/s through HTTP, instant model": ".0f",
    "Seconds a case, 0.5 s model (ours through HTTP)": ".3f",
    "Seconds a guided request, through HTTP": ".3f",
    "Whole `run`, s": ".2f",
    "Whole `resume`, s": ".2f",
    "Whole `pending`, s": ".2f",
}
CALLS, BYTES, DISK, IN_PROCESS, OVER_HTTP, SLOW, GUIDED, RUN, RESUME, PENDING = _ROWS


def _in_process(name: str, url: str) -> Figures:
    with trial(name, url) as contender:
        files, empty = contender.home / ("" if name == OURS else "state"), 0
        if name == OURS:
            contender.stock(QUICK_CASES + 2)
            empty = sum(path.stat().st_size for path in files.iterdir())
        Client(url).call("/reset", {})
        seconds = contender.timed(
            "bench", QUICK_CASES, command=[sys.executable, "-m", "benchmarks.in_process"] * (name == OURS)
        )[1]
        stats, cases = Client(url).call("/stats"), QUICK_CASES + 2
        disk = sum(path.stat().st_size for path in files.iterdir()) - empty
    return {
        IN_PROCESS: QUICK_CASES / seconds,
        CALLS: stats["calls"] / cases,
        BYTES: stats["bytes"] / cases,
        DISK: disk / cases / 1000,
    }


def _seconds_a_case(name: str, url: str, persona: str, count: int) -> float:
    with trial(name, url, persona) as contender:
        if name != OURS:
            return float(contender.timed("bench", count)[1] / count)
        contender.stock(count + 2)
        tokens = contender.token("agent"), contender.token("reviewer")
        with contender.serving() as (address, _):
            agent, reviewer = (Client(address, token) for token in tokens)
            for number in range(count + 2):
                if number == 2:
                    started = time.perf_counter()
                case_over_http(agent, reviewer, number)
            return (time.perf_counter() - started) / count


def _guided(url: str) -> float:
    """A customer picks and confirms, and a reviewer approves if need be. No model is called."""
    with trial(OURS, url, "competent@0.5") as contender:
        contender.stock(GUIDED_CASES)
        tokens = contender.token("agent"), contender.token("reviewer")
        with contender.serving() as (address, _):
            (agent, reviewer), started = (Client(address, token) for token in tokens), time.perf_counter()
            for number in range(GUIDED_CASES):
                asked = {"order_id": f"ORD-{number}", "customer": f"c{number}", "reason_code": "damaged"}
                thread = agent.call("/api/cases", asked)["thread"]
                (refund,) = agent.call(f"/api/cases/{thread}/confirmation", {"confirm": True})["refunds"]
                if number % 2:
                    reviewer.call(f"/api/refunds/{refund['id']}/decision", {"approve": True})
            return (time.perf_counter() - started) / GUIDED_CASES


def _commands(name: str, url: str) -> Figures:
    with trial(name, url) as contender:
        contender.json("run", "ORD-001")  # makes the store
        run, case = contender.timed("run", "ORD-8842", "--json")
        pending = {PENDING: contender.timed("pending")[0]} if name == OURS else {}
        return {RUN: run, **pending, RESUME: contender.timed("resume", case["thread"], "--approve")[0]}


def report(url: str) -> None:
    seen: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for name in COMMANDS:
            figures = {
                **_in_process(name, url),
                **_commands(name, url),
                SLOW: _seconds_a_case(name, url, "competent@0.5", SLOW_CASES),
            }
            if name == OURS:
                figures[OVER_HTTP] = 1 / _seconds_a_case(name, url, "competent", QUICK_CASES)
                figures[GUIDED] = _guided(url)
            for row, figure in figures.items():
                seen[row, name].append(figure)
    cells = {key: format(median(figures), _ROWS[key[0]]) for key, figures in seen.items()}
    table(["Measure", *COMMANDS], ([row, *(cells.get((row, name), "") for name in COMMANDS)] for row in _ROWS))
    ratios = [ours / theirs for ours, theirs in zip(seen[IN_PROCESS, OURS], seen[IN_PROCESS, LANGGRAPH], strict=True)]
    print(f"\nIn process against {LANGGRAPH}, round by round: {', '.join(f'{ratio:.2f}×' for ratio in ratios)}")
