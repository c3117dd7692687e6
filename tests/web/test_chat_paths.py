"""Each path from the customer's first tap to the ledger's last line: on a phone, with a slow gateway and no model."""

import io
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect
from sqlalchemy import Engine, event

from graph.domain.case import MAX_PHOTO_BYTES, MAX_PHOTOS, Ask
from graph.domain.text import Text
from graph.queries.customer_chat import MAX_SHOWN
from graph.web.chat.uploads import MAX_UPLOAD_BYTES
from tests.web.served import InProcessServer, Served
from tests.web.test_chat import MARKUP, button, link, post

pytestmark = pytest.mark.xdist_group("chat")

ORDERS = """order_id,customer,currency,total,status,sku,item,quantity,unit_price
ORD-1,c1,CNY,270,delivered,M,Mug,1,60
ORD-1,c1,CNY,270,delivered,S,Socks,3,20
ORD-1,c1,CNY,270,delivered,T,Teapot,1,150
ORD-2,c1,CNY,80,delivered,H,Hat,1,80
ORD-9,c2,CNY,55,delivered,K,Kettle,1,55
"""
ADDRESS = "Returns desk\n12 Harbour Road\nXiamen 361000"
POLICY = f'''[returns]
address = """{ADDRESS}"""
[limits.CNY]
automatic_below = "200"
photo_from = "100"
'''
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
everywhere = pytest.mark.parametrize(
    ("lang", "script"), [("en", True), ("zh", True), ("en", False), ("zh", False)], ids=str
)
both_ways = pytest.mark.parametrize(("lang", "script"), [("zh", True), ("en", False)], ids=str)


class Customer:
    """Names things in English, and finds them in the page's language."""

    def __init__(self, page, lang, script):
        self.page, self.lang, self.script, self.taps = page, lang, script, 0

    def words(self, english):
        return Text(english).say(self.lang)

    def tap(self, name, role="button"):
        self.taps += 1
        self.page.get_by_role(role, name=self.words(name)).tap()

    def hammer(self, name):
        """Taps again while the first is still being answered."""
        self.taps += 1
        target = self.page.get_by_role("button", name=self.words(name))
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        for _ in range(2):
            self.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def pick(self, order, item, reason):
        self.tap(order)
        if item:
            self.tap(item, "checkbox")
        self.tap(reason, "radio")

    def write(self, message):
        if self.page.locator("#composer").is_hidden():
            self.tap("Write a message or add details", "link")
        self.page.locator("#composer textarea").fill(message)
        self.tap("Send")
        self.sees("#lines", message)
        expect(self.page.locator("body.sending")).to_have_count(0)

    def sees(self, where, text):
        expect(self.page.locator(where)).to_contain_text(text, timeout=30_000)
        assert self.page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")

    def hears(self, where, text):
        """News from elsewhere."""
        if not self.script:
            self.page.reload()
        self.sees(where, text)

    @property
    def reloads(self):
        return not self.script and self.page.locator("meta[http-equiv=refresh]").count() == 1


@pytest.fixture
def shop(store, model):
    store.load(ORDERS)
    store.policy(POLICY)
    store.set(REFUND_GRAPH_MODEL="locked", REFUND_GRAPH_SANDBOX_DELAY=1)
    return store


@pytest.fixture
def arrive(browser):
    contexts, errors = [], []

    def arrive(url, lang="en", script=True):
        contexts.append(browser.new_context(locale=lang, java_script_enabled=script, **PHONE))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.goto(url)
        return Customer(page, lang, script)

    yield arrive
    for context in contexts:
        context.close()
    assert errors == []


def picture(shade=0):
    saved = io.BytesIO()
    Image.new("RGB", (64, 48), (200, 20 * shade, 60)).save(saved, "PNG")
    return saved.getvalue()


def choose_file(customer, data):
    customer.page.locator("[type=file]").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": data})


def upload(url, files=(), order="ORD-1", lang="en", **form):
    photos = [("photos", ("a.png", data)) for data in files]
    address = f"{url}/upload?order={order}&lang={lang}"
    return httpx.post(address, data=form, files=photos or None, follow_redirects=True, timeout=60)


