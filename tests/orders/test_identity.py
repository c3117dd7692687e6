"""Whose order it is, and which line is which."""

import httpx
import pytest

from graph.domain.errors import NotFound, RefundGraphError
from tests.orders.rows import file_of, order
from tests.web.served import InProcessServer

ANA, BO = "ana@example.com", "bo@example.com"


def refused(store, text, *flags):
    return store.fails("orders", "import", store.file(text), "--gateway", "sandbox", *flags)


@pytest.mark.parametrize("other", [{"customer": BO}, {"code": "USD"}])
def test_a_file_that_would_give_an_order_another_owner_or_currency_imports_nothing(store, other):
    store.load(file_of())
    said = refused(store, file_of(order("A0"), order("A1", **other)))
    assert "--shop" in said and "--replace" in said and "No order" in store.fails("orders", "show", "A0")


def test_a_sandbox_file_may_take_the_place_of_a_demo_order(store):
    store.load(file_of(order("ORD-001", total=150)))
    store.json("run", "ORD-001")
    assert store.paid() == [("ORD-001", "150.00")]


def test_a_file_with_no_customers_leaves_each_order_its_owner(store):
    store.load(file_of())
    store.load(file_of(customer=""))
    assert store.json("orders", "show", "A1")["customer"] == ANA


def test_two_shops_keep_their_orders_refunds_and_customers_apart(store):
    store.load(file_of(order("#1001"), order("#1002")))
    store.json("run", "1001", "--item", "MUG")
    store.load(file_of(order("1001", "HAT,Hat,1,55", total=55, customer=BO), order("7")), "sandbox", "--shop", "Woo")
    assert "default:#1001, woo:1001" in store.fails("run", "1001")
    assert [store.json("orders", "show", name)["shop"] for name in ("1002", "7", "WOO:#7")] == ["default", "woo", "woo"]
    desk = store.desk()
    assert "30.00" not in desk.open(message="Where is my refund for order 1001?", customer=BO).reply
    with pytest.raises(NotFound):
        desk.open("default:1001", customer=BO)
    desk.confirm(desk.open(message="Please refund order 1001", customer=BO).thread, True)
    store.json("run", "default:1001")
    paid = [(refund["shop"], refund["amount"]) for refund in store.json("refunds", "list")]
    assert paid == [("default", "30.00"), ("woo", "55.00"), ("default", "70.00")]
    assert [row["shop"] for row in store.json("export")] == ["default", "woo", "default"]


@pytest.mark.parametrize("shop", ["woo", "天猫"])
def test_a_message_with_an_id_that_two_shops_have_is_asked_which(store, shop):
    store.load(file_of(order("1001")))
    store.load(file_of(order("1001", total=55), order("1002", total=44)), "sandbox", "--shop", shop)
    store.load(file_of(order("1002")))
    desk = store.desk()
    case = desk.open(message="Please refund order 1001")
    assert case.refunds == [] and f"2. {shop}:1001" in case.reply
    desk.say(case.thread, f"{shop}:1001")
    desk.open(message=f"Please refund {shop}:1002")
    desk.open("default:1002", "Please refund order #1002")
    assert store.paid() == [("1001", "55.00"), ("1002", "44.00"), ("1002", "100.00")]


def test_a_customers_number_means_nothing_in_another_shop(store):
    store.load(file_of(customer="42"))
    store.load(file_of(order("B1", customer="42")), "sandbox", "--shop", "b")
    desk = store.desk()
    with pytest.raises(NotFound):
        desk.open("B1", customer="42")
    assert desk.open("B1", customer="b:42").status == "awaiting_customer"


def test_a_former_owner_cannot_confirm_and_the_new_one_is_told_nothing_of_them(store):
    store.load(file_of())
    store.json("run", "A1", "--item", "MUG")
    desk = store.desk()
    offer = desk.open("A1", customer=ANA)
    store.load(file_of(customer=BO), "sandbox", "--replace")
    with pytest.raises(RefundGraphError):
        desk.confirm(offer.thread, True, refund_id=offer.refunds[0].id)
    assert "30.00" not in desk.open(message="Where is my refund for order A1?", customer=BO).reply
    assert store.statuses() == ["succeeded", "expired"]


def test_a_former_owners_request_cannot_be_approved(store):
    store.load(file_of(total=500))
    thread = store.json("run", "A1")["thread"]
    store.load(file_of(total=500, customer=BO), "sandbox", "--replace")
    assert "another customer" in store.fails("resume", thread, "--approve") and store.paid() == []


def test_lines_that_share_a_sku_are_told_apart(store):
    store.load(file_of(order("A1", "CUP,Large cup,1,120", "CUP,Small cup,1,30", "PEN,Pen,1,5", total=155)))
    assert "#1 Large cup, #2 Small cup" in store.fails("run", "A1", "--item", "CUP")
    store.json("run", "A1", "--item", "#2")
    assert "has 0 of 'Small cup' left" in store.fails("run", "A1", "--item", "small cup")
    store.json("run", "A1", "--message", "The large cup arrived broken, please refund the large cup")
    assert store.paid() == [("A1", "30.00"), ("A1", "120.00")]


