"""Decides what the reply holds for a turn that requests no refund. `domain/replies.py` has the wording."""

from collections.abc import Sequence

from langchain_core.messages import ToolCall

from graph.agent import questions, tools
from graph.agent.interpretation import REASON_REQUIRED, Interpretation
from graph.conversations.turn_context import TurnContext
from graph.domain import replies
from graph.domain.balance import Balance
from graph.domain.case import MAX_ORDERS, Question, Reply
from graph.domain.refund import Refund, Status, group_by_request
from graph.domain.request import Request
from graph.domain.text import Text

MAX_REPORTED_REFUNDS = 5
MAX_STALLS = 2
"""After this many consecutive turns without progress, the conversation goes to staff."""


def plan_reply(
    context: TurnContext, calls: Sequence[ToolCall], passages: Sequence[str], flagged: Sequence[Refund]
) -> Reply:
    """Plan the reply for the last of `calls`. The reviewers of `flagged` must read the message."""
    if not calls:
        return Reply()
    name, arguments = calls[-1]["name"], calls[-1]["args"]
    # A tracking number is read back, whatever else the message says.
    updates = [call for call in calls if call["name"] in (tools.WITHDRAW, tools.KEEP, tools.TRACK)]
    acted_on = [refund_id for call in updates for refund_id in call["args"]["refund_ids"]]
    if name != tools.REPLY:
        return Reply([replies.KEPT] if name == tools.KEEP else [], acted_on)
    order_id = tools.get_order_id(calls[-1])
    balances = context.match_orders(order_id) if order_id else context.focused_balances
    passage = _get_passage(arguments.get("passage"), passages)
    match kind := arguments.get("kind"):
        case "person":
            reply = _hand_over(context)
        case "withdraw":
            reply = _ask_withdrawal(context, balances if order_id else [], arguments.get("refund_id"))
        case "repeat" | "greeting":
            reply = _repeat(context, is_greeting=kind == "greeting")
        case "terms" if passage or not flagged:
            reply = Reply([passage or replies.NO_TERMS], _list_ids(context.open_refunds), stalls=not passage)
        case _ if flagged:
            reply = _acknowledge(context, flagged, with_choices=kind == "choices")
        case "status":
            reply = _report_status(context, balances, is_named=bool(order_id))
        case "thanks":
            reply = Reply([replies.WELCOME], _list_ids(context.open_refunds))
        case _:
            has_item = arguments.get("has_item") is True
            reply = _offer_choices(context, passage, has_item=has_item, calls_staff=kind == "unknown")
            if arguments.get("is_question"):  # it may be about an earlier refund
                reply = reply._replace(about=_list_ids(_list_settled(context, balances)))
    focus = [balance.order.key for balance in balances] if order_id or context.turn.named else None
    return reply._replace(about=list(dict.fromkeys([*acted_on, *reply.about])), focus=focus)


def finalize_reply(context: TurnContext, reply: Reply, interpretation: Interpretation) -> Reply:
    """Involve staff if the conversation makes no progress, or if a call asks for them beside something else."""
    kinds = [call["args"].get("kind") for call in interpretation.calls if call["name"] == tools.REPLY]
    if "person" in kinds and not reply.hands_over:
        return reply._replace(notices=[replies.COMPLAINT_PASSED_ON, *reply.notices], hands_over=True)
    question, previous = reply.question, context.question
    is_repeated = question and previous and question.is_numbered and _get_subject(question) == _get_subject(previous)
    # Another order number is another attempt. The same message again, or a model that keeps asking, is not.
    is_stuck = is_repeated and (interpretation.source == "model" or context.turn.message == context.history[-1].message)
    if not (reply.stalls or is_stuck):
        return reply
    return _hand_over(context) if context.case.stalls + 1 >= MAX_STALLS else reply._replace(stalls=True)


def _get_subject(question: Question) -> tuple[object, ...]:
    return (
        question.kind,
        list(question.options),
        [(draft.key, draft.lines, draft.reason_code) for draft in question.drafts],
    )


def _get_passage(number: object, passages: Sequence[str]) -> Text | None:
    index = int(str(number)[:6]) - 1 if str(number).isdecimal() else -1
    return replies.from_the_terms(passages[index]) if 0 <= index < len(passages) else None


def _hand_over(context: TurnContext) -> Reply:
    confirmed = [refund for refund in context.open_refunds if refund.status != Status.AWAITING_CUSTOMER]
    return Reply([replies.HANDED_OVER], _list_ids(confirmed), hands_over=True, falls_silent=True)


def _offer_choices(context: TurnContext, passage: Text | None, *, has_item: bool, calls_staff: bool) -> Reply:
    """Answer a message that was not understood. Staff get it if no customer is there to choose."""
    opening = [passage] if passage else []
    if not context.case.confirms or not (choices := _build_choices(context, has_item=has_item)):
        return Reply([*opening, replies.HANDED_OVER], hands_over=True, stalls=True)
    notices = [*opening, replies.PASSED_ON_WITH_CHOICES if calls_staff else replies.CHOICES, *choices.notices]
    return choices._replace(notices=notices, hands_over=calls_staff, stalls=not passage)


