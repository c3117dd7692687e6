"""The policy and the terms, changed in the browser."""

import pytest
from playwright.sync_api import expect

from graph.testing import ScriptedModel
from tests.tool_calls import create_refund_call
from tests.web import staff
from tests.web.staff import EVERY_WAY, MARKUP, add_users, fits_the_screen, form_of, signed_in, speaking

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit
COMMENTED = '# Agreed with finance.\nwindow_days = 20  # not 30\n\n[limits.CNY]\nautomatic_below = "200"\n'


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).last.click()


@EVERY_WAY
def test_a_change_is_previewed_saved_with_its_author_and_keeps_the_files_comments(store, served, visit, lang, options):
    add_users(store, owner="admin")
    store.policy(COMMENTED)
    store.json("run", "ORD-001")
    page, say = visit("owner", **options), speaking(lang)
    page.goto("/policy")
    page.fill("[name=automatic_below-0]", "50")
    page.fill("[name=currency-1]", "usd")
    page.fill("[name=automatic_below-1]", "30")
    page.get_by_label(say("Return address")).fill(f"Dock 1\n{MARKUP}")
    with page.expect_navigation():
        page.press("[name=window_days]", "Enter")
    expect(page.locator("#preview tr", has_text=say("Sent to a reviewer")).locator(".number")).to_have_text(["0", "1"])
    assert fits_the_screen(page) and len(store.json("policy", "history")) == 1
    press(page, say("Save"))
    expect(page.locator("#history > div").first).to_contain_text("owner")
    expect(page.locator("#history > div").first).to_contain_text("200.00 → 50.00")
    shown, saved = store.json("policy", "show"), (store.home / "policy.toml").read_text()
    assert (shown["limits"]["USD"]["daily_budget"], shown["returns"]["address"]) == ("1500.00", f"Dock 1\n{MARKUP}")
    assert "# Agreed with finance." in saved and "20  # not 30" in saved and not page.locator("#injected").count()
    assert [(each["actor"], each["via"]) for each in store.json("policy", "history")][:-1] == [("owner", "web")]
    assert "automatic_below" not in page.locator("main").inner_text()


def test_the_stop_switch_works_at_once_even_with_a_broken_file_and_an_older_form_cannot_undo_it(store, served, visit):
    add_users(store, owner="admin")
    store.policy(COMMENTED)
    page, older = visit("owner"), visit("owner")
    older.goto("/policy")
    store.policy("window_days = [")
    page.goto("/policy")
    expect(page.get_by_role("alert")).to_contain_text("has a mistake")
    press(page, "Stop automatic refunds")
    assert store.json("run", "ORD-001")["status"] == "awaiting_approval"
    older.fill("[name=window_days]", "5")
    press(older, "Save")
    expect(older.get_by_role("alert")).to_contain_text("Someone changed the policy")
    shown = store.json("policy", "show")
    assert (shown["automatic"], shown["window_days"]) == (False, 20)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"window_days": ""}, "days old: must be a whole number"),
        ({"daily_budget-0": "lots"}, "Most in a day (CNY)"),
        ({"automatic_below-0": ""}, "the amount below which"),
        ({"currency-1": "cny", "automatic_below-1": "9"}, "one row"),
        ({"currency-1": "", "automatic_below-1": "9"}, "not a currency"),
        ({"never_automatic_skus": None}, "incomplete"),
    ],
)
def test_a_mistake_is_named_in_the_forms_words_and_saves_nothing(store, served, visit, changes, said):
    add_users(store, owner="admin")
    page, (client, token) = visit("owner"), signed_in(served, "owner")
    page.goto("/policy")
    _, fields = form_of(page.get_by_role("button", name="Save"))
    sent = {
        name: value for name, value in (fields | {"csrf": token, "do": "save"} | changes).items() if value is not None
    }
    answer = client.post("/policy", data=sent)
    assert answer.status_code == 422 and said in answer.text and store.json("policy", "history") == []