@everywhere
def test_one_item_of_a_larger_order_takes_five_taps(shop, served, arrive, lang, script):
    customer = arrive(link(served), lang, script)
    customer.pick("ORD-1", "Mug", "Damaged or faulty")
    customer.tap("Continue")
    for text in ("Mug", "¥60.00", customer.words("Damaged or faulty")):
        customer.sees(".offer", text)
    assert shop.paid() == [] and all(customer.page.locator(".line").all_inner_texts())
    customer.hammer("Confirm refund of")
    customer.sees(".paid", "¥60.00")
    assert (customer.taps, shop.paid(), shop.statuses()) == (5, [("ORD-1", "60.00")], ["succeeded"])


@both_ways
def test_a_damaged_item_is_paid_after_its_photo_is_reviewed(shop, served, arrive, lang, script):
    customer = arrive(link(served), lang, script)
    customer.pick("ORD-1", "Teapot", "Damaged or faulty")
    customer.page.locator("[name=note]").fill(MARKUP if lang == "en" else f"壶嘴到货的时候就已经断掉了{MARKUP}")
    choose_file(customer, b"not a picture")
    customer.tap("Continue")
    customer.sees("#notice", customer.words("That file is not a JPEG, PNG, WebP or HEIC photo, or it is damaged."))
    assert shop.statuses() == [] and customer.page.locator("input:checked").count() == 2
    customer.page.locator("[type=file]").set_input_files([])
    customer.tap("Continue")
    customer.sees("#lines .customer", MARKUP)
    customer.tap("Confirm refund of")
    customer.sees(".wanting", customer.words("Please add a photo of the goods, which the reviewer needs."))
    assert not customer.reloads
    choose_file(customer, picture())
    customer.tap("Upload")
    expect(customer.page.locator(".photos img")).to_have_js_property("naturalWidth", 64)
    (waiting,) = shop.json("pending")
    assert (waiting["photos"], waiting["reason_code"]) == (1, "damaged")
    shop.json("resume", waiting["thread"], "--approve", "--amount", "120", "--message", "The lid is fine")
    customer.hears(".paid", "¥120.00")
    customer.sees(".staff", "The lid is fine")
    assert customer.page.content().count("The lid is fine") == 1
    assert shop.paid() == [("ORD-1", "120.00")]


@both_ways
def test_unwanted_goods_are_paid_for_once_they_are_back(shop, served, arrive, lang, script):
    customer = arrive(link(served), lang, script)
    customer.pick("ORD-1", "Socks", "No longer wanted, or does not fit")
    customer.page.get_by_role("combobox").select_option("2")
    customer.tap("Continue")
    expect(customer.page.locator(".offer .hint")).to_be_visible()
    assert "Harbour" not in customer.page.content()
    customer.tap("Confirm refund of")
    assert customer.page.locator("address").inner_text() == ADDRESS and not customer.reloads
    (refund,) = shop.json("refunds", "list")
    customer.sees(".return", refund["return_by"][:10])

    field = customer.page.locator("[name=tracking]")
    field.fill("SF12")
    if script:  # news changes this very card, and puts another before it
        upload(link(served), order="ORD-2", everything=1, reason="other")
        shop.desk().photos.add(refund["thread"], picture())
        shop.json("reply", refund["thread"], "Any courier will do", "--close")
        customer.sees(".staff", "Any courier will do")
        expect(field).to_be_focused()
    customer.tap("Save")
    customer.sees("#notice", "40")
    expect(field).to_have_value("SF12")
    field.fill("sf 1234 5678")
    customer.tap("Save")
    customer.sees(".return", "SF12345678")
    assert shop.paid() == [] and customer.page.locator("#lines").inner_text().count("Harbour") == 1
    shop.json("returns", "received", refund["id"])
    customer.hears(".paid", "¥40.00")
    assert shop.paid() == [("ORD-1", "40.00")]


@both_ways
def test_a_person_answers_and_gives_the_conversation_back(shop, served, arrive, lang, script):
    customer = arrive(link(served), lang, script)
    customer.tap("Talk to a person")
    expect(customer.page.locator("#with-staff")).to_be_visible()
    person = customer.page.get_by_role("button", name=customer.words("Talk to a person"))
    expect(person).to_have_count(0)
    assert script or (customer.reloads and customer.page.locator("#composer").is_hidden())
    customer.write("ORD-2 ???")
    (case,) = shop.json("cases", "list")
    shop.desk().conversations.reply(case["thread"], MARKUP, by="Mallory")
    customer.hears(".staff", MARKUP)
    assert customer.page.locator(".typing, main b").count() == 0 and "Mallory" not in customer.page.content()
    shop.json("reply", case["thread"], "Please tap the order", "--close")
    customer.hears("#lines > :last-child", "Please tap the order")
    expect(person).to_be_visible()
    assert arrive(link(served), lang, script).page.locator(".staff").count() == 2
    assert arrive(link(served, "c2"), lang, script).page.locator(".staff").count() == 0
    customer.pick("ORD-2", None, "Damaged or faulty")
    customer.tap("Continue")
    customer.tap("Confirm refund of")
    customer.sees(".paid", "¥80.00")
    assert shop.paid() == [("ORD-2", "80.00")]


