"""Photos, and what staff and customers write to each other."""

import httpx
import pytest
from playwright.sync_api import expect

from graph.domain.case import Ask
from graph.queries.inbox import PAGE
from tests.web import staff
from tests.web.staff import (
    EVERY_WAY,
    MARKUP,
    POLLED,
    add_users,
    card,
    customer_asks,
    fits_the_screen,
    form_of,
    load_orders,
    picture,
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
    store.policy('[limits.CNY]\nautomatic_below = "200"\nphoto_from = "100"')
    add_users(store, lead="reviewer", helper="agent")
    load_orders(store, 2)
    return store.desk()


def calls_for_staff(desk, customer, message="A person, please"):
    return desk.submit(Ask(message=message, customer=customer, for_staff=True)).thread


@EVERY_WAY
def test_a_reviewer_asks_sees_the_answer_and_tells_the_customer_why(store, desk, visit, lang, options):
    lowered, rejected = (customer_asks(desk, n, "damaged") for n in (1, 2))
    page, t, scripted = visit("lead", **options), speaking(lang), options.get("java_script_enabled", True)
    first, second = card(page, lowered), card(page, rejected)
    expect(first).to_contain_text(t("Damaged or faulty"))
    expect(first).to_contain_text(t("One is wanted, and none has come yet."))
    first.get_by_text(t("Ask the customer…")).click()
    first.get_by_label(t("Your question")).fill(f"Both mugs? {MARKUP}")
    first.get_by_role("button", name=t("Send the question")).dblclick()
    expect(first.locator(".asked")).to_contain_text(f"Both mugs? {MARKUP}")
    expect(first).to_contain_text(t("No answer yet."))
    expect(page.locator("#paused")).to_be_hidden()
    assert store.statuses() == ["awaiting_approval"] * 2

    desk.photos.add(lowered["thread"], picture("red"))
    desk.say(lowered["thread"], "Only the blue one")
    if not scripted:
        page.reload()
    expect(first.locator(".answered")).to_contain_text("Only the blue one", **POLLED)
    expect(first.get_by_text("Only the blue one")).to_have_count(1)
    expect(first).not_to_contain_text(t("One is wanted, and none has come yet."))
    if scripted:
        first.locator(".photos img").click()
        expect(page.locator("#photo img")).to_have_js_property("naturalWidth", 800)
        page.locator("#photo .close").click()
    else:
        with page.expect_popup() as opened:
            first.locator(".photos img").click()
        assert "/photos/ph_" in opened.value.url
        opened.value.close()

    first.get_by_text(t("Lower…")).click()
    first.get_by_label(t("New amount")).fill("150.50")
    first.locator("[open] [name=reason]").fill("Private doubt")
    first.locator("[open] textarea").fill("One mug\nis whole.")
    first.locator("[open] [name=read]").check()
    assert fits_the_screen(page) and page.locator("#injected").count() == 0
    sent_twice(first.get_by_role("button", name=t("Approve this amount")))
    page.reload()
    second.get_by_text(t("Reject…")).click()
    second.get_by_label(t("Reason (staff only)")).fill("Private doubt")
    second.locator("[open] textarea").fill("We need a photo.")
    second.get_by_role("button", name=t("Reject"), exact=True).click()
    expect(page.locator("#toast:not(:empty), .notice")).to_contain_text(t("Rejected"))

    assert (store.statuses(), store.paid()) == (["succeeded", "rejected"], [("A-1", "150.50")])
    assert said_by_staff(desk, lowered["thread"]) == [f"Both mugs? {MARKUP}", "One mug\nis whole."]
    assert said_by_staff(desk, rejected["thread"]) == ["We need a photo."]
    assert all("Private doubt" not in desk.case(refund["thread"]).reply for refund in (lowered, rejected))


@EVERY_WAY
def test_an_agent_answers_a_conversation_and_closes_it(desk, visit, lang, options):
    thread = calls_for_staff(desk, "c-1", MARKUP)
    page, t = visit("helper", **options), speaking(lang)
    expect(page.locator("[data-count]")).to_have_text(["1"])
    page.locator("nav [href='/conversations']").click()
    page.locator(".for-us").get_by_text(MARKUP).click()
    expect(page.locator("#silence")).to_have_text(t("The agent is silent until you close this conversation."))
    draft, send = page.get_by_label(t("Reply to the customer")), page.get_by_role("button", name=t("Send"), exact=True)
    draft.fill("How can\nI help?")
    sent_twice(send)
    send.click()
    expect(page.locator(".timeline .ours")).to_have_text(["How can\nI help?"])
    expect(draft).to_have_value("")
    page.goto("/conversations")
    expect(page.locator("[data-count]")).to_have_text(["0"])
    page.locator(".for-them").get_by_text("How can I help?").click()

    draft.fill(f"Goodbye {MARKUP}")
    desk.say(thread, "One more thing")
    page.get_by_role("button", name=t("Send and close")).click()
    expect(page.get_by_role("alert")).to_have_text(t("The customer has written again. Read that first."))
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator(".timeline")).to_contain_text("One more thing")
    expect(draft).to_have_value(f"Goodbye {MARKUP}")
    assert fits_the_screen(page) and page.locator("#injected").count() == 0
    sent_twice(page.get_by_role("button", name=t("Send and close")))
    page.get_by_role("button", name=t("Send and close")).click()
    expect(page.locator(".heading .tag")).to_have_text(t("Done"))
    assert said_by_staff(desk, thread) == ["How can\nI help?", f"Goodbye {MARKUP}"]
    assert desk.conversations.view(thread).case.with_staff == ""