def _build_choices(context: TurnContext, *, has_item: bool = False) -> Reply | None:
    """Return the pending question or the first one for a new request, or None if no order can be refunded."""
    question, refundable = context.question, questions.list_refundable(context)
    if context.balances and not refundable:
        return None
    if question and question.is_numbered and question.drafts and not context.turn.named:
        drafts = [draft._replace(review_codes=(*draft.review_codes, REASON_REQUIRED)) for draft in question.drafts]
        if has_item and question.kind == "reason":  # the message may be meant to change the items
            index = questions.find_incomplete(drafts)
            drafts[index] = drafts[index] if drafts[index].lines else drafts[index].clear_selection()
        return questions.build_question(context, drafts)
    order_keys = context.turn.named or [offer.order_key for offer in context.offers]
    named = [balance for balance in refundable if balance.order.key in order_keys] or refundable
    draft = Request.from_order(named[0].order) if len(named) == 1 else Request("")
    return questions.build_question(context, [draft._replace(lines=(), review_codes=(REASON_REQUIRED,))])


def _acknowledge(context: TurnContext, flagged: Sequence[Refund], *, with_choices: bool) -> Reply:
    is_in_review = any(refund.status == Status.AWAITING_APPROVAL for refund in flagged)
    notice = replies.NOTED if is_in_review else replies.NOTED_FOR_THE_PARCEL
    if with_choices and context.case.confirms and (choices := _build_choices(context)):
        return choices._replace(notices=[notice, replies.CHOICES, *choices.notices])
    return Reply([notice], _list_ids(flagged))


def _repeat(context: TurnContext, *, is_greeting: bool) -> Reply:
    """Restate what is open: a numbered question, an offer, or the last refunds that were reported."""
    question = context.question
    is_about_offer = context.offers and not (is_greeting or questions.is_choice(context.turn.message))
    if question and question.is_numbered and not is_about_offer:
        return Reply(context.history[-1].notices[-1:], question=question, stalls=not is_greeting)
    if not is_greeting and (offer_ids := [offer.id for offer in context.offers]):
        return Reply(about=offer_ids, question=Question("confirm", offer_ids))
    if not is_greeting and context.history and context.history[-1].about:
        return Reply(about=context.history[-1].about)
    return Reply([replies.WITH_STAFF if context.case.handed_over else replies.MENU], _list_ids(context.open_refunds))


def _ask_withdrawal(context: TurnContext, balances: Sequence[Balance], refund_id: object) -> Reply:
    order_keys = {balance.order.key for balance in balances}
    candidates = [refund for refund in context.open_refunds if not order_keys or refund.order_key in order_keys]
    requests = group_by_request(candidates)
    requests = [group for group in requests if refund_id in _list_ids(group)] or requests[-MAX_REPORTED_REFUNDS:]
    if not requests:
        notice = replies.NOTHING_TO_WITHDRAW_THERE if context.open_refunds else replies.NOTHING_TO_WITHDRAW
        return Reply([notice], _list_ids([*_list_settled(context, balances), *context.open_refunds]))
    if len(requests) > 1:
        options = [group[0].id for group in requests]
        return Reply([replies.which_request(requests)], question=Question("which_request", options))
    return Reply(about=_list_ids(requests[0]), question=Question("withdraw", _list_ids(requests[0])))


def _report_status(context: TurnContext, balances: Sequence[Balance], *, is_named: bool) -> Reply:
    order_keys = {balance.order.key for balance in balances}
    related = [refund for refund in context.refunds if refund.order_key in order_keys or not (order_keys or is_named)]
    # A declined offer is reported only in its own conversation, and only if there is nothing else to report.
    if related := related or [r for r in context.case_refunds if r.order_key in order_keys][-1:]:
        return Reply(about=_list_ids(related))
    if balances:
        return Reply([*(replies.order_status(balance.order) for balance in balances), replies.NO_REQUEST_YET])
    orders = [balance.order for balance in context.balances[:MAX_ORDERS]]
    notices = [*([replies.NO_SUCH_ORDER] if is_named else []), replies.which_order(orders)]
    return Reply(notices, question=Question("status", [order.key for order in orders]))


def _list_settled(context: TurnContext, balances: Sequence[Balance]) -> list[Refund]:
    order_keys = {balance.order.key for balance in balances}
    return [r for r in context.refunds if r.order_key in order_keys and r.status != Status.AWAITING_CUSTOMER]


def _list_ids(refunds: Sequence[Refund]) -> list[str]:
    return list(dict.fromkeys(refund.id for refund in refunds))[-MAX_REPORTED_REFUNDS:]
