"""Seeded runs in which facts change under waiting refunds. A run is a list of steps, so a failing one can be cut down.

Each run keeps to a theme. Drawn evenly from every kind of step, it would seldom string together the three or four
that a fault needs.
"""

import random
from typing import NamedTuple

from tests.proof.facts import events, requests, upkeep
from tests.proof.facts.notes import Policy
from tests.proof.facts.office import FIRST_SHOP, SECOND_SHOP, Office
from tests.proof.facts.world import Order, draw_sale

STEPS_IN_A_RUN = 36


def _mostly_imported(event):
    """A change to one order, which staff usually import at once."""

    def step(office, chance):
        order = chance.choice([order for order in office.orders if office.notes.known(order)])
        changed = event(office, chance, order)
        if changed and chance.random() < (0.3 if order.live else 0.8):
            upkeep.load_afresh(office, order)
        return changed

    step.__name__ = event.__name__
    return step


change_a_sku = _mostly_imported(events.change_a_sku)
shrink_an_order = _mostly_imported(events.shrink_an_order)
change_the_status = _mostly_imported(events.change_the_status)
change_the_owner = _mostly_imported(events.change_the_owner)
refund_at_the_shop = _mostly_imported(events.refund_at_the_shop)

DAILY_WORK = {
    requests.staff_ask_for_an_item: 5,
    requests.staff_ask_for_the_rest: 1,
    requests.customer_asks: 2,
    requests.customer_confirms: 1,
    requests.review: 4,
    requests.pay_by_hand: 5,
}


class Theme(NamedTuple):
    steps: dict
    """Their weights, which replace those of the daily work."""
    policy: Policy = Policy()
    orders: int = 3
    live: float = 0.4
    """The share of the first shop's orders that the back end serves."""
    second_shop: bool = False
    opening: tuple = ()
    """Steps that come before the drawn ones."""


THEMES = {
    "older exports": Theme(
        {
            refund_at_the_shop: 4,
            upkeep.import_an_older_export: 5,
            upkeep.import_a_fresh_export: 1,
            upkeep.correct_a_figure: 1,
            requests.staff_ask_for_the_rest: 3,
        },
        live=0.2,
        opening=(refund_at_the_shop, refund_at_the_shop),
    ),
    "lines": Theme(
        {
            change_a_sku: 5,
            requests.staff_ask_for_an_item: 8,
            requests.staff_ask_for_the_rest: 0,
            upkeep.import_an_older_export: 1,
        },
        Policy(threshold=400, cap=1000),
    ),
    "shrinking": Theme({shrink_an_order: 5, upkeep.import_an_older_export: 1, requests.staff_ask_for_the_rest: 2}),
    "news": Theme({shrink_an_order: 3, refund_at_the_shop: 3, requests.staff_ask_for_an_item: 7}, Policy(threshold=25)),
    "unpaid": Theme({change_the_status: 4, upkeep.import_an_older_export: 1}, Policy(threshold=50)),
    "owners": Theme(
        {
            change_the_owner: 4,
            requests.customer_asks: 4,
            requests.customer_asks_for_news: 2,
            upkeep.import_an_older_export: 1,
        },
        Policy(threshold=60),
    ),
    "two shops": Theme(
        {
            upkeep.import_the_second_shop: 3,
            upkeep.import_the_second_shop_unnamed: 2,
            upkeep.import_a_fresh_export: 1,
            requests.customer_asks_for_news: 3,
        },
        orders=2,
        second_shop=True,
    ),
    "policy": Theme(
        {
            upkeep.flip_the_stop_switch: 2,
            upkeep.change_the_threshold: 1,
            upkeep.lose_the_policy_file: 3,
            events.break_or_mend_the_back_end: 2,
            requests.recover: 2,
        },
        orders=5,
        live=0.7,
    ),
    "old pages": Theme(
        {
            requests.leave_a_page_open: 5,
            requests.decide_on_an_old_page: 4,
            requests.pay_by_hand: 7,
            refund_at_the_shop: 1,
        },
        Policy(threshold=20, two_approvers_from=20),
    ),
    "bounces": Theme({events.bounce: 4, requests.recover: 1, refund_at_the_shop: 1}, orders=2, live=1),
    "restores": Theme(
        {
            upkeep.back_up: 3,
            upkeep.restore: 3,
            upkeep.check_and_release: 8,
            events.break_or_mend_the_back_end: 3,
            requests.recover: 1,
        },
        orders=4,
        live=0.6,
        opening=(events.break_or_mend_the_back_end, *[requests.staff_ask_for_an_item] * 4, upkeep.back_up),
    ),
    "erasure": Theme(
        {upkeep.erase_a_customer: 4, upkeep.import_a_fresh_export: 3, requests.customer_asks: 0},
        Policy(cap=90),
        orders=4,
        live=0.7,
    ),
}
STEPS = {step: 1 for theme in THEMES.values() for step in theme.steps} | DAILY_WORK
THEMES["everything"] = Theme(STEPS, Policy(two_approvers_from=150), second_shop=True)


class Run(NamedTuple):
    theme: str
    seed: str
    steps: list
    """Each with a seed of its own, so that leaving one out disturbs the others little."""


def draw(theme, seed):
    chance, weights = random.Random(f"{theme}/{seed}"), DAILY_WORK | THEMES[theme].steps
    steps = [*THEMES[theme].opening, *chance.choices(list(weights), list(weights.values()), k=STEPS_IN_A_RUN)]
    return Run(theme, seed, [(step, chance.random()) for step in steps])


def _orders(theme, chance):
    ids = [f"A-{1001 + number}" for number in range(theme.orders)]
    owners = ["anna@default.example"] * 3 + ["boris@default.example"]
    first = [Order(FIRST_SHOP, i, draw_sale(chance, chance.choice(owners)), chance.random() < theme.live) for i in ids]
    second = [Order(SECOND_SHOP, i, draw_sale(chance, "clara@south.example")) for i in ids[:2] if theme.second_shop]
    return first + second


def play(store, back_end, run):
    """Returns the office as the run left it, with its faults, its transcript and what was reached."""
    theme = THEMES[run.theme]
    office = Office(store, back_end, _orders(theme, random.Random(f"orders/{run.theme}/{run.seed}")))
    office.log(f"Theme {run.theme!r}, run {run.seed}")
    try:
        for order in office.orders[: theme.orders]:
            assert upkeep.load_afresh(office, order)
        assert upkeep.write_policy(office, theme.policy)
        for step, seed in run.steps:
            if step(office, random.Random(seed)):
                office.reached[step.__name__] += 1
        upkeep.close_the_books(office, random.Random(run.seed))
    except Exception as error:
        error.add_note(office.story)
        raise
    return office


def runs(seed, rounds, themes=THEMES):
    return [draw(theme, f"{seed}.{number}") for number in range(rounds) for theme in themes]


def shortened(store, back_end, run, kind):
    """Leaves out steps for as long as this kind of fault is still found."""
    for size in (8, 4, 2, 1, 1):
        for start in reversed(range(0, len(run.steps), size)):
            shorter = run._replace(steps=run.steps[:start] + run.steps[start + size :])
            if kind in play(store, back_end, shorter).kinds_of_fault:
                run = shorter
    return run
