"""What the user can say about a file that the file does not say itself."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from graph.domain.order import DEFAULT_SHOP
from graph.gateways.registry import MANUAL


class ReadOptions(NamedTuple):
    gateway: str = MANUAL.name
    currency: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    skip_bad_rows: bool = False
    columns: Mapping[str, str] = {}
    """The column to read for a field, whatever the file's format would say."""
    shop: str = DEFAULT_SHOP
    replace: bool = False
    """Whether a stored order may be given another customer or currency."""
