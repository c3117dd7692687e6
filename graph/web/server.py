"""Puts the API, the pages and the background work into one process."""

import gc
import socket
from contextlib import nullcontext, suppress
from importlib.metadata import version
from pathlib import Path
from types import FrameType

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from graph import logs
from graph.domain.errors import RefundGraphError, Unavailable
from graph.jobs import timers
from graph.service.desk import RefundDesk
from graph.web import api, chat, mcp, pages, problems
from graph.web.edge import Edge
from graph.web.site import Site

GRACE_SECONDS = 30
_NOT_PAGES = ("/api/", "/mcp", "/healthz", "/metrics")


def create(site: Site) -> ASGIApp:
    web = FastAPI(
        title="refund-graph",
        version=version("refund-graph"),
        docs_url=None,  # both viewers load from a CDN
        redoc_url=None,
        max_body_size=site.desk.settings.max_body_bytes,
    )
    web.state.site = site
    web.include_router(api.router)
    web.include_router(pages.router, include_in_schema=False)
    web.include_router(chat.router, include_in_schema=False)
    web.include_router(mcp.router, include_in_schema=False)
    web.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    async def explain(request: Request, error: Exception) -> Response:
        path = request.url.path
        error = problems.fit_to_tell(error)
        if path.startswith(_NOT_PAGES):
            return problems.problem_for(error, site.lang(request))
        return await (chat.explain if path.startswith(("/chat/", "/help")) else pages.explain)(site, request, error)

    for kind in (RefundGraphError, RequestValidationError, HTTPException, Exception):
        web.add_exception_handler(kind, explain)
    return Edge(web, site.metrics)


def listen(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise Unavailable(
            "cannot_listen",
            "Cannot listen on {host}:{port} ({strerror}). Choose another with --host or --port.",
            host=host,
            port=port,
            strerror=error.strerror,
        ) from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def address(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(desk: RefundDesk, listening: socket.socket, url: str, *, background: bool = True) -> None:
    """Returns after SIGINT or SIGTERM, once the requests under way have finished."""
    logs.start()
    site = Site(desk, url)
    with suppress(Unavailable):  # each case will report it
        desk.load_model()

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            self.force_exit, self.should_exit = site.stopping.is_set(), True
            site.stopping.set()

    config = uvicorn.Config(
        create(site),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    # Start-up leaves a million objects that live to the end, which each full collection would scan again.
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
    with timers.running(desk) if background else nullcontext():
        Server(config).run([listening])
