"""One question for the tests to put to a model."""

import pytest
from langchain_core.messages import HumanMessage, SystemMessage

from graph.agent.llm.endpoint import connect
from graph.agent.llm.invocation import invoke_model
from graph.domain.errors import Unavailable
from graph.settings import Settings

MESSAGES = [SystemMessage("Choose a tool."), HumanMessage("请退款 ORD-001")]
PARAMETERS = {"type": "object", "properties": {"order_id": {"type": "string"}, "amount": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "refund", "description": "Refund.", "parameters": PARAMETERS}}]
CALL = ("refund", {"order_id": "ORD-001"})


def model_of(service, **settings):
    return connect(Settings(service.settings | settings))


def answer_of(model, show=lambda text: None, seconds=30):
    return invoke_model(model, MESSAGES, TOOLS, show, seconds)


def calls_of(model):
    return [(call["name"], call["args"]) for call in answer_of(model).calls]


def failure_of(model, seconds=30):
    with pytest.raises(Unavailable) as raised:
        answer_of(model, seconds=seconds)
    return raised.value.text
