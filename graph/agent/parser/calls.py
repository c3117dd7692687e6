"""Turns a fully parsed message into the tool calls that a model would make for it."""

from collections.abc import Sequence
from typing import NamedTuple

from langchain_core.messages import ToolCall

from graph.agent import questions, tools
from graph.agent.parser.grammar import COURTESY, Intent, ParsedLine, ParsedRequest, classify, parse_request
from graph.agent.parser.tokens import Token, TokenType, tokenize
from graph.conversations.turn_context import TurnContext
from graph.domain.balance import Balance
from graph.domain.case import Question
from graph.domain.errors import Invalid
from graph.domain.lines import get_item_references, resolve_items
from graph.domain.request import Request, RequestLine
from graph.domain.shares import units_left

_ROUTINE = ("greeting", "thanks", "status", "okay", "yes", "no")


class ParseResult(NamedTuple):
    calls: Sequence[ToolCall] = ()
    requests: Sequence[Request] = ()
    """Refund calls, before their tool is chosen."""
    is_answer: bool = True
    """False for a new request, and True for an answer to the agent's question or any other intent."""
    is_complete: bool = True
    """False if an earlier message that was not parsed may qualify the request."""


def tokenize_message(context: TurnContext, message: str) -> list[Token]:
    return tokenize(
        message, [balance.order for balance in context.get_balances(context.turn.named) or context.balances]
    )


def parse_turn(context: TurnContext) -> ParseResult | None:
    """Return the meaning of the current message, or None unless every word of it is parsed."""
    tokens, question = tokenize_message(context, context.turn.message), context.question
    if question and question.is_numbered and (choice := _parse_choice(context, question, tokens)):
        return choice
    intent = classify(tokens)
    if intent not in ("refund", "complaint", "other"):
        return ParseResult(calls) if (calls := _create_calls(context, intent, tokens)) else None
    if not (parsed := parse_request(tokens)):
        return None
    if question and question.drafts and (drafts := _update_drafts(context, question, parsed, intent)):
        return ParseResult(requests=drafts)
    if question and question.kind in ("reason", "confirm"):
        if (intent != "complaint" or context.case.confirms) and (drafts := _narrow_drafts(context, question, parsed)):
            return ParseResult(requests=drafts)
        if intent != "refund":
            return None
    if intent == "other":
        # After other messages, a bare order id may complete a request that was not parsed.
        is_lookup = len(parsed.order_ids) == 1 and not (parsed.lines or parsed.amount or context.history)
        return ParseResult([tools.create_reply_call("status", parsed.order_ids[0])]) if is_lookup else None
    # A complaint asks for nothing: it may report on a waiting request, and needs a customer to confirm any offer.
    if intent == "complaint" and (context.open_refunds or not context.case.confirms):
        return None
    return _parse_new_request(context, parsed)


def get_covering_reason(context: TurnContext, parsed: ParsedRequest, request: Request) -> str | None:
    """Return the one reason in `parsed`, unless it is given for other units than those of `request`."""
    if not parsed.lines:
        return parsed.reason_code
    reason_code, *other_codes = {line.reason_code or parsed.reason_code for line in parsed.lines}
    if other_codes or not (balances := context.get_balances([request.key])):
        return None
    balance = context.get_available(balances[0])
    try:
        units = resolve_items(balance.order, request.quantities, units_left(balance)) or +units_left(balance)
    except Invalid:
        return None
    stated = {key: line.quantity for line in parsed.lines for order, key in line.item.items if order == request.key}
    is_same = stated.keys() == units.keys() and all(stated[key] in (None, "all", units[key]) for key in units)
    return reason_code if is_same else None


def _parse_choice(context: TurnContext, question: Question, tokens: Sequence[Token]) -> ParseResult | None:
    content = [token for token in tokens if token.type not in {*COURTESY, TokenType.CONJUNCTION, TokenType.ONLY}]
    types = (TokenType.NUMBER, TokenType.COUNT if question.kind == "quantity" else TokenType.ORDINAL)
    if not content or not all(token.type in types or token.text.isdecimal() for token in content):
        return None
    # The tokenizer reads "1,2" as one number.
    numbers = [
        int(part[:9]) for token in content for part in str(token.value or token.text).replace(".", ",").split(",")
    ]
    is_listed = question.kind == "quantity" or all(1 <= number <= len(question.options) for number in numbers)
    if not is_listed and context.turn.named:
        return None
    if not (is_listed and context.has_seen_last_reply and (len(numbers) == 1 or question.kind == "items")):
        return ParseResult([tools.create_reply_call("repeat")])
    answer = questions.apply_choice(context, question, numbers)
    return ParseResult(requests=answer) if isinstance(answer, list) else ParseResult([answer])


