"""Validates a turn's refund requests. It reserves those that are complete, and asks for what the others lack."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from graph.agent import questions, steps, tools
from graph.agent.interpretation import REASON_REQUIRED, Interpretation
from graph.books import Books
from graph.conversations.turn_context import TurnContext
from graph.domain import replies
from graph.domain.balance import Balance
from graph.domain.case import Reply
from graph.domain.errors import Conflict, Invalid
from graph.domain.lines import resolve_items
from graph.domain.money import parse_amount
from graph.domain.policy import Policy
from graph.domain.quote import Quote, Refusal, quote
from graph.domain.refund import Refund, Status, group_by_request
from graph.domain.request import Request
from graph.domain.shares import units_left
from graph.domain.text import Text
from graph.refunds.gate import Gate

MAX_EXPLAINED_REFUNDS = 5
_APOLOGY_REASONS = ("damaged", "wrong_item", "not_received")
_REVIEW_CODES_BY_REPLY_KIND = {"person": "escalated", "withdraw": "unsure"}
"""For a reply that a model calls beside a refund."""


class Reservation:
    """The work of one turn, inside one transaction."""

    def __init__(
        self,
        ledger: Books,
        connection: Connection,
        context: TurnContext,
        policy: Policy,
        interpretation: Interpretation,
    ) -> None:
        self._context, self._policy, self._interpretation = context, policy, interpretation
        self._gate = Gate(ledger, connection, policy, context.case, context.turn)
        self._notices: list[Text] = []
        self._about: list[str] = []
        self._reserved: list[Refund] = []
        self.refund_ids: dict[str, list[str]] = {}
        """By call id, the refunds that were reserved for it."""
        self.steps: list[Text] = []

    @property
    def changed_refunds(self) -> list[Refund]:
        return [*self._gate.replaced, *self._reserved]

    def run(self, requests_by_call: Mapping[str, Request]) -> Reply:
        context = self._context
        located = {call_id: self._locate(request) for call_id, request in requests_by_call.items()}
        by_order = defaultdict[str, list[Request]](list)
        for request in located.values():
            by_order[request.key].append(request)
        requests = [checked for group in by_order.values() if (checked := self._check(group))]
        is_selected = all(map(questions.is_selected, requests))
        is_complete = is_selected and not any(map(self._needs_reason, requests))
        # Nobody may be there to answer a forwarded message, so a reviewer gets it meanwhile.
        if is_complete or (is_selected and not context.case.confirms):
            self._reserve(requests, is_provisional=not is_complete)
        self._replace_offers([] if is_complete else requests)
        for call_id, request in located.items():
            if refund_ids := [refund.id for refund in self._reserved if refund.order_key == request.key]:
                self.refund_ids[call_id] = refund_ids
        question = Reply() if is_complete else questions.build_question(context, requests)
        focus = [key for key in by_order if key and context.get_balances([key])]
        needs_staff = not (is_selected or context.case.confirms) and bool(focus)
        is_apology_due = not context.turn.request and not (context.question and context.question.drafts)
        has_fault = any(code in _APOLOGY_REASONS for request in requests for code in request.reason_codes)
        notices = [*([replies.SORRY] if is_apology_due and has_fault else []), *self._notices, *question.notices]
        return Reply(notices, self._about, question.question, focus, hands_over=needs_staff)

    def _locate(self, request: Request) -> Request:
        """Resolve the order id. An unknown order and another customer's order get the same answer."""
        context, interpretation = self._context, self._interpretation
        shown = context.turn.request and context.turn.request.shown
        request = request._replace(
            review_codes=tuple(interpretation.review_codes), model_name=interpretation.model_name, shown=shown
        )
        if context.turn.reason_code and not context.turn.request:
            request = _apply_stated_reason(request, context.turn.reason_code)
        balances = context.match_orders(request.order_id) if request.order_id else []
        if len(balances) == 1:
            return request._replace(order_id=balances[0].order.order_id, shop=balances[0].order.shop)
        if request.order_id and not balances and replies.NO_SUCH_ORDER not in self._notices:
            self._notices.append(replies.NO_SUCH_ORDER)
        # A model chose its items and amount without the right order in view, so they are asked for again.
        if request.model_name or request.lines:
            request = request.clear_selection()
        return request._replace(order_id="")

    def _check(self, requests: Sequence[Request]) -> Request | None:
        """Return one order's `requests` as one that is ready to reserve or to ask about, or None if it is refused."""
        request = requests[0] if len(set(requests)) == 1 else _concatenate(requests).clear_selection()
        if not request.order_id:
            return request
        (balance,) = self._context.get_balances([request.key])
        available, source = self._context.get_available(balance), self._interpretation.source
        if isinstance(refusal := quote(available, Request.from_order(balance.order)), Refusal):
            self._refuse(balance, refusal.why)
            return None
        try:
            distinct = [_fill_quantities(available, part) for part in dict.fromkeys(requests)]
            distinct = [_drop_derived_amount(available, part) if source == "model" else part for part in distinct]
            if len(distinct) == 1:
                (request,) = distinct
            elif _are_disjoint(available, distinct):
                request = _concatenate(distinct)
            if request.lines == ():
                return request
            priced = quote(available, request)
        except (Conflict, Invalid) as error:
            # The error may quote an argument, and a customer never reads a model's words.
            self._refuse(balance, replies.NO_MATCH if source == "model" else error.text)
            return None if source == "form" else request.clear_selection()
        if isinstance(priced, Refusal):
            self._refuse(balance, priced.why)
            return None
        is_balance = not request.lines and priced.amount_minor == available.refundable_minor
        return request._replace(amount=None) if is_balance else request

    def _refuse(self, balance: Balance, reason: Text) -> None:
        related = [refund.id for refund in self._context.refunds if refund.order_key == balance.order.key]
        self._notices.append(reason)
        self._about += related[-MAX_EXPLAINED_REFUNDS:]
        self.steps.append(steps.describe_refusal(balance.order.order_id))

    def _needs_reason(self, request: Request) -> bool:
        """A missing reason is asked for, except where it would change nothing or staff chose to give none."""
        case, turn = self._context.case, self._context.turn
        is_staff_choice = turn.request and not (case.confirms or turn.message or any(request.reason_codes))
        could_matter = bool(self._policy.returns.address) and not is_staff_choice
        return None in request.reason_codes and (could_matter or REASON_REQUIRED in request.review_codes)

    def _reserve(self, requests: Sequence[Request], *, is_provisional: bool) -> None:
        context, words = self._context, _collect_words(self._context)
        for request in requests:
            (balance,) = context.get_balances([request.key])
            request = request._replace(is_provisional=is_provisional)
            request = request._replace(review_codes=self._list_review_codes(request, context.get_available(balance)))
            for result in self._gate.reserve(request, balance, words):
                if isinstance(result, Refusal):
                    self._refuse(balance, result.why)
                    continue
                running_total_minor = result.earlier_minor + result.requested_minor
                tool_name = tools.select_refund_tool(self._policy, result.currency, running_total_minor)
                self.steps.append(steps.describe_verdict(tool_name, result))
                self._reserved.append(result)

    def _replace_offers(self, drafts: Sequence[Request]) -> None:
        """Withdraw the earlier offers that this turn's refunds or `drafts` correct, so that no yes can confirm them."""
        replaced_ids, order_keys = {refund.id for refund in self._gate.replaced}, {draft.key for draft in drafts}
        offers = [r for r in self._context.case_refunds if r.status == Status.AWAITING_CUSTOMER]
        offers = [offer for offer in offers if offer.id not in replaced_ids]
        self._gate.replace([offer for offer in offers if self._reserved or offer.order_key in order_keys])
        self._report_replaced_offers()

    def _list_review_codes(self, request: Request, available: Balance) -> list[str]:
        context, calls = self._context, self._interpretation.calls
        codes = [code for code in request.review_codes if code != REASON_REQUIRED]
        if request.is_provisional:
            codes.append(REASON_REQUIRED)
        reply_kinds = [call["args"].get("kind") for call in calls if call["name"] == tools.REPLY]
        codes += [code for kind, code in _REVIEW_CODES_BY_REPLY_KIND.items() if kind in reply_kinds]
        # A customer who confirms the rest of an order has read its amount. The same item again looks like the first.
        if (
            not context.turn.request
            and (request.lines or not context.case.confirms)
            and _may_repeat(available, request)
        ):
            codes.append("again")
        return codes

    def _report_replaced_offers(self) -> None:
        """Tell the customer of each unconfirmed offer that was replaced by a different one."""
        visible_ids = {offer.id for offer in self._context.offers}
        new_contents = [(refund.order_key, refund.goods, refund.amount_minor) for refund in self._reserved]
        for group in group_by_request(refund for refund in self._gate.replaced if refund.id in visible_ids):
            if dropped := [r for r in group if (r.order_key, r.goods, r.amount_minor) not in new_contents]:
                self._notices.append(replies.describe_replaced(dropped))