@both_ways
def test_an_offer_is_changed_and_confirmed_from_another_link(shop, served, arrive, lang, script):
    upload(link(served), [picture()], item=2, reason="wrong_item", **{"quantity-2": 2})
    customer = arrive(link(served), lang, script)
    expect(customer.page.locator(".photos img")).to_have_js_property("naturalWidth", 64)
    customer.page.locator(".offer a.button").tap()
    expect(customer.page.get_by_role("combobox")).to_have_value("2")
    assert [box.get_attribute("value") for box in customer.page.locator("input:checked").all()] == ["2", "wrong_item"]
    customer.page.get_by_role("combobox").select_option("3")
    customer.tap("Continue")
    customer.tap("Confirm refund of")
    customer.sees(".paid", "¥60.00")
    assert (shop.paid(), shop.statuses()) == ([("ORD-1", "60.00")], ["withdrawn", "succeeded"])


def test_a_message_that_the_model_failed_holds_up_no_guided_request(shop, served, arrive):
    customer = arrive(link(served))
    customer.write("my parcel looks odd somehow")
    customer.sees(".news", "You can still tap an order")
    customer.pick("ORD-1", "Mug", "Damaged or faulty")
    customer.tap("Continue")
    customer.tap("Confirm refund of")
    customer.sees(".paid", "¥60.00")
    assert shop.paid() == [("ORD-1", "60.00")]


@pytest.mark.parametrize("words", ["It arrived broken, refund please", "ORD-1: the item arrived broken, refund please"])
def test_typed_words_fill_in_the_steps(store, arrive, words):
    store.load(ORDERS)
    customer = arrive(link(Served(store)))
    customer.write(words)
    customer.page.locator("#asked").get_by_role("button", name="ORD-1").tap()
    expect(customer.page.get_by_label("Damaged or faulty")).to_be_checked()
    customer.tap("Everything", "checkbox")
    customer.tap("Mug", "checkbox")
    customer.tap("Continue")
    customer.sees(".offer .amount", "¥60.00")


def test_bad_choices_record_nothing_and_an_exchange_is_never_paid(shop, served):
    url = link(served)
    for form in [{}, {"item": 9}, {"item": "x"}, {"item": 2, "quantity-2": 4}, {"item": 1, "everything": 1}]:
        page = upload(url, reason="damaged", note="Kept note", **form)
        assert page.status_code == 422 and "Kept note" in page.text
    assert "Choose a reason" in upload(url, item=1, reason="bored").text
    assert upload(url, order="ORD-9", everything=1, reason="damaged").status_code == 404
    assert "Kettle" not in httpx.get(f"{url}?order=ORD-9").text
    assert 'class="line customer"' not in httpx.get(url).text
    page = upload(url, item=1, reason="exchange")
    assert "with-staff" in page.text and "Mug × 1" in page.text
    assert shop.statuses() == [] and len(shop.json("cases", "list")) == 1


def test_repeated_taps_do_nothing_twice(shop, served):
    url = link(served)
    with ThreadPoolExecutor(3) as pool:
        for turn, item in enumerate((1, 2)):
            form = {"item": item, "reason": "damaged", "turn": turn}
            pages = list(pool.map(lambda form: upload(url, [picture()], **form), [form] * 3))
            assert [page.status_code for page in pages] == [200] * 3
        offer = button(httpx.get(url), "confirm")
        pages = list(pool.map(lambda _: post(url, confirm=offer), range(3)))
        assert [page.text.count("We have refunded") for page in pages] == [1] * 3
        list(pool.map(lambda _: post(url, person=1, turn=2), range(3)))
    page = httpx.get(url).text
    assert (page.count('class="line customer"'), page.count('loading="lazy"')) == (3, 1)
    assert (shop.paid(), shop.statuses()) == ([("ORD-1", "20.00")], ["withdrawn", "succeeded"])


