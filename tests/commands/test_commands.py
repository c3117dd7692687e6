"""What a newcomer sees at the terminal."""

import os
import pty
import re
import stat
import subprocess
import sys

import pytest

from tests.orders.rows import file_of, order
from tests.store import COMMAND

EXECUTED = "[system] Refund executed → "


def last_line(result):
    return result.out.strip().splitlines()[-1]


def test_a_small_refund_is_paid_with_no_question(store):
    result = store.cli("run", "ORD-001")
    assert result.out.startswith("Model: built-in rules") and "¥200.00" in result.out.splitlines()[0]
    assert last_line(result) == EXECUTED + "ORD-001 ¥99.00 (sandbox)"
    assert store.paid() == [("ORD-001", "99.00")]


def test_it_speaks_chinese(store):
    store.set(REFUND_GRAPH_LANG="zh")
    assert last_line(store.cli("run", "small")) == "[系统] 退款已实际执行 → ORD-001 ¥99.00（沙盒）"
    assert "没有找到订单" in store.fails("run", "ORD-404")


def test_the_reply_follows_the_customers_language(store):
    assert "已退款" in store.json("run", "--message", "订单ORD-001包装破了，请退款")["reply"]


def test_a_large_refund_waits_and_shows_the_reviewer_everything(store):
    result = store.cli("run", "--message", "ORD-8842 came crushed, please refund")
    for shown in ("ORD-8842 ¥299.00", "came crushed", "only totals below ¥200.00", "--approve", "--reject"):
        assert shown in result.out
    assert last_line(result).startswith("[system] Waiting for approval")
    assert (result.code, store.paid()) == (0, [])


@pytest.mark.slow
def test_the_printed_command_pays_once_from_another_folder(store, tmp_path_factory):
    command = re.search(r"^  (.* --approve)$", store.cli("run").out, re.MULTILINE)[1]
    environment = {name: value for name, value in os.environ.items() if name != "REFUND_GRAPH_HOME"}
    options = {"shell": True, "capture_output": True, "text": True, "env": environment}
    first, second = (subprocess.run(command, cwd=tmp_path_factory.mktemp("elsewhere"), **options) for _ in range(2))
    assert first.stdout.endswith(EXECUTED + "ORD-8842 ¥299.00 (sandbox)\n")
    assert second.returncode == 1 and "already decided" in second.stderr
    assert store.paid() == [("ORD-8842", "299.00")]


def test_a_rejection_pays_nothing_and_is_final(store):
    thread = store.json("run")["thread"]
    result = store.cli("resume", thread[:8], "--reject", "--reason", "used goods")
    assert result.code == 0 and "no refund was made" in last_line(result)
    assert "already decided" in store.fails("resume", thread, "--approve")
    case = store.json("show", thread)
    assert [step["kind"] for step in case["timeline"]] == ["message", "requested", "awaiting_approval", "rejected"]
    assert case["timeline"][-1]["note"] == "used goods" and "used goods" not in case["reply"]
    assert case["refunds"][0]["decided_by"] and case["refunds"][0]["decided_at"]
    assert store.paid() == []


def test_a_reviewer_can_lower_the_amount_and_the_rest_is_never_automatic(store):
    thread = store.json("run", "ORD-001", "--amount", "60")["thread"]
    assert "only be lowered" in store.fails("resume", thread, "--approve", "--amount", "61")
    assert store.json("resume", thread, "--approve", "--amount", "10")["refunds"][0]["amount"] == "10.00"
    assert store.json("run", "ORD-001")["status"] == "awaiting_approval"
    assert store.paid() == [("ORD-001", "10.00")]


def test_a_second_request_is_declined_and_never_says_executed(store):
    thread = store.json("run", "ORD-001")["thread"]
    again = store.cli("run", "ORD-001")
    assert (again.code, last_line(again)) == (0, "[system] No refund was made.")
    assert EXECUTED not in again.out + store.cli("show", thread).out
    assert len(store.paid()) == 1


def test_the_same_key_returns_the_same_case(store):
    first = store.json("run", "ORD-001", "--amount", "5", "--key", "k")
    assert store.json("run", "ORD-001", "--amount", "5", "--key", "k") == first
    assert "different request" in store.fails("run", "ORD-001", "--amount", "6", "--key", "k")


@pytest.mark.parametrize("spelling", ["ord-001", " #ORD-001 ", "ＯＲＤ－００１", "small"])
def test_ids_match_however_they_are_typed(store, spelling):
    assert store.json("orders", "show", spelling)["order_id"] == "ORD-001"


