"""/new, /import and /payouts."""

import re

import pytest
from playwright.sync_api import expect

from graph.domain import transitions
from graph.domain.refund import FROM_A_BACKUP
from graph.refunds.decisions import get_refund
from tests.store import REVIEWER
from tests.web import staff
from tests.web.staff import add_users, load_orders, request_refund, sent_twice, upload

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit
LINES = "order_id,customer,currency,total,status,sku,item,quantity,unit_price\n"
ORDERS = "order_id,customer,currency,total,status\n"


def teas(store, *prices):
    names = {120: "Large tea", 30: "Small tea", 20: "Small tea"}
    store.load(LINES + "".join(f"T-1,c,CNY,{sum(prices)},delivered,TEA,{names[p]},1,{p}\n" for p in prices))


def test_a_new_refund_shows_its_amount_first_and_no_choice_is_not_the_whole_order(store, served, visit):
    add_users(store, lead="agent")
    teas(store, 120, 30)
    page = visit("lead", java_script_enabled=False)
    show, small = page.get_by_role("button", name="Show the amount"), page.get_by_label("Small tea")
    page.goto("/new?order=T-1")
    show.click()
    expect(page.get_by_role("alert")).to_contain_text("Choose what to refund")
    small.fill("0")
    show.click()
    expect(page.get_by_role("alert")).to_contain_text("1 or more")
    small.fill("1")
    page.get_by_label("everything that is left").check()
    show.click()
    expect(page.get_by_role("alert")).to_contain_text("Choose either")
    page.get_by_label("everything that is left").uncheck()
    page.get_by_label("What the customer said").fill("Stale\nand damp")
    small.press("Enter")
    expect(page.locator(".goods")).to_have_text("1 × Small tea")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Change it").click()
    expect(small).to_have_value("1")
    assert store.statuses() == []

    show.click()
    send = page.get_by_role("button", name="Request a refund of ¥30.00")
    for text in sent_twice(send):
        assert 'class="tag succeeded">Paid' in text and "Stale\nand damp" in text
    send.click()
    expect(page.locator(".outcome")).to_contain_text("Paid")
    assert store.paid() == [("T-1", "30.00")]

    page.goto("/new?order=T-1")
    page.get_by_label("everything that is left: ¥120.00").check()
    show.click()
    expect(page.locator(".goods")).to_have_text("Large tea")
    for text in sent_twice(page.get_by_role("button", name="Request a refund of ¥120.00")):
        assert "Timeline" in text
    assert [refund["amount"] for refund in store.json("refunds", "list")] == ["30.00", "120.00"]


@pytest.mark.parametrize(("prices", "why"), [((120, 20), "amount is now ¥20.00"), ((30, 120), "lines have changed")])
def test_a_new_refund_is_not_sent_if_the_order_has_changed_since_it_was_shown(store, served, visit, prices, why):
    add_users(store, lead="agent")
    teas(store, 120, 30)
    page = visit("lead")
    page.goto("/new?order=T-1")
    page.get_by_label("Small tea").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator(".amount")).to_have_text("¥30.00")
    teas(store, *prices)
    page.get_by_role("button", name="Request a refund").click()
    expect(page.get_by_role("alert")).to_contain_text(why)
    assert store.statuses() == []


