import pytest

from tests.proof.crashes import FLOWS, sweep


@pytest.mark.parametrize("name", FLOWS)
def test_a_kill_at_any_point_breaks_no_promise(name, new_store, shop):
    met = sweep(FLOWS[name], new_store, shop)
    print(f"{name}: {len(met)} kills")
    kinds = {"ledger commit", *FLOWS[name].passes}
    assert {f"{side} {kind}" for kind in kinds for side in ("before", "after")} <= set(met)
