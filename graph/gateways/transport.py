"""The requests to one payment service. Each is made once, and its whole answer must come within the time-out."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx

from graph.deadlines import Clients, Overdue, within

TIME_OUTS_BEFORE_RATIONING = 4


class NoAnswer(Exception):
    """Holds only the kind of its cause, whose text could quote a password or a signed request."""

    def __init__(self, kind: str, *, may_have_arrived: bool, too_slow: bool) -> None:
        super().__init__(kind)
        self.kind, self.may_have_arrived, self.too_slow = kind, may_have_arrived, too_slow


class Transport:
    """A service that keeps timing out gets one request at a time until it answers, and the others fail unsent.

    So a long queue of work for it costs a few time-outs, not one for each refund.
    """

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._time_outs_in_a_row, self._only_request = 0, threading.Lock()
        certificates = httpx.create_ssl_context()
        # Failing to connect must be known before the time is up: it alone shows that nothing was sent.
        timeout = httpx.Timeout(timeout_seconds, connect=timeout_seconds / 2)
        self._clients = Clients(
            lambda line: httpx.Client(
                verify=certificates,
                timeout=timeout,
                limits=httpx.Limits(max_connections=1, keepalive_expiry=1),
                event_hooks={"request": [line.watch]},
            )
        )

    def request(self, method: str, url: str, headers: Mapping[str, str], body: str | None = None) -> httpx.Response:
        """Raises `NoAnswer` unless there is one, of any status."""

        def request() -> httpx.Response:
            with self._clients.borrow() as client:
                return client.request(method, url, content=body, headers=headers)

        with self._turn():
            try:
                response = within(self._timeout_seconds, request)
            except (httpx.HTTPError, httpx.InvalidURL, Overdue) as error:
                timed_out = isinstance(error, Overdue | httpx.TimeoutException)
                unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL)
                self._time_outs_in_a_row += timed_out
                kind = type(error).__name__
                raise NoAnswer(kind, may_have_arrived=not unsent, too_slow=timed_out and not unsent) from None
            self._time_outs_in_a_row = 0
            return response

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self._time_outs_in_a_row < TIME_OUTS_BEFORE_RATIONING:
            yield
            return
        if not self._only_request.acquire(blocking=False):
            raise NoAnswer(Overdue.__name__, may_have_arrived=False, too_slow=True)
        try:
            yield
        finally:
            self._only_request.release()
