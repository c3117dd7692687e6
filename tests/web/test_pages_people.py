"""An owner lets colleagues in, and shuts them out, with no terminal."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.web import staff
from tests.web.staff import EVERY_WAY, PASSWORD, add_users, fits_the_screen, log_in, signed_in, speaking

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit


def posting(served, name):
    client, token = signed_in(served, name)
    return lambda do, who, **more: client.post("/people", data={"csrf": token, "do": do, "name": who, **more})


def secret_in(response):
    return response.text.partition('id="secret" value="')[2].partition('"')[0]


@EVERY_WAY
def test_a_lone_owner_invites_the_colleague_who_approves_their_request(store, served, visit, lang, options):
    add_users(store, owner="admin")
    say, thread = speaking(lang), store.desk().open("ORD-8842", by="owner").thread
    page = visit("owner", **options)
    page.goto(f"/cases/{thread}")
    page.get_by_role("link", name=say("Invite a colleague")).click()
    page.locator("#invite [name=name]").fill("lead")
    page.get_by_role("button", name=say("Invite"), exact=True).click()
    link, guest = page.locator("#secret").input_value(), visit(**options)
    assert fits_the_screen(page)
    guest.goto(link)
    guest.get_by_label(say("Password")).fill(PASSWORD)
    guest.keyboard.press("Enter")
    guest.locator(".act > form .pays").click()
    expect(guest.locator("main")).to_contain_text(say("Paid"))
    assert store.paid() == [("ORD-8842", "299.00")] and httpx.get(link).status_code == 404


def test_a_role_changes_at_once_in_sessions_and_lowers_tokens(store, served):
    add_users(store, owner="admin", lead="reviewer")
    (lead, _), api, change = signed_in(served, "lead"), served.client("reviewer", "lead"), posting(served, "owner")
    assert posting(served, "lead")("role", "lead", role="admin").status_code == 403
    change("role", "lead", role="agent")
    assert (lead.get("/payouts").status_code, api.get("/api/approvals").status_code) == (403, 403)
    change("role", "lead", role="admin")
    assert (lead.get("/people").status_code, api.get("/api/approvals").status_code) == (200, 403)
    assert change("role", "lead", role="boss").status_code == change("role", "lead").status_code == 422


def test_the_last_admin_stays_in_every_interface(store, served):
    add_users(store, owner="admin", lead="reviewer")
    change = posting(served, "owner")
    assert [change("remove", "Owner").status_code, change("role", "owner", role="agent").status_code] == [409, 409]
    assert "only admin" in store.fails("users", "remove", "owner") + store.fails(
        "users", "role", "owner", "--role", "agent"
    )
    store.json("users", "role", "lead", "--role", "admin")
    assert change("remove", "owner").status_code == 303 and [user["name"] for user in store.json("users", "list")] == [
        "lead"
    ]


def test_only_the_latest_link_works_and_a_reset_ends_the_old_sessions(store, served):
    add_users(store, owner="admin", lead="reviewer")
    change, (lead, _) = posting(served, "owner"), signed_in(served, "lead")
    assert change("invite", "LEAD", role="admin").status_code == 409
    links = [
        secret_in(change(do, who, role="agent")) for do, who in [("reset", "lead")] * 2 + [("invite", "clerk")] * 2
    ]
    assert [httpx.get(link).status_code for link in links] == [404, 200, 404, 200]
    change("uninvite", "clerk")
    with httpx.Client(base_url=served.url) as guest:
        form = {"csrf": staff.token_in(guest.get(links[1])), "username": "lead"}
        assert guest.post(links[1], data=form | {"password": "short"}).status_code == 422
        assert guest.post(links[1], data=form | {"password": "a new password"}).status_code == 303
    assert lead.get("/").status_code == 303 and log_in(lead, "lead").status_code == 403
    assert [httpx.get(link).status_code for link in links] == [404] * 4


def test_a_token_is_shown_once_and_revoked(store, served):
    add_users(store, owner="admin")
    change = posting(served, "owner")
    token = secret_in(change("token", "helpdesk", role="agent"))
    ask = lambda: httpx.get(f"{served.url}/api/cases", headers={"Authorization": f"Bearer {token}"}).status_code  # noqa: E731
    assert ask() == 200 and token not in signed_in(served, "owner")[0].get("/people").text
    assert change("token", "helpdesk", role="agent").status_code == 409
    change("revoke", "helpdesk")
    assert ask() == 401


@pytest.mark.parametrize("ending", [{"do": "remove"}, {"do": "role", "role": "reviewer"}])
def test_an_admins_links_end_with_their_role_and_those_of_others_stay(store, served, ending):
    add_users(store, owner="admin", deputy="admin")
    owner, deputy = posting(served, "owner"), posting(served, "deputy")
    made = [deputy("invite", "double", role="admin"), deputy("reset", "owner"), owner("invite", "clerk", role="agent")]
    owner(who="deputy", **ending)
    assert [httpx.get(secret_in(each)).status_code for each in made] == [404, 404, 200]


def test_a_token_never_outranks_the_person_it_is_named_for(store, served):
    api = served.client("admin", "clerk")
    add_users(store, owner="admin", clerk="agent")
    assert api.get("/api/approvals").status_code == 403
    assert posting(served, "owner")("token", "Owner", role="admin").status_code == 200
    assert "higher role" in store.fails("tokens", "create", "Clerk", "--role", "reviewer")


def test_a_reset_link_signs_in_someone_who_had_run_out_of_guesses(store, served):
    add_users(store, owner="admin", lead="reviewer")
    link = secret_in(posting(served, "owner")("reset", "lead"))
    with httpx.Client(base_url=served.url) as guest:
        form = {"csrf": staff.token_in(guest.get(link)), "username": "lead", "password": "a new password"}
        assert [guest.post("/login", data=form).status_code for _ in range(11)][-1] == 429
        assert guest.post(link, data=form).status_code == 303 and guest.get("/").status_code == 200