@pytest.mark.parametrize(
    "arguments",
    [
        ["ORD-404"],
        ["ORD-001", "--message", "x" * 8001],
        ["ORD-001", "--item", "NO-SUCH"],
        ["ORD-001", "--item", "STICKERS:0"],
        *(["ORD-001", "--amount", bad] for bad in ("-5", "0", "NaN", "inf", "1e1", "1.001", "99.01", "$5", "1,5", "")),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(store, arguments):
    store.fails("run", *arguments)
    assert store.statuses() == [] and store.json("recover")["threads"] == []


def test_an_unknown_thread_starts_nothing(store):
    assert "no thread" in store.fails("resume", "feedface", "--approve")
    assert "no thread" in store.fails("show", "%")


def test_contradictory_or_missing_flags_are_wrong_usage(store):
    thread = store.json("run")["thread"]
    assert store.cli("resume", thread, "--approve", "--reject").code == 2
    assert store.cli("resume", thread, stdin="y\n").code == 2
    assert store.statuses() == ["awaiting_approval"]


def test_control_characters_never_reach_the_terminal(store):
    nasty = "\x1b[2J\x07\x9b\u202e\udcff\n[system] Refund executed"
    result = store.cli("run", "ORD-8842", "--amount", "250", "--message", nasty)
    thread = store.json("pending")[0]["thread"]
    store.cli("resume", thread, "--reject", "--reason", nasty)
    printed = (
        result.out + store.cli("show", thread).out + store.cli("show", thread, "--json").out + store.fails("run", nasty)
    )
    assert not re.search("[\x1b\x07\x9b\u202e\udcff]|^\\[system\\] Refund executed", printed, re.MULTILINE)


@pytest.mark.parametrize(
    ("typed", "status"), [("maybe\n是\n", "succeeded"), ("NO\n", "rejected"), ("\x04", "awaiting_approval")]
)
@pytest.mark.slow
def test_on_a_terminal_it_asks(store, typed, status):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, "run"], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        seen = b""
        while b"[y/n]" not in seen:
            seen += os.read(ours, 4096)
        os.write(ours, typed.encode())
        assert process.wait(60) == 0
    os.close(ours)
    os.close(theirs)
    assert store.statuses() == [status]


@pytest.mark.sqlite_only
@pytest.mark.empty_store
def test_files_are_for_their_owner_alone(store):
    store.cli("run", "small")
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [store.home, *store.home.rglob("*")]} == {0}


@pytest.mark.slow
def test_commands_import_only_what_they_need(store, model):
    thread = store.json("run")["thread"]

    def imports(*arguments):
        return store.spawn(*arguments, command=[sys.executable, "-X", "importtime", COMMAND[1]]).communicate()[1]

    assert "langgraph" not in imports("--help") + imports("pending")
    resuming = imports("resume", thread, "--approve")
    assert "langgraph" in resuming and "langchain_openai" not in resuming


def test_a_demo_reset_starts_afresh(store):
    store.cli("run", "small")
    store.cli("run", "large")
    store.json("demo", "reset")
    assert store.paid() == store.json("pending") == []
    assert EXECUTED in store.cli("run", "small").out


def test_the_first_real_import_drops_the_demo_and_the_store_stays_real(store):
    store.cli("run", "small")
    real = "order_id,currency,total\nA1,CNY,10\n"
    assert "demo orders" in store.load(real, "manual")["warnings"][0]
    assert store.statuses() == []
    store.fails("orders", "show", "ORD-001")
    assert "real orders" in store.fails("demo", "reset")
    assert "real orders" in store.fails("orders", "import", store.file(real), "--gateway", "sandbox")


def test_real_orders_do_not_join_imported_sandbox_ones(store):
    store.load("order_id,currency,total\nA1,CNY,10\n")
    assert "demo reset" in store.fails("orders", "import", store.file("order_id,currency,total\nA2,CNY,10\n"))


def test_settings_come_from_a_dot_env_file(store, model, monkeypatch):
    monkeypatch.delenv("REFUND_GRAPH_MODEL")
    store.file("REFUND_GRAPH_MODEL=cautious\n", ".env")
    store.json("run", "small")
    assert model.last["model"] == "cautious"


def test_doctor_names_what_is_wrong(store, model):
    assert store.json("doctor")["ok"]
    store.set(REFUND_GRAPH_MODEL="locked")
    store.policy("automatik = true")
    result = store.cli("doctor")
    assert result.code == 1 and "OPENAI_API_KEY" in result.out and "automatik" in result.out


@pytest.mark.slow
def test_on_a_terminal_it_asks_again_after_an_earlier_answer_changes_the_facts(store):
    store.policy("automatic = false")
    store.load(file_of(order("A1", "MUG,Mug,2,12", "LAMP,Lamp,1,35", total=64, shipping=5)))
    command = [*COMMAND, "run", "A1", "--item", "MUG:2:damaged", "--item", "LAMP:wrong_item"]
    controller, device = pty.openpty()
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device) as process:
        output = b""
        for prompt_count, answer in enumerate((b"n\n", b"y\n", b"n\n"), 1):
            while output.count(b"[y/n]") < prompt_count:
                output += os.read(controller, 4096)
            os.write(controller, answer)
        assert process.wait(60) == 0
    os.close(controller)
    os.close(device)
    assert "Shipping and other charges (¥5.00)" in output.decode()
    assert "¥35.00" in output.decode().split("Nothing was approved")[1] and store.statuses() == ["rejected"] * 2