def test_saving_an_untouched_form_changes_no_rule_and_emptying_the_limits_leaves_none(store, served, visit):
    add_users(store, owner="admin")
    before, page = store.json("policy", "show"), visit("owner")
    page.goto("/policy")
    press(page, "Save")
    assert store.json("policy", "show") == before
    for box in page.locator(".limits input").all():
        box.fill("")
    press(page, "Save")
    assert store.json("policy", "show")["limits"] == {}


def test_saved_terms_are_quoted_on_every_machine_and_a_stale_form_is_refused(store, served, visit):
    add_users(store, owner="admin", lead="reviewer")
    page, older = visit("owner"), visit("owner")
    for each, days in ((older, 9), (page, 3)):
        each.goto("/terms")
        each.fill("[name=terms]", f"Shipping takes {days} days.\n\n{MARKUP}")
    press(page, "Save")
    press(older, "Save")
    expect(older.get_by_role("alert")).to_contain_text("Someone changed the terms")
    expect(page.locator("#history")).to_contain_text("owner")
    if store.cluster:
        store.set(REFUND_GRAPH_HOME=store.folder / "another machine")
    assert "Shipping takes 3 days." in store.json("run", "--message", "How long does shipping take?")["reply"]
    assert [signed_in(served, "lead")[0].get(path).status_code for path in ("/terms", "/policy", "/people")] == [
        403
    ] * 3


def test_a_listed_name_with_a_comma_stays_whole_and_a_pasted_list_counts_each_of_its_own(store, served, visit):
    add_users(store, owner="admin")
    store.policy('never_automatic_skus = ["tv,55"]')
    page = visit("owner")
    page.goto("/policy")
    page.fill("[name=never_automatic_customers]", "c1, c2")
    press(page, "Save")
    shown = store.json("policy", "show")
    assert (shown["never_automatic_skus"], shown["never_automatic_customers"]) == (["tv,55"], ["c1", "c1, c2", "c2"])


@pytest.mark.parametrize(
    "layout",
    [
        '[limits.CNY]\nautomatic_below = "200"\n[returns]\ndays = 7\n[limits.EUR]\nautomatic_below = "9"\n',
        'limits.CNY.automatic_below = "200"\nreturns.days = 7\n',
        'limits = {CNY = {automatic_below = "200"}}\nreturns = {days = 7}\n',
    ],
)
def test_a_change_is_saved_whole_in_any_layout_and_the_file_stays_private(store, layout):
    store.policy(layout)
    (file := store.home / "policy.toml").chmod(0o600)
    limits = {"CNY": {"automatic_below": "100"}, "USD": {"automatic_below": "30", "two_approvers_from": "500"}}
    store.desk().policy.change({"window_days": 5, "returns": {"address": "Dock 1"}, "limits": limits})
    shown = store.json("policy", "show")
    assert {code: each["automatic_below"] for code, each in shown["limits"].items()} == {
        "CNY": "100.00",
        "USD": "30.00",
    }
    assert (shown["limits"]["USD"]["two_approvers_from"], shown["window_days"]) == ("500.00", 5)
    assert (shown["returns"]["days"], shown["returns"]["address"], file.stat().st_mode & 0o777) == (7, "Dock 1", 0o600)


def test_a_models_approval_rate_is_shown_beside_the_trusted_models(store, served, visit):
    add_users(store, owner="admin")
    model = ScriptedModel(model_name=MARKUP)
    desk = store.desk(model=model)
    for order_id, amount in (("ORD-001", None), ("ORD-8842", "5")):
        model.calls = [create_refund_call(order_id, "damaged")]
        desk.decide(desk.open(order_id, "no good at all").refunds[0].id, approve=True, amount=amount)
    page = visit("owner")
    page.goto("/policy")
    expect(page.locator("#models td")).to_have_text([MARKUP, "2", "1 (50%)"])
    page.get_by_label("Trusted models").fill("gpt-6-luna")
    press(page, "Save")
    assert store.json("policy", "show")["trusted_models"] == ["gpt-6-luna"] and not page.locator("#injected").count()
