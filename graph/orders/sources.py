"""Services that are asked for an order when it is named."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from graph.domain.order import DEFAULT_SHOP, Order
from graph.gateways import registry
from graph.gateways.base import Gateway
from graph.gateways.declaration import Declaration
from graph.settings import Settings

if TYPE_CHECKING:
    from graph.gateways.platforms import Platform

LISTED_SECONDS = 30


class OrderSource:
    """Connects at the first question, so that a command which asks none needs neither its libraries nor its keys."""

    def __init__(self, declared: Declaration, gateway: Callable[[str], Gateway]) -> None:
        self.name, self.label, self.is_platform = declared.name, declared.label, declared.is_platform
        self.shop = declared.name if declared.is_platform else DEFAULT_SHOP
        self._gateway = gateway
        self._listed: tuple[int, set[str]] = (0, set())

    @property
    def platform(self) -> Platform:
        """A shop's own back end has only `order` of a platform's methods."""
        return cast("Platform", self._gateway(self.name))

    def order(self, order_id: str, source_id: str | None) -> Order | None:
        """None if there is no such order. Raises `Unavailable` if it is down, and `Invalid` if a person must act."""
        return self.platform.order(order_id, source_id)

    def is_due_to_list(self, customer: str) -> bool:
        """True once in a while for each customer, so that a conversation does not ask at every tap."""
        period, listed = self._listed
        if period != (current := int(time.monotonic() // LISTED_SECONDS)):
            _, listed = self._listed = (current, set())
        is_due = customer not in listed
        listed.add(customer)
        return is_due


def order_sources(settings: Settings, gateway: Callable[[str], Gateway]) -> list[OrderSource]:
    """The gateways that are switched on and supply orders."""
    switched_on = map(registry.declared, registry.configured(settings))
    return [OrderSource(declared, gateway) for declared in switched_on if declared.supplies_orders]
