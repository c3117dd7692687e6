"""Goods that come back: allowing it, finding the parcel, and paying for it."""

import pytest
from playwright.sync_api import expect

from graph.domain import transitions
from graph.queries.inbox import PAGE
from graph.refunds.decisions import get_refund
from tests.web import staff
from tests.web.staff import (
    ADDRESS,
    EVERY_WAY,
    MARKUP,
    RETURNS,
    add_users,
    card,
    customer_asks,
    fits_the_screen,
    form_of,
    load_orders,
    said_by_staff,
    sent_twice,
    signed_in,
    speaking,
)

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit


@pytest.fixture
def desk(store):
    store.set(REFUND_GRAPH_SANDBOX_DELAY=1)
    store.policy(RETURNS)
    add_users(store, lead="reviewer", deputy="reviewer")
    load_orders(store, PAGE + 1)
    return store.desk()


def awaited(desk, count):
    refunds = [customer_asks(desk, n, "not_wanted") for n in range(1, count + 1)]
    for refund in refunds:
        desk.decide(refund["id"], approve=True, by="lead")
    return refunds


@EVERY_WAY
def test_a_return_is_allowed_found_and_paid_once_or_for_less_or_refused(store, desk, visit, lang, options):
    whole, less, refused = (customer_asks(desk, n, "not_wanted") for n in (1, 2, 3))
    page, t = visit("lead", **options), speaking(lang)
    for refund in (whole, less, refused):
        expect(card(page, refund)).to_contain_text(t("No longer wanted, or does not fit"))
        card(page, refund).get_by_role("button", name=t("Asks for the goods back, pays nothing yet")).click()
        expect(page.locator("#toast:not(:empty), .notice")).to_contain_text(t("Waiting for the goods to come back"))
    expect(page.locator(".approve")).to_have_count(0)
    assert (store.statuses(), store.paid()) == (["awaiting_return"] * 3, [])

    page.locator("nav [href='/returns']").click()
    expect(page.locator("[data-count=returns]")).to_have_text("3")
    for fact in ("2 × Mug", t("No tracking number"), t("Due by")):
        expect(card(page, whole)).to_contain_text(fact)
    card(page, whole).get_by_text(t("Add a tracking number…")).click()
    card(page, whole).get_by_label(t("Tracking number")).fill("sf 1234-5678")
    page.keyboard.press("Enter")
    expect(card(page, whole)).to_contain_text("SF12345678")
    page.get_by_role("searchbox").fill("sf12345678")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(1)
    assert fits_the_screen(page) and store.paid() == []
    receive = page.get_by_role("button", name=t("Received, pay {amount}", amount="¥301.00"))
    for text in sent_twice(receive):
        assert f"¥301.00 · {t('Paid')}" in text
    receive.click()
    expect(page.get_by_role("status")).to_have_text(f"A-1 ¥301.00 · {t('Paid')}")

    card(page, less).get_by_text(t("Received, pay less…")).click()
    card(page, less).get_by_label(t("New amount")).fill("999")
    page.locator("[open] textarea").fill(f"One mug\n{MARKUP}")
    page.get_by_role("button", name=t("Pay this amount")).click()
    expect(page.get_by_role("alert")).to_contain_text("¥999.00")
    expect(page.locator("[open] textarea")).to_have_value(f"One mug\n{MARKUP}")
    page.get_by_label(t("New amount")).fill("151")
    sent_twice(page.get_by_role("button", name=t("Pay this amount")))
    page.get_by_role("button", name=t("Pay this amount")).click()
    expect(page.locator(".outcome .tag")).to_have_text(t("Paid"))
    assert fits_the_screen(page) and page.locator("#injected").count() == 0

    page.goto("/returns?q=a-3")
    page.get_by_text(t("Refuse…")).click()
    page.locator("[open] textarea").fill("The box was empty.")
    page.locator("[open] [name=reason]").fill("Third time")
    for text in sent_twice(page.get_by_role("button", name=t("Refuse and pay nothing"))):
        assert t("No parcel is awaited") in text
    assert store.statuses() == ["succeeded", "succeeded", "rejected"]
    assert store.paid() == [("A-1", "301.00"), ("A-2", "151.00")]
    assert said_by_staff(desk, less["thread"]) == [f"One mug\n{MARKUP}"]
    assert said_by_staff(desk, refused["thread"]) == ["The box was empty."]


def test_a_receipt_is_for_what_was_shown_and_only_its_own_repeat_is_a_success(store, desk, served, visit):
    (refund,) = awaited(desk, 1)
    page, deputy = visit("lead"), visit("deputy")
    page.goto("/returns")
    page.keyboard.type("parcel for A-1\n")
    page.keyboard.press("Escape")
    desk.returns.track(refund["id"], "SF12345678")
    page.get_by_role("button", name="Received, pay ¥301.00").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since it was shown")

    url, fields = form_of(page.get_by_role("button", name="Received, pay ¥301.00"))
    client, fields["csrf"] = signed_in(served, "lead")
    for wrong in ({"version": ""}, {"verdict": "maybe"}, {"verdict": "lower", "amount": "1"}, {"verdict": "refuse"}):
        assert client.post(url, data=fields | wrong).status_code == 422
    assert store.paid() == []

    desk.say(refund["thread"], "Make it store credit please")
    deputy.goto("/returns")
    expect(card(deputy, refund)).to_contain_text("Make it store credit please")
    page.get_by_role("button", name="Received, pay ¥301.00").click()
    expect(page.get_by_role("alert")).to_contain_text("has written since")
    for each in (page, deputy):
        each.get_by_label("I have read what they wrote since").first.check()
    page.get_by_role("button", name="Received, pay ¥301.00").dblclick()
    expect(page.locator(".outcome .tag")).to_have_text("Paid")
    deputy.get_by_role("button", name="Received, pay ¥301.00").click()
    expect(deputy.get_by_role("alert")).to_contain_text("not waiting for goods")
    for other in ({"verdict": "lower", "amount": "1"}, {"verdict": "refuse"}):
        assert client.post(url, data={**fields, **other, "message": "Sorry"}).status_code == 409
    assert store.paid() == [("A-1", "301.00")]


