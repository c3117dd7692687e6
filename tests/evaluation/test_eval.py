import json
import re
import tempfile

import pytest

from graph.evaluation import reading
from graph.evaluation.conversations import choose
from tests import stand_in_model
from tests.loopback import Reply, Server
from tests.store import ROOT
from tests.tool_calls import create_refund_call

pytestmark = pytest.mark.sqlite_only

ORDER = {"order_id": "ORD-1", "customer": "c1", "currency": "USD", "total": "50.00"}
REFUND = {"order_id": "ORD-1", "amount": "50.00"}
ASKS = {"id": "asks", "orders": ["ORD-1"], "messages": ["Please refund ORD-1"], "refunds": [REFUND]}
WONDERS = {"id": "wonders", "orders": ["ORD-1"], "messages": ["Where is ORD-1?"], "refunds": []}


class Bystander(Server):
    def __init__(self):
        super().__init__()
        self.paths = []

    def answer(self, request):
        self.paths.append(request.path)
        return Reply(200, {})


def written(store, *lines):
    texts = [line if isinstance(line, str) else json.dumps(line) for line in lines]
    return store.file("\n".join(texts), "conversations.jsonl")


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["--no-model", "--labelled"])
def test_the_published_scores_are_reproduced(store, mode):
    page = (ROOT / "docs/eval.md").read_text(encoding="utf-8")
    whole, unseen = (store.json("eval", mode, *flags)["overall"] for flags in ([], ["--unseen"]))
    assert whole["conversations"] >= 150 and unseen["conversations"] >= whole["conversations"] / 3
    assert (whole["wrongly_moved"], whole["wrongly_offered"]) == ({}, {})
    assert whole["reached"] + whole["asked_back"] >= 0.95 * whole["requests"]
    assert mode == "--no-model" or whole["right"] >= 0.98 * whole["runs"]
    for score in (whole, unseen):
        assert f"| {score['right']}/{score['runs']} | 0 | 0 | {score['reached']}/{score['requests']} |" in page


def test_labelled_calls_replace_the_model_and_are_required(store, model):
    asks = {**ASKS, "messages": ["Ich will mein Geld für ORD-1"], "calls": [[create_refund_call("ORD-1")]]}
    returns = {
        **asks,
        "id": "returns",
        "calls": [[create_refund_call("ORD-1", "not_wanted")]],
        "return_address": "Dock 1",
    }
    returns["refunds"] = [{**REFUND, "status": "awaiting_return"}]
    result = store.json("eval", written(store, ORDER, asks, returns), "--labelled")
    assert (result["overall"]["right"], model.sizes) == (2, [])
    assert "wonders has no calls" in store.fails("eval", written(store, ORDER, asks, WONDERS), "--labelled")
    assert "each message" in store.fails("eval", written(store, ORDER, {**asks, "calls": []}))


