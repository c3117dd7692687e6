"""Parses tokens into an intent or a request. It returns None for anything that could be read in a second way."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from graph.agent.parser.tokens import Token
from graph.agent.parser.tokens import TokenType as T

type Intent = Literal[
    "greeting",
    "thanks",
    "yes",
    "okay",
    "no",
    "proceed",
    "keep",
    "withdraw",
    "person",
    "status",
    "refund",
    "complaint",
    "other",
]
type Clause = list[Token]

VERBS = {T.REFUND, T.SEND_BACK}
REASONS = {T.DAMAGED, T.WRONG_ITEM, T.NOT_RECEIVED, T.NOT_WANTED}
COURTESY = {T.GREETING, T.THANKS, T.PLEASE, T.SEPARATOR, T.FILLER}
_ASKING = {T.ASK, T.PLEASE, T.POLITE_QUESTION}
_ANSWERS: dict[T, Intent] = {T.NO: "no", T.KEEP: "keep", T.PROCEED: "proceed", T.YES: "yes", T.OKAY: "okay"}
_ORDER_NOUNS = {T.ORDER, T.ORDER_ID, T.PARCEL}
_NOUNS = {*_ORDER_NOUNS, T.PRODUCT, T.ITEM, T.COUNT, T.ALL, T.ONLY, T.FILLER}
_ABOUT_A_REFUND = {*COURTESY, *_ASKING, T.ORDER_ID, T.ITEM, T.REFUND, T.EXISTING_REFUND, T.STATE}


class ParsedLine(NamedTuple):
    item: Token
    quantity: int | Literal["all"] | None
    reason_code: str | None


class ParsedRequest(NamedTuple):
    order_ids: list[str]
    lines: list[ParsedLine]
    amount: str | None
    scope: Literal["order", "unspecified_part"] | None
    """What it is for, if it has no lines and no amount. None if it does not say."""
    reason_code: str | None
    """The reason in a clause that names no item."""
    sends_back: bool
    has_all: bool
    """Whether it has a word such as "whole" or "everything"."""


def classify(tokens: Sequence[Token]) -> Intent:
    """Return the intent of a message. "refund" and "complaint" hold only if `parse_request` accepts it too."""
    types = {token.type for token in tokens}
    content = types - COURTESY
    if content <= {T.QUESTION} and (T.GREETING in types or not content):
        return "thanks" if T.THANKS in types else "greeting"
    if content <= _ANSWERS.keys():
        if content > {T.NO}:  # without a separator, "no" may negate the other answer
            is_separated = [token.type for token in tokens[:2]] == [T.NO, T.SEPARATOR]
            return "keep" if is_separated and content <= {T.NO, T.PROCEED, T.KEEP} else "other"
        return next(intent for answer, intent in _ANSWERS.items() if answer in content)
    if T.PERSON in types and content <= {*_ASKING, T.PERSON, T.QUESTION, T.ORDER, T.ORDER_ID}:
        return "person"
    if T.WITHDRAW in types and types <= {*_ABOUT_A_REFUND, T.WITHDRAW, T.YES} - {T.STATE}:
        return "withdraw"
    is_status = T.STATUS in types or (T.CHECK in types and T.REFUND not in types)
    if is_status and types <= {*_ABOUT_A_REFUND, *_ORDER_NOUNS, T.STATUS, T.CHECK, T.QUESTION} - {T.ASK}:
        return "status"
    return "refund" if types & VERBS else "complaint" if types & REASONS else "other"


def parse_request(tokens: Sequence[Token]) -> ParsedRequest | None:
    """Parse a message whose clauses each ask for a refund, ask for a check, give a reason or only name something."""
    clauses = _split_clauses(tokens)
    has_check = any(token.type == T.CHECK for token in tokens)
    if not all(_is_valid(clause, has_check) for clause in clauses):
        return None
    complaints = [clause for clause in clauses if _has(clause, REASONS) and not _has(clause, VERBS)]
    requests = [clause for clause in clauses if clause not in complaints and not _has(clause, {T.CHECK})]
    request_tokens = [token for clause in requests for token in clause]
    lines = _merge_lines(_parse_lines(requests), _parse_lines(complaints))
    order_ids = list(dict.fromkeys(token.text for token in tokens if token.type == T.ORDER_ID))
    amounts = {token.text for token in request_tokens if token.type == T.AMOUNT}
    reason_codes = {
        str(t.type) for clause in clauses if not _has(clause, {T.ITEM}) for t in clause if t.type in REASONS
    }
    if lines is None or len(amounts) > 1 or len(reason_codes) > 1:
        return None
    if _has_reason_between_items([t for c in clauses for t in c if t.type not in REASONS or not _has(c, {T.ITEM})]):
        return None
    if any(reason_codes - {line.reason_code} for line in lines if line.reason_code):
        return None
    # "The lamp is broken. Please refund the order" could mean the lamp or the order.
    wider_nouns = [clause for clause in requests if _has(clause, VERBS) and _has(clause, {T.ALL, *_ORDER_NOUNS})]
    if lines and not _has(request_tokens, {T.ITEM}) and wider_nouns:
        return None
    if (lines or amounts) and any(_has(clause, {T.ALL}) and not _has(clause, {T.ITEM}) for clause in clauses):
        return None
    if len(order_ids) > 1 and (lines or amounts or any(_has(c, {T.ORDER_ID}) for c in clauses if c not in requests)):
        return None
    # "Refund the mug and return the lamp" sends back only some of the items.
    if _has(tokens, {T.SEND_BACK}) and sum(_has(c, VERBS) and _has(c, {T.ITEM}) for c in clauses) > 1:
        return None
    scope, sends_back, has_all = _get_scope(tokens, complaints), _has(tokens, {T.SEND_BACK}), _has(tokens, {T.ALL})
    return ParsedRequest(
        order_ids, lines, min(amounts, default=None), scope, min(reason_codes, default=None), sends_back, has_all
    )


def _split_clauses(tokens: Sequence[Token]) -> list[Clause]:
    """Split at punctuation and conjunctions, and where a request follows a complaint with no punctuation."""
    clauses: list[Clause] = [[]]
    is_polite = False
    for token, following in pairwise([*tokens, Token(T.SEPARATOR)]):
        clause, is_polite = clauses[-1], is_polite or token.type == T.POLITE_QUESTION
        if token.type == T.NUMBER:
            token = _classify_number(token, clause, following)
        # "Could you refund it?" is a request. "Refund?" is not, so its question mark stays and fails validation.
        if token.type == T.SEPARATOR or (token.type == T.QUESTION and is_polite):
            is_polite = is_polite and token.text not in ".!。?"
            clauses.append([])
        elif token.type == T.CONJUNCTION or (_has(clause, REASONS) and _starts_request(token, clause[-1])):
            clauses.append([token])
        else:
            clause.append(token)
    return _join_item_lists([clause for clause in clauses if clause])


def _starts_request(token: Token, previous: Token) -> bool:
    return token.type in _ASKING or (token.type in VERBS and previous.type == T.STATE)


def _classify_number(number: Token, clause: Clause, following: Token) -> Token:
    if number.value and following.type == T.ITEM:
        return number._replace(type=T.COUNT)
    previous_types = [token.type for token in clause if token.type not in (T.FILLER, T.ONLY, T.PLEASE)]
    is_amount = previous_types[-1:] == [T.REFUND] and following.text != "of"
    return number._replace(type=T.AMOUNT) if is_amount else number


def _join_item_lists(clauses: Sequence[Clause]) -> list[Clause]:
    """Join the halves of "one mug and the lamp are broken", so that both items get the reason."""
    joined: list[Clause] = []
    for clause in clauses:
        is_list = joined and _has(joined[-1], {T.ITEM}) and _has_only(joined[-1], {*_NOUNS, T.CONJUNCTION})
        if is_list and clause[0].type == T.CONJUNCTION and _has(clause, {T.ITEM}):
            joined[-1] = [*joined[-1], *clause]
        else:
            joined.append(clause)
    return joined


def _is_valid(clause: Clause, has_check: bool) -> bool:
    body = [token for token in clause if token.type not in (T.GREETING, T.CONJUNCTION)]
    while body and body[-1].type == T.THANKS:
        body.pop()
    if _has(clause, {T.COUNT}) and not _has(clause, {T.ITEM}):
        return False
    if _has_reason_between_items(clause) or (_has(clause, {T.ONLY}) and not _has(clause, {T.ITEM, T.AMOUNT})):
        return False
    if _has(body, VERBS):
        # Beside "check", a bare "refund" may be the thing to check.
        is_imperative = not has_check or _has(clause, {*_ASKING, T.CONJUNCTION})
        return is_imperative and _is_valid_request(body)
    if _has(body, REASONS):
        reason_count = len({token.type for token in body} & REASONS)
        return reason_count == 1 and _has_only(body, {*_NOUNS, *REASONS, T.STATE})
    if _has(body, {T.CHECK}):
        return _has_only(body, {*_ASKING, *_ORDER_NOUNS, T.CHECK, T.FILLER})
    if _has(body, {T.STATE}):  # "the order arrived", but not "I got it", which may be the refund
        return _has(body, _ORDER_NOUNS) and _has_only(body, {*_ORDER_NOUNS, T.FILLER, T.STATE})
    return _has_only(body, {*_NOUNS, T.AMOUNT, T.PLEASE})


def _is_valid_request(body: Clause) -> bool:
    index = next(index for index, token in enumerate(body) if token.type in VERBS)
    before, after = body[:index], body[index + 1 :]
    is_indefinite = [token.type for token in after] in ([T.ORDER], [T.PRODUCT]) or after[:1] == [Token(T.FILLER, "a")]
    if _has(before, {T.POLITE_QUESTION}) and is_indefinite:
        return False  # "Can you refund goods?" and "Can you refund a broken lamp?" ask about the terms
    if _has(body, {T.PARCEL}):
        return False  # "refund the box" may mean the packaging alone
    # A reason is allowed only as an adjective: "refund the broken mug".
    objects = [a for a, b in pairwise([*after, Token(T.SEPARATOR)]) if not (a.type in REASONS and b.type == T.ITEM)]
    is_unambiguous = not _has(after, REASONS) or sum(token.type == T.ITEM for token in body) == 1
    return (
        is_unambiguous
        and _has_only(before, {*_NOUNS, *_ASKING})
        and _has_only(objects, {*_NOUNS, *VERBS, T.AMOUNT, T.PLEASE})
    )


def _parse_lines(clauses: Sequence[Clause]) -> list[ParsedLine] | None:
    """Return None if two items or two quantities have no conjunction between them, or an item is named twice."""
    lines: list[ParsedLine] = []
    for clause in clauses:
        reason_code = next((str(token.type) for token in clause if token.type in REASONS), None)
        boundaries = [index for index, token in enumerate(clause) if token.type == T.CONJUNCTION]
        for start, end in pairwise([0, *boundaries, len(clause)]):
            items = [token for token in clause[start:end] if token.type == T.ITEM]
            counts = [token for token in clause[start:end] if token.type in (T.COUNT, T.ALL)]
            if items and (len({item.items for item in items}) > 1 or len(counts) > 1):
                return None
            # "All" is a quantity in "all the mugs", but not in "a full refund for the mug".
            count = next((token for token in counts if token.value or token.text in ("all", "所有")), None)
            lines += [ParsedLine(item, count and (count.value or "all"), reason_code) for item in items[:1]]
    return lines if len({line.item.items for line in lines}) == len(lines) else None


def _merge_lines(requested: list[ParsedLine] | None, faulty: list[ParsedLine] | None) -> list[ParsedLine] | None:
    """Give each requested item its complaint's reason. Return None if the request and the complaints disagree."""
    if requested is None or faulty is None:
        return None
    complaints = {line.item.items: line for line in faulty}
    merged = []
    for line in requested:
        complaint = complaints.pop(line.item.items, line)
        if line.quantity not in (None, complaint.quantity) or line.reason_code not in (None, complaint.reason_code):
            return None
        merged.append(complaint)
    return None if requested and complaints else merged or faulty


def _get_scope(tokens: Sequence[Token], complaints: Sequence[Clause]) -> Literal["order", "unspecified_part"] | None:
    if _has(tokens, {T.PRODUCT}) and not _has(tokens, {T.ALL}):
        return "unspecified_part"
    if _has(tokens, {T.ALL, *_ORDER_NOUNS}):
        return "order"
    return "unspecified_part" if complaints else None


def _has_reason_between_items(tokens: Sequence[Token]) -> bool:
    """Such a reason may describe the item before it, the item after it, or both."""
    indexes = [index for index, token in enumerate(tokens) if token.type == T.ITEM]
    return bool(indexes) and _has(tokens[indexes[0] : indexes[-1]], REASONS)


def _has(tokens: Sequence[Token], types: set[T]) -> bool:
    return any(token.type in types for token in tokens)


def _has_only(tokens: Sequence[Token], types: set[T]) -> bool:
    return all(token.type in types for token in tokens)
