"""Reads how much of a refund a decision form or a receipt form accepts."""

from itertools import count, takewhile

from graph.domain.errors import Invalid
from graph.web.pages.visits import Visit, incomplete_form


def parse_acceptance(page: Visit) -> tuple[str | None, dict[str, int] | None]:
    """Return the amount and the item quantities. Each is None if the form leaves it unchanged."""
    if page.field("verdict") != "items":
        return page.field("amount") if page.field("verdict") == "lower" else None, None
    numbers = list(takewhile(lambda number: f"item-{number}" in page.form, count(1)))
    quantities = {page.field(f"item-{number}"): page.field(f"quantity-{number}").strip() for number in numbers}
    if not quantities:
        raise incomplete_form()
    if not all(quantity.isdecimal() and len(quantity) < 10 for quantity in quantities.values()):
        raise Invalid("bad_quantity", "A quantity is a whole number.")
    items = {item: int(quantity) for item, quantity in quantities.items() if int(quantity)}
    return page.field("amount").strip() or None, items
