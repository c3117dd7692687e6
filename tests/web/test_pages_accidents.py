"""No typed text, double tap or shifting layout moves money."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.web import staff
from tests.web.staff import PHONE, POLLED, card, waiting

pytestmark = pytest.mark.xdist_group("pages")
visit = staff.visit
# Read as shortcuts, each of these approves something.
SENTENCES = ["this is a duplicate\n", "just a camera\n", "jammed, ja\n", "Already paid\t\n", "xA\t \n", "l5\n"]


@pytest.fixture
def slow_gateway(store):
    store.set(REFUND_GRAPH_SANDBOX_DELAY=1)


def posts_of(page):
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    return posts


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@contextmanager
def in_one_instant(page):
    """Stops the page's timers and animations, so that two taps are a double tap however slow the machine is."""
    tools = page.context.new_cdp_session(page)
    tools.send("Animation.setPlaybackRate", {"playbackRate": 0})
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 5)
    yield
    page.clock.resume()
    tools.send("Animation.setPlaybackRate", {"playbackRate": 1})


def phone(visit):
    page = visit("lead", **PHONE)
    page.clock.install()
    page.reload()
    return page


def bring_under(page, button, y):
    """Scrolls until the button is at this height on the screen, and waits until it takes taps."""
    button.click(trial=True)
    page.evaluate("by => scrollBy(0, by)", centre(button)[1] - y)
    assert abs(centre(button)[1] - y) < 2


def test_a_reason_typed_at_once_after_an_approval_approves_nothing_more(store, slow_gateway, served, visit):
    _, refunds = waiting(store, served, 3)
    page = visit("lead")
    page.keyboard.type("ja\nrthis is a")
    expect(card(page, refunds[0]).locator(".outcome")).to_contain_text("Paid", **POLLED)
    page.keyboard.type(" duplicate\n")
    expect(card(page, refunds[1]).locator(".outcome")).to_contain_text("Rejected")

    page.keyboard.type("a\nr")  # the last card, so there is no form to open
    expect(page.locator("#paused")).to_be_visible()
    expect(card(page, refunds[2]).locator(".outcome")).to_contain_text("Paid", **POLLED)
    assert store.paid() == [("A-1", "301.00"), ("A-3", "303.00")]
    assert store.json("refunds", "list")[1]["decision_note"] == "this is a duplicate"


