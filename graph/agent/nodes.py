"""The function behind each node of the graph. Each one rereads the ledger, so a replay or a fork repeats nothing."""

import uuid
from collections.abc import Mapping
from functools import partial
from typing import Any, cast

from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage, ToolCall, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.runtime import Runtime
from langgraph.types import interrupt

from graph.agent import approval, execution, inputs, parents, steps, terms, tools
from graph.agent.callers import PARENT, Caller, get_caller, get_parent_step, get_thread
from graph.agent.interpretation import Interpretation, interpret_form, interpret_message
from graph.agent.model_call import ModelCaller
from graph.agent.state import REPLY_AUTHOR, ActiveTurn, PendingCall, State, deserialize_reply, serialize_reply
from graph.agent.validation import ValidationResult, validate_turn
from graph.books import Books
from graph.conversations import turns
from graph.conversations.new_case import NewCase, checked_ask
from graph.conversations.turn_context import TurnContext, add_order, load_turn_context
from graph.domain.case import Reply
from graph.domain.errors import NotFound, RefundGraphError
from graph.domain.refund import WAITING
from graph.domain.text import Lang
from graph.ledger import refunds
from graph.ledger.locks import hold
from graph.queries import views
from graph.refunds import payments


class Nodes:
    def __init__(self, ledger: Books, model_caller: ModelCaller | None, lang: Lang) -> None:
        self.ledger, self.model_caller, self.lang = ledger, model_caller, lang

    def record_input(self, state: State, runtime: Runtime[Any]) -> State:
        """`intake`: record the input, and start the oldest unanswered turn. A form becomes a tool call here."""
        caller, update = get_caller(runtime, self.lang), State(active_turn={}, has_queued_turn=False, messages=[])
        should_answer = caller.answers_messages or state.get("has_queued_turn", False)
        # `RefundDesk` has recorded its message already, since it may have had to wait for the thread.
        if not (isinstance(runtime.context, Caller) or should_answer):
            recorded, should_answer = self._record(state, runtime, caller)
            update |= recorded
        thread = update.get("thread") or _get_thread(state, runtime)
        if not should_answer or not (context := self._load_context(thread, state, caller)):
            return update
        turn = context.turn
        for balance in context.focused_balances:
            caller.listener.step(steps.describe_order(context.get_available(balance)))
        if caller.actor.via != PARENT:
            update["messages"] += inputs.create_missing_message([*state["messages"], *update["messages"]], turn)
        is_form = bool(turn.request or turn.for_staff) or not context.needs_interpretation
        update["active_turn"] = ActiveTurn(number=turn.number, is_form=is_form)
        if is_form and context.needs_interpretation:
            calls = _to_update(update["active_turn"], interpret_form(context, self.ledger.policy))
            update |= {**calls, "messages": [*update["messages"], *calls["messages"]]}
        return update

    def create_tool_calls(self, state: State, runtime: Runtime[Any]) -> State:
        """`agent`: append an `AIMessage` with the tool calls for the message. A usual turn is one model call."""
        caller, thread, active_turn = (
            get_caller(runtime, self.lang),
            _get_thread(state, runtime),
            state.get("active_turn", {}),
        )
        context = self._load_context(thread, state, caller, active_turn.get("lookup_order_id", ""))
        if context is None or context.turn.number != active_turn.get("number"):
            return {"active_turn": {}}
        call_model = None
        if self.model_caller and not context.turn.rules_only:
            can_look_up = "lookup_order_id" not in active_turn
            call_model = partial(self.model_caller.interpret, context, caller.listener, can_look_up=can_look_up)
        try:
            get_passages = partial(terms.load_passages, self.ledger)
            return _to_update(active_turn, interpret_message(context, self.ledger.policy, get_passages, call_model))
        except RefundGraphError as error:
            turns.fail(self.ledger, thread, error.text)  # keeps the message for a retry
            raise

    def validate_tool_calls(self, state: State, runtime: Runtime[Any]) -> State:
        """`validate`: price each call, apply the policy and reserve the money. Nothing is paid here."""
        caller, thread, active_turn = (
            get_caller(runtime, self.lang),
            _get_thread(state, runtime),
            state.get("active_turn", {}),
        )
        calls = _get_unvalidated_calls(state)
        if active_turn:
            interpretation = Interpretation(
                **{"source": "form", **active_turn.get("interpretation", {}), "calls": calls}
            )
            result = validate_turn(self.ledger, thread, active_turn["number"], interpretation)
            if result.is_lookup:
                active_turn = {**active_turn, "lookup_order_id": tools.get_order_id(calls[-1])}
            else:
                active_turn = {**active_turn, "reply": serialize_reply(result.reply)}
        else:
            with self.ledger.database.read() as connection:
                result = ValidationResult(Reply(), {}, refunds.of_thread(connection, thread))
        for step in result.steps:
            caller.listener.step(step)
        validated = [_to_pending_call(call, result.refund_ids) for call in calls]
        # A run that only takes a decision leaves other unsent refunds to `recover`.
        statuses = {*WAITING, *(payments.UNFINISHED if active_turn or caller.answers_messages else ())}
        unfinished = [refund for refund in result.refunds if refund.status in statuses]
        messages, pending_calls = execution.restore_calls([*state.get("pending_calls", ()), *validated], unfinished)
        return {
            "messages": list(messages),
            "active_turn": active_turn,
            "pending_calls": pending_calls,
            "has_runnable_calls": any(execution.is_runnable(call, result.refunds) for call in pending_calls),
            "waiting": approval.describe_waiting([r for r in result.refunds if r.thread == thread], caller.lang),
        }

    def wait_for_decision(self, state: State, runtime: Runtime[Any]) -> State:
        """`approval`: pause until a `Command` brings decisions. A resume reruns it, so nothing precedes the pause."""
        resume_value = interrupt(approval.build_request(state["waiting"]), response_schema=approval.RESPONSE_SCHEMA)
        caller, thread = get_caller(runtime, self.lang), _get_thread(state, runtime)
        decided, failure = approval.record_decisions(self.ledger, thread, resume_value, state["waiting"], caller)
        messages, pending_calls = execution.restore_calls(state.get("pending_calls", ()), decided)
        return {"messages": list(messages), "pending_calls": pending_calls, "active_turn": {}, "failure": failure}

    def execute_tools(self, state: State, runtime: Runtime[Any]) -> State:
        """`tools`: run the validated calls, and append a `ToolMessage` for each one that has finished."""
        caller, thread = get_caller(runtime, self.lang), _get_thread(state, runtime)
        turn_number, calls = state.get("active_turn", {}).get("number"), state.get("pending_calls", [])
        result = execution.execute_calls(self.ledger, thread, turn_number, calls, caller.listener)
        paid_ids = [*state.get("paid", ()), *result.paid_ids]
        return {"messages": list(result.messages), "pending_calls": result.pending_calls, "paid": paid_ids}

    def respond(self, state: State, runtime: Runtime[Any]) -> State:
        """`respond`: end the turn, and word the reply from the ledger."""
        caller, thread, active_turn = (
            get_caller(runtime, self.lang),
            _get_thread(state, runtime),
            state.get("active_turn", {}),
        )
        failure, is_in_parent = state.get("failure"), caller.actor.via == PARENT
        error = failure and failure.text.say(caller.lang)
        if error and is_in_parent and state.get("is_input_refused"):  # a pause would hide the error from the parent
            return _describe_refusal(thread, error)
        try:
            if "reply" in active_turn:
                reply, model_text = (
                    deserialize_reply(active_turn["reply"]),
                    active_turn.get("interpretation", {}).get("model_text", ""),
                )
                view = turns.end(self.ledger, thread, active_turn["number"], reply, model_text)
            else:
                view = views.case_view(self.ledger, thread)
        except NotFound as not_found:  # the thread's first input was refused
            return _describe_refusal(thread, error or not_found.text.say(caller.lang))
        case = cast(State, view.as_json(caller.lang))
        waiting = approval.describe_waiting(view.refunds, caller.lang)
        has_queued_turn = "reply" in active_turn and view.case.answered < view.case.turn
        # A parent's messages are the customer's. Tool calls and the cause of a refused decision are for staff.
        messages: list[AnyMessage] = [
            AIMessage(error if error and not is_in_parent else case["reply"], name=REPLY_AUTHOR)
        ]
        if is_in_parent and not (waiting or has_queued_turn):
            messages += _remove_tool_messages(state["messages"])
        return {
            **case,
            "error": error or case["error"],
            "messages": messages,
            "turn": view.case.answered,
            "active_turn": {},
            "has_queued_turn": has_queued_turn,
            "waiting": waiting,
        }

    def _record(self, state: State, runtime: Runtime[Any], caller: Caller) -> tuple[State, bool]:
        """Record a client's or a parent's input. Return the state update, and whether there may be a new turn."""
        # With no checkpointer there is no thread, and each run is a new case.
        thread, values = get_thread(runtime) or str(uuid.uuid4()), cast(Mapping[str, Any], state)
        parent_step, messages = get_parent_step(runtime), state["messages"]
        fields = {name: values[name] for name in NewCase.model_fields if values.get(name) is not None}
        update = cast(State, {**dict.fromkeys(fields), "thread": thread})
        if parent_step:  # only the replies go back to a parent, which has the rest
            update["messages"] = [cast(AnyMessage, RemoveMessage(REMOVE_ALL_MESSAGES))]
        try:
            ask = checked_ask({**fields, **values.get("unknown", {})})
            with hold(self.ledger.locks, f"recording {thread}"):
                if parent_step:
                    parents.record_input(self.ledger, thread, ask, messages, parent_step, caller)
                    return update, True
                number = inputs.record_input(self.ledger, thread, ask, messages, state.get("turn"), caller)
        except RefundGraphError as error:
            return {**update, "failure": error, "is_input_refused": True}, False
        return ({**update, "messages": inputs.mark_recorded(messages, number)}, True) if number else (update, False)

    def _load_context(self, thread: str, state: State, caller: Caller, order_id: str = "") -> TurnContext | None:
        with self.ledger.database.read() as connection:
            context = load_turn_context(connection, thread, None if state.get("turn") else caller.opened)
            return context and add_order(connection, context, order_id)