def test_two_shops_with_one_order_number_stay_apart(store, served, visit):
    add_users(store, lead="admin")
    page, ann, bob = visit("lead"), ORDERS + "1001,ann,CNY,40,delivered", ORDERS + "1001,bob,CNY,70,delivered"
    page.goto("/import")
    page.get_by_label("Who pays").select_option("sandbox")
    for _ in range(2):
        upload(page, ann)
        expect(page.get_by_role("status")).to_contain_text("Imported 1 order")
    upload(page, bob)
    expect(page.get_by_role("alert")).to_contain_text("another customer")
    page.locator("[name=shop]").fill("w o o")
    upload(page, bob)
    expect(page.get_by_role("alert")).to_contain_text("A shop's name")
    page.locator("[name=shop]").fill("woo")
    upload(page, ann)
    page.get_by_label("Replace stored orders").check()
    upload(page, bob)
    expect(page.get_by_label("Replace stored orders")).not_to_be_checked()

    for customer, ref, amount in (("bob", "woo:1001", "¥70.00"), ("ann", "1001", "¥40.00")):
        page.goto("/search?q=1001")
        page.get_by_role("row", name=customer).get_by_role("link", name="Refund…").click()
        page.get_by_label("everything that is left").check()
        page.get_by_role("button", name="Show the amount").click()
        page.get_by_role("button", name=f"Request a refund of {amount}").click()
        expect(page.locator(".what a")).to_have_text(ref)
    assert [amount for _, amount in store.paid()] == ["70.00", "40.00"]


def test_a_payout_that_is_not_owed_is_set_apart_and_a_record_may_be_sent_twice(store, served, visit):
    add_users(store, lead="reviewer", deputy="reviewer")
    store.load(ORDERS + "".join(f"B-{n},c-{n},CNY,50,delivered\n" for n in range(3)), "manual")
    api = served.client("agent")
    for n in range(3):
        request_refund(api, f"B-{n}")
    page, deputy = visit("lead"), visit("deputy")
    for each in (page, deputy):
        each.goto("/payouts")
    paid, unpaid, void = (page.get_by_role("article", name=f"B-{n}") for n in range(3))

    paid.get_by_label("Payment reference").fill("bank  1")
    for text in sent_twice(paid.get_by_role("button", name="Record as paid")):
        assert "¥50.00 · Paid" in text
    unpaid.get_by_text("Not paid…").click()
    page.keyboard.type("No account")
    for text in sent_twice(unpaid.get_by_role("button", name="Record as not paid")):
        assert "¥50.00 · Failed" in text
    deputy.get_by_role("article", name="B-0").get_by_label("Payment reference").fill("bank  1")
    deputy.keyboard.press("Enter")
    expect(deputy.get_by_role("alert")).to_contain_text("nothing for a person to record")

    store.load(ORDERS + "B-2,c-2,CNY,50,unpaid", "manual")
    void.get_by_label("Payment reference").fill("bank 3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was recorded. Do not pay this.")
    page.goto("/payouts")
    expect(page.locator(".section")).to_contain_text(["Do not pay"])
    expect(page.locator("main")).not_to_contain_text(re.compile("pa(y|id) by hand"))
    void.get_by_text("Already paid…").click()
    page.keyboard.type("bank 3\n")
    assert store.statuses() == ["succeeded", "failed", "awaiting_payout"]
    void.get_by_label("I had already paid it").check()
    void.get_by_role("button", name="Record as paid").click()
    expect(page.get_by_role("status")).to_have_text("B-2 ¥50.00 · Paid")
    assert store.statuses() == ["succeeded", "failed", "succeeded"]


def test_a_paused_refund_is_sent_on_a_persons_word(store, served, visit):
    add_users(store, lead="reviewer")
    load_orders(store, 1)
    refund, books = request_refund(served.client("agent"), "A-1"), store.app().books
    with books.database.write() as connection:
        waits = get_refund(connection, refund["id"])
        approval = transitions.approve(waits, waits, REVIEWER, books.policy(), books.now(), None, "")
        restored = books.apply(connection, transitions.restore(books.apply(connection, approval), REVIEWER, None))
        books.apply(connection, transitions.pause(restored, FROM_A_BACKUP, books.now() + 3600))
    page = visit("lead")
    page.goto("/payouts")
    expect(page.locator(".card")).to_contain_text("comes from a backup")
    assert store.paid() == []
    for text in sent_twice(page.get_by_role("button", name="Send it now")):
        assert "¥301.00 · Paid" in text
    assert store.paid() == [("A-1", "301.00")]
