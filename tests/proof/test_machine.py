from tests.proof.machine import explore


def test_no_sequence_breaks_a_promise_at_a_careless_shop(new_store, shop):
    reached = explore(new_store, shop, runs=22)
    print(reached)
    assert {"confirmed", "awaiting_approval", "rejected", "withdrawn", "unknown", "succeeded"} <= set(reached)
    assert {"awaiting_return", "tracked", "expired"} <= set(reached)


def test_no_sequence_breaks_a_promise_in_the_sandbox(new_store):
    assert "succeeded" in explore(new_store, None, runs=5)
