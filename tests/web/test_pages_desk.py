import csv
import io

import pytest
from playwright.sync_api import expect

from graph.domain import transitions
from graph.domain.text import Text
from graph.refunds import decisions
from tests.web import staff
from tests.web.staff import MARKUP, add_users, load_orders, request_refund, signed_in

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit


def upload(page, text, name="orders.csv"):
    page.goto("/import")
    staff.upload(page, text, name)


def test_opening_a_refund_by_form_finding_it_and_counting_it(store, served, visit):
    add_users(store, lead="reviewer")
    load_orders(store, 3)
    page = visit("lead")
    page.goto("/new?order=nowhere")
    expect(page.get_by_role("alert")).to_contain_text("No order 'nowhere'")
    page.get_by_label("Order id").fill("#a-2")
    page.keyboard.press("Enter")
    page.get_by_label("Mug").fill("1")
    page.get_by_label("Amount").fill("lots")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not an amount")
    page.get_by_label("Amount").fill("")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Request a refund of ¥151.00").click()
    expect(page.locator(".outcome")).to_contain_text("Paid")

    client, token = signed_in(served, "lead")
    form = {"csrf": token, "key": "sent twice", "order": "A-1", "whole": "on", "shown": "301.00"}
    (case,) = {client.post("/new", data=form).headers["location"] for _ in range(2)}
    _, own = store.json("refunds", "list")
    page.goto(case)
    expect(page.locator(".act")).to_contain_text("someone else must approve it")
    approval = {"csrf": token, "verdict": "approve", "version": own["version"], "amount_minor": 30100}
    assert client.post(f"/refunds/{own['id']}/decision", data=approval).status_code == 403
    assert store.paid() == [("A-2", "151.00")]

    for words in ("a-1", "c-1", own["thread"][:8], own["id"]):
        assert f'href="{case}"' in client.get("/search", params={"q": words}).text
    assert "Nothing matches" in client.get("/search", params={"q": "A-"}).text
    page.goto("/overview")
    expect(page.locator(".tiles .amount")).to_have_text(["¥151.00", "100%", "–", "¥9,849.00"])


def test_uploading_orders_and_settling_their_refunds(store, served, visit):
    add_users(store, lead="admin")
    page, api = visit("lead"), served.client("agent")
    upload(page, "", "empty.csv")
    expect(page.get_by_role("alert")).to_have_text("empty.csv is empty.")
    rows = "".join(f"B-{n},CNY,50,delivered,{'x' * 1000}\n" for n in range(1500))  # past the limit on other bodies
    upload(page, f"order_id,currency,total,status,note\n{rows}")
    expect(page.get_by_role("status")).to_contain_text("Imported 1,500 orders")
    expect(page.locator(".sandbox")).to_have_count(0)
    client, _ = signed_in(served, "lead")
    assert client.post("/import", files={"file": b"order_id,total"}, data={"gateway": "manual"}).status_code == 403

    *_, late = [request_refund(api, f"B-{n}") for n in range(3)]
    books, failure = store.app().books, Text("The card was closed.")
    with books.database.write() as connection:
        refund = decisions.get_refund(connection, late["id"])
        books.apply(connection, transitions.fail(refund, transitions.Answer(None, failure, True, None), books.now()))
    page.goto("/payouts")
    expect(page.locator(".card").first).to_contain_text("The card was closed.")
    for order_id in ("B-2", "B-0"):
        page.get_by_role("article", name=order_id).get_by_label("Payment reference").fill(f"bank-{order_id}")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_have_text(f"{order_id} ¥50.00 · Paid")
    page.get_by_text("Not paid…").click()
    page.get_by_label("Why it was not paid").fill("No account")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing to settle")).to_be_visible()
    assert store.statuses() == ["succeeded", "failed", "failed", "succeeded"]


def test_markup_in_any_field_stays_text(store, served, visit):
    add_users(store, lead="admin")
    page, api, table = visit("lead", viewport={"width": 360, "height": 740}), served.client("agent"), io.StringIO()

    def shows_it_as_text():
        expect(page.locator("body")).to_contain_text(MARKUP)
        assert page.locator("#injected").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    upload(page, "", MARKUP.replace('"', ""))
    assert page.locator("#injected").count() == 0
    columns = ["order_id", "currency", "total", "customer", "sku", "item", "note", "payment_reference"]
    csv.writer(table).writerows([columns, [MARKUP, "CNY", "900", *[MARKUP] * 5]])
    upload(page, table.getvalue())

    page.goto("/")
    body = {"order_id": MARKUP, "message": MARKUP + "w" * 300, "amount": "300"}
    thread = api.post("/api/cases", json=body).json()["thread"]
    page.locator(".pick").check()
    shows_it_as_text()
    page.get_by_role("button", name="Approve selected").click()
    shows_it_as_text()
    page.keyboard.press("Escape")
    page.get_by_text("Lower…").click()
    page.get_by_label("New amount").fill(MARKUP[:40])
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text(MARKUP[:40])
    page.get_by_label("New amount").fill("10")
    page.get_by_label("Note").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".decided .act")).to_contain_text(MARKUP)
    shows_it_as_text()

    page.goto("/payouts")
    shows_it_as_text()
    page.get_by_label("Payment reference").fill(MARKUP)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    shows_it_as_text()
    page.goto(f"/cases/{thread}")
    shows_it_as_text()
    page.locator(".what a").click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    shows_it_as_text()
    page.get_by_role("link", name="Refund…").click()
    page.get_by_label("Amount").fill("-")
    page.get_by_label("What the customer said").fill(MARKUP)
    with page.expect_navigation():
        page.get_by_role("button", name="Show the amount").click()
    expect(page.get_by_label("What the customer said")).to_have_value(MARKUP)
    shows_it_as_text()
