"""Finding orders, correcting one, and leaving the sandbox."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.web import staff
from tests.web.staff import add_users, load_orders, signed_in, upload

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit
SHOPIFY = (
    "Name,Email,Billing Name,Financial Status,Currency,Total,Payment Reference,"
    "Lineitem name,Lineitem price,Lineitem quantity\n"
    "#1,first@example.com,Émile Buyer,paid,USD,9,ch_3AbC99,Tea,9,1\n"
    "#2,100%_sure@example.org,王买家,paid,USD,9,ch_4XyZ,Tea,9,1\n"
)


def orders_in(response):
    return re.findall(r'href="/orders/default:([^"]+)"', response.raise_for_status().text)


def test_the_list_has_every_order_once_newest_first_and_then_those_with_no_date(store, served):
    add_users(store, clerk="agent")
    rows = [f"N-{n:03},9,CNY,{f'2026-12-{1 + n // 10:02}' if n < 70 else ''}" for n in range(130)]
    store.load("\n".join(["order_id,total,currency,ordered_at", *rows]), "manual")
    client, path, listed = signed_in(served, "clerk")[0], ["/orders"], []
    while path:
        listed += orders_in(answer := client.get(path[0]))
        path = re.findall(r'href="(/orders\?after[^"]+)"', answer.text)
    assert listed == [f"N-{n:03}" for n in (*range(69, -1, -1), *range(129, 69, -1))]


def test_part_of_a_name_an_address_or_a_reference_finds_the_order_until_its_customer_is_erased(store, served):
    add_users(store, clerk="agent")
    store.load(SHOPIFY, "manual")
    store.policy('automatic_statuses = ["paid"]\n[limits.USD]\nautomatic_below = "50"')
    store.json("payouts", "done", store.json("run", "2")["refunds"][0]["id"], "--reference", "BANK-778899")
    client = signed_in(served, "clerk")[0]
    asked = {
        "émile": "1",
        "BUYER": "1",
        "st@exam": "1",
        "3abc": "1",
        "王": "2",
        "%_s": "2",
        "t%com": "",
        "example": "12",
    }
    for words, numbers in asked.items():
        assert sorted(orders_in(client.get("/search", params={"q": words}))) == [f"%23{n}" for n in numbers], words
    assert "/cases/" in client.get("/search", params={"q": "778899"}).text
    store.json("prune", "--customer", "first@example.com")
    store.load(SHOPIFY, "manual")
    assert orders_in(client.get("/search", params={"q": "Buyer"})) == []


def test_an_admin_corrects_a_figure_on_the_orders_page_which_names_no_command(store, served, visit):
    add_users(store, owner="admin", lead="reviewer")
    for refunded in (45, 0):
        store.load(f"order_id,currency,total,refunded\nA-1,CNY,100,{refunded}\n", "manual")
    client, token = signed_in(served, "lead")
    assert (
        client.post("/orders/A-1", data={"csrf": token, "do": "correct", "shown": 4500, "refunded": 0}).status_code
        == 403
    )
    page = visit("owner")
    page.goto("/orders/A-1")
    assert "still counts" in (text := page.locator("main").inner_text()) and "refund-graph" not in text
    page.locator("summary").click()
    page.fill("[name=refunded]", "10")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("main")).to_contain_text("owner said that ¥10.00")
    assert store.json("orders", "show", "A-1")["refundable"] == "90.00"


def test_leaving_the_sandbox_and_a_gateway_that_is_not_set_up(store, served, visit):
    add_users(store, owner="admin")
    load_orders(store, 2)
    store.json("run", "A-1")
    page, real = visit("owner"), "order_id,currency,total\nR-1,CNY,900\n"
    page.goto("/import")
    expect(page.locator("option[value=stripe]")).to_be_disabled()
    upload(page, real)
    expect(page.get_by_role("alert")).to_contain_text("leave it first")
    page.get_by_label("cannot be undone").check()
    page.get_by_role("button", name="Leave the sandbox").click()
    expect(page.locator(".sandbox, option[value=sandbox]")).to_have_count(0)
    assert store.statuses() == [] and "No order" in store.fails("run", "ORD-001")
    page.locator("option[value=stripe]").evaluate("option => { option.disabled = false; option.selected = true }")
    upload(page, real)
    expect(page.get_by_role("alert")).to_contain_text("set up")
    page.select_option("[name=gateway]", "manual")
    upload(page, real)
    assert "at or over the threshold" in (text := page.locator("main").inner_text()) and not re.search(
        "--|_below", text
    )
    client, token = signed_in(served, "owner")
    client.post("/sandbox/leave", data={"csrf": token, "sure": "on"})
    assert store.json("orders", "show", "R-1")["gateway"] == "manual"


def test_a_link_made_in_the_sandbox_opens_no_real_customers_orders(store, served):
    desk = store.desk()
    pretend = desk.links.create("c1", url=served.url).url
    assert httpx.get(pretend).status_code == 200
    desk.demo.leave()
    assert [httpx.get(link).status_code for link in (pretend, desk.links.create("c1", url=served.url).url)] == [
        404,
        200,
    ]
