"""A decision is for what was shown, is finished by the server, and may be sent twice."""

import re

import pytest
from playwright.sync_api import expect

from graph.queries import inbox
from graph.queries.inbox import PAGE
from tests.gateways.shop_rig import shop_behind_a_proxy
from tests.loopback import eventually
from tests.web import staff
from tests.web.staff import PASSWORD, POLLED, add_users, card, load_orders, request_refund, sent_twice, waiting

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit
TWO_APPROVERS = '[limits.CNY]\nautomatic_below = "200"\ntwo_approvers_from = "50"'


@pytest.fixture
def slow_gateway(store):
    store.set(REFUND_GRAPH_SANDBOX_DELAY=2)


@pytest.fixture
def shop(store):
    with shop_behind_a_proxy(store, {f"S-{n}": f"{300 + n}.00" for n in range(1, 5)}) as (shop, _):
        yield shop


def approve_all(page):
    page.get_by_role("button", name="Select all").click()
    page.get_by_role("button", name="Approve selected").click()


def test_an_older_page_does_not_decide_a_refund_that_has_changed(store, served, visit):
    store.policy(TWO_APPROVERS)
    _, (first, second, third) = waiting(store, served, 3)
    plain, page, rival = visit("lead", java_script_enabled=False), visit("lead"), served.client("reviewer", "rival")
    card(page, second).get_by_text("Lower…").click()
    card(page, second).get_by_label("New amount").fill("90")
    card(page, third).locator(".pick").check()
    page.get_by_role("button", name="Approve selected").click()
    for refund in (first, second, third):
        rival.post(f"/api/refunds/{refund['id']}/decision", json={"approve": True, "amount": "100"}).raise_for_status()

    plain.get_by_role("button", name="Approve ¥301.00").click()
    expect(plain.get_by_role("alert")).to_contain_text("has changed since it was shown")
    expect(card(page, third)).to_contain_text("Lowered from", **POLLED)
    page.get_by_role("button", name="Approve all").click()
    expect(page.locator("#report")).to_contain_text("A-3 ¥100.00: Nothing was decided")
    card(page, second).get_by_label("New amount").press("Enter")
    expect(card(page, second).locator(".refusal")).to_contain_text("has changed since it was shown")
    expect(card(page, second).locator(".approve")).to_have_text("Approve ¥100.00")
    assert store.paid() == []

    plain.get_by_role("button", name="Approve ¥100.00").click()
    expect(plain.locator(".outcome")).to_contain_text("Paid")
    assert store.paid() == [("A-1", "100.00")]


def test_a_bulk_result_names_each_refund_that_was_not_paid(store, shop, served, visit):
    add_users(store, lead="reviewer")
    api = served.client("reviewer", "shop")
    refunds = [request_refund(api, f"S-{n}") for n in range(1, 5)]
    page, answer = visit("lead"), shop.answer

    def fails_two(request):
        reply = answer(request)
        if request.method == "POST" and re.search(rb"S-[23]", request.body):
            return reply._replace(body={"status": "failed", "reason": "The card was closed."})
        return reply

    shop.answer = fails_two
    approve_all(page)
    api.post(f"/api/refunds/{refunds[3]['id']}/decision", json={"approve": False}).raise_for_status()
    page.get_by_role("button", name="Approve all").click()
    expect(page.locator("#report b")).to_have_text("Paid: 1 of 4.", **POLLED)
    lines = [r"S-2 ¥302.00: failed\. \S", r"S-3 ¥303.00: failed\. \S", "S-4 ¥304.00: .* already decided by shop"]
    expect(page.locator("#report li")).to_have_text(list(map(re.compile, lines)))
    assert store.statuses() == ["succeeded", "failed", "failed", "rejected"]


def test_a_bulk_decision_is_finished_after_its_page_is_closed(store, slow_gateway, served, visit):
    waiting(store, served, 6)
    page = visit("lead")
    approve_all(page)
    page.get_by_role("button", name="Approve all").click()
    eventually(store.paid)
    page.context.close()
    eventually(lambda: store.statuses() == ["succeeded"] * 6)
    assert sorted(store.paid()) == [(f"A-{n}", f"30{n}.00") for n in range(1, 7)]


def test_a_decision_sent_twice_shows_its_success_and_no_other_does(store, slow_gateway, served, visit):
    _, (first, second, third) = waiting(store, served, 3)
    add_users(store, deputy="reviewer")
    page, older, deputy = (visit(name, java_script_enabled=False) for name in ("lead", "lead", "deputy"))
    page.goto(f"/cases/{first['thread']}")
    for text in sent_twice(page.locator(".approve")):
        assert 'class="tag succeeded">Paid' in text and 'role="alert"' not in text
    page.locator(".approve").click()
    expect(page.locator(".outcome")).to_contain_text("Paid")
    card(deputy, first).locator(".approve").click()
    expect(deputy.get_by_role("alert")).to_contain_text("already decided by lead")

    page.goto("/")
    card(page, third).get_by_text("Reject…").click()
    card(page, third).get_by_label("Reason").fill("No")
    for text in sent_twice(card(page, third).get_by_role("button", name="Reject", exact=True)):
        assert "¥303.00 · Rejected" in text
    card(page, second).get_by_text("Lower…").click()
    card(page, second).get_by_label("New amount").fill("50")
    for text in sent_twice(card(page, second).get_by_role("button", name="Approve this amount")):
        assert "¥50.00 · Paid" in text
    card(older, second).get_by_role("button", name="Approve ¥302.00").click()
    expect(older.get_by_role("alert")).to_contain_text("¥50.00 on A-2 was already decided by lead")
    assert store.paid() == [("A-1", "301.00"), ("A-2", "50.00")]


