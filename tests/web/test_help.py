"""A customer's way in, and staff's way to give them one or take it away."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.platforms.sales import BUYER, SHIPPING, mugs_and_a_lamp
from tests.platforms.woocommerce import WooCommerce
from tests.web.served import Served

ORDERS = (
    f"order_id,customer,currency,total,status\nA/1 #?,{BUYER},CNY,80,delivered\nA-2,other@example.com,CNY,9,delivered\n"
)


def ask(served, order, email, **headers):
    return httpx.post(
        f"{served.url}/help", data={"order": order, "email": email}, headers=headers, follow_redirects=True
    )


def test_from_the_help_page_to_the_platforms_books_with_no_script(store, mailbox, browser):
    with WooCommerce() as platform, browser.new_page(locale="en-US", java_script_enabled=False) as tab:
        sale = platform.sell("1001", mugs_and_a_lamp(), **SHIPPING)
        store.set(**platform.settings())
        tab.goto(f"{Served(store).url}/help")
        expect(tab.locator("h1")).to_have_text("Mugs & Co")
        tab.get_by_label("Order number").fill(" #1001 ")
        tab.get_by_label("E-mail address").fill("Buyer@Example.com")
        tab.get_by_role("button").click()
        expect(tab.locator("main")).to_contain_text("Check your e-mail")
        tab.goto(mailbox.link(1))
        tab.locator(".order").click()
        tab.get_by_label("Lamp").check()
        tab.locator("input[value=damaged]").check()
        tab.locator(".continue").click()
        tab.locator(".offer .primary").click()
        assert "We have refunded ¥80.00" in mailbox.text(2)
        assert platform.paid() == ["80.00"] and sale.left(sale.lines[1]) == 0


@pytest.mark.slow
def test_the_page_is_the_same_whether_or_not_they_match_and_only_the_owner_is_mailed(store, mailbox):
    store.load(ORDERS)
    served = Served(store)
    pairs = [("A-2", BUYER), ("A-9", BUYER), ("A/1 #?", "other@example.com"), ("a/1 #?", BUYER)]
    answers = [ask(served, *pair, Host="elsewhere.example") for pair in pairs]
    assert len({(each.status_code, each.text) for each in answers}) == 1
    assert mailbox.link(1).startswith(served.url) and [letter["To"] for letter in mailbox.letters] == [BUYER]
    page = httpx.get(mailbox.link(1)).text
    assert "A/1" in page and "A-2" not in page
    for order, email in [("", BUYER), ("A-2", ""), ("A-2", f"{BUYER}\r\nBcc: other@example.com")]:
        assert ask(served, order, email).status_code == 422


@pytest.mark.slow
def test_its_limits_hold_across_servers_for_an_address_and_for_a_visitor(store, mailbox):
    servers = [Served(store, name) for name in ("one", "two")]
    assert [ask(servers[n % 2], "A-9", BUYER).status_code for n in range(6)] == [200] * 5 + [429]
    tries = [ask(servers[n % 2], "A-9", f"{n}@example.com") for n in range(15)]
    assert [each.status_code for each in tries] == [200] * 14 + [429] and int(tries[-1].headers["retry-after"]) > 0
    assert ask(servers[0], "A-9", "next@example.com", **{"X-Forwarded-For": "192.0.2.1"}).status_code == 200


def test_with_no_mail_staff_copy_a_link_from_the_orders_page_and_can_revoke_it(store, browser):
    store.load(ORDERS)
    store.json("users", "add", "clerk", "--role", "agent", "--password-stdin", stdin="a long password\n")
    served = Served(store)
    assert "<form" not in httpx.get(f"{served.url}/help").text and "<form" not in ask(served, "A-2", BUYER).text
    others = store.json("links", "create", "other@example.com")["url"]
    with browser.new_page(locale="en-US") as tab:
        tab.goto(f"{served.url}/search?q={BUYER}")
        tab.locator("[name=username]").fill("clerk")
        tab.locator("[name=password]").fill("a long password")
        tab.keyboard.press("Enter")
        tab.get_by_role("link", name="A/1 #?").click()
        tab.get_by_role("button", name="Make a link").click()
        link = tab.locator("#secret").input_value()
        assert "A/1" in httpx.get(link).text
        tab.get_by_role("button", name="Revoke").click()
        expect(tab.get_by_role("status").first).to_contain_text("no longer work")
    assert [httpx.get(link).status_code, httpx.post(link, data={"message": "refund"}).status_code] == [404, 404]
    new = store.json("links", "create", BUYER.upper())["url"]
    assert [httpx.get(each).status_code for each in (new, others)] == [200, 200]
    assert served.client("agent").delete("/api/chat-links", params={"customer": BUYER}).status_code == 204
    store.json("links", "revoke", "other@example.com")
    assert [httpx.get(each).status_code for each in (new, others)] == [404, 404]
