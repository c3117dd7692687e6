"""A member of staff at a browser, or at a plain HTTP client."""

import io
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from PIL import Image

from graph.admin.people import People
from graph.domain.text import Text

PASSWORD = "correct horse battery"
POLLED = {"timeout": 15_000}
PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}
MARKUP = """"'></textarea><img src=x id=injected>{{7*7}}"""
ADDRESS = "1 Depot Road"
RETURNS = f'[returns]\naddress = "{ADDRESS}"\n'
EVERY_WAY = pytest.mark.parametrize(
    ("lang", "options"),
    [
        pytest.param("en", {}, id="english-desktop"),
        pytest.param("zh", {**PHONE, "locale": "zh-CN"}, id="chinese-phone"),
        pytest.param("en", {**PHONE, "java_script_enabled": False}, id="english-phone-no-scripts"),
        pytest.param("zh", {"locale": "zh-CN", "java_script_enabled": False}, id="chinese-desktop-no-scripts"),
    ],
)


def speaking(lang):
    """Turns an English label into the one that a page in this language shows."""
    return lambda template, **params: Text(template, **params).say(lang)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def picture(colour):
    saved = io.BytesIO()
    Image.new("RGB", (800, 600), colour).save(saved, "PNG")
    return saved.getvalue()


def add_users(store, **roles):
    books = store.app().books
    for name, role in roles.items():
        People(books).add_user(name, role, PASSWORD)


def load_orders(store, count, gateway="sandbox"):
    """A-1 for 301, A-2 for 302 and so on: each too large to be automatic."""
    rows = [f"A-{n},c-{n % 2},CNY,{300 + n},delivered,MUG,Mug,2,{150 + n / 2}" for n in range(1, count + 1)]
    store.load("\n".join(["order_id,customer,currency,total,status,sku,item,quantity,unit_price", *rows]), gateway)


def request_refund(api, order_id, message="The parcel arrived broken, please refund."):
    (refund,) = api.post("/api/cases", json={"order_id": order_id, "message": message}).json()["refunds"]
    return refund


def customer_asks(desk, number, reason_code):
    """The customer of A-`number` asks for all of it, and confirms."""
    case = desk.open(f"A-{number}", customer=f"c-{number % 2}", reason_code=reason_code)
    (refund,) = desk.confirm(case.thread, True).refunds
    return {"id": refund.id, "thread": case.thread}


def said_by_staff(desk, thread):
    return [message.text for message in desk.conversations.messages(thread)[0] if message.author == "staff"]


def waiting(store, served, count):
    """`lead` is a reviewer, and A-1 to A-`count` wait for approval. One more order has no request."""
    add_users(store, lead="reviewer")
    load_orders(store, count + 1)
    api = served.client("reviewer", "shop")
    return api, [request_refund(api, f"A-{n}") for n in range(1, count + 1)]


def card(page, refund):
    return page.locator(f"#{refund['id']}")


def form_of(button):
    """The address and fields that pressing it would send."""
    return button.evaluate("({ form }) => [form.action, Object.fromEntries(new FormData(form))]")


def sent_twice(button):
    """The page that each of two presses ends on, when the second is sent before the first is answered."""
    url, fields = form_of(button)
    cookies = {cookie["name"]: cookie["value"] for cookie in button.page.context.cookies()}
    cookies["lang"] = button.page.locator("html").get_attribute("lang")

    def press(_):
        return httpx.post(url, data=fields, cookies=cookies, follow_redirects=True, timeout=60).raise_for_status().text

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(press, range(2)))


def upload(page, text, name="orders.csv"):
    page.set_input_files("[name=file]", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})
    with page.expect_navigation():
        page.get_by_role("button", name="Import").click()


def token_in(response):
    return re.search(r'name="csrf" value="(\w+)"', response.text)[1]


def log_in(client, name, password=PASSWORD, **more):
    form = {"csrf": token_in(client.get("/login")), "username": name, "password": password, **more}
    return client.post("/login", data=form)


def signed_in(served, name):
    """A client with a session, and the token for its forms."""
    client = httpx.Client(base_url=served.url, timeout=60)
    assert log_in(client, name).status_code == 303
    return client, token_in(client.get("/search"))


@pytest.fixture
def visit(browser, served):
    """Opens a browser of its own for each call, and fails the test if a script or the content policy complained."""
    contexts, complaints = [], []

    def hear(message):
        # Chromium reports every 4xx, and the tests provoke those on purpose.
        if message.type == "error" and "status of 4" not in message.text:
            complaints.append(message.text)

    def visit(name=None, **options):
        contexts.append(browser.new_context(base_url=served.url, **{"locale": "en-US", **options}))
        page = contexts[-1].new_page()
        page.on("console", hear)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        if name:
            page.goto("/login")
            page.fill("[name=username]", name)
            page.fill("[name=password]", PASSWORD)
            with page.expect_navigation():
                page.keyboard.press("Enter")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert complaints == []
