"""Tells a file's format from its header row."""

import re
from collections.abc import Mapping, Sequence

from graph.domain.errors import Invalid
from graph.domain.text import Text, one_line
from graph.orders.files.amazon import AMAZON
from graph.orders.files.douyin import DOUYIN
from graph.orders.files.formats import SUMS, Format, Header, fold
from graph.orders.files.jd import JD
from graph.orders.files.merchant_bills import ALIPAY, WECHAT_PAY
from graph.orders.files.own import MAPPED, OWN, OWN_AMOUNTS
from graph.orders.files.shopify import SHOPIFY
from graph.orders.files.stripe import STRIPE
from graph.orders.files.taobao import TAOBAO, TAOBAO_ITEMS
from graph.orders.files.woocommerce import WOOCOMMERCE

PLATFORMS = (SHOPIFY, WOOCOMMERCE, STRIPE, DOUYIN, TAOBAO, TAOBAO_ITEMS, JD, AMAZON, WECHAT_PAY, ALIPAY)
_BY_LINE = (DOUYIN, TAOBAO_ITEMS, AMAZON)
_OF_ORDER = {f"order_{field}": field for field in SUMS}
_IGNORE = "ignore"


class Recogniser:
    """`columns` are the user's own choices, which override those of the format."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        fields = [*OWN.headers, *_OF_ORDER, _IGNORE]
        for field in columns:
            if field not in fields:
                shown, known = one_line(field, 40), ", ".join(fields)
                raise Invalid(
                    "unknown_field",
                    "--map knows no field '{shown}'. The fields are: {known}.",
                    shown=shown,
                    known=known,
                )
            if _OF_ORDER.get(field) in columns:
                raise Invalid(
                    "bad_columns", "Give --map {one} or {other}, not both.", one=_OF_ORDER[field], other=field
                )
        ignored = columns.get(_IGNORE, "")
        self._ignored = set(map(fold, [ignored, *re.split("[,，]", ignored)])) - {""}
        self._mapped = frozenset(columns) - {_IGNORE}
        self._chosen = {_OF_ORDER.get(field, field): (name,) for field, name in columns.items() if field != _IGNORE}
        self._formats = _candidates(self._mapped)
        self._closest: tuple[tuple[int, int], Sequence[str]] = (0, 0), ()

    def match(self, cells: Sequence[str]) -> Header | None:
        places: dict[str, list[int]] = {}
        for index, cell in enumerate(cells):
            if word := fold(cell):
                places.setdefault(word, []).append(index)
        _refuse_consumer_bill(places)
        chosen = _find(self._chosen, places)
        if len(chosen) < len(self._chosen):
            if (likeness := (len(chosen), len(places))) > self._closest[0]:
                self._closest = likeness, cells
            return None
        ignored = frozenset(at for word in self._ignored for at in places.pop(word, ()))
        for layout in self._formats:
            columns = _find(layout.headers, places) | (chosen if layout is MAPPED else {})
            if "line_total" in columns:
                columns.setdefault("total", columns["line_total"])
            if all(field in columns for field in layout.required):
                if layout.numbered:
                    columns |= {word: at for word, at in places.items() if word.rstrip("0123456789") == layout.numbered}
                if layout in _BY_LINE and "line_total" in chosen:
                    columns["total"] = chosen["line_total"]
                return Header(layout, [cell.strip() for cell in cells], columns | chosen, self._mapped, ignored)
        return None

    def missing_column(self) -> Invalid | None:
        """Why no row matched, if it is that the user named a column which the file lacks."""
        cells = self._closest[1]
        absent = [name for (name,) in self._chosen.values() if fold(name) not in map(fold, cells)]
        if not (cells and absent):
            return None
        shown, known = one_line(absent[0], 60), one_line(", ".join(filter(None, cells)), 400)
        return Invalid(
            "unknown_column",
            "--map names a column '{shown}' that the file does not have. Its columns are: {known}.",
            shown=shown,
            known=known,
        )


def _candidates(mapped: frozenset[str]) -> tuple[Format, ...]:
    """A platform's format is passed over if it would not read a column as the user says."""
    if not mapped:
        return OWN, *PLATFORMS
    amounts = {_OF_ORDER.get(field, field) for field in mapped}.intersection(OWN_AMOUNTS)
    if mapped.isdisjoint(_OF_ORDER):
        return *(PLATFORMS if not amounts else _BY_LINE if amounts == {"line_total"} else ()), MAPPED
    return *(layout for layout in PLATFORMS if not amounts and layout not in _BY_LINE), MAPPED


def _find(headers: Mapping[str, tuple[str, ...]], places: Mapping[str, list[int]]) -> dict[str, list[int]]:
    found = {field: next(filter(None, map(places.get, map(fold, names))), None) for field, names in headers.items()}
    return {field: at for field, at in found.items() if at}


def _refuse_consumer_bill(places: Mapping[str, list[int]]) -> None:
    if "交易对方" in places and "收支" in places:
        wallet = Text("WeChat Pay") if "当前状态" in places else Text("Alipay")
        raise Invalid(
            "consumer_bill",
            "This is a personal {wallet} bill, which lists one consumer's spending, not a shop's orders. Use the "
            "merchant bill from {wallet}'s merchant platform, or your shop's order export.",
            wallet=wallet,
        )
