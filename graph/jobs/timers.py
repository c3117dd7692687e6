"""Runs the periodic jobs beside a server or in a worker: on timers with SQLite, and on Procrastinate with Postgres."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from graph import logs
from graph.jobs.tasks import TASKS, Task
from graph.service.desk import RefundDesk

STOP_SECONDS = 30


@contextmanager
def running(desk: RefundDesk) -> Iterator[None]:
    """Each job has its own thread, so that a slow one delays no other. All run at once on start-up."""
    stop = threading.Event()
    ticks = {task.name: (_tick(desk, task), task.every_seconds) for task in TASKS}

    def repeat(tick: Callable[[], None], seconds: int) -> None:
        tick()
        while not stop.wait(seconds):
            tick()

    if conninfo := desk.background.postgres_conninfo():
        from graph.jobs import worker

        threads = [threading.Thread(target=worker.work, args=(desk, conninfo, ticks, stop), daemon=True)]
    else:
        threads = [threading.Thread(target=repeat, args=timed, daemon=True) for timed in ticks.values()]
    for thread in threads:
        thread.start()
    try:
        with desk.outbox.paused():  # the tasks deliver
            yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(STOP_SECONDS)


def _tick(desk: RefundDesk, task: Task) -> Callable[[], None]:
    busy = threading.Lock()

    def tick() -> None:
        if busy.acquire(blocking=False):
            try:
                task.run(desk)
            except Exception:
                logs.log.exception("job_failed", extra={"fields": {"job": task.name}})
            finally:
                busy.release()

    return tick
