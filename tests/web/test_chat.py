"""The customer's chat page, in a browser and as plain forms."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import httpx
import pytest
from playwright.sync_api import expect

from graph.admin.links import LINK_SECONDS
from tests.web.served import Served

pytestmark = pytest.mark.xdist_group("chat")

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
ORDERS = f"""order_id,customer,currency,total,status,sku,item,quantity,unit_price,note
ORD-101,c1,CNY,99,delivered,S,Stickers,1,99,PRIVATE order note
ORD-102,c1,CNY,299,delivered,G,Gift box,1,299,
ORD-103,c1,CNY,399,delivered,L,{MARKUP},1,399,
ORD-201,c2,CNY,55,delivered,K,Kettle,1,55,
"""


@pytest.fixture
def shop(store):
    store.load(ORDERS)
    return store


@pytest.fixture
def visit(browser):
    contexts, errors = [], []

    def visit(url, **options):
        contexts.append(browser.new_context(**{"locale": "en-US", **options}))
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: request.headers.get("referer", "").startswith(url) and errors.append(url))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert errors == []


def link(served, customer="c1"):
    return served.client("agent").post("/api/chat-links", json={"customer": customer}).json()["url"]


def post(url, **form):
    return httpx.post(f"{url}?lang=en", data=form, follow_redirects=True, timeout=60)


def button(page, name):
    return re.search(rf'name="{name}" value="(\w+)"', page.text)[1]


def tap(page, name):
    page.get_by_role("button", name=name).click()


def ask_for(page, order):
    tap(page, order)
    page.get_by_label("Damaged or faulty").check()
    tap(page, "Continue")


def write(page, message):
    page.get_by_role("textbox").fill(message)
    page.get_by_role("textbox").press("Enter")
    expect(page.locator("#lines .customer").last).to_have_text(message)
    expect(page.locator("body.sending")).to_have_count(0)
    return page.locator("#lines .shop").last.inner_text()


def test_a_small_refund_is_paid_once_confirmed_and_nothing_foreign_shows(shop, served, visit):
    page = visit(link(served))
    expect(page.locator(".sandbox")).to_be_visible()
    assert write(page, "Please refund order ORD-201") == write(visit(link(served)), "Please refund order ORD-999")
    write(page, MARKUP)
    expect(page.locator("#orders")).to_contain_text(MARKUP)
    assert page.locator("main img, main b").count() == 0
    assert not re.search("Kettle|PRIVATE", page.content())

    page = visit(link(served))
    ask_for(page, "Stickers")
    expect(page.get_by_role("button", name="Confirm refund of ¥99.00")).to_be_visible()
    assert shop.paid() == [] and page.locator(".customer").count() == 1
    tap(page, "Confirm refund of ¥99.00")
    expect(page.locator(".paid")).to_contain_text("We have refunded ¥99.00 on order ORD-101")
    assert shop.paid() == [("ORD-101", "99.00")]


def test_a_decision_made_elsewhere_appears_without_its_reasons(shop, served, visit):
    page = visit(url := link(served))
    for order, decision, outcome in [
        ("ORD-102", ["--approve", "--amount", "250"], "We have refunded ¥250.00"),
        ("ORD-103", ["--reject"], "(sandbox: pretend money) was not approved"),
    ]:
        ask_for(page, order)
        tap(page, "Confirm refund")
        expect(page.get_by_role("button", name="Withdraw")).to_be_visible()
        page.get_by_role("textbox").fill("half written")
        (waiting,) = shop.json("pending")
        decided = shop.json("resume", waiting["thread"], *decision, "--reason", "PRIVATE reason")["refunds"][-1]
        expect(page.locator("#lines")).to_contain_text(outcome, timeout=15_000)
        expect(page.get_by_role("textbox")).to_have_value("half written")
        late = post(url, withdraw=waiting["id"])
        assert late.status_code == 409
        for hidden in ("PRIVATE", "¥200", "decided by", decided["decided_by"], *waiting["reasons"]):
            assert hidden not in page.content() + late.text
    assert shop.paid() == [("ORD-102", "250.00")]


def test_declining_and_withdrawing_work_in_chinese_with_no_script(shop, served, visit):
    page = visit(link(served), locale="zh-CN", java_script_enabled=False)
    for name in ("ORD-101", "下一步", "暂不退款", "ORD-102", "下一步", "确认退款 ¥299.00", "撤回申请"):
        if name == "下一步":
            page.get_by_label("破损").check()
        with page.expect_navigation():
            tap(page, name)
    assert "已撤回" in page.locator(".news").last.inner_text()
    assert shop.statuses() == ["withdrawn", "withdrawn"]


def test_repeated_stale_and_foreign_submissions_change_nothing(shop, served):
    url, other = link(served), link(served, "c2")
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda text: post(url, message=text), ["Hello there", "Please refund ORD-101"] * 2))
    assert [page.status_code for page in pages] == [200] * 4
    page = httpx.get(url)
    assert page.text.count('class="line customer"') == 2
    old = button(page, "confirm")
    new = button(post(url, message="Please refund ORD-101", turn=2), "confirm")
    post(other, message="Hello there")
    assert post(url, confirm=old).status_code == 409
    assert "Please confirm" in post(url, message="yes", turn=2).text  # that page had not shown this offer
    assert [post(other, **{name: new}).status_code for name in ("confirm", "decline", "withdraw")] == [404] * 3
    assert shop.statuses() == ["withdrawn", "awaiting_customer"]
    assert [post(url, message="yes", turn=4).text.count("We have refunded") for _ in range(2)] == [1, 1]
    assert shop.paid() == [("ORD-101", "99.00")]


def test_bad_links_a_failing_model_and_a_flood_are_answered_kindly(shop, model, browser):
    shop.set(REFUND_GRAPH_MODEL="locked", REFUND_GRAPH_CHAT_PER_MINUTE=3)
    served = Served(shop)
    url = link(served)
    with patch("time.time", return_value=time.time() - LINK_SECONDS - 60):
        expired = shop.desk().links.create("c1").url
    tampered = ".".join([link(served, "c2").rsplit(".", 2)[0], *url.rsplit(".", 2)[1:]])
    for bad in (expired, tampered):
        with browser.new_page(locale="en-US") as tab:
            assert tab.goto(bad).status == 404 and "ORD-" not in tab.content()
            expect(tab.locator("main")).to_contain_text("Ask the shop for a new one")
        assert post(bad, message="Hello there").status_code == 404

    page = post(url, message="Please refund ORD-101")
    assert "Your message is saved" in page.text and not re.search("OPENAI|401|recover|model", page.text)
    assert [post(url, message=text).status_code for text in (" ", "x" * 8001)] == [422, 422]
    page = post(link(served), message="Kept as a draft")
    assert (page.status_code, page.headers["retry-after"]) == (429, "60") and "Kept as a draft" in page.text
    assert post(link(served, "c2"), message="Hello there").status_code == 200
    assert url.rsplit("/", 1)[1] not in served.output


def test_a_request_from_one_link_is_confirmed_and_withdrawn_from_another(shop, served, visit):
    post(link(served), message="Please refund ORD-102")
    page = visit(link(served))
    expect(page.locator(".request")).to_contain_text("Gift box")
    tap(page, "Confirm refund of ¥299.00")
    tap(page, "Withdraw")
    expect(page.locator(".request")).to_have_count(0)
    assert shop.statuses() == ["withdrawn"]


def test_while_a_model_is_answering_messages_are_kept_and_withdraw_works(shop, model, visit):
    shop.json("run", "ORD-102", "--no-model")
    shop.set(REFUND_GRAPH_MODEL="competent@4")
    page = visit(link(Served(shop)))
    for message in ("hello", "anyone there"):
        page.get_by_role("textbox").fill(message)
        page.get_by_role("textbox").press("Enter")
    tap(page, "Withdraw")
    expect(page.locator(".request")).to_have_count(0)
    assert shop.statuses() == ["withdrawn"] and len(model.sizes) < 2
    expect(page.locator("#lines .shop:not(.typing)")).to_have_count(2, timeout=30_000)
