"""Checks a turn's tool calls against the ledger: owner, lines, quantities, balance and policy. It reserves refunds."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from langchain_core.messages import ToolCall
from sqlalchemy import Connection

from graph.agent import questions, reply_planning, terms, tools
from graph.agent.interpretation import Interpretation
from graph.agent.reservation import Reservation
from graph.books import Books
from graph.conversations import staff
from graph.conversations.turn_context import TurnContext, add_order, load_turn_context
from graph.domain.case import Question, Reply
from graph.domain.errors import Conflict
from graph.domain.policy import Policy
from graph.domain.refund import BEFORE_STAFF, Actor, Refund, group_by_request
from graph.domain.request import Request
from graph.domain.text import Text
from graph.ledger import refunds
from graph.refunds import decisions
from graph.refunds.decisions import Decision

_ROUTINE_REPLY_KINDS = ("status", "terms", "thanks", "greeting", "repeat")


class ValidationResult(NamedTuple):
    reply: Reply
    refund_ids: dict[str, list[str]]
    """By call id, the refunds that each accepted call acts on. A refused call is absent."""
    refunds: list[Refund]
    """The case's refunds and any that the turn confirmed, as they now stand."""
    steps: Sequence[Text] = ()
    is_lookup: bool = False
    """Whether the model only asked for an order, so that the turn goes back to it."""


def validate_turn(ledger: Books, thread: str, turn_number: int, interpretation: Interpretation) -> ValidationResult:
    """Validate in one transaction. Nothing changes unless `turn_number` is still the turn to answer."""
    calls = interpretation.calls
    # The policy is read only if it is needed, so that an invalid file blocks no other kind of message.
    needs_policy = any(call["name"] in (*tools.REFUND_TOOLS, tools.CONFIRM) for call in calls)
    policy = ledger.policy() if needs_policy else Policy()
    passages = terms.load_passages(ledger) if any("passage" in call["args"] for call in calls) else ()
    for call in calls:
        if call["name"] == tools.CONFIRM and call["args"]["confirm"]:
            decisions.refresh_orders(ledger, call["args"]["refund_ids"])
    # A later commit in this run syncs it, before anything is paid or answered.
    with ledger.database.write_in_line(synced=False) as connection:
        context = load_turn_context(connection, thread)
        if context is None or context.turn.number != turn_number:
            return ValidationResult(Reply(), {}, refunds.of_thread(connection, thread))
        if not context.needs_interpretation:
            if context.case.with_staff and not context.turn.request:
                staff.keep_for_reviewers(ledger, connection, context.case, context.turn)
            return ValidationResult(Reply(), {}, context.case_refunds)
        for call in calls:
            context = add_order(connection, context, tools.get_order_id(call))
        return _Validator(ledger, connection, context, policy, interpretation).validate(passages)


class _Validator(NamedTuple):
    ledger: Books
    connection: Connection
    context: TurnContext
    policy: Policy
    interpretation: Interpretation

    def validate(self, passages: Sequence[str]) -> ValidationResult:
        context, calls = self.context, self.interpretation.calls
        requests = {str(call["id"]): request for call in calls if (request := tools.to_request(call))}
        other_calls = [call for call in calls if call["id"] not in requests]
        accepted = {str(call["id"]): list[str]() for call in other_calls}
        if not requests and [call["name"] for call in calls][-1:] == [tools.LOOKUP]:
            return ValidationResult(Reply(), accepted, context.case_refunds, is_lookup=True)
        flagged = self._flag_for_reviewers(list(requests.values()))
        steps: Sequence[Text] = ()
        if requests:
            reservation = Reservation(self.ledger, self.connection, context, self.policy, self.interpretation)
            reply, changed, steps = reservation.run(requests), reservation.changed_refunds, reservation.steps
            accepted |= reservation.refund_ids
        elif calls and calls[0]["name"] == tools.CONFIRM:
            reply, changed = self._confirm(calls[0])
        else:
            reply, changed = reply_planning.plan_reply(context, calls, passages, flagged), []
        reply = reply_planning.finalize_reply(context, reply, self.interpretation)
        current = {refund.id: refund for refund in (*context.case_refunds, *changed)}
        return ValidationResult(reply, accepted, list(current.values()), steps)

    def _confirm(self, call: ToolCall) -> tuple[Reply, list[Refund]]:
        """Record the customer's yes or no. If another decision came first, the reply reports the outcome of that."""
        turn, is_confirmed = self.context.turn, call["args"]["confirm"] is True
        offers = [offer for offer in self.context.offers if offer.id in call["args"]["refund_ids"]]
        for offer, *_ in group_by_request(offers):
            decision, author = Decision(offer.id, is_confirmed, by_customer=True), Actor(turn.actor, turn.via)
            with suppress(Conflict):
                decisions.decide(self.ledger, self.connection, self.policy, offer, decision, author)
        reply = Reply(about=[offer.id for offer in offers])
        # A declined offer's order stays as a draft, so that the next message can name other items.
        if not is_confirmed and (drafts := questions.build_drafts(self.context, offers)):
            reply = reply._replace(question=Question("instead", drafts=[draft.clear_selection() for draft in drafts]))
        return reply, [decisions.get_refund(self.connection, offer.id) for offer in offers]

    def _flag_for_reviewers(self, requests: Sequence[Request]) -> list[Refund]:
        """Require the reviewer of each waiting refund to read this message, unless it cannot affect that refund."""
        context, interpretation = self.context, self.interpretation
        message = context.turn.message
        waiting = [refund for refund in context.open_refunds if refund.status in BEFORE_STAFF]
        waiting = [refund for refund in waiting if f"\n{message}\n" not in f"\n{refund.words}\n"]
        if context.turn.request or not waiting:
            return []
        if interpretation.is_trusted:
            is_choice = interpretation.source == "parser" and questions.is_choice(message)
            if is_choice or all(map(_is_routine, interpretation.calls)):
                return []
            balances = [
                each for call in interpretation.calls for each in context.match_orders(tools.get_order_id(call))
            ]
            order_keys = {balance.order.key for balance in balances}
            waiting = [r for r in waiting if not order_keys or r.order_key in order_keys]
            waiting = [r for r in waiting if not (requests and (r.tentative or _is_repeat(requests, r)))]
        staff.require_reading(self.ledger, self.connection, waiting, context.turn)
        return waiting


def _is_routine(call: ToolCall) -> bool:
    if call["name"] == tools.REPLY:
        return call["args"].get("kind") in _ROUTINE_REPLY_KINDS
    return call["name"] not in tools.REFUND_TOOLS


def _is_repeat(requests: Sequence[Request], refund: Refund) -> bool:
    """Return whether `requests` only ask again for the whole order that `refund` is for."""
    is_whole_order = not refund.items and refund.requested_minor == refund.order_total_minor
    return is_whole_order and all(
        request.lines is None
        and request.amount is None
        and request.reason_code in (None, refund.reason_code)
        and request.sends_back <= refund.sends_back
        for request in requests
    )
