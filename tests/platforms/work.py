"""What staff do in these tests."""

import time

from graph.service import upkeep


def refund(store, *arguments):
    """Asks for one, and approves it if it waits."""
    case = store.json("run", *arguments)
    if case["status"] == "awaiting_approval":
        case = store.json("resume", case["thread"], "--approve")
    (made,) = case["refunds"]
    return made


def recover_later(store, seconds=3600):
    app = store.app()
    app.books.now = lambda: time.time() + seconds
    upkeep.recover(app)
    return store.json("refunds", "list")[-1]
