"""Turns a turn into tool calls. They come from a form, the parser or the model, and are validated alike."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from langchain_core.messages import ToolCall

from graph.agent import questions, terms, tools
from graph.agent.parser.calls import ParseResult, get_covering_reason, parse_turn, tokenize_message
from graph.agent.parser.grammar import COURTESY, REASONS, VERBS, classify, parse_request
from graph.agent.parser.tokens import Token, TokenType
from graph.conversations.turn_context import TurnContext
from graph.domain.errors import Invalid
from graph.domain.order import order_key
from graph.domain.policy import Policy
from graph.domain.quote import Quote, quote
from graph.domain.refund import Status
from graph.domain.request import Request
from graph.domain.tracking import mentioned_tracking, tracking_key

type Source = Literal["form", "parser", "model", "fallback"]

REASON_REQUIRED = "reason_unknown"
"""As a draft's review code: a missing reason must be asked for, even in a shop with no return address."""
_REFUND_KEYWORDS = {*VERBS, *REASONS, TokenType.ITEM, TokenType.AMOUNT, TokenType.EXISTING_REFUND}
_SHORT_MESSAGE_TOKEN_COUNT = 3


class Interpretation(NamedTuple):
    source: Source
    calls: Sequence[ToolCall]
    is_trusted: bool = True
    """Whether every word was parsed, or the model is in `trusted_models`."""
    review_codes: Sequence[str] = ()
    model_name: str | None = None
    """The model that the request rests on. The parser keeps it when it completes that model's draft."""
    model_text: str = ""


def interpret_form(context: TurnContext, get_policy: Callable[[], Policy]) -> Interpretation:
    """Interpret a form, a flag or a button. Words beside a form can supply its reason, but never change its items."""
    turn = context.turn
    if turn.request is None:
        return Interpretation("form", [tools.create_reply_call("person")], is_trusted=False)
    request = questions.skip_single_choice(context, turn.request._replace(reason_code=turn.reason_code))
    # The form has no field for it, so an offer that it replaces passes it on.
    request = request._replace(sends_back=any(o.sends_back for o in context.offers if o.order_key == request.key))
    review_codes = [*request.review_codes, *([REASON_REQUIRED] if turn.request.lines == () else [])]
    tokens = tokenize_message(context, turn.message) if turn.message else []
    types = {token.type for token in tokens}
    if tokens and (parsed := parse_request(tokens)):
        reason_code = request.reason_code or get_covering_reason(context, parsed, request)
        request = request._replace(reason_code=reason_code, sends_back=request.sends_back or parsed.sends_back)
    elif types & {TokenType.PERSON, TokenType.SEND_BACK}:
        review_codes.append("unsure")
    if types & (REASONS - {TokenType.DAMAGED, TokenType.WRONG_ITEM}):
        review_codes.append(REASON_REQUIRED)
    return Interpretation("form", [_to_call(context, request, get_policy)], review_codes=review_codes)


def interpret_message(
    context: TurnContext,
    get_policy: Callable[[], Policy],
    get_passages: Callable[[], Sequence[str]],
    call_model: Callable[[], Interpretation] | None,
) -> Interpretation:
    """Interpret free text. The parser's result stands if it covers every word. Otherwise the model's does."""
    tracking_calls, is_only_tracking = _extract_tracking(context)
    if is_only_tracking:
        return Interpretation("parser", tracking_calls)
    parsed = parse_turn(context)
    if parsed and parsed.is_answer:
        return _from_parser(context, parsed, get_policy)
    # A new request goes to a configured model even if it was parsed: no refund is made while that model is failing.
    from_model = call_model() if call_model and not _is_superseded(context) else None
    is_usable = from_model is not None and bool(from_model.calls)
    if parsed and (parsed.is_complete or not is_usable):
        interpretation = _from_parser(context, parsed, get_policy)
    elif from_model and is_usable:
        interpretation = from_model._replace(calls=[*tracking_calls, *from_model.calls])
    else:
        calls = tracking_calls or [_create_fallback_call(context, get_passages)]
        interpretation = Interpretation("fallback", calls, is_trusted=False)
    return interpretation._replace(model_text=from_model.model_text if from_model else "")


