"""Checks a header for columns that would be misread, or that it is not safe to leave unread."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from graph.domain.errors import Invalid
from graph.domain.text import Text, one_line
from graph.orders.files.formats import Header, fold
from graph.orders.files.own import MAPPED, OWN
from graph.orders.files.problems import Warnings

_SHOW_REFUNDS = {"refunded", "line_refunded", "refunds", "after_sales", "refund_id", "refund_amount"}
_REFUND = re.compile(
    "refund|refnd|rfnd|return(?:ed|s|am|val|tot)|^return$|reimburs|repaid|chargeback|credit(?:ed|note|memo|am)|(?:paid|money)back"
    "|erstatt|rembours|reembols|rimbors|返金|退[款回还货费额金]|[已实]退|售后|赔付"
)
_DETAIL = re.compile("(?:reason|date|time|edat|notes?|status|id|method|policy|原因|时间|日期|状态|单号|方式)$")


def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall("[a-z]+", spaced.lower())


def resembles(name: str, words: Iterable[str]) -> bool:
    """Whether a column's name has one of these words in it, perhaps misspelt."""
    known = list(words)
    return any(get_close_matches(word, known, 1, 0.8) for word in [*words_of(name), fold(name)])


def check_duplicates(header: Header) -> None:
    for field, places in header.columns.items():
        if len(places) > 1:
            name = one_line(header.name(field), 40)
            raise Invalid("duplicate_column", "The header has more than one {name} column: keep one.", name=name)


def check_columns(header: Header, warnings: Warnings) -> None:
    check_duplicates(header)
    used = header.ignored.union(*header.columns.values())
    unread = [name for at, name in enumerate(header.cells) if name and at not in used]
    is_own, shows_refunds = header.format in (OWN, MAPPED), not _SHOW_REFUNDS.isdisjoint(header.columns)
    if is_own or not shows_refunds:
        _refuse_unread_refunds([name for name in unread if not (shows_refunds and _DETAIL.search(fold(name)))])
    if is_own and unread:
        warnings.add(Text("These columns were not read: {unused}.", unused=one_line(", ".join(unread))))
    elif not (is_own or shows_refunds):
        warnings.add(Text("This file does not show refunds made elsewhere. Check for one before you pay a refund."))


def _refuse_unread_refunds(unread: list[str]) -> None:
    doubtful = [
        one_line(name, 60)
        for name in unread
        if _REFUND.search(fold(name)) or resembles(name, ("refund", "refunded", "refundedamount", "amountrefunded"))
    ]
    if doubtful:
        raise Invalid(
            "unread_column",
            "Column '{name}' may show refunds already made, and would not be read. If it holds their amounts, add "
            '--map "refunded={name}". To import without it, add --map "ignore={names}".',
            name=doubtful[0],
            names=one_line(",".join(doubtful), 600),
        )
