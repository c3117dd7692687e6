"""Completes a request through numbered questions: which order, which items, how many, and why. None needs a model."""

import re
from collections.abc import Sequence

from langchain_core.messages import ToolCall

from graph.agent import tools
from graph.conversations.turn_context import TurnContext
from graph.domain import replies
from graph.domain.balance import Balance
from graph.domain.case import MAX_ORDERS, Question, Reply
from graph.domain.lines import resolve_items
from graph.domain.reasons import EXCHANGE, REASON_CHOICES
from graph.domain.refund import Refund
from graph.domain.request import Request, RequestLine
from graph.domain.shares import goods_of, units_left
from graph.queries.choices import pickable

MAX_LISTED_ITEMS = 50
_EVERYTHING = ""


def is_choice(message: str) -> bool:
    """Return whether `message` is only the numbers of options."""
    return re.fullmatch(r"[\d\s,，、.。]+", message) is not None


def is_selected(request: Request) -> bool:
    """Return whether the order, the items and their quantities are all known."""
    has_quantities = all(line.quantity is not None for line in request.lines or ())
    return bool(request.order_id) and request.lines != () and has_quantities


def find_incomplete(drafts: Sequence[Request]) -> int:
    """Return the index of the draft that the next question is about."""
    incomplete = (index for index, draft in enumerate(drafts) if not is_selected(draft) or None in draft.reason_codes)
    return next(incomplete, 0)


def get_pending_part(draft: Request) -> Request:
    """Return the part of `draft` whose quantity or reason is asked next: one line, or all of it."""
    index = _find_pending_line(draft)
    return draft if index is None or not draft.lines else draft._replace(lines=[draft.lines[index]])


def skip_single_choice(context: TurnContext, draft: Request) -> Request:
    """Select the whole order if the items are still to be chosen and there is nothing to choose among."""
    if draft.lines != () or not (balances := context.get_balances([draft.key])):
        return draft
    unit_count = sum(line.left for line in pickable(context.get_available(balances[0])).lines)
    return draft if unit_count > 1 else draft._replace(lines=None)


def build_question(context: TurnContext, drafts: Sequence[Request]) -> Reply:
    """Return a reply that asks for the first thing that `drafts` lack."""
    draft = drafts[find_incomplete(drafts)]
    if not (balances := context.get_balances([draft.key])):
        orders = [balance.order for balance in list_refundable(context)]
        return Reply([replies.which_order(orders)], question=Question("order", [order.key for order in orders], drafts))
    balance = context.get_available(balances[0])
    if draft.lines == ():
        return _build_items_question(balance, drafts)
    order, remaining = balance.order, units_left(balance)
    if (index := _find_pending_line(draft)) is None or not draft.lines:
        text = replies.ask_reason(order.order_id, "" if draft.amount else goods_of(order, remaining))
        return Reply([text], question=Question("reason", list(REASON_CHOICES), drafts))
    line = draft.lines[index]
    units = resolve_items(order, {line.item: line.quantity or 1}, remaining)
    if line.quantity is None:
        key = next(iter(units))
        name = next(item.name or item.sku for item in order.items if item.key == key)
        return Reply([replies.ask_quantity(name, remaining[key])], question=Question("quantity", (), drafts))
    text = replies.ask_reason(order.order_id, goods_of(order, units))
    return Reply([text], question=Question("reason", list(REASON_CHOICES), drafts))


def build_drafts(context: TurnContext, offers: Sequence[Refund]) -> list[Request]:
    """Return the request behind `offers`, or an empty list unless they are on one order."""
    if len(balances := context.get_balances([offer.order_key for offer in offers])) != 1:
        return []
    first, draft = offers[0], Request.from_order(balances[0].order)
    if not first.lines or any(doubt.code == "free_amount" for doubt in first.doubts):
        return [draft._replace(amount=first.amount.plain, reason_code=first.reason_code, sends_back=first.sends_back)]
    lines = [RequestLine(line.item, line.quantity, o.reason_code, o.sends_back) for o in offers for line in o.lines]
    return [draft._replace(lines=tuple(lines))]


def list_refundable(context: TurnContext) -> list[Balance]:
    return [balance for balance in context.balances if context.get_available(balance).refundable_minor][:MAX_ORDERS]


def apply_choice(context: TurnContext, question: Question, numbers: Sequence[int]) -> list[Request] | ToolCall:
    """Return the drafts with the answer `numbers` applied, or the call that the chosen option stands for."""
    drafts = list(question.drafts) or [Request("", lines=())]
    index = find_incomplete(drafts)
    if question.kind == "quantity":
        drafts[index] = _update_pending_line(drafts[index], quantity=numbers[0])
        return drafts
    chosen = [question.options[number - 1] for number in dict.fromkeys(numbers)]
    if question.kind == "which_request":
        return tools.create_reply_call("withdraw", refund_id=chosen[0])
    if question.kind == "reason":
        return tools.create_reply_call("person") if chosen == [EXCHANGE] else set_reason(drafts, chosen[0])
    if question.kind == "items":
        if _EVERYTHING in chosen and len(chosen) > 1:
            return tools.create_reply_call("repeat")
        lines = None if _EVERYTHING in chosen else tuple(RequestLine(item, None) for item in chosen)
        drafts[index] = drafts[index]._replace(lines=lines)
        return drafts
    if not (balances := context.get_balances(chosen)):  # the order has another owner by now
        return tools.create_reply_call("which_order")
    order = balances[0].order
    if question.kind == "status":
        return tools.create_reply_call("status", context.format_order_id(order))
    drafts[index] = skip_single_choice(context, drafts[index]._replace(order_id=order.order_id, shop=order.shop))
    return drafts


def set_reason(drafts: Sequence[Request], reason_code: str) -> list[Request]:
    """Return `drafts` with `reason_code` as the answer to the pending question."""
    updated, index = list(drafts), find_incomplete(drafts)
    draft = updated[index]
    updated[index] = (
        _update_pending_line(draft, reason_code=reason_code) if draft.lines else draft._replace(reason_code=reason_code)
    )
    return updated


def _build_items_question(balance: Balance, drafts: Sequence[Request]) -> Reply:
    choices = pickable(balance)
    lines = choices.lines[:MAX_LISTED_ITEMS] if sum(line.left for line in choices.lines) > 1 else []
    labels = [replies.format_choice(line.name, line.left, line.each) for line in lines]
    text = replies.ask_items(choices.order_id, labels, "" if lines else choices.goods, choices.refundable)
    return Reply([text], question=Question("items", [*(line.item for line in lines), _EVERYTHING], drafts))


def _find_pending_line(draft: Request) -> int | None:
    for index, line in enumerate(draft.lines or ()):
        if line.quantity is None or not (line.reason_code or draft.reason_code):
            return index
    return None


def _update_pending_line(draft: Request, *, quantity: int | None = None, reason_code: str | None = None) -> Request:
    lines, index = list(draft.lines or ()), _find_pending_line(draft)
    if index is None:
        return draft
    line = lines[index]
    lines[index] = line._replace(
        quantity=line.quantity if quantity is None else quantity, reason_code=reason_code or line.reason_code
    )
    return draft._replace(lines=tuple(lines))