def test_lines_that_share_a_sku_and_a_price_go_back_in_turn(store):
    store.load(file_of(order("A1", "CUP,Red cup,1,20", "CUP,Blue cup,2,20", "PEN,Pen,1,40")))
    for flag in ("CUP:2", "CUP"):
        store.json("run", "A1", "--item", flag)
    store.fails("run", "A1", "--item", "CUP")
    assert store.paid() == [("A1", "40.00"), ("A1", "20.00")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([",Mug,1,30", ",Tea,1,70"], ["M-1,Mug,1,30", "T-1,Tea,1,70"]),
        (["M,Mug,1,30", "T,Tea,1,70"], ["T,Mug,1,30", "M,Tea,1,70"]),
        (["M,Cup,1,30", "T,Tea,1,70"], ["T,Green tea,1,70", "M,Mug,1,30"]),
        (["X,Mug,1,30", "X,Tea,1,70"], ["X,Tea,1,70", "X,Mug,1,30"]),
    ],
)
def test_a_line_keeps_its_identity_through_imports(store, before, after):
    store.load(file_of(order("A1", *before)))
    store.json("run", "A1", "--item", "#1")
    for lines in (after, before, after):
        store.load(file_of(order("A1", *lines)))
    assert "has 0 of 'Mug' left" in store.fails("run", "A1", "--item", "Mug")
    store.json("run", "A1", "--item", "#1" if "70" in after[0] else "#2")
    assert store.paid() == [("A1", "30.00"), ("A1", "70.00")]


def test_a_line_that_cannot_be_recognised_again_goes_to_a_person(store):
    store.load(file_of())
    store.json("run", "A1", "--item", "MUG")
    store.load(file_of(order("A1", "CUP,Cup,1,30", "TEA,Tea,1,70")))
    assert "lines have changed" in store.json("run", "A1", "--item", "CUP")["refunds"][0]["reasons"][0]


def test_the_last_items_share_does_not_grow_because_less_was_asked_for_another(store):
    store.load(file_of(order("A1", "MUG,Mug,1,40", "LAMP,Lamp,1,80", shipping=10)))
    store.json("resume", store.json("run", "A1", "--item", "MUG", "--amount", "5")["thread"], "--approve")
    store.json("run", "A1", "--item", "LAMP")
    assert store.paid() == [("A1", "5.00"), ("A1", "70.00")]


def test_whoever_made_a_chat_link_cannot_approve_what_comes_through_it(store):
    store.load(file_of(total=9000))
    served = InProcessServer(store)
    maker, other = served.client("reviewer", "maker"), served.client("reviewer", "other")
    link = maker.post("/api/chat-links", json={"customer": ANA}).json()["url"]
    for message, seen in (("Please refund order A1", 0), ("yes", 1)):
        httpx.post(link, data={"message": message, "turn": seen}, timeout=120)
    url = f"/api/refunds/{store.json('pending')[0]['id']}/decision"
    assert maker.post(url, json={"approve": True}).json()["code"] == "own_request" and store.paid() == []
    assert other.post(url, json={"approve": True}).json()["status"] == "done"


@pytest.mark.parametrize("with_a_model", [False, True])
def test_an_item_named_in_a_message_is_never_taken_for_the_rest_of_the_order(store, request, with_a_model):
    store.load(file_of(order("A1", "MUG,Mug,1,40", "LAMP,Lamp,1,80", shipping=10)))
    store.json("resume", store.json("run", "A1", "--item", "MUG", "--amount", "5")["thread"], "--approve")
    if with_a_model:
        request.getfixturevalue("model")
    desk, words = store.desk(), "The {} from order A1 arrived broken, please refund it."
    assert desk.open(message=words.format("mug"), customer=ANA).refunds == []
    assert desk.open(message=words.format("mug") + " Ghastly glaze!", customer=ANA).refunds == []
    (lamp,) = desk.open(message=words.format("lamp"), customer=ANA).refunds
    assert (lamp.amount, lamp.items) == (70, {"lamp": 1})


def test_another_shops_guest_order_does_not_take_a_stored_orders_place_or_customer(store):
    store.load(file_of())
    guest = file_of(order("A1", "POT,Kettle,1,190", total=190, customer=""))
    assert "--shop" in refused(store, guest)
    store.load(guest, "sandbox", "--replace")
    assert store.json("orders", "show", "A1")["customer"] is None


def test_an_older_export_does_not_reopen_an_order_that_was_edited_down(store):
    for total in (100, 40, 100, 100):
        store.load(file_of(total=total))
    assert "total as ¥40.00" in store.json("run", "A1")["refunds"][0]["reasons"][0]


def test_the_last_item_gets_what_is_left_after_a_reviewer_settled_the_others_shares(store):
    columns = "Name,Financial Status,Currency,Subtotal,Shipping,Total,Discount Amount,Lineitem quantity,Lineitem name"
    store.load(f"{columns},Lineitem price\n#1,paid,CNY,126,10,136,14,2,Mug,40\n#1,,,,,,,1,Pot,60\n")
    for item, amount in (("Mug", "36"), ("Pot", "54")):
        case = store.json("resume", store.json("run", "1", "--item", item)["thread"], "--approve", "--amount", amount)
        assert "Only part" not in case["reply"]
    assert store.json("run", "1", "--item", "Mug")["refunds"][0]["amount"] == "46.00"


def test_a_file_with_no_lines_does_not_make_an_order_forget_them(store):
    large, small = "CUP,Large,1,120", "CUP,Small,1,30"
    store.load(file_of(order("A1", large, small, total=150)))
    store.json("run", "A1", "--item", "Large")
    for lines in ([",,,"], [small, large]):
        store.load(file_of(order("A1", *lines, total=150)))
    assert "has 0 of 'Large' left" in store.fails("run", "A1", "--item", "Large")


def test_what_is_charged_beyond_the_lines_own_totals_is_not_goods(store):
    store.load("order_id,currency,total,status,sku,line_total\nA1,CNY,130,delivered,CUP,40\nA1,,,,POT,60\n")
    assert store.json("run", "A1", "--item", "CUP")["refunds"][0]["amount"] == "40.00"
