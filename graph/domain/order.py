"""An order as the shop last described it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from graph.domain.errors import Invalid
from graph.domain.money import Money
from graph.domain.text import Text, printable

STATUS_NAMES = {
    "unpaid": Text("unpaid"),
    "paid": Text("paid"),
    "shipped": Text("shipped"),
    "delivered": Text("delivered"),
    "cancelled": Text("cancelled"),
    "disputed": Text("disputed"),
    "unknown": Text("of unknown status"),
}
HIGH_RISK = frozenset({"high", "highest", "高", "高风险"})
"""What platforms call it."""
NOT_REFUNDABLE = frozenset({"unpaid", "disputed", "unknown"})
MAX_ID_LENGTH = 128
MAX_MENTIONS = 200
DEFAULT_SHOP = "default"

_SHOP_IN_KEY = re.compile(r"#([\w-]+):")
_GIFT_CARD = re.compile(
    r"gift[ _-]?(card|cert|voucher)|\be-?gift\b|store[ _-]?credit|礼品[卡券]|购物卡|充值卡|储值卡|代金券", re.I
)
_ADDRESS = re.compile(r"(?!.*=\?)[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@[\w-]+(\.[\w-]+)+")
_WORD = re.compile(r"#?[A-Za-z0-9][A-Za-z0-9_./-]*")
_INTRODUCTION = re.compile(r"(\border|\bnumber|\bno\.|\bid|订单|单号|编号)(\s|:|是|为|is)*$", re.IGNORECASE)


MANUAL, SANDBOX = "manual", "sandbox"
"""The two gateways that are no outside service: staff who pay by hand, and pretend money."""


class Item(NamedTuple):
    """A line of an order. `price_minor` is for the whole line, and weighs its share of what the goods cost."""

    sku: str
    name: str
    quantity: int
    price_minor: int | None
    refunded: int = 0
    """The units that the shop marks as refunded."""
    line: str = ""
    """Its key, where the SKU or name would not do: two lines share it, or it has changed."""
    source_id: str = ""
    """What a platform calls it."""
    next_minor: tuple[int, ...] = ()
    """What a platform would refund for the next 1, 2, … units. The last figure is for all that it has left."""
    marked_gift_card: bool = False

    @property
    def is_gift_card(self) -> bool:
        return self.marked_gift_card or _names_a_gift_card(self.name) or _names_a_gift_card(self.sku)

    @property
    def key(self) -> str:
        """The same through every import. In a stored order, only lines that look alike share one."""
        return self.line or (self.sku or self.name).casefold()


class Report(NamedTuple):
    """What a shop or gateway said had been refunded on an order, and when."""

    minor: int
    at: float


class Order(NamedTuple):
    key: str
    order_id: str
    customer: str | None
    currency: str
    total_minor: int
    shipping_minor: int = 0
    refunded_minor: int = 0
    """What the shop or a gateway last reported. It may or may not include our own refunds."""
    status: str = "paid"
    ordered_at: float | None = None
    delivered_at: float | None = None
    payment_reference: str | None = None
    note: str | None = None
    items: tuple[Item, ...] = ()
    gateway: str = MANUAL
    as_of: float = 0
    refunded_before_minor: int = 0
    """An earlier report that a later one must not undo."""
    refunded_before_at: float | None = None
    refunded_at: float | None = None
    """When `refunded_minor` was reported, if not at `as_of`."""
    fees_minor: int = 0
    """The part of the total that is neither goods nor shipping, such as a fee or a tip."""
    unplaced_minor: int = 0
    """A discount that came off the goods, where the shop does not say off which. The items' prices are before it."""
    unsure_minor: int = 0
    """The most that a refund which the shop shows without its amount can have been."""
    lowest_total_minor: int | None = None
    """The total in an earlier file, if that was less. The later file may be the older export."""
    settled_minor: int = 0
    """The `unsure_minor` that a person has settled, so that the same file does not raise it again."""
    lacks_refunded: bool = False
    """The file left its refunded figure blank, though it writes 0 for others."""
    high_risk: bool = False
    """The platform's fraud analysis says so."""
    source_id: str | None = None
    """What the platform that keeps it current calls it. None for any other order."""
    is_test: bool = False
    buyer: str | None = None
    """Their name, where the shop gives one beside the customer's id. It is only for staff to search by."""

    @property
    def shop(self) -> str:
        return shop_of(self.key)

    @property
    def ref(self) -> str:
        return order_ref(self.key, self.order_id)

    @property
    def full_ref(self) -> str:
        """Names it even if another shop has the same id."""
        return f"{self.shop}:{self.order_id}"

    @property
    def report(self) -> Report:
        return Report(self.refunded_minor, self.refunded_at or self.as_of)

    @property
    def earlier_report(self) -> Report | None:
        minor = self.refunded_before_minor
        return Report(minor, self.refunded_before_at or self.as_of) if minor else None

    @property
    def most_reported_minor(self) -> int:
        return max(self.refunded_minor, self.refunded_before_minor)

    @property
    def unknown_minor(self) -> int:
        """The most that may have gone back without a figure for it."""
        return self.total_minor if self.lacks_refunded else self.unsure_minor

    def money(self, minor: int) -> Money:
        return Money(minor, self.currency)