def _get_thread(state: State, runtime: Runtime[Any]) -> str:
    return get_thread(runtime) or state["thread"]


def _to_update(active_turn: ActiveTurn, interpretation: Interpretation) -> State:
    """The message's content stays empty, because the model's own text is never part of the output."""
    fields = interpretation._asdict()
    message = AIMessage("", tool_calls=fields.pop("calls"), name=interpretation.source)
    return {"messages": [message], "active_turn": {**active_turn, "interpretation": fields}}


def _get_unvalidated_calls(state: State) -> list[ToolCall]:
    last_message = state["messages"][-1] if state["messages"] else None
    if "interpretation" not in state.get("active_turn", {}) or not isinstance(last_message, AIMessage):
        return []
    validated_ids = {call["id"] for call in state.get("pending_calls", ())}
    return [call for call in last_message.tool_calls if call["id"] not in validated_ids]


def _to_pending_call(call: ToolCall, refund_ids: Mapping[str, list[str]]) -> PendingCall:
    call_id = str(call["id"])
    is_valid = call_id in refund_ids or call["name"] == tools.REPLY
    return PendingCall(
        id=call_id, name=call["name"], args=call["args"], is_valid=is_valid, refund_ids=refund_ids.get(call_id, [])
    )


def _remove_tool_messages(messages: list[AnyMessage]) -> list[AnyMessage]:
    tool_messages = [m for m in messages if isinstance(m, ToolMessage) or (isinstance(m, AIMessage) and m.tool_calls)]
    return [cast(AnyMessage, RemoveMessage(str(message.id))) for message in tool_messages]


def _describe_refusal(thread: str, error: str) -> State:
    case: State = {"thread": thread, "status": "failed", "reply": "", "refunds": [], "error": error}
    return {**case, "messages": [AIMessage(error, name=REPLY_AUTHOR)], "turn": 0, "active_turn": {}, "waiting": []}
