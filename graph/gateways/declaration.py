"""What the rest of the program knows of a gateway without importing it."""

from typing import NamedTuple

from graph.domain.text import Text
from graph.settings import SettingGroup


class PaymentIds(NamedTuple):
    """The payment references that a gateway can refund."""

    prefixes: tuple[str, ...]
    lacking: Text
    """Names the orders that have none, in the summary of an import."""


class Declaration(NamedTuple):
    name: str
    """Stored with each order and refund, so it never changes. It also names the module in this folder."""
    label: Text
    switch: str | None = None
    """The name of the setting that switches it on. None for the two that reach no service: staff and the sandbox."""
    settings: type[SettingGroup] = SettingGroup
    extra: str | None = None
    """The package's extra that installs its libraries."""

    supplies_orders: bool = False
    """It also has a `Platform`'s method `order`."""
    is_platform: bool = False
    """It is also a `Platform`, and its orders are a shop of their own, under its name."""
    proves_absence: bool = True
    """A refund that it has no record of was not paid, and so may be sent again."""
    knows_every_refund: bool = False
    """It can tell us of a refund that the ledger has lost, so a clean reconciliation proves that there is none."""
    takes_files: bool = True
    """A file of orders may be imported for it."""

    # Which of a file's orders it can refund. Staff pay the rest.
    refunds_any_payment: bool = False
    """Whichever service took the payment."""
    payment_ids: PaymentIds | None = None
    payment_methods: tuple[str, ...] = ()
    """If the file says how an order was paid, that must contain one of these lower-case words."""

    @property
    def reaches_a_service(self) -> bool:
        return self.switch is not None