@lru_cache(maxsize=2**14)
def _names_a_gift_card(name: str) -> bool:
    return bool(_GIFT_CARD.search(name))


def order_key(order_id: str, shop: str = DEFAULT_SHOP) -> str:
    """Ids match without regard to case, width, outer spaces or a leading `#`."""
    if not (order_id.isascii() and order_id.isprintable()):
        order_id = unicodedata.normalize("NFKC", printable(order_id))
    return key_in(shop, order_id.strip().lstrip("#").strip().upper())


def key_in(shop: str, key: str) -> str:
    """No key of the default shop starts with `#`, so no two shops' keys can be the same."""
    return key if shop == DEFAULT_SHOP else f"#{shop}:{key}"


def checked_shop(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    if not re.fullmatch(r"[\w-]{1,40}", name):
        raise Invalid("bad_shop_name", "A shop's name has 1 to 40 letters, digits, - or _.")
    return name


def keys_named(name: str, shops: Collection[str]) -> list[str]:
    """`SHOP:ID` is one order. A bare id may be any shop's."""
    prefix, colon, order_id = unicodedata.normalize("NFKC", name).partition(":")
    if colon and (shop := prefix.strip().casefold()) in (DEFAULT_SHOP, *shops):
        return [order_key(order_id, shop)]
    return [order_key(name, shop) for shop in (DEFAULT_SHOP, *shops)]


def names_among(orders: Sequence[Order]) -> list[str]:
    """Each order's id, with its shop if another of them has the same."""
    ids = Counter(order_key(order.order_id) for order in orders)
    return [order.full_ref if ids[order_key(order.order_id)] > 1 else order.order_id for order in orders]


def shop_of(key: str) -> str:
    return match[1] if (match := _SHOP_IN_KEY.match(key)) else DEFAULT_SHOP


def order_ref(key: str, order_id: str) -> str:
    """What staff know an order by: its id, after its shop's name unless that is the default shop."""
    return order_id if (shop := shop_of(key)) == DEFAULT_SHOP else f"{shop}:{order_id}"


def customer_key(customer: str) -> str:
    """E-mail addresses match in any case. Other ids are exact, since two may differ by case alone."""
    customer = printable(customer).strip()
    return customer.lower() if "@" in customer else customer


def is_address(customer: str | None) -> bool:
    """Whether it is one plain e-mail address, with nothing that a mail header would read as more."""
    return bool(customer and len(customer) <= 254 and _ADDRESS.fullmatch(customer))


def mentioned_ids(message: str, shops: Collection[str] = ()) -> list[str]:
    """The words of a message that could be order ids, in order of appearance."""
    message = unicodedata.normalize("NFKC", message).strip()
    found: dict[str, None] = {}
    for match in _WORD.finditer(message):
        word, before = match[0].rstrip("./-"), message[max(0, match.start() - 41) : match.start()]
        if shops and before.endswith(":") and len(word) <= MAX_ID_LENGTH:
            named = [shop for shop in (DEFAULT_SHOP, *shops) if before[:-1].casefold().endswith(shop)]
            if named:
                found[f"{max(named, key=len)}:{word}"] = None
                continue
        if any(character.isdigit() for character in word):
            # A short bare number is more likely an amount or a count than order 2.
            plain = not (word.replace(".", "").isdigit() and len(word) < 6)
        elif word.isupper() or word.startswith("#"):
            plain = word.startswith("#")
        else:
            continue
        introduced = word == message or _INTRODUCTION.search(before[-20:])
        if (plain or introduced) and len(word) <= MAX_ID_LENGTH:
            found[word] = None
    return list(found)[:MAX_MENTIONS]