def _apply_stated_reason(request: Request, reason_code: str) -> Request:
    """The `reason_code` that came with a message outranks the one read from it, but not several for different items."""
    if request.lines and len(request.reason_codes) == 1:
        request = request._replace(lines=tuple(line._replace(reason_code=None) for line in request.lines))
    elif request.lines and None not in request.reason_codes:
        return request
    return request._replace(reason_code=reason_code)


def _are_disjoint(balance: Balance, requests: Sequence[Request]) -> bool:
    """Return whether `requests` can be added up: each lists items that no other does, and none has an amount."""
    if not all(request.lines and request.amount is None for request in requests):
        return False
    remaining = units_left(balance)
    keys = [key for request in requests for key in resolve_items(balance.order, request.quantities, remaining)]
    return len(keys) == len(set(keys))


def _concatenate(requests: Sequence[Request]) -> Request:
    lines = tuple(line for request in requests for line in request.explicit_lines)
    sends_back = any(request.sends_back for request in requests if not request.lines)
    return requests[0]._replace(lines=lines, amount=None, reason_code=None, sends_back=sends_back)


def _fill_quantities(balance: Balance, request: Request) -> Request:
    """Set a missing quantity to 1 where no more than one unit is left."""
    if all(line.quantity is not None for line in request.lines or ()):
        return request
    remaining, lines = units_left(balance), []
    for line in request.lines or ():
        (key,) = resolve_items(balance.order, {line.item: 1}, remaining)
        lines.append(line._replace(quantity=1) if line.quantity is None and remaining[key] < 2 else line)
    return request._replace(lines=tuple(lines))


