"""Dates as people save them. A time without a zone is in the zone of its file."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone
from functools import cache, cached_property

from graph.domain.text import Text
from graph.orders.files.problems import Unsettled, bad_value

_TIME = re.compile(
    r"(?:[\s,]+(?:at\s+)?|t)(上午|下午)?\s*(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)?\s*([ap]\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?\s*(?:([+-])([01]?\d):?([0-5]\d)?)?$"
)
_ZONED = re.compile("z|utc|gmt|[+-]")
_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年]\s*(\d{1,2})\s*[-/.月]\s*(\d{1,2})日?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)(?!\d)")
_SERIAL = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")
_UNIX = re.compile(r"(1\d{9})(\d{3})?")
_FILLER = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|de")
_SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC).timestamp()
_LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()


@cache
def _months() -> dict[str, int]:
    from babel.dates import get_month_names

    return {
        name.lower().rstrip("."): month
        for locale in ("de", "fr", "es", "en_GB", "en")
        for names in (get_month_names("wide", locale=locale), get_month_names("abbreviated", locale=locale))
        for month, name in names.items()
    }


def _year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) == 2 else 0)


def _named_day(text: str) -> tuple[int, int, int]:
    (word,) = (word for word in re.findall(r"[^\W\d]+", text) if not _FILLER.fullmatch(word))
    day, year = re.findall(r"\d+", text)
    if len(day) == 4:
        day, year = year, day
    return _year(year), _months()[word], int(day)


def _since_midnight(time: re.Match[str]) -> timedelta:
    half = time[1] or time[6]
    hour, minute, second = int(time[2]), int(time[3]), int(time[4] or 0)
    if hour > 23 or minute > 59 or second > 59:
        raise ValueError(time[0])
    if half:
        hour = hour % 12 + (12 if half[0] in "p下" else 0)
    offset = timedelta(hours=int(time[8] or 0), minutes=int(time[9] or 0))
    clock = timedelta(hours=hour, minutes=minute, seconds=second + float((time[5] or "0").replace(",", ".")))
    return clock + offset if time[7] == "-" else clock - offset


def _only_order(match: re.Match[str]) -> str | None:
    first, second = int(match[1]), int(match[2])
    return "dmy" if second <= 12 < first <= 31 else "mdy" if first <= 12 < second <= 31 else None


class Dates:
    """Reads one file's dates. `everything` yields them all, and is asked only when one is ambiguous."""

    def __init__(self, order: str | None, everything: Callable[[], Iterable[str]], utc_offset_hours: int = 0) -> None:
        self._offset = timedelta(hours=utc_offset_hours)
        self._zone = timezone(self._offset)
        self._epoch = datetime(1970, 1, 1) + self._offset
        self._given = order
        self._everything = everything

    def timestamp(self, text: str) -> float:
        try:
            seconds = self._seconds(text)
        except ValueError, KeyError, OverflowError:
            seconds = -1
        if not 0 <= seconds < _LATEST:
            fault = Text("is not a date. Write it like 2025-01-31 or 2025-01-31 14:30 +0800.")
            if self._given:
                fault = Text(
                    "is not a date under --date-order {order}. Write it like 2025-01-31 or 2025-01-31 14:30 +0800.",
                    order=self._given,
                )
            raise bad_value("bad_date", text, fault)
        return seconds

    def _seconds(self, text: str) -> float:
        if text[4:5] != "-":
            return self._written(text)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return self._written(text)
        return moment.timestamp() if moment.tzinfo else (moment - self._epoch).total_seconds()

    def _written(self, original: str) -> float:
        text = unicodedata.normalize("NFKC", original[:100]).lower().replace("日", "日 ").strip()
        if _SERIAL.fullmatch(text):
            return _SERIAL_EPOCH + round(float(text.replace(",", ".")) * 86400) - self._offset.total_seconds()
        if unix := _UNIX.fullmatch(text):
            return int(unix[1]) + int(unix[2] or 0) / 1000
        time = _TIME.search(text)
        zone = UTC if time and _ZONED.search(time[0]) else self._zone
        midnight = datetime(*self._day(text[: time.start()] if time else text, original), tzinfo=zone)
        return (midnight + _since_midnight(time) if time else midnight).timestamp()

    def _day(self, text: str, original: str) -> tuple[int, int, int]:
        if match := _YEAR_FIRST.fullmatch(text):
            year, month, day = map(int, filter(None, match.groups()))
            return year, month, day
        if not (match := _YEAR_LAST.fullmatch(text)):
            return _named_day(text)
        year, first, second = _year(match[3]), int(match[1]), int(match[2])
        order = self._given or _only_order(match)
        if not order and first != second and 0 < first <= 12 and 0 < second <= 12:
            order = self._evident_order
            if not order:
                raise bad_value(
                    "ambiguous_date",
                    original,
                    Text("could start with the day or the month. Add --date-order dmy or --date-order mdy."),
                    Unsettled,
                )
        return (year, first, second) if order == "mdy" else (year, second, first)

    @cached_property
    def _evident_order(self) -> str | None:
        orders = {_only_order(match) for text in self._everything() if (match := _YEAR_LAST.match(text))} - {None}
        return orders.pop() if len(orders) == 1 else None
