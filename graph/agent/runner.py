"""Runs and resumes threads for `RefundDesk`. One process runs a thread at a time, and the ledger says what is left."""

import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from langsmith import tracing_context

from graph import logs
from graph.agent.approval import to_resume_value
from graph.agent.callers import PARENT, STUDIO, Caller
from graph.agent.checkpoints import Checkpoints, translate_errors
from graph.agent.graph import Graph, build_graph
from graph.agent.nodes import Nodes
from graph.agent.state import Output
from graph.conversations import cases, turns
from graph.conversations.unanswered import Kept, SetAside
from graph.domain.case import Ask, Opened
from graph.domain.errors import RefundGraphError, Unavailable
from graph.domain.refund import SYSTEM
from graph.domain.text import Text
from graph.ledger.locks import hold
from graph.queries import views
from graph.queries.results import CaseResult
from graph.refunds import decisions
from graph.refunds.decisions import Decision

DECISION_LOCK_TIMEOUT_SECONDS = 1
ANSWER_LOCK_TIMEOUT_SECONDS = 300
_OUTPUT_KEYS = [
    *(key for key in Output.__annotations__ if key != "messages"),
    "turn",
    "waiting",
    "paid",
    "metadata",
    "failure",
]


class Runner:
    def __init__(self, nodes: Nodes, checkpoints: Checkpoints) -> None:
        self.nodes, self.ledger, self.checkpoints = nodes, nodes.ledger, checkpoints
        self.graph = build_graph(nodes, checkpoints.saver)

    def open(self, ask: Ask, caller: Caller, key: str | None = None) -> CaseResult:
        """Open a case, and run it until it ends or pauses. A `key` that was used before returns that case."""
        self.ledger.policy()  # an invalid policy file stops the case before it is recorded
        thread = str(uuid.uuid4())
        with hold(self.ledger.locks, thread):
            case = cases.open_case(self.ledger, thread, ask, caller.actor, caller.lang, key)
            if isinstance(case, Opened):
                return CaseResult.of(self._run_turns(thread, replace(caller, opened=case)))
        return self._run_until_answered(case.thread, case.turn, caller)

    def add_turn(self, thread: str, ask: Ask, caller: Caller, seen: int | None = None) -> CaseResult:
        """Continue a conversation. The message is recorded before it waits for any earlier ones."""
        turn = cases.add_turn(self.ledger, thread, ask, caller.actor, seen, lang=caller.lang)
        return self._run_until_answered(turn.thread, turn.number, caller)

    def decide(self, thread: str, decision: Decision, caller: Caller) -> CaseResult:
        """Resume a paused thread with a `Command`. It needs no model."""
        resume = Command[Any](resume=to_resume_value(decision))
        with self.ledger.locks.attempt(thread, DECISION_LOCK_TIMEOUT_SECONDS) as is_acquired:
            # If a slow model call holds the thread, the decision takes the same path on a temporary checkpointer.
            graph = self.graph if is_acquired else build_graph(self.nodes, InMemorySaver())
            if not (is_acquired and self._is_paused_for(thread, decision)):
                self._check_open(thread, decision)
                if is_acquired:
                    self._delete_checkpoints(thread)
                if not _is_waiting_for(self._invoke(graph, thread, {"messages": []}, caller)["waiting"], decision):
                    self._check_open(thread, decision)
            return CaseResult.of(self._invoke(graph, thread, resume, caller))

    def finish(self, thread: str, studio_seconds: float = 0) -> CaseResult | None:
        """Finish a turn that a crash or an outage left. Return None if a live process is running it.

        Studio and a parent graph take no lock, so a turn of theirs counts as running for `studio_seconds`.
        """
        with self.ledger.locks.attempt(thread) as is_acquired:
            if not is_acquired:
                return None
            view = views.case_view(self.ledger, thread)
            if view.turn.via in (STUDIO, PARENT) and self.ledger.now() - view.turn.at < studio_seconds:
                return None
            if view.case.state != "idle":
                turns.try_again(self.ledger, thread, taking_over=True)
            self._delete_checkpoints(thread)
            return CaseResult.of(self._run_turns(thread, Caller(SYSTEM, self.nodes.lang)))

    def erase_checkpoints(self, threads: Iterable[str]) -> None:
        for thread in threads:
            self._delete_checkpoints(thread)
        self.checkpoints.scrub()

    def _delete_checkpoints(self, thread: str) -> None:
        """Each turn starts from the ledger, so a thread's checkpoints never accumulate."""
        with translate_errors(self.checkpoints.driver_error):
            self.checkpoints.saver.delete_thread(thread)

    def _run_until_answered(self, thread: str, turn_number: int, caller: Caller) -> CaseResult:
        """The lock's holder answers every queued message, so the reply may exist by the time the lock is free."""
        with self.ledger.locks.attempt(thread, ANSWER_LOCK_TIMEOUT_SECONDS) as is_acquired:
            view = views.case_view(self.ledger, thread, turn_number)
            if not is_acquired or view.case.answered >= turn_number:
                return CaseResult.of(view.as_json(caller.lang))
            if view.case.state == "failed":
                turns.try_again(self.ledger, thread, taking_over=False)
            self._delete_checkpoints(thread)
            result = self._run_turns(thread, caller)
        if result.get("turn") != turn_number:  # later messages were answered too
            result |= views.case_view(self.ledger, thread, turn_number).as_json(caller.lang)
        return CaseResult.of(result)

    def _run_turns(self, thread: str, caller: Caller) -> dict[str, Any]:
        try:
            result = self._invoke(self.graph, thread, {"messages": []}, replace(caller, answers_messages=True))
        except RefundGraphError as error:
            with suppress(Unavailable):  # the store itself may be what failed
                turns.fail(self.ledger, thread, error.text)
            raise (Kept(error, thread) if isinstance(error, Unavailable) else error) from None
        except Exception as error:
            logs.log.info("case_crashed", exc_info=error, extra={"fields": {"thread": thread}})
            # The error's message could contain the customer's words.
            reason = Text("The agent failed on this message ({name}).", name=type(error).__name__)
            turns.set_aside(self.ledger, thread, reason)
            raise SetAside(reason, thread) from error
        # With no message left to answer, the graph pauses without passing through `respond`.
        return result if "reply" in result else result | views.case_view(self.ledger, thread).as_json(caller.lang)

    def _check_open(self, thread: str, decision: Decision) -> None:
        """Raise if the refund is not waiting for this kind of decision."""
        with self.ledger.database.read() as connection:
            decisions.check_open(decisions.get_refund(connection, decision.refund_id, thread), decision)

    def _is_paused_for(self, thread: str, decision: Decision) -> bool:
        """Return whether the checkpoint is paused on this refund. A crash, a restore or an edit can change that."""
        with translate_errors(self.checkpoints.driver_error):
            saved = self.checkpoints.saver.get_tuple(_create_config(thread))
        if saved is None or {channel for _, channel, _ in saved.pending_writes or ()} != {"__interrupt__"}:
            return False
        return _is_waiting_for(saved.checkpoint["channel_values"].get("waiting", ()), decision)

    def _invoke(self, graph: Graph, thread: str, value: Any, caller: Caller) -> dict[str, Any]:
        # Customers' messages are not sent to LangSmith just because the shell has tracing on.
        with tracing_context(enabled=False), translate_errors(self.checkpoints.driver_error):
            config = _create_config(thread)
            result = dict(graph.invoke(value, config, context=caller, durability="exit", output_keys=_OUTPUT_KEYS))
        if result.get("failure"):
            raise result["failure"]
        return result


def _is_waiting_for(waiting: Iterable[Mapping[str, str]], decision: Decision) -> bool:
    return any(
        (entry.get("refund_id"), entry.get("status")) == (decision.refund_id, decision.answers) for entry in waiting
    )


def _create_config(thread: str) -> RunnableConfig:
    # Nodes run one at a time anyway. Declaring that avoids starting a second thread to write the checkpoint.
    return {"configurable": {"thread_id": thread}, "recursion_limit": 1_000, "max_concurrency": 1}