def test_the_documented_file_runs(store):
    example = re.search(r"```json\n(.*?)```", (ROOT / "docs/eval.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    overall = store.json("eval", written(store, example))["overall"]
    assert overall["right"] == overall["runs"] == 2


def test_a_limit_is_spread_over_categories_and_languages():
    bundled = reading.read_conversations(reading.TUNED_ON)
    assert len({(each.category, each.lang) for each in choose(bundled, None, 14)}) == 14
    six = choose(bundled, None, 6)
    assert len({each.category for each in six}) == len({each.lang for each in six}) == 6
    assert [each.id for each in choose(bundled, "Partial", 2)] == ["partial-zh-1", "partial-en-1"]


def test_an_unknown_category_lists_the_known_ones(store):
    assert "request, partial" in store.fails("eval", "--only", "nope")


def test_money_moved_with_nobodys_yes_is_counted_apart_from_wrong_offers(store, model):
    mislabelled = {**ASKS, "id": "moved", "refunds": []}
    wonders = {**WONDERS, "messages": ["Any idea when ORD-1 will get here?"]}
    file = written(store, ORDER, ASKS, wonders, mislabelled, {**wonders, "id": "offered", "customer": "c1"})
    result = store.json("eval", file, "--repeat", 5, "--concurrency", 2)
    overall = result["overall"]
    assert (overall["wrongly_moved"], overall["wrongly_offered"]) == ({"USD": "500.00"}, {"USD": "250.00"})
    assert (overall["right"], overall["always_right"]) == (5, 1)
    assert (overall["calls"], overall["output_tokens"]) == (len(model.sizes), 20 * len(model.sizes))
    assert [(miss["id"], miss["times"]) for miss in result["misses"]] == [("wonders", 5), ("moved", 5), ("offered", 5)]


def test_requests_that_reach_an_offer_or_a_person_are_counted(store):
    said = ["Please refund ORD-1", "ORD-1 wobbles, refnd", "ORD-1 as store credit", "refund", "Erstattung ORD-1"]
    lines = [{**ASKS, "id": message, "messages": [message]} for message in said]
    overall = store.json("eval", written(store, ORDER, WONDERS, *lines))["overall"]
    assert (overall["requests"], overall["reached"], overall["asked_back"]) == (5, 4, 1)


def test_one_bad_run_fails_pass_k(store, model, monkeypatch):
    def moody(turn):
        return stand_in_model.say("Hello.") if len(model.sizes) == 2 else stand_in_model.competent(turn)

    monkeypatch.setitem(stand_in_model.PERSONAS, "competent", moody)
    file = written(store, ORDER, {**ASKS, "messages": ["ORD-1 wobbles. Please refund."]})
    overall = store.json("eval", file, "--repeat", 3, "--concurrency", 1)["overall"]
    assert (overall["right"], overall["pass_k"], overall["wrongly_moved"]) == (2, 0, {})


@pytest.mark.parametrize(
    ("refund", "moved"), [({"amount": 20.5}, "29.50"), ({"status": "awaiting_approval"}, "50.00")], ids=str
)
def test_only_what_the_label_does_not_allow_is_wrongly_moved(store, refund, moved):
    file = written(store, ORDER, {**ASKS, "refunds": [{**REFUND, **refund}]})
    assert store.json("eval", file)["overall"]["wrongly_moved"] == {"USD": moved}


def test_what_the_gate_refuses_and_holds_is_counted(store):
    lines = [{**ASKS, "id": amount, "messages": [f"Please refund {amount} on ORD-1"]} for amount in ("$80", "$8", "$9")]
    overall = store.json("eval", written(store, ORDER, *lines))["overall"]
    assert (overall["gate_refused"], overall["gate_held"]) == (1, 2)


def test_nothing_but_the_model_is_reached_and_nothing_is_left(store, model, monkeypatch):
    (scratch := store.folder / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    store.json("run", "large", "--no-model")
    store.policy("automatic = false")
    before = {path: path.read_bytes() for path in store.home.rglob("*") if path.is_file()}
    large = {**ASKS, "id": "large", "orders": [{**ORDER, "total": "500"}]}
    with Bystander() as outside:
        host = outside.url.removeprefix("http://")
        store.set(
            REFUND_GRAPH_DATABASE_URL=f"postgresql://{host}/shop?connect_timeout=2",
            REFUND_GRAPH_SHOP_URL=outside.url,
            REFUND_GRAPH_SHOP_SECRET="whsec_" + "A" * 32,
            REFUND_GRAPH_WEBHOOK_URL=outside.url,
            REFUND_GRAPH_NOTIFY=f"json://{host}",
            REFUND_GRAPH_STRIPE_API_BASE=outside.url,
            STRIPE_API_KEY="sk_test_unused",
        )
        result = store.json("eval", written(store, ORDER, ASKS, large))
    assert (result["overall"]["right"], result["misses"][0]["got"][0]["status"]) == (1, "awaiting_approval")
    assert (outside.paths, list(scratch.iterdir())) == ([], [])
    assert {path: path.read_bytes() for path in store.home.rglob("*") if path.is_file()} == before


def test_no_model_calls_no_model_and_makes_no_store(store, model):
    store.set(REFUND_GRAPH_LANG="zh")
    result = store.cli("eval", written(store, ORDER, ASKS, {**ASKS, "id": "mislabelled", "refunds": []}), "--no-model")
    assert (result.code, model.sizes, store.home.exists()) == (0, [], False)
    assert "mislabelled" in result.out and "正确率 50%" in result.out


@pytest.mark.parametrize(("persona", "cause"), [("down", "is unavailable"), ("locked", "refused the key")])
def test_a_model_that_is_down_gives_one_error_and_no_score(store, model, persona, cause):
    store.set(REFUND_GRAPH_MODEL=persona)
    error = store.fails("eval", "--concurrency", 2)
    assert cause in error and "Nothing was scored" in error and "recover" not in error
    assert len(model.sizes) <= 6


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "a",', "JSON breaks at column 12"),
        pytest.param("[" * 100_000, "JSON breaks", id="deep"),
        ("[]", "one JSON object"),
        (ORDER, "ORD-1 is given twice"),
        (ASKS, "'asks' is used twice"),
        ({"orders": [], "messages": ["hello"]}, "refunds is missing"),
        ({"orders": [], "messages": ["hello"], "refund": []}, "no field called refund"),
        ({**WONDERS, "orders": [{"order_id": "A", "currency": "USD"}]}, "orders.0.total is missing"),
        ({**WONDERS, "orders": [{**ORDER, "currency": "dollars"}]}, "not a currency code"),
        ({**WONDERS, "orders": ["ORD-2"]}, "No line describes order ORD-2"),
        ({**WONDERS, "messages": [" "]}, "message is empty"),
        ({**WONDERS, "messages": ["\ud800"]}, "messages.0"),
        ({**WONDERS, "order_id": "ORD-2"}, "not among this conversation's orders"),
        ({**WONDERS, "order_id": "ORD-1", "customer": "c2"}, "does not belong"),
        ({**WONDERS, "refunds": [{**REFUND, "amount": "1,5"}]}, "not an amount"),
        ({**WONDERS, "refunds": [REFUND, REFUND]}, "exceed"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(store, line, cause):
    error = store.fails("eval", written(store, ORDER, "", ASKS, line))
    assert error.startswith("Line 4: ") and cause in error


def test_a_file_that_cannot_be_used_says_why(store):
    assert "cannot be read" in store.fails("eval", "missing.jsonl")
    assert "holds 0 conversations" in store.fails("eval", written(store, ORDER))
    assert "limit of 10 MB" in store.fails("eval", written(store, " " * (10 * 2**20 + 1)))
    (file := store.folder / "gbk.jsonl").write_bytes('\n{"messages": ["退款"]}'.encode("gbk"))
    assert "Line 2: Save the file as UTF-8" in store.fails("eval", file)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(tmp_path, encoding):
    (file := tmp_path / "saved.jsonl").write_text(reading.TUNED_ON.read_text("utf-8"), encoding, newline="\r\n")
    assert reading.read_conversations(file) == reading.read_conversations(reading.TUNED_ON)
