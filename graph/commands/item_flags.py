"""Parses the `--item` flag of `run`, `resume` and `returns received`."""

import re
from typing import Annotated

import typer

from graph.domain.errors import Invalid
from graph.domain.reasons import REASON_CODES
from graph.domain.request import RequestLine

_FLAG = re.compile(rf"(.+?)(?::(-?\d{{1,9}})(?::([a-z_]+))?|:({'|'.join(REASON_CODES)}))?", re.DOTALL)

AcceptedItems = Annotated[
    list[str] | None,
    typer.Option("--item", metavar="SKU[:QTY]", help="Accept only this item, and refuse the rest. Repeatable."),
]


def parse_lines(flags: list[str] | None) -> list[RequestLine]:
    """Parse each `ITEM[:QUANTITY][:REASON]`. A quantity that is left out is None."""
    lines = []
    for flag in flags or ():
        match = _FLAG.fullmatch(flag)
        item, quantity, reason_code = (match[1], match[2], match[3] or match[4]) if match else (flag, None, None)
        lines.append(RequestLine(item, None if quantity is None else int(quantity), reason_code))
    return lines


def parse_accepted_items(flags: list[str] | None) -> dict[str, int | None] | None:
    """Return the quantity of each item, where None stands for all its units, or None if there are no `flags`."""
    lines = parse_lines(flags)
    items = {line.item: line.quantity for line in lines}
    if len(items) < len(lines) or any(line.reason_code for line in lines):
        raise Invalid("bad_item", "Name each accepted item once, as SKU or SKU:QUANTITY.")
    return items or None