def test_words_without_a_field_are_never_shortcuts(store, served, visit):
    api, (first, second, _) = waiting(store, served, 3)
    page = visit("lead")
    posts, keys = posts_of(page), page.keyboard
    keys.press("j")
    api.post(f"/api/refunds/{first['id']}/decision", json={"approve": False})
    expect(card(page, first)).to_contain_text("Rejected", **POLLED)
    for sentence in (*SENTENCES, "ja\n"):
        card(page, first).focus()
        keys.type("r")
        for key in sentence:
            keys.press({"\t": "Tab", "\n": "Enter"}.get(key, key))
        expect(page.locator("#paused")).to_be_visible()
        keys.press("Escape")

    for sentence in ("a duplicate\n", "a \n", "a camera\n", "jammed ja\n", "not a\n"):
        card(page, second).focus()
        keys.type(sentence)
        keys.press("Escape")

    tools = page.context.new_cdp_session(page)
    card(page, second).focus()
    tools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Process", "windowsVirtualKeyCode": 229})
    keys.type("a\n")
    keys.press("Escape")
    keys.type("l5")
    tools.send(
        "Input.dispatchKeyEvent", {"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 229}
    )
    expect(card(page, second).get_by_label("New amount")).to_be_focused()

    page.goto(f"/cases/{second['thread']}")
    page.locator(".approve").focus()
    keys.type("is a duplicate\n")
    page.locator(".approve").focus()
    keys.press("Enter")
    keys.press("Escape")
    page.get_by_text("Lower…").click()
    page.locator(".approve").press("Enter")
    page.reload()
    assert (posts, store.paid()) == ([], [])


def test_keys_meant_for_a_card_do_not_reach_what_it_has_become(store, served, visit):
    store.policy('[limits.CNY]\nautomatic_below = "200"\ntwo_approvers_from = "50"')
    _, (refund,) = waiting(store, served, 1)
    page = visit("lead")
    posts = posts_of(page)
    page.keyboard.press("j")
    lowered = {"approve": True, "amount": "100"}
    served.client("reviewer", "rival").post(f"/api/refunds/{refund['id']}/decision", json=lowered).raise_for_status()
    expect(card(page, refund)).to_contain_text("Lowered from", **POLLED)
    page.keyboard.type("a\n")
    page.keyboard.press("Escape")
    assert posts == []
    page.keyboard.type("a\n")
    expect(page.locator("#toast")).to_contain_text("Refund executed")
    assert store.paid() == [("A-1", "100.00")]


@pytest.mark.parametrize("label", ["Reject all", "Cancel", "Cancel the selection"])
def test_the_second_tap_of_two_does_not_reach_the_button_underneath(store, served, visit, label):
    _, refunds = waiting(store, served, 6)
    page = phone(visit)
    card(page, refunds[0]).locator(".pick").check()
    if label == "Cancel the selection":
        x, y = centre(page.locator("#bulk").get_by_role("button", name="Cancel"))
        bring_under(page, card(page, refunds[3]).locator(".approve"), y)
    else:
        page.get_by_role("button", name="Reject selected").tap()
        x, y = centre(page.locator("#bulk-reject").get_by_role("button", name=label))
        page.keyboard.press("Escape")
        bring_under(page, card(page, refunds[3]).locator(".approve"), y)
        page.get_by_role("button", name="Reject selected").tap()
        page.locator("#bulk-reject").get_by_label("Reason").fill("No")
    posts = posts_of(page)
    with in_one_instant(page):
        for _ in range(3):
            page.touchscreen.tap(x, y)
    assert abs(centre(card(page, refunds[3]).locator(".approve"))[1] - y) < 2

    card(page, refunds[5]).locator(".approve").tap()
    expect(card(page, refunds[5]).locator(".outcome")).to_contain_text("Paid")
    assert not any(refunds[3]["id"] in url for url in posts)
    assert store.paid() == [("A-6", "306.00")]


def test_a_tap_does_not_reach_a_button_that_has_just_moved_under_it(store, served, visit):
    api, refunds = waiting(store, served, 5)
    page = phone(visit)
    target = card(page, refunds[2]).locator(".approve")
    bring_under(page, target, 400)
    with in_one_instant(page):
        api.post(f"/api/cases/{refunds[2]['thread']}/messages", json={"message": "Make it store credit please"})
        page.clock.run_for(3000)
        expect(card(page, refunds[2])).to_contain_text("store credit", **POLLED)
        page.locator("#inbox").evaluate("list => new Promise((done) => new ResizeObserver(done).observe(list))")
        below = card(page, refunds[3]).locator(".approve")
        below.scroll_into_view_if_needed()
        page.touchscreen.tap(*centre(below))
    card(page, refunds[4]).locator(".approve").tap()
    expect(card(page, refunds[4]).locator(".outcome")).to_contain_text("Paid")
    assert store.paid() == [("A-5", "305.00")]


def test_without_scripts_a_second_tap_does_not_approve_the_card_that_moved_up(store, served, visit):
    _, (first, second) = waiting(store, served, 2)
    page = visit("lead", java_script_enabled=False, **PHONE)
    card(page, first).locator(".approve").tap(trial=True)
    tools = page.context.new_cdp_session(page)
    tools.send("Animation.enable")
    tools.send("Animation.setPlaybackRate", {"playbackRate": 0})
    with page.expect_navigation():
        page.touchscreen.tap(*centre(card(page, first).locator(".approve")))
    posts = posts_of(page)
    page.touchscreen.tap(*centre(card(page, second).locator(".approve")))
    page.goto("/search")
    assert (posts, store.paid()) == ([], [("A-1", "301.00")])
