"""Numbers and currency signs as people save them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property, lru_cache

from graph.domain.errors import Invalid
from graph.domain.money import MAX_MINOR, decimals, is_mark, marks, to_minor
from graph.domain.text import Text
from graph.orders.files.limits import MAX_QUANTITY
from graph.orders.files.problems import Unsettled, bad_value

NATIVE = "#="
"""Precedes a number that a workbook stored as a number, whose point is therefore a decimal point."""

_PARTS = re.compile(r"\+?([^\d\s.,+]{0,4})\s*([.,]?\d(?:[\d.,'’ ]{0,40}\d)?)\s*([^\d\s.,+]{0,8})", re.ASCII)
_NEGATIVE = re.compile(r"\D{0,5}[-−–]\D{0,5}\d[^-]*|[^-]*\d\s*-|\D{0,4}\(.*\d.*\)")
_SCIENTIFIC = re.compile(r"\d(?:\.\d{1,17})?[Ee][+-]?\d\d?")
_SHAPES = {
    point: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{group}'’ ]\d{{2,3}})*[{group}'’ ]\d{{3}})(?:[{point}](\d+))?")
    for point, group in (".,", ",.")
}


@lru_cache(maxsize=256)
def currency_of(mark: str) -> str | None:
    """The one currency that a code, sign or word can mean. `$` and `¥` can mean several."""
    from iso4217 import Currency

    mark = unicodedata.normalize("NFKC", mark)
    codes = {currency.code for currency in Currency if currency.exponent is not None}
    found = [code for code in codes if _can_mean(mark, code)]
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=1024)
def _can_mean(mark: str, currency: str) -> bool:
    from babel.numbers import get_currency_symbol

    return marks(mark, currency) or any(mark == get_currency_symbol(currency, locale) for locale in ("en", "zh"))


def _split(text: str) -> tuple[dict[str, Decimal], list[str]]:
    """The value under each decimal mark that makes sense of the text, and the signs written beside it."""
    match = _PARTS.fullmatch(unicodedata.normalize("NFKC", text))
    if not match:
        return {}, []
    readings = {
        point: Decimal(re.sub(r"\D", "", shape[1]) + "." + (shape[2] or "0"))
        for point, pattern in _SHAPES.items()
        if (shape := pattern.fullmatch(match[2]))
    }
    return readings, [mark for mark in (match[1], match[3]) if mark]


def without_minus(text: str) -> str | None:
    """The size of a number that is below zero. None for any other text."""
    if not _NEGATIVE.fullmatch(text.removeprefix(NATIVE)):
        return None
    return re.sub("[()]", "", re.sub("[-−–]", "", text, count=1)).strip()


def marked_currency(text: str) -> str | None:
    return next(filter(None, map(currency_of, _split(text)[1])), None)


class Numbers:
    """Reads one file's numbers. `everything` yields them all, and is asked only when one is ambiguous."""

    def __init__(self, decimal: str | None, everything: Callable[[], Iterable[str]]) -> None:
        self._given = decimal
        self._everything = everything

    def amount(self, text: str, currency: str) -> int:
        minor = self._plain(text, currency)
        return to_minor(self._value(text, currency), currency) if minor is None else minor

    def line_price(self, text: str, quantity: int, currency: str) -> int:
        """Rounded, since it only weighs the line's share of the total."""
        minor = self._plain(text, currency)
        if minor is not None and minor * quantity < MAX_MINOR:
            return minor * quantity
        places = decimals(currency)
        return to_minor(Decimal(round(self._value(text, currency).scaleb(places) * quantity)).scaleb(-places), currency)

    def quantity(self, text: str) -> int:
        value = int(text) if len(text) < 9 and text.isdecimal() else self._value(text, None)
        if not 1 <= value <= MAX_QUANTITY or value % 1:
            raise bad_value(
                "bad_quantity",
                text.removeprefix(NATIVE),
                Text("is not a whole number from 1 to {limit:,}.", limit=MAX_QUANTITY),
            )
        return int(value)

    def major(self, text: str) -> tuple[Decimal, str]:
        """An amount whose currency is not yet known, and the sign written beside it."""
        signs = _split(text)[1]
        if len(signs) > 1 or not all(map(is_mark, signs)):
            raise _not_a_number(text)
        sign = "".join(signs)
        return self._value(unicodedata.normalize("NFKC", text).replace(sign, "").strip(), None), sign

    def _plain(self, text: str, currency: str) -> int | None:
        """The fast path, for digits with at most two decimals."""
        whole, point, fraction = text.partition("." if "," not in text else ",")
        digits, places = whole + fraction, decimals(currency)
        fits = len(fraction) < 3 and len(fraction) <= places and len(whole) < 11
        if fits and digits.isdecimal() and not (point and self._given and point != self._given):
            return int(digits) * int(10 ** (places - len(fraction)))
        return None

    def _value(self, text: str, currency: str | None) -> Decimal:
        native = text.startswith(NATIVE)
        text = text.removeprefix(NATIVE)
        if _SCIENTIFIC.fullmatch(text):
            value = Decimal(text)
            if int(value.as_tuple().exponent) > -(decimals(currency) if currency else 0):
                raise bad_value(
                    "bad_amount", text, Text("may have been rounded by a spreadsheet: write the number in full.")
                )
            return value
        if _NEGATIVE.fullmatch(text):
            raise bad_value("negative_amount", text, Text("is negative."))
        readings, signs = _split(text)
        if not readings or (signs and not currency) or not all(is_mark(sign) or currency_of(sign) for sign in signs):
            raise _not_a_number(text)
        if currency and not all(_can_mean(sign, currency) for sign in signs):
            raise bad_value(
                "wrong_currency", text, Text("is not in {currency}, the order's currency.", currency=currency)
            )
        point = "." if native else self._given
        if point and point not in readings:
            raise bad_value("bad_amount", text, Text("does not fit --decimal '{point}'.", point=point))
        if not point and len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        point = point or self._evident_point
        if not point and "," in text and currency and not decimals(currency):
            point = "."  # 1,000 yen has no fraction to mark
        if not point:
            raise bad_value(
                "ambiguous_number",
                text,
                Text("could have decimals or thousands. Name the decimal mark: --decimal . or --decimal ,"),
                Unsettled,
            )
        return readings[point]

    @cached_property
    def _evident_point(self) -> str | None:
        points: set[str] = set()
        for text in self._everything():
            # A text with only a mark already known to be decimal can hardly add anything.
            if any(mark in text and mark not in points for mark in ".,") and not text.startswith(NATIVE):
                readings, _ = _split(text)
                if len(readings) == 1:
                    points.update(readings)
        return points.pop() if len(points) == 1 else None


def _not_a_number(text: str) -> Invalid:
    return bad_value("bad_amount", text, Text("is not a number."))
