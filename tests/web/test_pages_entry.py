import re

import httpx
import pytest
from playwright.sync_api import expect
from starlette.testclient import TestClient

from graph.admin.people import People
from graph.service.bulk import MAX_REFUNDS
from graph.web import server
from graph.web.pages.login import TRIES_PER_ADDRESS, TRIES_PER_NAME
from graph.web.pages.visits import local
from graph.web.site import Site
from tests.web import staff
from tests.web.staff import PASSWORD, add_users, log_in, request_refund, signed_in, token_in

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit


@pytest.mark.empty_store
def test_first_start_then_signing_out_and_in_until_the_session_is_revoked(store, served, visit):
    link, page = re.search(r"\S+/setup/\S+", served.output)[0], visit()
    page.goto(link)
    page.fill("[name=username]", "policy")
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_role("alert")).to_contain_text("is not policy")
    page.fill("[name=username]", "lead")
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert page.goto(link).status == 404

    (session,) = [cookie for cookie in page.context.cookies() if cookie["name"] == "refund_graph_session"]
    assert (session["httpOnly"], session["sameSite"], session["secure"]) == (True, "Lax", False)
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("/login")
    books = store.app().books
    assert People(books).holder("session", session["value"]) is None

    page.goto("/overview")
    expect(page.locator(".sandbox")).to_be_visible()
    page.get_by_role("link", name="中文").click()
    page.get_by_label("用户名").fill("LEAD")
    page.get_by_label("密码").fill(PASSWORD)
    page.get_by_role("button", name="登录").click()
    expect(page.locator("h1")).to_have_text("概览")

    page.goto("/")
    People(books).set_password("lead", "another password")
    expect(page.locator("#toast")).to_contain_text("登录已失效", timeout=15_000)
    page.reload()
    expect(page).to_have_url("/login")


@pytest.mark.slow
def test_forms_roles_and_logins_are_guarded(store, served):
    add_users(store, lead="reviewer", helper="agent")
    refund = request_refund(served.client("agent"), "ORD-8842")
    (lead, token), (helper, helper_token) = signed_in(served, "lead"), signed_in(served, "helper")
    guest, decision = httpx.Client(base_url=served.url), f"/refunds/{refund['id']}/decision"
    approval = {"verdict": "approve", "csrf": token, "version": refund["version"], "amount_minor": 29900}
    elsewhere = {"Origin": "https://elsewhere.example"}

    for path in (
        "/",
        "/search",
        "/new",
        "/payouts",
        "/overview",
        "/import",
        "/returns",
        "/conversations",
        f"/cases/{refund['thread']}",
    ):
        assert guest.get(path).headers["location"].startswith("/login")
    assert guest.post(decision, data=approval).headers["location"] == "/login"
    assert guest.post("/import", files={"file": b"order_id,total"}).headers["location"] == "/login"
    credentials = {"username": "lead", "password": PASSWORD}
    assert guest.post("/login", data=credentials).status_code == 403
    with_token = {**credentials, "csrf": token_in(guest.get("/login"))}
    assert guest.post("/login", data=with_token, headers=elsewhere).status_code == 403
    assert guest.post(re.search(r"/setup/\S+", served.output)[0], data=credentials).status_code == 403

    for wrong in ("", helper_token, "令牌"):
        assert lead.post(decision, data={**approval, "csrf": wrong}).status_code == 403
    for headers in (elsewhere, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert lead.post(decision, data=approval, headers=headers).status_code == 403
    for verdict in ("lower", "reject", "maybe"):
        assert lead.post(decision, data={**approval, "verdict": verdict}).status_code == 422
    assert lead.post(decision, data={**approval, "version": ""}).status_code == 422
    for count in (0, MAX_REFUNDS + 1):
        selection = ",".join([f"{refund['id']}.0.29900.", *(f"rf_{n}.0.1." for n in range(MAX_REFUNDS))][:count])
        assert lead.post("/inbox/decisions", data={**approval, "refunds": selection}).status_code == 422

    assert helper.get("/").headers["location"] == "/search"
    assert "/decision" not in helper.get(f"/cases/{refund['thread']}").text
    settling = [
        f"/refunds/{refund['id']}/{act}" for act in ("paid", "unpaid", "send", "receipt", "tracking", "question")
    ]
    for path in (decision, "/inbox/decisions", *settling, "/import"):
        assert helper.post(path, data={**approval, "csrf": helper_token}).status_code == 403
    assert [helper.get(path).status_code for path in ("/payouts", "/overview", "/inbox/changes", "/returns")] == [
        403
    ] * 4
    assert lead.get("/import").status_code == 403
    assert store.statuses() == ["awaiting_approval"]

    odd = {"/cases/%00": 404, "/nowhere": 404, "/new?order=%00x": 404, "/language/fr": 303, "/search?q=%00%25": 200}
    odd |= {"/?after=%00&done=%00": 200, "/inbox/changes?shown=%00,.,x": 200, "/overview?currency=%00": 200}
    odd |= {"/returns?q=%00&after=%00": 200, "/conversations?after=1.5~%00&answered_after=x": 200, "/photos/%00": 404}
    assert {path: lead.get(path).status_code for path in odd} == odd

    assert {log_in(guest, "helper", "a guess").status_code for _ in range(TRIES_PER_NAME)} == {403}
    refused = log_in(guest, " HELPER")
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "300")
    assert log_in(guest, "lead", next="//elsewhere.example").headers["location"] == "/"
    guest.cookies.clear()
    for _ in range(TRIES_PER_ADDRESS):
        log_in(guest, "helper")
    assert log_in(guest, "lead").status_code == 429


def test_cookies_are_secure_behind_https(store):
    add_users(store, lead="admin")
    client = TestClient(server.create(Site(store.desk(), "https://testserver")), "https://testserver")
    client.follow_redirects = False
    assert "; Secure" in log_in(client, "lead").headers["set-cookie"]


@pytest.mark.parametrize("target", ["//a.example", "/\\a.example", "/\t/a.example", "https://a.example", "", "/\n"])
def test_a_redirect_stays_on_this_site(target):
    assert local(target) == "/"
