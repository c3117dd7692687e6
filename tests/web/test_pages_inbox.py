import pytest
from playwright.sync_api import expect

from graph.queries.inbox import PAGE
from tests.web import staff
from tests.web.staff import POLLED, add_users, card, request_refund, waiting

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit


def test_deciding_by_pointer_by_keyboard_and_in_bulk(store, served, visit):
    _, refunds = waiting(store, served, 10)
    page = visit("lead")
    cards, toast, keys = [card(page, refund) for refund in refunds], page.locator("#toast"), page.keyboard
    expect(page.locator(".case")).to_have_text([f"A-{n}" for n in range(1, 11)])
    for fact in ("¥301.00", "2 × Mug", "The parcel arrived broken", "only totals below ¥200.00", "c-1", "¥309.00"):
        expect(cards[0]).to_contain_text(fact)

    cards[0].get_by_role("button", name="Approve ¥301.00").click()
    expect(toast).to_have_text("Refund executed → A-1 ¥301.00 (sandbox)")
    cards[1].get_by_text("Lower…").click()
    cards[1].get_by_label("New amount").fill("999")
    cards[1].get_by_role("button", name="Approve this amount").click()
    expect(toast).to_contain_text("can only be lowered")
    cards[1].get_by_label("New amount").fill("50")
    cards[1].get_by_role("button", name="Approve this amount").click()
    expect(cards[1]).to_contain_text("Lowered from ¥302.00")
    cards[2].get_by_text("Reject…").click()
    cards[2].get_by_label("Reason").fill("No photo")
    cards[2].get_by_role("button", name="Reject", exact=True).click()
    expect(cards[2].locator(".outcome")).to_contain_text("Rejected")

    page.reload()
    for false_start in ("a\n", "j\na", "\naz\n", "l\n"):
        keys.type(false_start)
        keys.press("Escape")
    keys.press("?")
    expect(page.locator("#help")).to_be_visible()
    keys.press("Escape")
    assert len(store.paid()) == 2
    keys.type("a\n")
    expect(cards[4]).to_be_focused()
    keys.type("rjust a duplicate\n")
    expect(cards[5]).to_be_focused()
    keys.type("l6.50\n")
    expect(cards[6]).to_be_focused()

    keys.type("xjxA")
    expect(page.locator("#bulk-approve")).to_contain_text("¥615.00")
    keys.press("Enter")
    expect(page.locator("#bulk-approve")).to_be_hidden()
    page.get_by_role("button", name="Approve selected").click()
    page.get_by_role("button", name="Approve all").click()
    expect(toast).to_have_text("Paid: 2 of 2.")
    page.get_by_role("button", name="Select all").click()
    keys.type("RToo late\n")
    expect(page.locator(".card:not(.decided)")).to_have_count(0)
    page.get_by_role("button", name="Clear decided").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible(**POLLED)

    paid = {"A-1": "301.00", "A-2": "50.00", "A-4": "304.00", "A-6": "6.50", "A-7": "307.00", "A-8": "308.00"}
    assert sorted(store.paid()) == sorted(paid.items())
    notes = [refund["decision_note"] for refund in store.json("refunds", "list") if refund["status"] == "rejected"]
    assert notes == ["No photo", "just a duplicate", "Too late", "Too late"]


def test_the_list_stays_current_and_a_lost_race_says_who_won(store, served, visit):
    api, (first, second, third) = waiting(store, served, 3)
    page, rival = visit("lead"), served.client("reviewer", "night-shift")
    card(page, second).get_by_text("Reject…").click()
    reason = card(page, second).get_by_label("Reason")
    reason.fill("Half a sente")

    def place_in_page():
        return card(page, third).locator(".approve").evaluate("e => e.getBoundingClientRect().y + scrollY")

    before = place_in_page()

    for refund in (first, second):
        rival.post(f"/api/refunds/{refund['id']}/decision", json={"approve": True}).raise_for_status()
    expect(card(page, request_refund(api, "A-4"))).to_be_attached(**POLLED)
    expect(card(page, first)).to_contain_text("Decided by night-shift")
    expect(reason).to_be_focused()
    expect(reason).to_have_value("Half a sente")
    assert place_in_page() == before

    reason.press("Enter")
    expect(page.locator("#toast")).to_contain_text("already decided by night-shift")
    expect(card(page, second)).to_contain_text("Decided by night-shift")
    assert place_in_page() == before
    assert len(store.paid()) == 2


def test_without_scripts_the_inbox_pages_and_takes_two_approvers(store, served, visit):
    limits = 'automatic_below = "200"\ncustomer_30_days = "600"\ndaily_budget = "10000"\ntwo_approvers_from = "300"'
    store.policy(f"[limits.CNY]\n{limits}")
    _, (refund, *_) = waiting(store, served, PAGE + 1)
    add_users(store, deputy="reviewer")
    lead, deputy = visit("lead", java_script_enabled=False), visit("deputy", java_script_enabled=False)
    expect(lead.locator(".card")).to_have_count(PAGE)
    lead.get_by_role("link", name="Next page").click()
    expect(lead.locator(".case")).to_have_text([f"A-{PAGE + 1}"])

    lead.goto("/")
    card(lead, refund).locator(".approve").click()
    lead.get_by_role("link", name="Show all that wait").last.click()
    expect(card(lead, refund)).to_contain_text("First approval: lead")
    expect(card(lead, refund).locator(".approve")).to_have_count(0)
    assert store.paid() == []
    deputy.goto(f"/cases/{refund['thread']}")
    deputy.locator(".approve").click()
    expect(deputy.locator(".timeline")).to_contain_text("deputy · in the browser")
    assert store.paid() == [("A-1", "301.00")]

    card(lead, refund).get_by_text("Reject…").click()
    card(lead, refund).get_by_label("Reason").fill("On second thoughts")
    lead.keyboard.press("Enter")
    expect(lead.get_by_role("alert")).to_contain_text("already decided by deputy")


def test_a_later_message_shows_on_the_card_and_must_be_ticked_as_read(store, served, visit):
    api, (refund,) = waiting(store, served, 1)
    page = visit("lead")
    api.post(f"/api/cases/{refund['thread']}/messages", json={"message": "Make it store credit <b>please</b>"})
    other = served.client("reviewer", "other")
    late = other.post(f"/api/refunds/{refund['id']}/decision", json={"approve": True}).json()
    assert (late["status"], late["messages"]) == (409, ["Make it store credit <b>please</b>"])
    expect(card(page, refund)).to_contain_text("store credit <b>please</b>", **POLLED)
    expect(page.locator("#below")).to_contain_text("store credit <b>please</b>")
    page.get_by_role("button", name="Approve ¥301.00").click()
    page.get_by_label("I have read").first.check()
    assert store.paid() == []
    page.get_by_role("button", name="Approve ¥301.00").click()
    expect(page.locator("#toast")).to_contain_text("Refund executed")
    page.locator("#below .talks a").click()
    page.get_by_role("button", name="Close without a reply").click()
    expect(page.locator(".heading .tag")).to_have_text("Done")