def _drop_derived_amount(balance: Balance, request: Request) -> Request:
    """A model never sets a price: beside items, its amount counts only as a customer's request for less."""
    if not request.lines or request.amount is None:
        return request
    without_amount = request._replace(amount=None)
    priced = quote(balance, without_amount)
    amount_minor = parse_amount(request.amount, balance.order.currency)
    return request if isinstance(priced, Quote) and amount_minor < priced.amount_minor else without_amount


def _may_repeat(balance: Balance, request: Request) -> bool:
    """Return whether an earlier refund on the order could be the one that a message is about."""
    earlier = [refund for refund in balance.refunds if refund.held_minor]
    if not earlier or not request.lines:
        return bool(earlier)
    item_keys = resolve_items(balance.order, request.quantities, units_left(balance)).keys()
    return any(item_keys & refund.items.keys() for refund in earlier)


def _collect_words(context: TurnContext) -> str:
    """Return the messages since the last settled request, without the numbers that answered questions."""
    latest = max(context.case_refunds, key=lambda refund: refund.turn, default=None)
    messages = [turn.message for turn in (*context.history, context.turn) if not latest or turn.number > latest.turn]
    if latest and latest.tentative:
        messages.insert(0, latest.words)
    return "\n".join(message for message in messages if message and not questions.is_choice(message))
