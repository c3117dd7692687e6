"""Pages through the orders by when they last changed, and misses none that stays as it is meanwhile.

WooCommerce has numbered pages only, which shift when an order changes, and it orders a second's changes arbitrarily.
So each request starts from the last whole second that was read. A second with more than a page is read by id.
"""

import json
import math
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import BaseModel

from graph.gateways.platforms import parsed
from graph.gateways.registry import WOOCOMMERCE
from graph.gateways.woocommerce.api import PAGE, Api
from graph.gateways.woocommerce.orders import Moment

SETTLING_SECONDS = 120
"""A change may show a little after its time, and the two clocks may differ, so the latest are read again."""
FIRST_SECOND = 946_684_800


class _Changed(BaseModel):
    date_modified_gmt: Moment


class Place(NamedTuple):
    address: str
    read_to: int = FIRST_SECOND
    """Every change up to and in this second has been read."""
    page: int = 0
    """If not 0, the second after that is a crowded one, and this page of it is next."""
    crowd: int = 0
    """How many orders it last had."""

    @classmethod
    def of(cls, cursor: str, address: str) -> Place:
        place = cls(*json.loads(cursor)) if cursor else cls(address)
        return place if place.address == address else cls(address)


def next_page(api: Api, place: Place, now: float) -> tuple[list[dict[str, Any]], Place, bool]:
    """The orders, the place after them, and whether there are more."""
    query = {"modified_after": written(place.read_to), "dates_are_gmt": "true", "order": "asc"}
    if place.page:
        rows, total = api.page(
            "orders", modified_before=written(place.read_to + 2), orderby="id", page=place.page, **query
        )
        return rows, _further_in_the_crowd(place, len(rows), total), True
    rows, total = api.page("orders", orderby="modified", **query)
    seconds = [int(parsed(_Changed, row, WOOCOMMERCE.label).date_modified_gmt.timestamp()) for row in rows]
    if total <= len(rows) or not rows:
        return (
            rows,
            place._replace(read_to=min(max(seconds, default=place.read_to), int(now) - SETTLING_SECONDS)),
            False,
        )
    read_to = max(place.read_to, seconds[-1] - 1)
    if min(seconds) == seconds[-1] or read_to == place.read_to:
        return [], place._replace(read_to=read_to, page=1, crowd=0), True
    return rows, place._replace(read_to=read_to), True


def _further_in_the_crowd(place: Place, count: int, total: int) -> Place:
    if place.page > 1 and total < place.crowd:  # some have changed again, and the rest have moved up
        back = math.ceil((place.crowd - total) / PAGE)
        return place._replace(page=max(1, place.page - back), crowd=total)
    if not count or place.page * PAGE >= total:
        return Place(place.address, place.read_to + 1)
    return place._replace(page=place.page + 1, crowd=total)


def written(second: float) -> str:
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%S}"
