"""A time limit on a whole call to another service.

An HTTP client's own time-out starts afresh at every byte, so a trickle outlasts it. Here the call runs on a thread of
its own while the caller watches the clock, and a caller who gives up cuts the call's connection.
"""

import math
import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeVar

IDLE_SECONDS, MAX_IDLE_THREADS = 30, 32


class Overdue(Exception):
    """The time ran out. The other side may or may not have had the request."""


class Closable(Protocol):
    def close(self) -> None: ...


Value = TypeVar("Value")
Client = TypeVar("Client", bound=Closable)


class Line:
    """Knows the socket of an HTTP client that has one connection. Give `watch` to the client as a request hook."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None

    def watch(self, request: Any) -> None:
        _stop_if_overdue()
        request.extensions["trace"] = self._trace

    def cut(self) -> None:
        if self._socket:
            with suppress(OSError):
                # `SSLSocket.shutdown` drops the encryption first, and a write in that instant would go in the clear.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            self._socket = info["return_value"].get_extra_info("socket")
        elif event.endswith(".send_request_headers.started"):
            # Looking up a host cannot be interrupted, and the request must not leave after its caller has given up.
            _stop_if_overdue()


class _Call:
    def __init__(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.lines: set[Line] = set()
        self.lock = threading.Lock()
        self.for_caller: SimpleQueue[Callable[[], object] | None] = SimpleQueue()

    def end(self) -> None:
        with self.lock:  # a line that has been handed back may already serve another call
            self.deadline = -math.inf
            for line in self.lines:
                line.cut()


_call: ContextVar[_Call] = ContextVar("call")
_idle_threads: list[SimpleQueue[Callable[[], object]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_threads.clear)


def within[Value](seconds: float, work: Callable[[], Value]) -> Value:
    """Returns or raises what `work` does, or raises `Overdue` after `seconds`."""
    call = _Call(seconds)
    values: list[Value] = []
    errors: list[BaseException] = []

    def run() -> None:
        _call.set(call)
        try:
            values.append(work())
        except BaseException as error:
            errors.append(error)
        call.for_caller.put(None)

    try:
        _start(partial(copy_context().run, run))
        while errand := _next_errand(call):
            errand()
    finally:
        call.end()
    if errors:
        raise errors.pop()
    return values[0]


def _start(job: Callable[[], object]) -> None:
    """On a thread that an earlier call has finished with, if there is one. An executor's would hold up the exit."""
    try:
        jobs = _idle_threads.pop()
    except IndexError:
        threading.Thread(target=_serve, args=(jobs := SimpleQueue(),), name="bounded call", daemon=True).start()
    jobs.put(job)


def _serve(jobs: SimpleQueue[Callable[[], object]]) -> None:
    jobs.get()()
    while len(_idle_threads) < MAX_IDLE_THREADS:
        _idle_threads.append(jobs)
        jobs.get()()


def on_callers_thread[Value](function: Callable[[Value], object], value: Value) -> None:
    """From inside `within`: has the waiting caller run the function, without waiting for it."""
    _call.get().for_caller.put(partial(function, value))


def seconds_left() -> float:
    call = _call.get(None)
    return call.deadline - time.monotonic() if call else math.inf


class Clients[Client: Closable]:
    """Lends each call an HTTP client of its own, since a shared one does not tell which socket a request is on."""

    def __init__(self, build: Callable[[Line], Client]) -> None:
        self._build = build
        self._idle: deque[tuple[float, Line, Client]] = deque()
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self) -> Iterator[Client]:
        line, client = self._take()
        call = _call.get(None) or _Call(math.inf)
        with call.lock:
            call.lines.add(line)
        try:
            yield client
        finally:
            with call.lock:
                call.lines.remove(line)
            with self._lock:
                self._idle.append((time.monotonic(), line, client))

    def _take(self) -> tuple[Line, Client]:
        with self._lock:
            while len(self._idle) > 1 and self._idle[0][0] < time.monotonic() - IDLE_SECONDS:
                self._idle.popleft()[2].close()
            if self._idle:
                return self._idle.pop()[1:]
        line = Line()
        return line, self._build(line)


def _next_errand(call: _Call) -> Callable[[], object] | None:
    left = call.deadline - time.monotonic()
    if left > 0:
        with suppress(Empty):
            return call.for_caller.get(timeout=min(left, threading.TIMEOUT_MAX))
    raise Overdue


def _stop_if_overdue() -> None:
    if seconds_left() <= 0:
        raise Overdue
