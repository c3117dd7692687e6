"""An unfinished answer or an outage raises, so that the case is kept. What a retry cannot mend gives no calls."""

import gc
import itertools

import pytest

from tests.loopback import Raw, Reply, eventually, free_port, trickle
from tests.models.questions import CALL, answer_of, calls_of, failure_of, model_of
from tests.models.services import (
    DONE,
    EVENT_STREAM,
    KEY,
    Azure,
    Compatible,
    DeepSeek,
    Gemini,
    OpenAI,
    chunk,
    event,
    refusal,
)

WHOLE_CALL = chunk({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "refund", "arguments": "{}"}}]})
FINISH = chunk({}, "tool_calls")


@pytest.mark.parametrize("finish", [None, "length", "aborted", "insufficient_system_resource", "something_new"])
def test_a_whole_call_in_an_unfinished_answer_is_not_used(finish):
    with DeepSeek(CALL) as service:
        service.finish = finish
        failure = failure_of(model_of(service))
    assert f"did not finish its answer ({finish or 'no finish reason'})" in failure.say(
        "en"
    ) and "没有给出完整" in failure.say("zh")


@pytest.mark.parametrize(
    ("status", "details", "cause"),
    [
        ("incomplete", {"incomplete_details": {"reason": "max_output_tokens"}}, "did not finish its answer (length)"),
        ("incomplete", {}, "did not finish its answer (incomplete)"),
        ("failed", {"error": {"code": "server_error", "message": "It broke."}}, "It broke."),
        (None, {}, "no finish reason"),
    ],
)
def test_an_unfinished_response_is_not_used(status, details, cause):
    with OpenAI(CALL) as service:
        service.status, service.details = status, details
        assert cause in failure_of(model_of(service)).say("en")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(200, WHOLE_CALL + event({"error": {"message": "It broke."}}) + FINISH, EVENT_STREAM), "It broke."),
        (Reply(200, WHOLE_CALL + "data: {not json\n\n" + FINISH, EVENT_STREAM), "unavailable"),
        (Raw([b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + WHOLE_CALL.encode()]), "unavailable"),
        (Reply(200, "<html>Welcome</html>", {"Content-Type": "text/html"}), "OPENAI_BASE_URL"),
        (Reply(200, itertools.repeat(chunk({"content": "again " * 200})), EVENT_STREAM), "it has no end"),
    ],
    ids=["error event", "garbled", "dropped", "a web page", "endless"],
)
def test_a_broken_stream_is_not_used_and_spoils_no_later_call(reply, cause):
    with Compatible(CALL) as service:
        service.instead, model = [reply], model_of(service)
        assert cause in failure_of(model).say("en")
        assert calls_of(model) == [CALL]


@pytest.mark.parametrize(
    "arguments", ['{"amount": 9', "{order_id: 1}", "[1]", '"text"', '{"a": "\\ud800"}', "[" * 5000, "{}{}"]
)
def test_one_malformed_call_voids_them_all(arguments):
    gc.collect()  # or an earlier test's client may be finalised at the recursion limit
    with Gemini(CALL, ("refund", arguments)) as service:
        assert calls_of(model_of(service)) == []


@pytest.mark.parametrize("calls", [[CALL] * 11, [CALL, ("", {})]], ids=["too many", "nameless"])
def test_calls_that_make_no_sense_are_void(calls):
    with Compatible(*calls) as service:
        assert calls_of(model_of(service)) == []


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        (Compatible, {"finish": "content_filter"}),
        (Gemini, {"finish": "content_filter: PROHIBITED_CONTENT"}),
        (Gemini, {"finish": "MALFORMED_FUNCTION_CALL"}),
        (Azure, {"verdict": "content_filter"}),
        (OpenAI, {"status": "incomplete", "details": {"incomplete_details": {"reason": "content_filter"}}}),
    ],
)
def test_a_filtered_answer_has_no_calls(kind, changes):
    with kind(CALL) as service:
        vars(service).update(changes)
        assert calls_of(model_of(service)) == []


