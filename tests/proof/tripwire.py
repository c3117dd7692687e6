"""Calls a function just before and just after every commit and every outside call of this process."""

import inspect
from contextlib import contextmanager

import httpx
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from graph.agent.llm import invocation
from graph.ledger.database import Database


def lay(trip):
    """Patches for good, so it is for a process of its own. `trip` gets a name such as "after POST refunds"."""
    write, read = Database.write, invocation.read_response

    @contextmanager
    def tripping_write(self, *arguments, **options):
        sandbox = any(frame.f_globals["__name__"].endswith(".sandbox") for frame in _callers())
        name = "sandbox commit" if sandbox else "ledger commit"
        with write(self, *arguments, **options) as connection:
            yield connection
            trip(f"before {name}")
        trip(f"after {name}")

    def tripping_read(*arguments, **options):
        trip("before model")
        answer = read(*arguments, **options)
        trip("after model")
        return answer

    def surround(owner, method, name):
        original = getattr(owner, method)

        def tripping(self, first, *arguments, **options):
            trip(f"before {name(first)}")
            result = original(self, first, *arguments, **options)
            trip(f"after {name(first)}")
            return result

        # LangGraph reads the signature of `put_writes`.
        tripping.__signature__ = inspect.signature(original)
        setattr(owner, method, tripping)

    Database.write, invocation.read_response = tripping_write, tripping_read
    surround(httpx.Client, "send", lambda request: f"{request.method} {request.url.path.split('/')[1]}")
    for saver in (SqliteSaver, PostgresSaver):
        for method in ("put", "put_writes", "delete_thread"):
            surround(saver, method, lambda _: "checkpoint commit")


def _callers():
    frame = inspect.currentframe()
    while frame := frame.f_back:
        yield frame
