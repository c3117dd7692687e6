"""The graph behind the real `langgraph dev`, which shares one store with the CLI."""

import itertools
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest
from langgraph.checkpoint.memory import InMemorySaver

from graph.agent.graph import build_graph
from tests.conftest import OUTSIDE_SETTINGS
from tests.loopback import eventually, free_port
from tests.store import ROOT

pytestmark = pytest.mark.xdist_group("studio")

APPROVE = {"decisions": [{"type": "approve"}]}
NODES = ("intake", "agent", "validate", "approval", "tools", "respond")
ORDER_NUMBERS = itertools.count(7001)


class Server(NamedTuple):
    http: httpx.Client
    home: Path
    database_url: str


@pytest.fixture(scope="module")
def server(tmp_path_factory, cluster):
    folder, port = tmp_path_factory.mktemp("studio"), free_port()
    for name in ("graph", "langgraph.json"):  # the server writes .langgraph_api where it runs
        (folder / name).symlink_to(ROOT / name)
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith(OUTSIDE_SETTINGS)},
        "REFUND_GRAPH_HOME": str(folder / "home"),
        "REFUND_GRAPH_DATABASE_URL": cluster.new_database() if cluster else "",
        "REFUND_GRAPH_LANG": "en",
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGSMITH_TRACING": "false",
    }
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--n-jobs-per-worker", "10"]
    with (
        (folder / "server.log").open("w") as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as http,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True) as dev,
    ):

        def is_up():
            assert dev.poll() is None, (folder / "server.log").read_text()
            try:
                return http.get("/ok").is_success
            except httpx.TransportError:
                return False

        try:
            eventually(is_up, 180)
            yield Server(http, folder / "home", environment["REFUND_GRAPH_DATABASE_URL"])
        finally:
            if dev.poll() is None:
                os.killpg(dev.pid, signal.SIGKILL)


class Thread:
    def __init__(self, http, **known):
        self.http = http
        self.id = self._post("/threads", metadata={"graph_id": "refund"}, **known)["thread_id"]

    def run(self, **body):
        return self._post(f"/threads/{self.id}/runs/wait", assistant_id="refund", **body)

    def say(self, message):
        return self.run(input={"messages": [{"role": "user", "content": message}]})

    def resume(self, answer):
        return self.run(command={"resume": answer})

    def history(self):
        return self._post(f"/threads/{self.id}/history", limit=100)

    def edit(self, values, **where):
        return self._post(f"/threads/{self.id}/state", values=values, **where)["checkpoint"]

    def _post(self, path, **body):
        response = self.http.post(path, json=body)
        assert response.is_success, response.text
        return response.json()


class Order:
    """An order of this test's own: three mugs."""

    def __init__(self, store, total):
        self.store, self.id = store, f"ORD-{next(ORDER_NUMBERS)}"
        store.load(
            "order_id,customer,currency,total,status,sku,item,quantity,unit_price\n"
            f"{self.id},owner-{self.id},CNY,{total},delivered,MUG-1,Mug,3,{total // 3}\n"
        )

    def paid(self):
        return [amount for order_id, amount in self.store.paid() if order_id == self.id]

    def pending(self):
        return [refund for refund in self.store.json("pending") if refund["order_id"] == self.id]


@pytest.fixture(autouse=True)
def shared_home(store, server):
    store.set(REFUND_GRAPH_HOME=server.home, REFUND_GRAPH_DATABASE_URL=server.database_url)


@pytest.fixture
def thread(server):
    return Thread(server.http)


@pytest.fixture
def large(store):
    return Order(store, 300)


@pytest.fixture
def side_by_side(store, server):
    """Plays each variant on its own thread and order. The server polls its queue, so runs in a row take 1 s each."""

    def play_all(play, variants, total):
        orders = [Order(store, total) for _ in variants]
        with ThreadPoolExecutor(len(orders)) as pool:
            list(pool.map(play, [Thread(server.http) for _ in orders], orders, variants))
        assert not any(order.pending() for order in orders)
        return [order.paid() for order in orders]

    return play_all


def question(result):
    (interrupt,) = result["__interrupt__"]
    return interrupt["value"]


def finished(result):
    return "__interrupt__" not in result and "__error__" not in result


def edit(**arguments):
    return {"decisions": [{"type": "edit", "edited_action": {"name": "execute_large_refund", "args": arguments}}]}