def test_an_open_case_learns_of_a_message_and_keeps_what_is_being_written(store, desk, visit):
    thread, page = customer_asks(desk, 1, "damaged")["thread"], visit("lead")
    desk.conversations.reply(thread, "Which mug?", by="lead")
    page.goto(f"/cases/{thread}")
    page.get_by_text("Reject…").click()
    page.get_by_label("Reason").fill("Half a reas")
    draft = page.get_by_label("Reply to the customer")
    draft.fill("Half a sente")
    desk.photos.add(thread, picture("red"))
    desk.say(thread, "The blue one")
    expect(page.locator(".timeline")).to_contain_text("The blue one", **POLLED)
    expect(page.locator("#story .photos img")).to_have_count(1)
    expect(page.get_by_label("Reason")).to_have_value("Half a reas")
    page.keyboard.type("nce a\nr")
    expect(draft).to_have_value("Half a sentence a\nr")
    page.get_by_role("button", name="I have read it").click()
    page.get_by_role("button", name="Send", exact=True).click()
    expect(page.locator(".timeline .ours")).to_have_count(2)
    assert desk.conversations.view(thread).case.staff_have_answered

    desk.say(thread, "And the lid")
    expect(page.locator(".answered").last).to_contain_text("And the lid", **POLLED)
    draft.fill("Noted")
    page.get_by_role("button", name="Send and close").click()
    expect(page.locator("#silence")).to_contain_text("The agent is answering")
    assert store.statuses() == ["awaiting_approval"]


def test_the_queue_moves_no_card_and_pages(desk, visit):
    refund, page = customer_asks(desk, 1, "damaged"), visit("lead")
    expect(page.locator(".calling")).to_contain_text("Nobody is waiting")
    before = card(page, refund).bounding_box()
    threads = [calls_for_staff(desk, f"guest-{n}") for n in range(PAGE + 2)]
    desk.conversations.reply(threads[0], "Hello", by="lead")
    desk.say(threads[1], "Still here")
    expect(page.locator(".for-us .count")).to_have_text(str(PAGE + 1), **POLLED)
    expect(page.locator(".calling")).to_contain_text("Still here", **POLLED)
    expect(page.locator(".for-them b")).to_have_text(["guest-0"])
    expect(page.locator(".for-us li")).to_have_count(PAGE)
    assert card(page, refund).bounding_box() == before
    page.get_by_role("link", name="More conversations").click()
    expect(page.locator(".for-us li")).to_contain_text([f"guest-{PAGE + 1}"])


def test_a_photo_is_for_staff_and_a_case_with_no_customer_says_so(desk, served, visit):
    thread = desk.open("A-1", reason_code="damaged").thread
    path = f"/photos/{desk.photos.add(thread, picture('red'))}"
    assert httpx.get(served.url + path).headers["location"].startswith("/login")
    assert signed_in(served, "helper")[0].get(path).headers["content-type"] == "image/jpeg"
    page = visit("helper")
    page.goto(f"/cases/{thread}")
    expect(page.get_by_alt_text("Photo 1")).to_have_js_property("naturalWidth", 800)
    expect(page.locator("#reply")).to_contain_text("nobody reads along except through the API")


def test_words_that_were_not_sent_are_never_shown_as_sent(desk, served, visit):
    refund, page = customer_asks(desk, 1, "damaged"), visit("lead", java_script_enabled=False)
    url, fields = form_of(page.locator(".reject button"))
    client, token = signed_in(served, "lead")
    rejection = {**fields, "csrf": token, "reason": "No"}
    assert [client.post(url, data={**rejection, "message": m}).status_code for m in "AAB"] == [303, 303, 409]
    page.get_by_text("Ask the customer…").click()
    page.get_by_label("Your question").fill("Too late?")
    page.get_by_role("button", name="Send the question").click()
    expect(page.get_by_role("alert")).to_contain_text("already decided")
    assert said_by_staff(desk, refund["thread"]) == ["A"]
