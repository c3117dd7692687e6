"""Splits a message into tokens: vocabulary phrases, order ids, item names, numbers and unknown words."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from functools import cache
from pathlib import Path
from typing import NamedTuple

from graph.domain.money import is_sign
from graph.domain.order import Order, mentioned_ids

MAX_PARSED_LENGTH = 1_000
"""The rest of a longer message is one unknown token."""

type Phrase = tuple[str, ...]

_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?|\d+(?:[.,]\d+)*|[^ ]")
_COUNT = re.compile(r"[1-9]\d{0,5}")
_PUNCTUATION = frozenset(",.;:!~()[]\"'-—。、“”「」【】")
_SPACE_BETWEEN_HAN = re.compile(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])")
_TO_SIMPLIFIED = str.maketrans(
    "請壞貨錢訂單幫謝煩給裝這個還換東壓損辦沒嗎確認額", "请坏货钱订单帮谢烦给装这个还换东压损办没吗确认额"
)
_MEASURE_WORDS = frozenset("个件只本张条瓶台把套")
_NUMERALS = (
    ("one", "first", "一"),
    ("two", "second", "两"),
    ("three", "third", "三"),
    ("four", "fourth", "四"),
    ("five", "fifth", "五"),
)


class TokenType(StrEnum):
    """Each key of `vocabulary.toml`, then the types that depend on the message and its orders."""

    SEPARATOR = auto()
    CONJUNCTION = auto()
    QUESTION = auto()
    GREETING = auto()
    THANKS = auto()
    PLEASE = auto()
    ASK = auto()
    POLITE_QUESTION = auto()
    REFUND = auto()
    SEND_BACK = auto()
    CHECK = auto()
    STATE = auto()
    FILLER = auto()
    ONLY = auto()
    ALL = auto()
    ORDER = auto()
    PARCEL = auto()
    PRODUCT = auto()
    DAMAGED = auto()
    WRONG_ITEM = auto()
    NOT_RECEIVED = auto()
    NOT_WANTED = auto()
    STATUS = auto()
    EXISTING_REFUND = auto()
    WITHDRAW = auto()
    POSTED = auto()
    PERSON = auto()
    TERMS = auto()
    YES = auto()
    OKAY = auto()
    NO = auto()
    PROCEED = auto()
    KEEP = auto()
    ORDER_ID = auto()
    ITEM = auto()
    COUNT = auto()
    ORDINAL = auto()
    NUMBER = auto()
    AMOUNT = auto()
    UNKNOWN = auto()


class Token(NamedTuple):
    type: TokenType
    text: str = ""
    value: int = 0
    """Of a count, an ordinal or a whole number."""
    items: frozenset[tuple[str, str]] = frozenset()
    """The order key and item key of each item with this name."""


def tokenize(message: str, orders: Sequence[Order]) -> list[Token]:
    """Return the tokens of `message`. Only the exact SKUs and names of the items in `orders` are recognised."""
    text = message[:MAX_PARSED_LENGTH]
    words, vocabulary = _split_words(text), _load_vocabulary()
    phrases = vocabulary | _index_order_ids(text, orders)
    for phrase, token in _index_items(orders, frozenset(words)).items():
        # An item called "Box" may or may not be the box that the customer means.
        phrases[phrase] = Token(TokenType.UNKNOWN, token.text) if phrase in vocabulary else token
    longest, tokens, index = max(map(len, phrases)), list[Token](), 0
    while index < len(words):
        token, length = _match_token(words[index : index + longest], phrases)
        if token.text.isdecimal() and token.type == TokenType.ORDER_ID and len(token.text) < 6:
            # A short number is an order's id only after the word "order". Elsewhere it is an amount or a count.
            is_introduced = any(each.type == TokenType.ORDER for each in tokens[-2:]) or len(words) == 1
            token = token if is_introduced else Token(TokenType.NUMBER, token.text, int(token.text))
        tokens.append(token)
        index += length
    return [*tokens, Token(TokenType.UNKNOWN)] if len(message) > MAX_PARSED_LENGTH else tokens


def _split_words(text: str) -> Phrase:
    """Return Latin words, numbers, and every other character by itself. Chinese uses a space as a comma."""
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("\n", ",").translate(_TO_SIMPLIFIED)
    return tuple(_WORD.findall(_SPACE_BETWEEN_HAN.sub(",", " ".join(text.split()))))


def _match_token(words: Phrase, phrases: Mapping[Phrase, Token]) -> tuple[Token, int]:
    """Return the token at the start of `words`, and its length in words."""
    length = next((length for length in range(len(words), 0, -1) if words[:length] in phrases), 0)
    if length < 2 and (quantity := _match_quantity(words)):
        return quantity
    if length:
        return phrases[words[:length]], length
    word = words[0]
    if word[0].isdecimal():
        return Token(TokenType.NUMBER, word, int(word) if word.isdecimal() and len(word) < 7 else 0), 1
    return Token(TokenType.SEPARATOR if word in _PUNCTUATION else TokenType.UNKNOWN, word), 1


def _match_quantity(words: Phrase) -> tuple[Token, int] | None:
    """Match a number with a currency or a unit, such as `¥20`, `20块钱`, `x2` or `2个`."""
    first, second, third = (*words, "", "")[:3]
    if second[:1].isdecimal() and is_sign(first):
        return Token(TokenType.AMOUNT, first + second), 2
    if first in ("x", "×") and _COUNT.fullmatch(second):
        return Token(TokenType.COUNT, second, int(second)), 2
    if first[0].isdecimal() and third and is_sign(second + third):
        return Token(TokenType.AMOUNT, first + second + third), 3
    if first[0].isdecimal() and is_sign(second):
        return Token(TokenType.AMOUNT, first + second), 2
    if _COUNT.fullmatch(first) and second in _MEASURE_WORDS:
        return Token(TokenType.COUNT, first, int(first)), 2
    return None


def _index_order_ids(text: str, orders: Sequence[Order]) -> dict[Phrase, Token]:
    """Ids that match no order are included, so that they are reported as not found and never taken for another."""
    order_ids = mentioned_ids(text, {order.shop for order in orders})
    order_ids = [order_id for order_id in order_ids if not re.fullmatch(r"[xX]\d+|[\d.]+[A-Za-z]+", order_id)]
    return {_split_words(order_id): Token(TokenType.ORDER_ID, order_id) for order_id in order_ids}


def _index_items(orders: Sequence[Order], message_words: frozenset[str]) -> dict[Phrase, Token]:
    items = defaultdict[Phrase, set[tuple[str, str]]](set)
    for order in orders:
        for item in order.items:
            for phrase in _iter_item_phrases({item.sku, item.name, *item.name.split(" / ")}):
                if message_words.issuperset(phrase):
                    items[phrase].add((order.key, item.key))
    return {phrase: Token(TokenType.ITEM, " ".join(phrase), items=frozenset(keys)) for phrase, keys in items.items()}


def _iter_item_phrases(names: set[str]) -> Iterator[Phrase]:
    for name in names:
        # A SKU such as 2 or A could be any number or word.
        if not re.fullmatch(r"\d{0,4}|[A-Za-z]", name) and (phrase := _split_words(name)):
            yield from (phrase, (*phrase[:-1], phrase[-1] + "s"))


@cache
def _load_vocabulary() -> dict[Phrase, Token]:
    lists = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))
    tokens = [Token(TokenType(name), text.strip()) for name, texts in lists.items() for text in texts.split(",")]
    tokens.append(Token(TokenType.COUNT, "both", 2))
    for value, (cardinal, ordinal, numeral) in enumerate(_NUMERALS, 1):
        counts = (cardinal, *(numeral + measure_word for measure_word in _MEASURE_WORDS))
        ordinals = (ordinal, f"{ordinal} one", f"第{numeral.replace('两', '二')}个")
        tokens += [Token(TokenType.COUNT, text, value) for text in counts]
        tokens += [Token(TokenType.ORDINAL, text, value) for text in ordinals]
    return {_split_words(token.text): token for token in tokens}
