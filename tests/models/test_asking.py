"""`ask` with a user's own chat model, and what it shows."""

import subprocess
import sys
import threading
from typing import TypedDict

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

from tests.loopback import Reply, eventually, trickle
from tests.models.questions import CALL, answer_of, calls_of, failure_of, model_of
from tests.models.services import DONE, EVENT_STREAM, KEY, Compatible, DeepSeek, chunk
from tests.store import ROOT


class Whole(BaseChatModel):
    """A model that cannot stream."""

    messages: object
    _llm_type = property(lambda self: "scripted")

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, *arguments, **options):
        return ChatResult(generations=[ChatGeneration(message=next(iter(self.messages)))])


class Streaming(Whole):
    def _stream(self, *arguments, **options):
        return (ChatGenerationChunk(message=message) for message in self.messages)


class Seen(BaseCallbackHandler):
    calls = 0

    def on_chat_model_start(self, *arguments, **options):
        self.calls += 1


def test_a_model_that_cannot_stream_is_read_as_strictly():
    call = {"name": "refund", "args": {"amount": 19.9}, "id": "a"}
    assert calls_of(Whole(messages=[AIMessage("", tool_calls=[call])])) == [("refund", {"amount": "19.9"})]
    broken = AIMessage("", tool_calls=[call], invalid_tool_calls=[{"name": "refund", "args": "{", "id": "b"}])
    assert calls_of(Whole(messages=[broken])) == []
    cut_off = AIMessage("", tool_calls=[call], response_metadata={"finish_reason": "length"})
    assert "The model Whole did not finish" in failure_of(Whole(messages=[cut_off])).say("en")


@pytest.mark.parametrize(
    ("field", "finished", "cut_off"),
    [("stop_reason", "tool_use", "max_tokens"), ("done_reason", "stop", "length"), ("finish_reason", "STOP", "OTHER")],
)
def test_other_integrations_words_for_an_ending_are_understood(field, finished, cut_off):
    def model(reason):
        blocks = [{"type": "thinking", "thinking": "Hmm.", "index": 0}, {"type": "text", "text": "Yes.", "index": 1}]
        call = {"name": "refund", "args": '{"order_id": "ORD-001"}', "id": "a", "index": 2}
        return Streaming(messages=[AIMessageChunk(blocks, tool_call_chunks=[call], response_metadata={field: reason})])

    assert answer_of(model(finished)).text == "Yes." and calls_of(model(finished)) == [CALL]
    assert "did not finish" in failure_of(model(cut_off)).say("en")


def test_a_plain_chat_openai_works_and_its_refusal_to_be_forced_is_remembered():
    with DeepSeek(CALL) as service:
        model = ChatOpenAI(model=service.model, base_url=service.url, api_key=KEY)
        assert [calls_of(model), calls_of(model)] == [[CALL]] * 2
    assert [body.get("tool_choice") for _, body in service.asked] == ["required", None, None]


def test_the_time_out_bounds_a_model_that_hangs():
    release = threading.Event()
    assert "timed out" in failure_of(Streaming(messages=iter(release.wait, True)), seconds=0.1).say("en")
    release.set()


def test_text_is_shown_on_the_callers_thread_before_the_answer_ends():
    shown = []

    def stream():
        yield chunk({"content": "\n\x1b[2JOne"})
        eventually(lambda: shown)
        yield chunk({"content": "x" * 9000}) + chunk({"content": "more"}, "stop") + DONE

    with Compatible() as service:
        service.instead = [Reply(200, stream(), EVENT_STREAM)]
        answer = answer_of(model_of(service), lambda text: shown.append((threading.current_thread(), text)))
    assert shown == [(threading.current_thread(), "[2JOne"), (threading.current_thread(), "x" * 3994)]
    assert (len(answer.text), answer.calls) == (4000, [])


def test_a_caller_who_fails_gets_their_own_error_and_the_connection_ends():
    def show(text):
        raise BrokenPipeError

    with Compatible() as service:
        service.instead = [Reply(200, trickle(chunk({"content": "One"}), ": keep-alive\n\n"), EVENT_STREAM)]
        with pytest.raises(BrokenPipeError):
            answer_of(model_of(service), show)
        assert eventually(lambda: service.ended, 10)


def test_a_graph_sees_the_call_but_does_not_stream_its_tokens():
    class State(TypedDict):
        text: str

    with Compatible(text="Raw words") as service:
        model = model_of(service)
        builder = StateGraph(State).add_node("ask", lambda state: {"text": answer_of(model).text})
        graph, seen = builder.add_edge(START, "ask").compile(), Seen()
        events = list(graph.stream({"text": ""}, {"callbacks": [seen]}, stream_mode=["messages", "updates"]))
    assert events == [("updates", {"ask": {"text": "Raw words"}})] and seen.calls == 1


def test_asking_loads_no_services_library():
    code = "import sys, graph.agent.llm.invocation; sys.exit('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
