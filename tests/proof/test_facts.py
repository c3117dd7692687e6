from collections import Counter

from tests.proof.facts import machine
from tests.proof.machine import SEED

OUTCOMES = {
    "paid automatically",
    "paid after review",
    "paid by hand",
    "paid by the back end",
    "approvals refused",
    "approvals that knew the news",
    "paused refunds sent",
    "imports refused",
    "payouts not owed",
}


def test_no_change_of_facts_leads_to_a_wrong_payment(store, back_end):
    reached = Counter()
    for run in machine.runs(SEED, rounds=2):
        office = machine.play(store, back_end, run)
        assert not office.faults, office.story
        reached += office.reached
    print(reached)
    assert {step.__name__ for step in machine.STEPS} | OUTCOMES <= set(reached)
    assert reached["paid automatically"] + reached["paid after review"] > 0.4 * reached["requests"] > 50