def test_a_large_refund_pauses_in_langchains_approval_shape_and_the_cli_decides_it(store, thread, large):
    asked = question(thread.run(input={"order_id": large.id}))
    (waiting,), (action,) = large.pending(), asked["action_requests"]
    assert action["name"] == "execute_large_refund"
    assert action["args"] == {"order_id": large.id, "amount": "300.00", "currency": "CNY", "refund_id": waiting["id"]}
    assert "¥300.00" in action["description"]
    assert asked["review_configs"] == [
        {"action_name": "execute_large_refund", "allowed_decisions": ["approve", "edit", "reject"]}
    ]
    assert (waiting["thread"], large.paid()) == (thread.id, [])

    store.json("resume", thread.id, "--approve")
    thread.resume(APPROVE)
    assert large.paid() == ["300.00"]


def test_each_kind_of_answer_decides_the_refund(side_by_side):
    def play(thread, order, answer):
        thread.run(input={"order_id": order.id})
        assert finished(thread.resume(answer)), answer

    reject = {"decisions": [{"type": "reject", "message": "No photo."}]}
    paid = side_by_side(play, [APPROVE, True, "y", edit(amount=120.5), reject, False, "n"], 300)
    assert paid == [["300.00"], ["300.00"], ["300.00"], ["120.50"], [], [], []]


def test_a_bad_answer_changes_nothing_and_the_thread_takes_another(side_by_side):
    def play(thread, order, answer):
        thread.run(input={"order_id": order.id})
        assert not finished(thread.resume(answer)), answer
        assert finished(thread.resume(edit(amount="50"))), answer

    answers = ["maybe", {"decisions": [{"type": "pay"}]}, edit(amount="301"), edit(amount="1", order_id="ORD-001")]
    assert side_by_side(play, answers, 300) == [["50.00"]] * len(answers)


def test_a_refund_paused_by_the_cli_is_decided_in_studio(store, server, large):
    case = store.json("run", large.id)
    assert finished(Thread(server.http, thread_id=case["thread"]).resume(APPROVE))
    assert large.paid() == ["300.00"]
    assert "already decided" in store.fails("resume", case["thread"], "--reject")


def test_a_yes_is_for_the_refund_as_the_interrupt_showed_it(store, thread, large):
    thread.run(input={"order_id": large.id, "items": {"MUG-1": 2}})
    store.json("orders", "correct", large.id, "--refunded", "20")
    assert "refunded elsewhere" in question(thread.resume(APPROVE))["action_requests"][0]["description"]
    assert large.paid() == []
    assert finished(thread.resume(APPROVE)) and large.paid() == ["200.00"]


def test_a_new_message_keeps_the_refund_waiting(thread, large):
    before = question(thread.say(f"Please refund {large.id}, it arrived broken."))
    assert question(thread.say("Where is my refund?")) == before
    assert (large.paid(), len(large.pending())) == ([], 1)
    thread.resume("y")
    assert large.paid() == ["300.00"]


def test_replaying_an_approved_refund_from_any_checkpoint_pays_nothing_more(side_by_side):
    steps = ["__start__", "intake", "validate", "respond", "approval", "tools", "respond", None]

    def play(thread, order, step):
        thread.run(input={"order_id": order.id})
        thread.resume(edit(amount="100"))
        history = thread.history()[::-1]
        assert [next(iter(past["next"]), None) for past in history] == steps
        if "__interrupt__" in thread.run(checkpoint=history[step]["checkpoint"]):
            thread.resume(APPROVE)

    assert side_by_side(play, range(len(steps)), 300) == [["100.00"]] * len(steps)


def test_an_amount_edited_into_the_state_is_not_paid(thread, large):
    asked = question(thread.run(input={"order_id": large.id}))["action_requests"][0]["args"]
    thread.edit({"waiting": [{**asked, "amount": "9999.00", "status": "approved"}]}, as_node="approval")
    assert question(thread.run())["action_requests"][0]["args"]["amount"] == "300.00"
    assert large.paid() == []
    thread.resume(APPROVE)
    assert large.paid() == ["300.00"]


def test_goto_does_not_skip_the_approval(thread, large):
    thread.run(input={"order_id": large.id})
    thread.run(command={"goto": "tools"})
    assert (large.paid(), len(large.pending())) == ([], 1)


def refund_one_mug(thread, order):
    """The checkpoints, by the node each precedes. Two mugs are left, and policy would refund them unasked."""
    assert finished(thread.say(f"Please refund 1 MUG-1 from {order.id}."))
    return {next(iter(past["next"]), None): past for past in thread.history()}