def _create_calls(context: TurnContext, intent: Intent, tokens: Sequence[Token]) -> list[ToolCall]:
    """A yes or no answers only a reply that its author had been shown."""
    question = context.question if context.has_seen_last_reply else None
    is_answer = intent in ("yes", "okay", "no", "proceed", "keep")
    if question and question.kind == "withdraw" and (is_answer or intent == "withdraw"):
        name = tools.KEEP if intent in ("no", "proceed", "keep") else tools.WITHDRAW
        return [tools.create_call(name, refund_ids=list(question.options))]
    if is_answer:
        if intent != "keep" and (refund_ids := _list_shown_offers(context, question, intent)):
            return [tools.create_call(tools.CONFIRM, refund_ids=refund_ids, confirm=intent != "no")]
        return [tools.create_reply_call("repeat")]
    item_orders = {order_key for token in tokens for order_key, _ in token.items}
    order_ids = {token.text for token in tokens if token.type == TokenType.ORDER_ID}
    order_ids = order_ids or {context.format_order_id(each.order) for each in context.get_balances([*item_orders])}
    if len(order_ids) > 1 or (intent == "withdraw" and order_ids and not context.open_refunds):
        return []  # with no request to withdraw, "cancel A-1001" may mean the order
    return [tools.create_reply_call(intent, min(order_ids, default=None))]


def _list_shown_offers(context: TurnContext, question: Question | None, intent: Intent) -> list[str]:
    if question:
        return [offer.id for offer in context.offers if question.kind == "confirm" and offer.id in question.options]
    if intent == "okay" or not context.has_seen_last_reply:  # "ok" does not confirm an offer that was only mentioned
        return []
    last_turn = context.history[-1]
    return [r.id for r in context.offers if r.id in last_turn.about or (r.thread, r.turn) == last_turn[:2]]


def _parse_new_request(context: TurnContext, parsed: ParsedRequest) -> ParseResult | None:
    # A turn is settled once it has a refund or, as its empty reply shows, staff have answered it.
    settled = [*(r.turn for r in context.case_refunds), *(turn.number for turn in context.history if turn.reply == "")]
    unsettled = [turn for turn in context.history if turn.number > max(settled, default=0) and not turn.request]
    earlier = [t.message for t in unsettled if classify(tokenize_message(context, t.message)) not in _ROUTINE]
    is_complete = all(parse_request(tokenize_message(context, message)) for message in earlier)
    if earlier and not (parsed.lines or parsed.amount or parsed.scope == "order"):
        # A bare "please refund" refers to what was said before, unless a `reason_code` outranked those words.
        tokens = tokenize_message(context, "\n".join([*earlier, context.turn.message]))
        combined = None if any(turn.reason_code for turn in unsettled) else parse_request(tokens)
        parsed, is_complete = combined or parsed._replace(scope="unspecified_part"), combined is not None
    if not (parsed.lines or parsed.amount or parsed.scope) and any(refund.held_minor for refund in context.refunds):
        focus = {balance.order.key for balance in context.focused_balances}
        if not focus or any(refund.held_minor and refund.order_key in focus for refund in context.refunds):
            return ParseResult([tools.create_reply_call("status")])  # it may only ask for that refund to be hurried
    requests = [_build_request(context, parsed, order_id) for order_id in parsed.order_ids or [""]]
    return ParseResult((), list(filter(None, requests)), False, is_complete) if all(requests) else None


