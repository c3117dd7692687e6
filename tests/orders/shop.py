"""A store whose policy pays whatever the order's own facts allow, so that only those make a refund wait."""

from pathlib import Path

EXPORTS = Path(__file__).parent / "exports"
POLICY = 'window_days = 3650\nautomatic_statuses = ["paid", "shipped", "delivered"]\n' + "".join(
    f'[limits.{code}]\nautomatic_below = "9000"\n' for code in ("CNY", "USD", "EUR")
)


def export(name):
    return (EXPORTS / f"{name}.csv").read_text(encoding="utf-8")


def load(store, text, *flags):
    store.policy(POLICY)
    return store.json("orders", "import", store.file(text), "--gateway", "sandbox", *flags)


def refused(store, text, *flags):
    return store.fails("orders", "import", store.file(text), "--gateway", "sandbox", *flags)


def mapped(**columns):
    return [part for field, column in columns.items() for part in ("--map", f"{field}={column}")]


def paid(store, order, *items):
    """What is paid at once for each item in turn, or for the whole order."""
    flags = [("--item", item) for item in items] or [()]
    refunds = [store.json("run", order, *flag)["refunds"][0] for flag in flags]
    assert {refund["status"] for refund in refunds} == {"succeeded"}, refunds
    return [refund["amount"] for refund in refunds]


def why_it_waits(store, order, *flags):
    (refund,) = store.json("run", order, *flags)["refunds"]
    assert refund["status"] == "awaiting_approval"
    return " ".join(refund["reasons"])


def shown(store, order, *fields):
    facts = store.json("orders", "show", order)
    return tuple(facts[field] for field in fields)
