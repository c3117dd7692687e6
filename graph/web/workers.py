"""More server processes on the same socket, since one process uses one core."""

import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from graph.service.desk import RefundDesk
from graph.web import server


@contextmanager
def beside(count: int, listening: socket.socket, url: str) -> Iterator[None]:
    """They answer requests for as long as the block runs, and leave the background work to this process."""
    context = multiprocessing.get_context("spawn")
    workers = [context.Process(target=_work, args=(listening, url)) for _ in range(count)]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join(server.GRACE_SECONDS + 5)


def _work(listening: socket.socket, url: str) -> None:
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    if hasattr(os, "setpgid"):  # Ctrl-C is for the parent, which passes it on once
        os.setpgid(0, 0)
    with RefundDesk() as desk, desk.outbox.paused():
        server.run(desk, listening, url, background=False)


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