def _update_drafts(context: TurnContext, question: Question, parsed: ParsedRequest, intent: Intent) -> list[Request]:
    """Return the drafts with an answer in words applied, or an empty list if the message does not answer."""
    if len(parsed.order_ids) > 1 or not context.has_seen_last_reply:
        return []
    index = questions.find_incomplete(question.drafts)
    draft, drafts = question.drafts[index], list(question.drafts)
    own_id = f"{draft.shop}:{draft.order_id}" if draft.order_id else ""
    if not (stated := _build_request(context, parsed, min(parsed.order_ids, default=own_id))):
        return []
    if draft.order_id and stated.key != draft.key:
        return []
    if question.kind == "reason":
        is_wider = parsed.amount or (parsed.scope == "order" and draft.lines)
        reason_code = None if is_wider else get_covering_reason(context, parsed, questions.get_pending_part(draft))
        return questions.set_reason(drafts, reason_code) if reason_code else []
    # An order's id by itself selects no items.
    has_selection = parsed.lines or parsed.amount or parsed.has_all or (parsed.scope == "order" and intent != "other")
    if not (has_selection or (stated.order_id and not draft.order_id)):
        return []
    draft = draft._replace(order_id=stated.order_id, shop=stated.shop, sends_back=draft.sends_back or stated.sends_back)
    draft = draft._replace(lines=stated.lines, amount=stated.amount) if has_selection else draft
    drafts[index] = questions.skip_single_choice(
        context, draft._replace(reason_code=stated.reason_code or draft.reason_code)
    )
    return drafts


def _narrow_drafts(context: TurnContext, question: Question, parsed: ParsedRequest) -> list[Request]:
    """Return the pending request reduced to the items in `parsed`, or an empty list if they are not a subset of it."""
    offers = [offer for offer in context.offers if offer.id in question.options]
    drafts = question.drafts or questions.build_drafts(context, offers)
    if len(drafts) != 1 or len(parsed.order_ids) > 1 or not (parsed.lines and context.has_seen_last_reply):
        return []
    (draft,) = drafts
    stated = _build_request(context, parsed, min(parsed.order_ids, default=f"{draft.shop}:{draft.order_id}"))
    if not stated or stated.key != draft.key or stated.amount or draft.amount:
        return []
    if draft.lines is None:
        return [draft._replace(lines=stated.explicit_lines)]
    lines = []
    for line in stated.explicit_lines:
        matches = [pending for pending in draft.lines if pending.item == line.item]
        if len(matches) != 1 or line.reason_code or (line.quantity or 1) > (matches[0].quantity or 1):
            return []
        (match,) = matches
        lines.append(
            match._replace(quantity=line.quantity or match.quantity, sends_back=match.sends_back or line.sends_back)
        )
    return [draft._replace(lines=tuple(lines))]


def _build_request(context: TurnContext, parsed: ParsedRequest, order_id: str) -> Request | None:
    """Return None if an item is not on the order, or its name fits several lines."""
    balances = context.match_orders(order_id) if order_id else _infer_orders(context, parsed)
    request = Request(order_id, parsed.amount, reason_code=parsed.reason_code, sends_back=parsed.sends_back)
    if len(balances) != 1:
        request = request._replace(order_id="" if balances else order_id)  # several shops have that id
        return (
            None if parsed.lines else request._replace(lines=None if parsed.amount or parsed.scope == "order" else ())
        )
    (balance,) = balances
    request = request._replace(order_id=balance.order.order_id, shop=balance.order.shop)
    if not (parsed.lines or parsed.amount) and parsed.scope == "unspecified_part":
        return questions.skip_single_choice(context, request._replace(lines=()))
    lines = [_build_line(context.get_available(balance), line) for line in parsed.lines]
    return request._replace(lines=tuple(filter(None, lines)) or None) if all(lines) else None


def _infer_orders(context: TurnContext, parsed: ParsedRequest) -> list[Balance]:
    if order_keys := {order_key for line in parsed.lines for order_key, _ in line.item.items}:
        return context.get_balances([*order_keys])
    return context.focused_balances


def _build_line(balance: Balance, line: ParsedLine) -> RequestLine | None:
    keys = [item_key for order_key, item_key in line.item.items if order_key == balance.order.key]
    if len(keys) != 1:
        return None
    quantity = max(1, units_left(balance)[keys[0]]) if line.quantity == "all" else line.quantity
    return RequestLine(get_item_references(balance.order)[keys[0]], quantity, line.reason_code)
