"""The periodic work, and how often each piece of it runs."""

from collections.abc import Callable
from typing import NamedTuple

from graph.gateways.registry import GATEWAYS
from graph.service.desk import RefundDesk


class Task(NamedTuple):
    name: str
    """Queued jobs carry it, so it must not change."""
    every_seconds: int
    run: Callable[[RefundDesk], None]


def _advancing(name: str, gateways: list[str]) -> Task:
    return Task(name, 5, lambda desk: desk.background.advance_refunds(gateways))


def _syncing(name: str) -> Task:
    return Task(f"sync_{name}_orders", 5, lambda desk: desk.background.sync_orders(name))


TASKS = (
    Task("finish_cases", 5, lambda desk: desk.background.finish_cases()),
    _advancing("advance_refunds", [name for name, gateway in GATEWAYS.items() if not gateway.reaches_a_service]),
    # A tick waits for the one before it, so a service that hangs must share its task with no other.
    *(_advancing(f"advance_{name}_refunds", [name]) for name, gateway in GATEWAYS.items() if gateway.reaches_a_service),
    *(_syncing(name) for name, gateway in GATEWAYS.items() if gateway.is_platform),
    Task("expire_requests", 10, lambda desk: desk.background.expire_requests()),
    Task("refresh_payouts", 30, lambda desk: desk.background.refresh_payouts()),
    Task("notify_staff", 5, lambda desk: desk.outbox.notify_staff()),
    Task("send_webhooks", 2, lambda desk: desk.outbox.send_webhooks()),
    Task("mail_customers", 2, lambda desk: desk.outbox.mail_customers()),
    Task("mail_links", 2, lambda desk: desk.outbox.mail_links()),
)
