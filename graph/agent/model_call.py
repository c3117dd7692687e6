"""Sends a turn to the chat model, and keeps only the calls to tools that it was offered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from graph.agent import prompts, terms, tools
from graph.agent.interpretation import REASON_REQUIRED, Interpretation
from graph.agent.llm.failures import get_model_name
from graph.agent.llm.invocation import invoke_model
from graph.books import Books
from graph.conversations.turn_context import TurnContext
from graph.domain.listener import Listener

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


@dataclass
class ModelCaller:
    ledger: Books
    get_model: Callable[[], BaseChatModel]
    timeout_seconds: float
    on_usage: Callable[[int, int], None] = lambda input_tokens, output_tokens: None

    def interpret(self, context: TurnContext, listener: Listener, *, can_look_up: bool) -> Interpretation:
        """Make one model call. Raises `Unavailable` if the model fails."""
        model, policy = self.get_model(), self.ledger.policy()
        passages = terms.select_excerpts(context.turn.message, terms.load_passages(self.ledger))
        available = [context.get_available(balance) for balance in context.balances]
        schemas = tools.build_schemas(policy, available, can_look_up=can_look_up)
        prompt = prompts.build_prompt(context, passages)
        response = invoke_model(model, prompt, schemas, listener.model_text, self.timeout_seconds)
        self.on_usage(*response.token_counts)
        offered_names = {schema["function"]["name"] for schema in schemas}
        calls = [
            call
            for call in response.calls
            if call["name"] in offered_names
            and (call["name"] != tools.REPLY or call["args"].get("kind") in tools.MODEL_REPLY_KINDS)
        ]
        name = get_model_name(model)
        return Interpretation("model", calls, name in policy.trusted_models, [REASON_REQUIRED], name, response.text)