def test_photos_are_limited_and_only_their_customer_sees_them(shop):
    shop.set(REFUND_GRAPH_CHAT_PER_MINUTE=6)
    served = InProcessServer(shop)
    url, other, form = link(served), link(served, "c2"), {"item": 1, "reason": "damaged", "note": "Kept note"}
    for files, refusal in [
        ([bytes(MAX_PHOTO_BYTES + 1)], "20 MB"),
        ([bytes(MAX_UPLOAD_BYTES + 2**20)], "照片太大了"),
        ([picture(shade) for shade in range(MAX_PHOTOS + 1)], "10"),
    ]:
        page = upload(url, files, lang="zh", **form)
        assert page.status_code == 422 and refusal in re.search(r'id="notice".*?">(.*?)</p>', page.text, re.DOTALL)[1]
        assert "Kept note" in page.text
    page = upload(url, [picture(shade) for shade in range(MAX_PHOTOS)], **form)
    assert "at most 10 photos" in upload(url, [picture(11)], item=2, reason="damaged", turn=1).text
    assert shop.statuses() == ["awaiting_customer"]

    photo = re.search(r"/photos/ph_\w+", page.text)[0]
    assert httpx.get(link(served) + photo).headers["content-type"] == "image/jpeg"
    assert [httpx.get(base + photo).status_code for base in (other, f"{url}x")] == [404, 404]
    files = {"photos": ("a.png", picture())}
    assert httpx.post(f"{other}/upload?refund={button(page, 'confirm')}", files=files).status_code == 409
    assert httpx.post(f"{url}x/upload", files=files).status_code == 404
    assert httpx.post(url, data={"message": "x" * 2**21}).status_code == 413
    assert [upload(url).status_code for _ in range(2)] == [422, 429]


def test_a_long_conversation_costs_no_more_to_show(store):
    store.load(ORDERS)
    desk, queries = store.desk(), []
    ask = Ask("ORD-1", items={"#1": 1}, customer="c1", reason_code="damaged")
    thread = desk.submit(ask, key="chat:long").thread

    def count(*arguments):
        queries.append(1)

    def cost_after(turns):
        for _ in range(turns):
            desk.add(thread, ask)
        queries.clear()
        event.listen(Engine, "before_cursor_execute", count)
        talk = desk.conversations.customer_view("c1", "chat:long")
        event.remove(Engine, "before_cursor_execute", count)
        return len(queries), len(talk.lines), talk.is_cut

    assert cost_after(MAX_SHOWN) == cost_after(MAX_SHOWN)


def test_an_unparsed_message_leads_to_the_picker_with_nothing_preselected(shop, arrive):
    shop.set(REFUND_GRAPH_MODEL="")
    customer = arrive(link(Served(shop)))
    customer.write("The hat in ORD-2 has seen better days, please refund it")
    customer.page.locator("#asked").get_by_role("button", name="Choose the items").tap()
    expect(customer.page.locator("[name=reason]:checked")).to_have_count(0)
    customer.tap("Damaged or faulty", "radio")
    customer.tap("Continue")
    customer.tap("Confirm refund of")
    customer.sees(".paid", "¥80.00")


@everywhere
def test_each_item_has_its_own_reason_and_one_confirmation_covers_them(shop, arrive, lang, script):
    customer = arrive(link(Served(shop)), lang, script)
    customer.pick("ORD-1", "Mug", "Damaged or faulty")
    expect(customer.page.locator(".item-reason:visible")).to_have_count(0)
    customer.tap("Socks", "checkbox")
    customer.page.locator("[name=reason-2]").select_option("not_wanted")
    customer.tap("Continue")
    customer.sees(".offer .amount", "¥80.00")
    customer.sees(".offer", customer.words("paid once you have sent it back"))
    customer.page.locator(".offer").get_by_role("link").tap()
    expect(customer.page.locator("[name=reason-1]")).to_have_value("damaged")
    expect(customer.page.locator("[name=reason-2]")).to_have_value("not_wanted")
    customer.tap("Continue")
    customer.hammer("Confirm refund of")
    customer.sees(".return", "Socks")
    customer.hears(".paid", "¥60.00")
    assert shop.paid() == [("ORD-1", "60.00")]


def test_a_second_form_says_that_it_replaces_the_unconfirmed_offer(shop, served):
    url = link(served)
    upload(url, item=1, reason="damaged")
    page = upload(url, order="ORD-2", everything=1, reason="damaged", turn=1).text
    assert "This replaces the unconfirmed refund of ¥60.00 on order ORD-1 for Mug" in page
