"""Finds the passages of the shop's terms that share keywords with a message."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from graph import logs
from graph.books import Books
from graph.domain.errors import Invalid
from graph.domain.text import one_line

MAX_EXCERPTS = 20
MAX_EXCERPT_LENGTH = 200
_STOP_WORDS = re.compile(
    "the|and|for|your?|our|are|can|how|what|when|where|does|have|has|will|with|this|that|from|any|not|was|there|about"
    "|[wc]ould|please|get|order|shop|你们|我们|可以|什么|怎么|请问|一下|这个|是否|订单|店铺"
)


def load_passages(ledger: Books) -> Sequence[str]:
    """Return no passages if the file is unreadable, so that it blocks no refund. `doctor` reports the error."""
    try:
        return ledger.terms()
    except Invalid:
        logs.event("terms_unreadable")
        return ()


def select_excerpts(message: str, passages: Sequence[str]) -> dict[int, str]:
    """Return the start of up to `MAX_EXCERPTS` passages by their number from 1, preferring those that match."""
    indexes = list(dict.fromkeys([*rank_passages(message, passages), *range(len(passages))]))[:MAX_EXCERPTS]
    return {index + 1: one_line(passages[index], MAX_EXCERPT_LENGTH) for index in sorted(indexes)}


def rank_passages(message: str, passages: Sequence[str]) -> list[int]:
    """Return the indexes of the passages that share a keyword with `message`, by inverse document frequency."""
    query = _extract_keywords(message) if passages else frozenset()
    matches = [query & _extract_keywords(passage) for passage in passages]
    frequencies = Counter(keyword for keywords in matches for keyword in keywords)
    title_matches = [query & _extract_keywords(p.partition("\n")[0]) if "\n" in p else () for p in passages]
    scores = [
        sum(math.log(1 + len(passages) / frequencies[keyword]) for keyword in (*keywords, *title_keywords))
        for keywords, title_keywords in zip(matches, title_matches, strict=True)
    ]
    return sorted((index for index, score in enumerate(scores) if score), key=lambda index: -scores[index])


@lru_cache(maxsize=256)
def _extract_keywords(text: str) -> frozenset[str]:
    """Return the first four letters of each Latin word, and each Chinese bigram."""
    text = text.lower()
    words = re.findall("[a-z]{3,}", text) + re.findall("(?=([\u4e00-\u9fff]{2}))", text)
    return frozenset(word.removesuffix("s")[:4] for word in words if not _STOP_WORDS.fullmatch(word))
