"""What every response passes through: security headers, the log and the metrics."""

import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graph import logs
from graph.web.metrics import Metrics
from graph.web.problems import problem

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]


class Edge:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 0
        caching = b"no-cache" if scope["path"].startswith("/static/") else b"no-store"

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS, (b"cache-control", caching)]
            await send(message)

        async def watched(message: Message) -> None:
            nonlocal status
            # Starlette answers an oversized body in plain text.
            if message["type"] == "http.response.start" and (status := message["status"]) == 413:
                await problem(413, "body_too_large", "The request's body is too large.")(scope, receive, with_headers)
            elif status != 413:
                await with_headers(message)

        try:
            await self.app(scope, receive, watched)
        finally:
            # The route's pattern, never its path: a path can hold a link's secret.
            route, seconds = getattr(scope.get("route"), "path", "other"), time.perf_counter() - started
            self.metrics.requests.labels(route, status).observe(seconds)
            logs.event("request", method=scope["method"], route=route, status=status, ms=round(seconds * 1000, 1))
