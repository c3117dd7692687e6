"""Steps in which the person who runs the product imports, edits the policy, erases, backs up and restores."""

import copy
from typing import NamedTuple

from tests.proof.facts import checker, requests
from tests.proof.facts.notes import Known, Notes
from tests.proof.facts.office import FIRST_SHOP, SECOND_SHOP
from tests.proof.facts.world import BY_HAND, BY_THE_SHOP, total_of


class Backup(NamedTuple):
    file: object
    notes: Notes
    repayments: list


def load(office, order, export, *flags):
    office.log(f"orders.csv: {' / '.join(export.as_csv().splitlines()[1:])}")
    gateway = "shop" if order.live else "manual"
    if not office.run("orders", "import", office.store.file(export.as_csv()), "--gateway", gateway, *flags):
        office.reached["imports refused"] += 1
        return False
    office.notes.take_in(order, export)
    office.notes.two_shops |= SECOND_SHOP in flags
    if str(order) in office.notes.erased:
        office.report(checker.judge_erasure(office.run("orders", "show", office.name(order)), order, office.notes))
    return True


def _look_at(office, order):
    shown = office.run("orders", "show", office.name(order))
    office.report(checker.judge_balance(shown, order, office.notes, office.least_left(order)))


def _shop_flags(order):
    return [] if order.shop == FIRST_SHOP else ["--shop", order.shop]


def load_afresh(office, order):
    """The person knows that this file is new, so they stand by it if it gives the order another owner."""
    order.keep_an_export()
    flags, before = _shop_flags(order), office.notes.imported.get(str(order))
    if load(office, order, order.export(), *flags):
        return True
    moved = any(export.sale.owner != order.sale.owner for export in order.exports)
    return before and moved and load(office, order, order.export(), *flags, "--replace")


def import_a_fresh_export(office, chance):
    return load_afresh(office, chance.choice(office.orders))


def import_an_older_export(office, chance):
    older = [(order, export) for order in office.orders for export in order.exports if export != order.export()]
    older = [(order, export) for order, export in older if office.notes.known(order)]
    reopening = [(order, export) for order, export in older if export.refunded < office.notes.known(order).elsewhere]
    if older:
        order, export = chance.choice(reopening or older)
        load(office, order, export, *_shop_flags(order))
        _look_at(office, order)
    return bool(older)


def import_the_second_shop(office, chance):
    others = [order for order in office.orders if order.shop == SECOND_SHOP]
    return others and load_afresh(office, chance.choice(others))


def import_the_second_shop_unnamed(office, chance):
    others = [order for order in office.orders if order.shop == SECOND_SHOP]
    if others:
        order = chance.choice(others)
        load(office, order, order.export())
    return bool(others)


def correct_a_figure(office, chance):
    order = chance.choice([order for order in office.orders if office.notes.known(order)])
    elsewhere = total_of(each for each in order.standing if each.elsewhere)
    if corrected := office.run("orders", "correct", office.name(order), "--refunded", elsewhere):
        office.notes.imported[str(order)] = Known(office.notes.known(order).sale, elsewhere)
    return corrected


def write_policy(office, policy):
    """The person looks at the result, so the product has read the file at least once."""
    office.log(f"policy.toml: {policy}")
    office.store.policy(policy.as_toml())
    office.notes.policy = policy
    return office.run("policy", "show")


def flip_the_stop_switch(office, chance):
    return write_policy(office, office.notes.policy._replace(automatic=not office.notes.policy.automatic))


def change_the_threshold(office, chance):
    return write_policy(office, office.notes.policy._replace(threshold=chance.choice([25, 60, 150, 400])))


def lose_the_policy_file(office, chance):
    if chance.random() < 0.5:
        office.log("policy.toml is emptied")
        office.store.policy("")
    else:
        office.log("policy.toml is removed")
        (office.store.home / "policy.toml").unlink(missing_ok=True)
    return True


def erase_a_customer(office, chance):
    owners = {str(order): known.sale.owner for order in office.orders if (known := office.notes.known(order))}
    customer = chance.choice(list(owners.values()))
    if not office.run("prune", "--customer", customer):
        return False
    office.notes.erased |= {order: customer for order, owner in owners.items() if owner == customer}
    return True


def back_up(office, chance):
    if office.backup:
        return False
    file = office.store.home.parent / f"{len(office.transcript)}.backup"
    repayments = [each for order in office.orders for each in order.repayments if not each.lost]
    if office.run("backup", file):
        office.backup = Backup(file, copy.deepcopy(office.notes), repayments)
    else:
        office.report([checker.Fault("no_backup", "the store could not be backed up")])
    return office.backup


def close_the_books(office, chance):
    """Whatever state a run ends in, each balance must be right, and a backup must be able to hold it."""
    check_and_release(office, chance)
    for order in filter(office.notes.known, office.orders):
        _look_at(office, order)
    office.backup = None
    back_up(office, chance)


def restore(office, chance):
    if not office.backup:
        return False
    backup, office.backup = office.backup, None
    office.move_to_an_empty_store()
    office.notes, office.pages, office.offers = backup.notes, [], []
    office.notes.held = True
    for each in (each for order in office.orders for each in order.repayments):
        if each.route != BY_THE_SHOP and each not in backup.repayments:
            each.lost, each.automatic_for = True, None
    assert office.run("restore", backup.file)
    office.back_end.turning_away = False
    office.log("The back end works")
    if chance.random() < 0.6:
        office.run("recover")
    return True


def check_and_release(office, chance):
    """A careful person records what staff paid since the backup, and imports every order afresh."""
    if not office.notes.held:
        return False
    by_hand = {each.refund_id: each for order in office.orders for each in order.standing if each.route == BY_HAND}
    for refund in office.run("refunds", "list", "--limit", 1000):
        if (paid := by_hand.get(refund["id"])) and paid.lost:
            paid.lost = not _record_again(office, refund)
    for order in office.orders:
        if office.notes.known(order):
            load_afresh(office, order)
    office.notes.held = False
    paused = [row for row in office.run("payouts", "list") if row.get("paused")]
    if paused and chance.random() < 0.7:
        requests.send_what_is_paused(office, chance.choice(paused))
    office.run("release")
    return requests.recover(office, chance)


def _record_again(office, refund):
    """If the store does not yet have it as approved, it can only be stopped from being paid again."""
    if refund["status"] == "awaiting_approval":
        requests.reject(office, refund)
        return False
    return requests.record_as_paid(office, refund["id"])
