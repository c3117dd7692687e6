"""`desk.demo`: the sandbox, which pays pretend money."""

from collections.abc import Sequence

from graph.admin import demo
from graph.domain.order import Order
from graph.ledger.locks import hold
from graph.service.wiring import App


class Demo:
    def __init__(self, app: App) -> None:
        self._app = app

    def payments(self) -> list[dict[str, str]]:
        """What the sandbox paid, from its own record."""
        return self._app.sandbox.record()

    def reset(self) -> list[str]:
        """Leaves the demo's orders and nothing else, and returns their ids. Refuses on a store with real orders."""
        if threads := demo.reset(self._app.books):
            self._app.runner.erase_checkpoints(threads)
        self._app.sandbox.clear()
        return [order.order_id for order in demo.ORDERS]

    def leave(self) -> None:
        """Drops every sandbox order and its cases, and makes the store real. People and the policy stay."""
        with hold(self._app.books.locks, "leaving the sandbox", 60):
            if self._app.is_sandbox:
                self._app.runner.erase_checkpoints(demo.reset(self._app.books, (), to_real=True))
                self._app.sandbox.clear()

    def stage(self, orders: Sequence[Order]) -> None:
        """As `reset`, with these orders. It leaves old checkpoints in place, so it suits a throwaway store."""
        demo.reset(self._app.books, orders)
        self._app.sandbox.clear()