@pytest.mark.parametrize(
    "reply",
    [
        refusal(400, "The response was filtered.", "content_filter"),
        refusal(400, "Input data may contain inappropriate content.", "data_inspection_failed"),
        refusal(400, "Content Exists Risk"),
        refusal(400, "Your prompt was flagged as potentially violating our usage policy.", "invalid_prompt"),
        Reply(200, WHOLE_CALL + event({"error": {"message": "No.", "code": "data_inspection_failed"}}), EVENT_STREAM),
    ],
)
def test_a_filtered_request_has_no_calls_and_is_not_repeated(reply):
    with Compatible(CALL) as service:
        service.instead = [reply]
        assert calls_of(model_of(service)) == [] and len(service.asked) == 1


@pytest.mark.parametrize(
    ("status", "code", "cause", "requests"),
    [
        (400, None, "refused the request", 2),
        (400, "Arrearage", "balance", 2),
        (401, None, "OPENAI_API_KEY", 1),
        (402, None, "balance", 1),
        (404, None, "REFUND_GRAPH_MODEL", 1),
        (429, "insufficient_quota", "balance", 3),
        (429, None, "rate limit", 3),
        (503, None, "503", 3),
    ],
)
def test_a_refusal_is_explained_without_the_key(status, code, cause, requests):
    with Compatible(CALL) as service:
        service.instead = [refusal(status, f"No, {KEY}.", code)] * 9
        failure = failure_of(model_of(service))
    assert (
        cause in failure.say("en")
        and KEY not in failure.say("en") + failure.say("zh")
        and len(service.asked) == requests
    )


def test_a_passing_outage_is_ridden_out():
    with Compatible(CALL) as service:
        service.instead = [refusal(503, "Overloaded"), refusal(429, "Slow down")]
        assert calls_of(model_of(service)) == [CALL]


def test_an_absent_service_is_named():
    with Compatible() as service:
        model = model_of(service, OPENAI_BASE_URL=f"http://127.0.0.1:{free_port()}/v1")
    assert "OPENAI_BASE_URL is up" in failure_of(model).say("en")


SLOW = {
    "keep-alives": lambda: Reply(200, trickle(WHOLE_CALL, ": keep-alive\n\n"), EVENT_STREAM),
    "bytes": lambda: Reply(200, trickle("data: ", " "), EVENT_STREAM),
    "thoughts": lambda: Reply(200, trickle("", chunk({"reasoning_content": "Hmm."})), EVENT_STREAM),
    "an error's body": lambda: Reply(400, trickle("{", " ")),
    "headers": lambda: Raw(trickle(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a")),
    "interim replies": lambda: Raw(trickle(b"", b"HTTP/1.1 102 Processing\r\n\r\n")),
}


@pytest.mark.parametrize("kind", [Compatible, OpenAI])
@pytest.mark.parametrize("slow", SLOW)
def test_the_time_out_bounds_a_trickle_and_ends_its_connection(kind, slow):
    with kind(CALL) as service:
        model = model_of(service)
        answer_of(model)
        service.instead = [SLOW[slow]()]
        assert "REFUND_GRAPH_MODEL_TIMEOUT" in failure_of(model, seconds=0.5).say("en")
        assert eventually(lambda: service.ended, 10) == service.accepted[:1]
        assert calls_of(model) == [CALL]


def test_the_time_out_bounds_the_waits_between_retries():
    with Compatible(CALL) as service:
        service.instead = [refusal(503, "Overloaded", headers={"retry-after-ms": "100000"})]
        assert "REFUND_GRAPH_MODEL_TIMEOUT" in failure_of(model_of(service), seconds=0.5).say("en")


def test_a_wait_that_would_outlast_the_time_out_is_not_begun():
    with Compatible(CALL) as service:
        service.instead = [refusal(429, "Slow down", headers={"Retry-After": "100"})]
        assert "rate limit" in failure_of(model_of(service)).say("en") and len(service.asked) == 1


def test_a_finished_answer_does_not_wait_for_a_stream_that_is_left_open():
    with Compatible() as service:

        def left_open():
            yield WHOLE_CALL + FINISH + DONE
            eventually(lambda: answers)

        answers, service.instead = [], [Reply(200, left_open(), EVENT_STREAM)]
        answers.append(calls_of(model_of(service)))
    assert answers == [[("refund", {})]]
