"""The crash sweep on WooCommerce and Shopify, judged by their books and the payment service behind them."""

import itertools
import signal
import time
from contextlib import suppress

import pytest

from graph.domain.case import Ask
from graph.domain.errors import Conflict
from graph.domain.order import order_key
from graph.ledger import refunds
from graph.ledger.locks import hold
from graph.refunds import payouts
from graph.service import upkeep
from tests.platforms.sales import Line
from tests.platforms.shopify import Shopify
from tests.platforms.woocommerce import WooCommerce
from tests.proof import forks
from tests.proof.crashes import MAX_POINTS, act_and_die
from tests.proof.people import STAFF, People, settings_for


def refunds_of(people, key):
    with people.books.database.read() as connection:
        return refunds.of_order(connection, key)


def ask(people, key):
    people.ask(Ask(key.removeprefix("#"), items={"MUG": 1}), key=key)


def record_the_payout(people, key):
    with suppress(Conflict):
        payouts.record_paid(people.books, refunds_of(people, key)[0].id, "transfer-1", STAFF)


def recover(people, key):
    for refund in refunds_of(people, key):
        for name in (refund.thread, refund.id):  # Postgres frees a dead process's locks a moment after its death
            with hold(people.books.locks, name, 5):
                pass
    people.books.now = lambda: time.time() + 600
    upkeep.recover(people.app)
    people.books.now = time.time


@pytest.mark.parametrize("by_transfer", [False, True], ids=["sent", "paid-by-hand"])
@pytest.mark.parametrize("kind", [WooCommerce, Shopify], ids=lambda kind: kind.name)
def test_a_kill_at_any_point_pays_and_books_a_refund_at_most_once(kind, by_transfer, tmp_path, cluster, monkeypatch):
    monkeypatch.setattr(upkeep, "WATCHED_PER_RECOVERY", 0)
    url, act, left_to_a_person = cluster.new_database() if cluster else "", record_the_payout if by_transfer else ask, 0
    with kind() as platform, People(settings := settings_for(tmp_path, url) | platform.settings()) as people:
        for point in itertools.count():
            assert point < MAX_POINTS, "the flow never got through"
            sale = platform.sell(
                f"N-{point}-", [Line("MUG", 2, "60.00")], email=f"{point}@example.com", by_transfer=by_transfer
            )
            key = order_key(sale.number, platform.name)
            if by_transfer:
                ask(people, key)
            child = forks.start(act_and_die, settings, act, key, point)
            child.join(60)
            code = child.exitcode
            forks.end(child)
            assert code in (0, -signal.SIGKILL)
            recover(people, key)
            act(people, key)
            recover(people, key)
            (refund,) = refunds_of(people, key)
            if refund.status == "unknown":  # killed between the claim and the send, which it cannot know
                assert kind is WooCommerce and refund.needs_person and (platform.paid(sale), sale.refunds) == ([], [])
                left_to_a_person += 1
            else:
                assert (refund.status, [each.amount for each in sale.refunds]) == ("succeeded", [30])
                assert platform.paid(sale) == ([] if by_transfer else ["30.00"])
            if code == 0:
                break
        met = {note["point"] for note in people.notes() if note["kind"] == "killed"}
    if url:
        cluster.drop_database(url)
    print(f"{kind.name}: {point} kills, {left_to_a_person} left to a person")
    assert {"before ledger commit", "after POST wp-json" if kind is WooCommerce else "after POST admin"} <= met
    assert left_to_a_person <= 2