def _from_parser(context: TurnContext, parsed: ParseResult, get_policy: Callable[[], Policy]) -> Interpretation:
    calls = [*parsed.calls, *(_to_call(context, request, get_policy) for request in parsed.requests)]
    review_codes = {code for request in parsed.requests for code in request.review_codes}
    if not parsed.is_complete:
        review_codes.add(REASON_REQUIRED if context.case.confirms else "unsure")
    model_name = next((request.model_name for request in parsed.requests if request.model_name), None)
    return Interpretation("parser", calls, review_codes=sorted(review_codes), model_name=model_name)


def _to_call(context: TurnContext, request: Request, get_policy: Callable[[], Policy]) -> ToolCall:
    if not (balances := context.get_balances([request.key])):
        return tools.to_call(request, tools.SMALL, request.order_id)
    balance, name = context.get_available(balances[0]), tools.SMALL
    with suppress(Invalid):  # validation reports it
        if isinstance(priced := quote(balance, request._replace(shown=None)), Quote):
            running_total_minor = balance.used_minor + priced.amount_minor
            name = tools.select_refund_tool(get_policy(), balance.order.currency, running_total_minor)
    return tools.to_call(request, name, context.format_order_id(balance.order))


def _is_superseded(context: TurnContext) -> bool:
    """Return whether a queued message needs no model, and so must not wait for one. The customer still confirms."""
    return context.case.confirms and any(
        turn.request or turn.for_staff or classify(tokenize_message(context, turn.message)) == "person"
        for turn in context.queued_turns
    )


def _extract_tracking(context: TurnContext) -> tuple[list[ToolCall], bool]:
    """Return a call that records the message's one tracking number, and whether the message says nothing else."""
    turn, last_about = context.turn, context.history[-1].about if context.history else ()
    returns = [refund for refund in context.open_refunds if refund.status == Status.AWAITING_RETURN]
    returns = [refund for refund in returns if refund.order_key in turn.named or not turn.named]
    if not returns:
        return [], False
    orders = [balance.order for balance in context.balances]
    known_ids = {tracking_key(name) for o in orders for name in (order_key(o.order_id), *(i.sku for i in o.items))}
    numbers = [number for number in mentioned_tracking(turn.message) if number not in known_ids]
    targets = [r for r in returns if r.id in last_about] or [r for r in returns if not r.tracking] or returns
    if len(numbers) != 1 or len({refund.request_key for refund in targets}) != 1:
        return [], False
    is_only_tracking = all(_is_about_posting(token, numbers[0]) for token in tokenize_message(context, turn.message))
    # Among other words it may be another parcel's number, so it replaces no recorded one.
    refund_ids = [refund.id for refund in targets if is_only_tracking or not refund.tracking]
    calls = [tools.create_call(tools.TRACK, refund_ids=refund_ids, number=numbers[0])]
    return calls if refund_ids else [], is_only_tracking


def _is_about_posting(token: Token, number: str) -> bool:
    types = {*COURTESY, TokenType.POSTED, TokenType.PARCEL, TokenType.ORDER, TokenType.ORDER_ID, TokenType.STATE}
    return token.type in types or (bool(token.text) and tracking_key(token.text) in number)


def _create_fallback_call(context: TurnContext, get_passages: Callable[[], Sequence[str]]) -> ToolCall:
    """Choose between staff, the shop's terms and the numbered choices. Keywords decide nothing else."""
    message = context.turn.message
    tokens = tokenize_message(context, message)
    types = {token.type for token in tokens}
    if TokenType.PERSON in types:
        return tools.create_reply_call("person")
    is_question, passage = bool(types & {TokenType.QUESTION, TokenType.TERMS}), None
    if is_question:
        passage = next((index + 1 for index in terms.rank_passages(message, get_passages())), None)
    if types & _REFUND_KEYWORDS or (len(tokens) <= _SHORT_MESSAGE_TOKEN_COUNT and not is_question):
        has_item = TokenType.ITEM in types or None
        return tools.create_reply_call("choices", passage=passage, is_question=is_question or None, has_item=has_item)
    return tools.create_reply_call("terms" if is_question else "unknown", passage=passage)
