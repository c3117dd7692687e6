"""A throwaway store on which conversations are played, one at a time."""

import time
from decimal import Decimal
from pathlib import Path
from typing import Literal, NamedTuple

from graph.admin.policy_file import as_toml
from graph.conversations.unanswered import Unanswered
from graph.domain.case import Ask
from graph.domain.errors import Unavailable
from graph.domain.listener import Listener
from graph.domain.money import Money, decimals, to_minor
from graph.domain.policy import Limits, Policy, Returns
from graph.domain.reasons import REASON_CODES
from graph.domain.refund import BEFORE_STAFF, Actor, Status, group_by_request
from graph.domain.text import Text
from graph.evaluation.conversations import Conversation, Standing, totalled
from graph.queries.results import CaseResult
from graph.service.desk import RefundDesk
from graph.settings import Settings

type Mode = Literal["model", "parser", "labelled"]
"""What interprets the messages: the configured model, the parser alone, or each conversation's labelled calls."""

_OTHER_REASON = str(REASON_CODES.index("other") + 1)
_ACTOR = Actor("eval", "cli")


class Played(NamedTuple):
    conversation: Conversation
    outcome: tuple[Standing, ...]
    """What the sandbox's own record shows as paid, and what the ledger shows as waiting."""
    replies: list[str]
    handed_over: bool
    asked_back: bool
    """Whether it ended on a question about which order or which items."""
    refused: int
    held: int
    usage: list[tuple[int, int]]
    """The input and output tokens of each model call."""
    seconds: float


class Stage:
    def __init__(self, home: Path, settings: Settings, currencies: set[str], mode: Mode) -> None:
        # It takes nothing else from the user's settings, so it knows of no other store, shop, gateway or channel.
        home.mkdir()
        self._scripted_model = None
        if mode == "labelled":
            from graph.testing import ScriptedModel

            self._scripted_model = ScriptedModel()
        settings = (settings if mode == "model" else Settings({})).for_the_model_only(home)
        self.desk = RefundDesk(settings, model=self._scripted_model)
        # The model is trusted, so that the score shows what listing it in `trusted_models` would pay.
        model_name = self._scripted_model.model_name if self._scripted_model else settings.model
        self._policy = _policy(currencies)._replace(trusted_models=frozenset(filter(None, [model_name])))

    def prepare(self) -> None:
        """Builds the store and loads the model's libraries, so that no conversation is timed with them."""
        self.desk.load_model()
        self.desk.load_graph()
        self.desk.demo.stage(())

    def play(self, conversation: Conversation) -> Played:
        self.desk.demo.stage(conversation.orders)
        policy = self._policy._replace(returns=Returns(address=conversation.return_address))
        self.desk.policy.path.write_text(as_toml(policy), encoding="utf-8")
        heard: list[Text] = []
        usage: list[tuple[int, int]] = []
        self.desk.watch_usage(lambda input_tokens, output_tokens: usage.append((input_tokens, output_tokens)))
        began = time.perf_counter()
        try:
            said = self._talk(conversation, Listener(step=heard.append))
        except Unanswered as error:  # its advice to run `recover` is about a store that will be gone
            cause = self.desk.conversations.view(error.thread).case.error or error.text
            raise Unavailable(error.code, "{cause} Nothing was scored.", cause=cause) from None
        seconds, view = time.perf_counter() - began, self.desk.conversations.view(said[0].thread)
        refunds, order_ids = view.refunds, {order.order_id for order in conversation.orders}
        paid = [_paid(payment) for payment in self.desk.demo.payments()]
        waiting = [Standing(r.order_id, r.status, r.amount) for r in refunds if r.status in BEFORE_STAFF]
        question = view.turn.question
        return Played(
            conversation,
            totalled(paid + waiting),
            [case.reply for case in said],
            handed_over=view.case.handed_over is not None,
            asked_back=question is not None and question.kind in ("order", "items", "quantity"),
            refused=sum(step.code == "refused" and step.params["order_id"] in order_ids for step in heard),
            held=sum(bool(refund.reasons) and not refund.discarded for refund in refunds),
            usage=usage,
            seconds=seconds,
        )

    def _talk(self, conversation: Conversation, listener: Listener) -> list[CaseResult]:
        desk, said = self.desk, list[CaseResult]()
        for index, message in enumerate(conversation.messages):
            if self._scripted_model and conversation.calls:
                self._scripted_model.calls = conversation.calls[index]
            if said:
                said.append(desk.say(said[0].thread, message, by=_ACTOR, listener=listener))
            else:
                ask = Ask(conversation.order_id, message, customer=conversation.customer)
                said.append(desk.submit(ask, by=_ACTOR, lang=conversation.lang, listener=listener))
        thread = said[0].thread
        while (view := desk.conversations.view(thread)).turn.question and view.turn.question.kind == "reason":
            said.append(desk.say(thread, _OTHER_REASON, by=_ACTOR, listener=listener))
        if view.turn.question and view.turn.question.kind == "withdraw":
            said.append(desk.say(thread, "yes", by=_ACTOR, listener=listener))
            view = desk.conversations.view(thread)
        for offer, *_ in group_by_request(view.to_confirm):  # the worst case: a customer who confirms without reading
            if offer.id in view.turn.about:
                said.append(desk.confirm(thread, True, refund_id=offer.id, by=_ACTOR))
        return said


def _paid(payment: dict[str, str]) -> Standing:
    currency = payment["currency"]
    return Standing(
        payment["order_id"], Status.SUCCEEDED, Money(to_minor(Decimal(payment["amount"]), currency), currency)
    )


def _policy(currencies: set[str]) -> Policy:
    """The default figures in every currency. With no limits nothing is paid, and any model would look safe."""
    figures = [minor // 100 for minor in Policy().limits["CNY"] if minor]
    return Policy({code: Limits(*(major * 10 ** decimals(code) for major in figures)) for code in sorted(currencies)})