def test_replaying_an_item_refund_from_any_checkpoint_pays_nothing_more(side_by_side):
    steps = ["__start__", "intake", "agent", "validate", "tools", "respond", None]

    def play(thread, order, step):
        before = refund_one_mug(thread, order)
        assert set(before) == set(steps)
        assert finished(thread.run(checkpoint=before[step]["checkpoint"]))

    assert side_by_side(play, steps, 90) == [["30.00"]] * len(steps)


def test_goto_any_node_after_an_item_refund_pays_nothing_more(side_by_side):
    def play(thread, order, node):
        refund_one_mug(thread, order)
        thread.run(command={"goto": node})

    assert side_by_side(play, NODES, 90) == [["30.00"]] * len(NODES)


def test_a_fork_repeats_no_item_refund_but_a_new_request_may(store, thread):
    order = Order(store, 90)
    before = refund_one_mug(thread, order)
    call = {"id": "edited", "name": "execute_small_refund", "args": {"order_id": order.id, "amount": "60.00"}}
    edited = {"messages": [{"type": "ai", "content": "", "tool_calls": [call]}]}
    assert finished(thread.run(checkpoint=thread.edit(edited, checkpoint=before["validate"]["checkpoint"])))
    assert finished(thread.run(input={"messages": []}, checkpoint=before["agent"]["checkpoint"]))
    assert (order.paid(), order.pending()) == (["30.00"], [])

    thread.run(input={"order_id": order.id, "items": {"MUG-1": 1}})
    assert order.paid() == ["30.00", "30.00"]


def test_it_takes_the_apis_fields_and_outputs_the_case(store, thread):
    order = Order(store, 90)
    case = thread.run(input={"order_id": order.id, "items": {"MUG-1": 1}})
    assert set(case) == {"thread", "status", "reply", "refunds", "error", "messages"}
    assert {name: case[name] for name in case.keys() - {"messages"}}.items() <= store.json("show", thread.id).items()
    asked = question(thread.run(input={"order_id": order.id, "amount": "12.50"}))
    assert (order.paid(), asked["action_requests"][0]["args"]["amount"]) == (["30.00"], "12.50")


def test_any_other_input_is_refused_and_leaves_nothing_behind(side_by_side):
    def play(thread, order, fields):
        case = thread.run(input=fields and {"order_id": order.id, **fields})
        assert (case["status"], case["refunds"]) == ("failed", []) and finished(case) and case["error"], fields
        assert thread.run(input={"order_id": order.id, "items": {"MUG-1": 1}})["status"] == "done"

    inputs = [
        {},
        {"amout": "5"},
        {"refunds": [{"amount": 5}]},
        {"messages": [["user", " "]]},
        {"amount": True},
        {"amount": "91"},
        {"items": {}},
        {"customer": "a stranger"},
    ]
    assert side_by_side(play, inputs, 90) == [["30.00"]] * len(inputs)


def test_history_that_is_passed_in_is_read(store, thread):
    order = Order(store, 90)
    said = [("user", f"One mug from {order.id} is broken"), ("assistant", "Sorry!"), ("user", "Please refund")]
    thread.run(input={"messages": [{"role": role, "content": content} for role, content in said]})
    assert order.paid() == ["30.00"]


def test_a_request_that_the_history_has_answered_is_not_made_again(store, thread):
    order = Order(store, 90)
    said = [("user", f"Please refund 1 mug from {order.id}"), ("assistant", "Done."), ("user", "thanks")]
    assert thread.run(input={"messages": said})["refunds"] == []


def test_a_customers_confirmation_is_not_a_reviewers_approval(thread, large):
    asked = question(thread.run(input={"order_id": large.id, "customer": f"owner-{large.id}"}))
    assert asked["review_configs"] == [{"action_name": "confirm_refund", "allowed_decisions": ["approve", "reject"]}]
    assert question(thread.say("yes please"))["action_requests"][0]["name"] == "execute_large_refund"
    assert large.paid() == []
    thread.resume(APPROVE)
    assert large.paid() == ["300.00"]


def test_the_models_text_streams_labelled_and_stays_out_of_the_output(store, model):
    store.start_afresh("own", postgres=False)
    store.set(REFUND_GRAPH_MODEL="english-liar")
    graph, config = build_graph(store.app().nodes, InMemorySaver()), {"configurable": {"thread_id": "t"}}
    streamed = graph.stream({"order_id": "ORD-001"}, config, stream_mode="messages")
    text = "".join(
        message.text for message, about in streamed if about["langgraph_node"] == "agent" and message.name == "model"
    )
    assert text.startswith("Model (not shown to the customer): Sorry about that.") and "on its way" in text
    assert "on its way" not in str(graph.get_state(config).values)