def test_the_list_pages_and_a_late_parcel_leads_to_a_new_refund(store, desk, visit):
    late, *_ = awaited(desk, PAGE + 1)
    page, books = visit("lead"), store.app().books
    page.goto("/returns")
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".case")).to_have_text([f"A-{PAGE + 1}"])
    with books.database.write() as connection:
        books.apply(connection, transitions.expire(get_refund(connection, late["id"]), books.now()))
    page.goto("/returns?q=A-99")
    expect(page.get_by_text("No return matches")).to_be_visible()
    page.goto("/returns?q=A-1")
    expect(page.locator(".act")).to_contain_text("If the parcel has come all the same")
    expect(page.locator(".pays")).to_have_count(0)
    page.get_by_role("link", name="Open a refund").click()
    expect(page.get_by_label("everything that is left: ¥301.00")).to_be_visible()


def test_a_bulk_result_tells_what_was_paid_from_what_was_asked_back(store, desk, visit):
    customer_asks(desk, 1, "not_wanted")
    customer_asks(desk, 2, "damaged")
    page = visit("lead")
    page.get_by_role("button", name="Select all").click()
    page.get_by_role("button", name="Approve selected").click()
    lines = ["A-1 ¥301.00 · Asks for the goods back, pays nothing yet", "A-2 ¥302.00"]
    expect(page.locator("#bulk-approve li")).to_have_text(lines)
    page.get_by_role("button", name="Approve all").click()
    expect(page.locator("#toast")).to_have_text("Paid: 1 of 2. Goods asked back, with nothing paid yet: 1.")
    assert store.paid() == [("A-2", "302.00")]


def test_a_new_refund_takes_a_reason_and_says_if_the_goods_must_come_back(store, desk, visit):
    page = visit("lead", java_script_enabled=False)

    def review(reason):
        page.get_by_label("Reason").select_option(label=reason)
        page.get_by_role("button", name="Show the amount").click()
        expect(page.locator("dl")).to_contain_text(reason)

    page.goto("/new?order=A-1")
    page.get_by_label("Mug").fill("1")
    review("Damaged or faulty")
    expect(page.locator("main")).not_to_contain_text("come back")
    page.get_by_role("button", name="Change it").click()
    expect(page.get_by_label("Reason")).to_have_value("damaged")
    review("No longer wanted, or does not fit")
    expect(page.locator(".notice")).to_contain_text(f"until they are received. They go to: {ADDRESS}")
    page.get_by_role("button", name="Request a refund of ¥150.50").click()
    expect(page.locator(".outcome")).to_contain_text("Waiting for the goods to come back")
    assert store.paid() == []

    store.policy("[returns]\ndays = 7")
    page.goto("/new?order=A-2")
    page.get_by_label("Mug").fill("1")
    review("No longer wanted, or does not fit")
    expect(page.locator(".notice")).to_contain_text("A reviewer will decide")
    page.get_by_role("button", name="Request a refund").click()
    expect(page.locator(".heading .tag")).to_have_text("Waiting for approval")


@EVERY_WAY
def test_a_reviewer_and_then_the_warehouse_each_accept_only_some_items(store, desk, visit, lang, options):
    rows = "".join(
        f"B-1,c-9,CNY,330,delivered,{line}\n" for line in ("MUG,Mug,3,10", "DESK,Desk,1,200", "LAMP,Lamp,1,100")
    )
    store.load(f"order_id,customer,currency,total,status,sku,item,quantity,unit_price\n{rows}")
    (refund,) = desk.open("B-1", reason_code="not_wanted").as_json()["refunds"]
    page, t = visit("lead", **options), speaking(lang)
    page.goto(f"/cases/{refund['thread']}")
    expect(card(page, refund).locator("dd p").first).to_have_text("3 × Mug ¥30.00")
    page.get_by_text(t("Only some items…")).click()
    if options.get("java_script_enabled", True):
        expect(page.locator(".items output")).to_have_text("330.00")
    page.locator(".items").get_by_label("Desk").fill("0")
    assert fits_the_screen(page)
    sent_twice(page.get_by_role("button", name=t("Approve these items")))
    page.goto("/returns")
    expect(card(page, refund).locator("del")).to_have_text("1 × Desk")
    page.get_by_text(t("Received, only some items…")).click()
    form = page.locator(".items")
    form.get_by_label("Mug").fill("1")
    if options.get("java_script_enabled", True):
        expect(form.locator("output")).to_have_text("110.00")
        page.get_by_label(t("Put back in stock")).first.uncheck()
    else:
        form.get_by_label(t("Put back in stock")).uncheck()
    form.get_by_label(t("Tell the customer why")).fill("Two were used.")
    sent_twice(page.get_by_role("button", name=t("Pay for these items")))
    assert store.paid() == [("B-1", "110.00")] and not desk.refunds()[0].restock
    assert "Not accepted: Mug × 2, Desk." in desk.case(refund["thread"]).reply
