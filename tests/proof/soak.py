"""Several processes work through many cases while they are killed and paused, and their database and gateway fail.

The seed fixes the cases and the schedule of faults. It cannot fix how the processes interleave.
"""

import argparse
import itertools
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from sqlalchemy import func, select

from graph.domain.errors import Unavailable
from graph.domain.refund import RELEASED, WAITING, Status
from graph.ledger import cases, refunds, tables
from tests.cluster import Cluster
from tests.proof import forks, promises, workload
from tests.proof.people import People, settings_for
from tests.proof.shop import FAULTS, Shop
from tests.stand_in_model import StandInModel

PROCESSES = 4
FAULTY_SENDS = 0.05
LONG_PAUSE_SECONDS = (16, 20)
SETTLE_SECONDS = 300
UNSETTLED = set(Status) - RELEASED - {Status.SUCCEEDED}


class Soak:
    def __init__(self, folder, cluster, shop, model, seed):
        self.folder, self.cluster, self.shop, self.seed = folder, cluster, shop, seed
        self.settings = settings_for(folder, cluster.new_database() if cluster else "", shop, model)
        self.chance, self.done, self.numbers = random.Random(seed), Counter(), itertools.count()
        self.processes, self.wake_at = [], {}
        (folder / workload.TICKETS).touch()

    def run(self, people, case_count, kills):
        deadline, faults = time.monotonic() + 120 + case_count / 4 + kills, self._schedule(case_count, kills)
        gateway = random.Random(self.seed)
        self.shop.next_fault = lambda: gateway.choice(FAULTS) if gateway.random() < FAULTY_SENDS else None
        self.processes = [self._start() for _ in range(PROCESSES)]
        while time.monotonic() < deadline:
            self._tend()
            tickets = (self.folder / workload.TICKETS).stat().st_size
            if faults and tickets >= faults[-1][0]:
                faults.pop()[1]()
            elif not faults and tickets >= case_count and _count_cases(people) >= case_count:
                break
        self.shop.next_fault = lambda: None
        (self.folder / workload.CLOSED).touch()
        # Only the background jobs settle what is left: nobody runs `recover`.
        deadline, quiet = time.monotonic() + SETTLE_SECONDS, 0
        while quiet < 3 and time.monotonic() < deadline:
            self._tend(1)
            quiet = quiet + 1 if not self.wake_at and _is_settled(people) else 0

    def stop(self):
        for process in self.processes:
            forks.end(process)

    def _schedule(self, case_count, kills):
        """Each fault with the ticket that sets it off, last first."""
        rare = -(-kills // 50)
        faults = [self._kill] * kills + [self._pause] * (kills // 10) + [self._long_pause] * rare
        faults += [self._restart_postgres] * (rare if self.cluster else 0)
        timed = [(self.chance.uniform(0.02, 0.98) * case_count, fault) for fault in faults]
        return sorted(timed, key=lambda pair: -pair[0])

    def _start(self):
        return forks.start(workload.work, self.settings, self.folder, self.seed, next(self.numbers))

    def _tend(self, seconds=0.05):
        time.sleep(seconds)
        for process in [process for process, at in self.wake_at.items() if at < time.monotonic()]:
            del self.wake_at[process]
            os.kill(process.pid, signal.SIGCONT)
        for place, process in enumerate(self.processes):
            if not process.is_alive():
                self.done["exits at start-up"] += 1
                self.processes[place] = self._start()

    def _victim(self):
        while not (awake := [p for p in self.processes if p not in self.wake_at and p.is_alive()]):
            self._tend()
        return self.chance.choice(awake)

    def _kill(self):
        forks.end(victim := self._victim())
        self.processes[self.processes.index(victim)] = self._start()
        self.done["kills"] += 1

    def _pause(self, seconds=(0.2, 3), name="short pauses"):
        os.kill((victim := self._victim()).pid, signal.SIGSTOP)
        self.wake_at[victim] = time.monotonic() + self.chance.uniform(*seconds)
        self.done[name] += 1

    def _long_pause(self):
        self._pause(LONG_PAUSE_SECONDS, "pauses over 15 s")

    def _restart_postgres(self):
        self.cluster.stop()
        self.cluster.start()
        self.done["Postgres restarts"] += 1


def _count_cases(people):
    with suppress(Unavailable), people.books.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(tables.cases))
    return 0


def _is_settled(people):
    with people.books.database.read() as connection:
        return not cases.unfinished(connection) and not refunds.in_statuses(connection, UNSETTLED)


def soak(database, case_count, kills, seed):
    """Prints what happened, and returns whether all was well."""
    started = time.monotonic()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="refund-graph-soak-")))
        cluster = stack.enter_context(Cluster()) if database == "postgres" else None
        shop, model = stack.enter_context(Shop()), stack.enter_context(StandInModel())
        run = Soak(folder, cluster, shop, model, seed)
        people = stack.enter_context(People(run.settings))
        stack.callback(run.stop)
        run.run(people, case_count, kills)
        run.stop()
        seen = promises.Evidence(people, shop)
    found = {check.__name__: list(check(seen)) for check in promises.AT_REST}
    found["stuck_cases"] += [f"{r.id} is {r.status}" for r in seen.refunds.values() if r.status in WAITING]
    found["unexplained_errors"] = [note["traceback"] for note in seen.notes["crashed"]]
    short = len(seen.cases) < case_count or run.done["kills"] < kills
    print(f"{database}, seed {seed}: {time.monotonic() - started:.0f} s" + ", and out of time" * short)
    _show("work", {"cases": len(seen.cases), "payments": len(seen.ours), "decisions": len(seen.notes["decided"])})
    _show("paused", {"sent by a person": len(seen.notes["sent"])})
    _show("refunds", Counter(refund.status for refund in seen.refunds.values()))
    _show("faults", run.done)
    _show("gateway faults", shop.struck)
    _show("refusals", Counter(note["code"] for note in seen.notes["refused"]))
    for name, problems in found.items():
        print(f"  {name.replace('_', ' ')}: {len(problems)}", *problems[:5], sep="\n    ", flush=True)
    return not short and not any(found.values())


def _show(title, counts):
    print(f"  {title}: " + ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items())))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.proof.soak", description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgres", "both"], default="both")
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that it cleans up
    databases = ["sqlite", "postgres"] if given.database == "both" else [given.database]
    passed = [soak(database, given.cases, given.kills, given.seed) for database in databases]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
