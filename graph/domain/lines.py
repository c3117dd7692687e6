"""Which line of an order is which: across imports, and when a person names one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from graph.domain.errors import Invalid
from graph.domain.order import Item, Order
from graph.domain.text import one_line


class _Look(NamedTuple):
    """Lines that look alike are interchangeable, and share a key."""

    sku: str
    name: str
    unit_price: Fraction | None

    @classmethod
    def of(cls, item: Item) -> _Look:
        price = None if item.price_minor is None else Fraction(item.price_minor, item.quantity)
        return cls(item.sku.casefold(), item.name.casefold(), price)


_LIKENESSES: tuple[Callable[[_Look], Hashable], ...] = (
    lambda look: look,
    lambda look: (look.sku, look.name),
    lambda look: look.name and (look.name, look.unit_price),
    lambda look: look.sku and (look.sku, look.unit_price),
    lambda look: look.sku,
    lambda look: look.name,
)
"""What makes two lines the same, surest first."""


def keyed(items: Sequence[Item], earlier: Sequence[Item] = ()) -> tuple[Item, ...]:
    """Gives each line its key: that of the `earlier` line which it surely is, or else one that none of them had."""
    if not earlier and (any(item.line for item in items) or len({item.key for item in items}) == len(items)):
        return tuple(items)
    looks = [_Look.of(item) for item in items]
    keys = _inherited(looks, {_Look.of(item): item.key for item in earlier})
    taken = {item.key for item in earlier}
    for look in looks:
        if look not in keys:
            plain = look.sku or look.name
            keys[look] = next(key for n in count(1) if (key := plain if n == 1 else f"{plain}#{n}") not in taken)
            taken.add(keys[look])
    return tuple(item._replace(line=keys[look]) for item, look in zip(items, looks, strict=True))


def _inherited(looks: Sequence[_Look], earlier: Mapping[_Look, str]) -> dict[_Look, str]:
    keys: dict[_Look, str] = {}
    old, new = set(earlier), set(looks)
    for likeness in _LIKENESSES:
        before, after = _alone(old, likeness), _alone(new, likeness)
        for sign in before.keys() & after.keys():
            keys[after[sign]] = earlier[before[sign]]
            old.remove(before[sign])
            new.remove(after[sign])
    return keys


def _alone(looks: Iterable[_Look], likeness: Callable[[_Look], Hashable]) -> dict[Hashable, _Look]:
    groups = defaultdict(list)
    for look in looks:
        groups[likeness(look)].append(look)
    return {sign: group[0] for sign, group in groups.items() if sign and len(group) == 1}


def get_item_references(order: Order) -> dict[str, str]:
    """Return, for each item key, the SKU or name that `resolve_items` maps to that key alone, or else its position."""
    keys_by_name = defaultdict[str, set[str]](set)
    for item in order.items:
        for name in (item.sku, item.name):
            keys_by_name[name.casefold()].add(item.key)
    references: dict[str, str] = {}
    for position, item in enumerate(order.items, 1):
        name = item.sku or item.name
        is_unique = len(keys_by_name[name.casefold()]) == 1 and name == name.strip() and not name.startswith("#")
        references.setdefault(item.key, name if name and is_unique else f"#{position}")
    return references


def resolve_items(order: Order, wanted: Mapping[str, int], left: Mapping[str, int]) -> dict[str, int]:
    """Turns SKUs, names or places such as `#2` into keys. Of lines at one price, it takes those with units `left`."""
    resolved: Counter[str] = Counter()
    for name, quantity in wanted.items():
        *others, last = _keys_for(order, name)
        for key in others:
            if quantity <= (free := left.get(key, 0) - resolved[key]):
                last = key
                break
            if free > 0:
                resolved[key] += free
                quantity -= free
        resolved[last] += quantity
    return dict(resolved)


def _keys_for(order: Order, name: str) -> list[str]:
    word, shown = name.strip().casefold(), one_line(name, 60)
    place = int(word[1:]) if re.fullmatch(r"#[0-9]{1,6}", word) else 0
    at_the_place = [order.items[place - 1]] if 0 < place <= len(order.items) else []
    by_sku = [item for item in order.items if word and item.sku.casefold() == word]
    found = at_the_place + (by_sku or [item for item in order.items if word and item.name.casefold() == word])
    if not found:
        raise Invalid(
            "unknown_item",
            "'{shown}' does not name one item of order {order_id}, which has: {known}.",
            shown=shown,
            order_id=order.order_id,
            known=one_line(", ".join(item.sku or item.name for item in order.items), 300) or "-",
        )
    keys = list(dict.fromkeys(item.key for item in found))
    if len(keys) > 1 and (at_the_place or len({_Look.of(item).unit_price for item in found}) > 1):
        choices = [f"#{n} {item.name or item.sku}" for n, item in enumerate(order.items, 1) if item in found]
        raise Invalid(
            "ambiguous_item",
            "'{shown}' fits different lines of order {order_id}. Name one by its place: {choices}.",
            shown=shown,
            order_id=order.order_id,
            choices=one_line(", ".join(choices), 300),
        )
    return keys
