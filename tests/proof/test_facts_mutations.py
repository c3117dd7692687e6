"""The machine of changing facts can fail: with one fault put into the product, it finds the wrong payment by itself."""

import pytest

from graph.admin.policy_history import PolicyHistory
from graph.domain import lines
from graph.domain.order import Order
from graph.ledger import aliases
from graph.refunds import decisions, owing, pauses
from tests.proof.facts import machine
from tests.proof.machine import SEED

MAX_RUNS = 20


def nothing(*arguments, **options):
    return None


def believe_the_latest_figure(monkeypatch):
    monkeypatch.setattr(Order, "earlier_report", None)


def know_a_line_only_by_its_sku(monkeypatch):
    monkeypatch.setattr(lines, "_LIKENESSES", [lambda look: look, lambda look: look.sku])


def keep_the_policy_only_in_its_file(monkeypatch):
    monkeypatch.setattr(PolicyHistory, "text", PolicyHistory.in_the_file)


def ignore_the_version_shown(monkeypatch):
    monkeypatch.setattr(decisions, "check_version", nothing)


def send_at_once_after_a_restore(monkeypatch):
    monkeypatch.setattr(pauses, "reason_to_pause", nothing)


def list_every_payout_as_owed(monkeypatch):
    monkeypatch.setattr(owing, "objection", nothing)


def forget_who_was_erased(monkeypatch):
    monkeypatch.setattr(aliases, "stored_id", lambda connection, customer: customer)
    monkeypatch.setattr(aliases, "stored_ids", nothing)


@pytest.mark.parametrize(
    ("mutate", "theme", "kind"),
    [
        (believe_the_latest_figure, "older exports", "money_reopened"),
        (know_a_line_only_by_its_sku, "lines", "line_back_twice"),
        (keep_the_policy_only_in_its_file, "policy", "stop_switch"),
        (ignore_the_version_shown, "old pages", "stale_decision"),
        (send_at_once_after_a_restore, "restores", "sent_after_a_restore"),
        (list_every_payout_as_owed, "unpaid", "unpaid_order"),
        (forget_who_was_erased, "erasure", "customer_cap"),
    ],
)
def test_the_machine_finds_a_fault_that_was_put_in(mutate, theme, kind, store, back_end, monkeypatch):
    for run in machine.runs(SEED, MAX_RUNS, [theme]):
        with monkeypatch.context() as patch:
            mutate(patch)
            found = machine.play(store, back_end, run).kinds_of_fault
        if kind in found:
            assert kind not in machine.play(store, back_end, run).kinds_of_fault
            return
    pytest.fail(f"no run found {kind}")
