"""Each service's way of taking a request and streaming an answer."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from graph.agent.llm import endpoint
from graph.domain.errors import Invalid
from graph.settings import Settings
from tests.models.questions import CALL, answer_of, calls_of, failure_of, model_of
from tests.models.services import KEY, SERVICES, Azure, Compatible, OpenAI, Proxy, ResponsesProxy, refusal

each_service = pytest.mark.parametrize("name", SERVICES)


@each_service
def test_text_calls_and_tokens_arrive(name):
    calls = [("refund", '{"order_id": "订单-1", "amount": 19.90}'), CALL, ("status", "")]
    with SERVICES[name](*calls, text="Sorry about the box, 抱歉。") as service:
        shown = []
        answer = answer_of(model_of(service), shown.append)
    assert [(call["name"], call["args"]) for call in answer.calls] == [
        ("refund", {"order_id": "订单-1", "amount": "19.90"}),
        CALL,
        ("status", {}),
    ]
    assert len({call["id"] for call in answer.calls}) == 3
    assert len(shown) > 1 and "".join(shown) == answer.text == "Sorry about the box, 抱歉。"
    assert answer.token_counts == (120, 20)


@each_service
def test_later_calls_cost_one_request_each_on_the_same_connection(name):
    with SERVICES[name](CALL) as service:
        model = model_of(service)
        answer_of(model)
        service.asked.clear()
        assert [calls_of(model) for _ in range(3)] == [[CALL]] * 3
        assert len(service.accepted) == 1
    forced = None if name in ("deepseek", "qwen") else "required"
    assert [body.get("tool_choice") for _, body in service.asked] == [forced] * 3


@each_service
def test_doctor_passes_a_model_that_calls_the_tool(store, name):
    with SERVICES[name](("report_status", {"status": "ready"})) as service:
        store.set(**service.settings)
        assert f"✓ Model: {service.model} answers and calls tools" in store.cli("doctor").out


def test_doctor_fails_a_model_that_only_talks(store):
    with Compatible(text='{"name": "report_status"}') as service:
        store.set(**service.settings)
        result = store.cli("doctor")
    assert result.code == 1 and "did not call a tool" in result.out


def test_openai_needs_only_a_name_and_a_key_and_is_told_not_to_store(monkeypatch):
    with OpenAI(CALL) as service:
        monkeypatch.setattr(endpoint, "OPENAI", f"{service.url}/v1")
        model = endpoint.connect(Settings({"REFUND_GRAPH_MODEL": "gpt-6-luna", "OPENAI_API_KEY": KEY}))
        assert calls_of(model) == [CALL]
    ((path, body),) = service.asked
    assert (path, body["store"]) == ("/responses", False)
    assert body["tools"][0]["strict"] is False  # strict mode would make the model invent an amount
    assert set(body) == {"model", "input", "stream", "store", "tools", "tool_choice"}


@pytest.mark.parametrize("name", ["gpt-5-pro", "gpt-6-astra", "some-codex"])
def test_a_name_alone_changes_nothing_in_the_request(name):
    with Compatible(CALL) as service:
        assert calls_of(model_of(service, REFUND_GRAPH_MODEL=name)) == [CALL]
    ((path, body),) = service.asked
    assert path == "/chat/completions"
    assert set(body) == {"model", "messages", "stream", "stream_options", "tools", "tool_choice"}


def test_a_refusal_that_names_the_responses_api_is_followed_without_storing():
    with ResponsesProxy(CALL) as service:
        service.instead = [refusal(404, "This model is only supported in v1/responses and not in v1/chat/completions.")]
        assert calls_of(model_of(service)) == [CALL]
    assert [(path, body.get("store")) for path, body in service.asked] == [
        ("/chat/completions", None),
        ("/responses", False),
    ]


def test_a_way_that_failed_is_not_kept():
    with Compatible(CALL) as service:
        service.instead = [refusal(400, "Use /v1/responses.")]
        model = model_of(service)
        assert "not found" in failure_of(model).say("en")
        service.instead = [refusal(400, "Bad request.")] * 2
        assert "Bad request." in failure_of(model).say("en")
        assert calls_of(model) == [CALL]
    assert service.asked[-1][1]["tool_choice"] == "required"


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_azures_address_may_be_pasted_whole(ending):
    with Azure(CALL) as service:
        url = service.url + service.root + ending + service.query
        assert calls_of(model_of(service, OPENAI_BASE_URL=url)) == [CALL]


@pytest.mark.parametrize("url", ["localhost:11434/v1", "http://", "http://localhost:port/v1", "http://[::1"])
def test_a_bad_address_is_named(url):
    with pytest.raises(Invalid, match="OPENAI_BASE_URL must be a web address"):
        endpoint.connect(Settings({"REFUND_GRAPH_MODEL": "m", "OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": url}))


def test_every_setting_that_is_read_is_kept_for_the_model_only(tmp_path):
    class Watched(dict):
        def get(self, name, default=None):
            read.add(name)
            return super().get(name, default)

    read = set()
    settings = Settings(Watched(REFUND_GRAPH_MODEL="m", OPENAI_BASE_URL="http://127.0.0.1:1/v1"))
    read.clear()
    settings.for_the_model_only(tmp_path)
    kept = set(read)
    read.clear()
    endpoint.connect(settings)
    assert read == kept


def test_two_hundred_calls_are_in_flight_at_once():
    together = threading.Barrier(200, timeout=60)

    class Crowded(Proxy):
        def completion(self, body):
            together.wait()
            return super().completion(body)

    with Crowded(CALL) as service, ThreadPoolExecutor(200) as pool:
        model = model_of(service)
        answers = list(pool.map(lambda _: answer_of(model, seconds=120), range(200)))
    assert {json.dumps([call["args"] for call in answer.calls]) for answer in answers} == {json.dumps([CALL[1]])}
