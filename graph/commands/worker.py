"""`worker`: the background work, with no server."""

import signal
import threading

from graph.commands.output.header import header_or_warning
from graph.commands.terminal import terminal
from graph.domain.text import Text


def worker() -> None:
    """Run the background work alone: recovery, asking gateways, messages and expiry."""
    with terminal() as out:
        from graph import logs
        from graph.jobs import timers

        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        header_or_warning(out)
        logs.start()
        with timers.running(out.desk):
            out.say(Text("Working. Stop with Ctrl-C."))
            while not stop.wait(1):  # on Windows, Ctrl-C does not interrupt a wait
                pass