def test_setting_up_twice_signs_in_and_a_spent_link_is_no_way_to_guess(store, served, visit):
    link, page = re.search(r"\S+/setup/\S+", served.output)[0], visit()
    page.goto(link)
    page.fill("[name=username]", "lead")
    page.fill("[name=password]", PASSWORD)
    _, fields = staff.form_of(page.get_by_role("button", name="Create"))
    for text in sent_twice(page.get_by_role("button", name="Create")):
        assert "Nothing is waiting" in text
    assert page.request.post(link, form=fields).ok
    assert page.request.post(link, form=fields).ok  # now with the cookie that the first one set
    assert [user["name"] for user in store.json("users", "list")] == ["lead"]
    guesses = [page.request.post(link, form={**fields, "password": "a wrong guess"}).status for _ in range(11)]
    assert guesses == [404] * 10 + [429]


def test_nothing_is_waiting_only_when_nothing_waits(store, served, visit):
    api, _ = waiting(store, served, PAGE + 2)
    page = visit("lead")
    page.route("**/inbox/changes*", lambda route: None)  # no update arrives
    page.get_by_role("button", name="Select all").click()
    page.keyboard.type("RNo\n")
    expect(page.locator("#toast")).to_have_text(f"Rejected: {PAGE} of {PAGE}.", **POLLED)
    page.get_by_role("button", name="Clear decided").click()
    expect(page.locator(".card")).to_have_count(0)
    expect(page.get_by_text("Nothing is waiting")).to_be_hidden()
    page.goto("/?after=rf_z")
    expect(page.locator(".empty")).to_contain_text("Show all that wait (2)")

    for refund in store.json("refunds", "list")[PAGE:]:
        api.post(f"/api/cases/{refund['thread']}/messages", json={"message": "Make it store credit please"})
        api.post(f"/api/refunds/{refund['id']}/decision", json={"approve": False}).raise_for_status()
    page.goto("/")
    expect(page.locator("#below h2")).to_have_text(["No refund waits for approval", "Waiting for our answer 2"])


def test_requests_that_i_cannot_approve_do_not_fill_my_page(store, served, visit, monkeypatch):
    store.policy(TWO_APPROVERS)
    _, signed = waiting(store, served, PAGE)
    load_orders(store, PAGE + 3)
    me, desk = served.client("reviewer", "LEAD"), store.desk()
    for refund in signed:
        me.post(f"/api/refunds/{refund['id']}/decision", json={"approve": True}).raise_for_status()
    request_refund(me, f"A-{PAGE + 1}")
    customer = visit()
    customer.goto(me.post("/api/chat-links", json={"customer": "c-1"}).json()["url"])
    customer.get_by_role("textbox").fill(f"A-{PAGE + 2} arrived broken, please refund.")
    customer.get_by_role("button", name="Send").click()
    customer.get_by_role("button", name="Confirm").click()
    eventually(lambda: store.statuses() == ["awaiting_approval"] * (PAGE + 2))
    last = request_refund(served.client("agent"), f"A-{PAGE + 3}")

    page = visit("lead")
    expect(page.locator(".case")).to_have_text([f"A-{PAGE + 3}"])
    expect(page.locator("#below tbody a")).to_have_text([f"A-{n}" for n in range(1, 6)])
    page.get_by_role("link", name=f"Show all that wait ({PAGE + 3})").click()
    expect(page.locator(".card")).to_have_count(PAGE)
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".card")).to_have_count(3)

    monkeypatch.setattr(inbox, "MAX_PASSED_OVER", 20)
    monkeypatch.setattr(inbox, "_READ_AT_ONCE", 10)
    short, _ = desk.inbox.to_approve("lead")
    assert short == ([], signed[19]["id"])
    assert [refund.id for refund in desk.inbox.to_approve("lead", short.next_after)[0].refunds] == [last["id"]]


def test_a_mistake_in_the_policy_is_shown_as_that(store, served, visit):
    _, (refund,) = waiting(store, served, 1)
    page, mistake = visit("lead"), re.compile("The policy file has a mistake.*automatik: unknown key")
    store.policy("automatik = false")
    expect(page.locator("#toast")).to_contain_text(mistake, **POLLED)
    card(page, refund).locator(".approve").click()
    expect(card(page, refund).locator(".refusal")).to_contain_text(mistake)
    for path in ("/", "/overview", f"/cases/{refund['thread']}"):
        page.goto(path)
        expect(page.locator("h1")).to_have_text("The policy needs mending")
        expect(page.get_by_role("alert")).to_contain_text(mistake)
    assert store.paid() == []


def test_a_card_says_what_the_refund_is_for_and_what_has_changed(store, served, visit):
    api, (whole,) = waiting(store, served, 1)
    (part,) = api.post("/api/cases", json={"order_id": "A-2", "amount": "250"}).json()["refunds"]
    page = visit("lead")
    expect(card(page, whole)).to_contain_text("2 × Mug")
    expect(card(page, part)).to_contain_text("an amount only")
    expect(card(page, part)).not_to_contain_text("Mug")

    store.load("order_id,customer,currency,total,status\nA-1,c-1,CNY,301,unpaid")
    expect(card(page, whole).locator(".story .late")).to_contain_text("unpaid", **POLLED)
    expect(card(page, whole).locator(".approve")).to_be_disabled()
    assert store.paid() == []
