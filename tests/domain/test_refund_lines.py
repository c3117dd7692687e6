"""Splitting a request by reason, pricing its lines, and accepting some of them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.domain.balance import balance_of
from graph.domain.errors import Invalid
from graph.domain.lines import get_item_references, keyed, resolve_items
from graph.domain.order import Item, Order
from graph.domain.quote import quote
from graph.domain.refund import Refund
from graph.domain.refund_lines import accept_items, build_lines
from graph.domain.request import Request, RequestLine

ITEMS = (Item("MUG", "Mug", 3, 36_00), Item("LAMP", "Lamp", 1, 35_00), Item("GIFT", "Sticker", 1, 0))
BALANCE = balance_of(Order("A", "A", None, "CNY", 76_00, 5_00, status="delivered", items=ITEMS), [])


def create_refund(request):
    priced = quote(BALANCE, request)
    required = dict.fromkeys(name for name in Refund._fields if name not in Refund._field_defaults)
    amounts = {"amount_minor": priced.amount_minor, "requested_minor": priced.amount_minor, "order_total_minor": 76_00}
    return Refund(**required | amounts | {"items": priced.items}, lines=build_lines(BALANCE, priced.units))


def test_a_lines_reason_overrides_the_requests():
    lines = (RequestLine("MUG", 1), RequestLine("MUG", 2, "not_wanted"), RequestLine("LAMP", 1, "damaged"))
    parts = Request("A", lines=lines, reason_code="damaged").split()
    assert [(part.reason_code, part.quantities) for part in parts] == [
        ("damaged", {"MUG": 1, "LAMP": 1}),
        ("not_wanted", {"MUG": 2}),
    ]


def test_one_amount_cannot_cover_two_reasons():
    with pytest.raises(Invalid, match="different reasons"):
        quote(BALANCE, Request("A", "5", (RequestLine("MUG", 1, "damaged"), RequestLine("LAMP", 1, "other"))))


@pytest.mark.parametrize("lines", [None, (), (RequestLine("MUG", None), RequestLine("#2", 2, "damaged"))])
def test_a_request_survives_serialization(lines):
    request = Request("A", lines=lines, review_codes=("unsure",), model_name="m")
    assert Request.from_json(json.loads(json.dumps(request))) == request


@pytest.mark.parametrize(
    ("items", "expected_minor"),
    [
        ({"mug": None}, 36_00),
        ({"Mug": 1, "#2": 1}, 47_00),
        ({"MUG": 3, "LAMP": 1}, 71_00),
        ({"MUG": 3, "LAMP": 1, "GIFT": 1}, 76_00),
    ],
)
def test_accepted_items_are_paid_at_their_price_and_only_all_of_them_include_shipping(items, expected_minor):
    assert accept_items(create_refund(Request("A")), BALANCE, items).amount_minor == expected_minor


def test_accepting_items_never_raises_a_lower_requested_amount():
    refund = create_refund(Request("A", "10", (RequestLine("MUG", 2),)))
    assert accept_items(refund, BALANCE, {"MUG": 1}).amount_minor == 10_00


@pytest.mark.parametrize(
    ("items", "code"),
    [
        ({}, "no_items"),
        ({"GIFT": 1}, "no_items"),
        ({"MUG": 3}, "item_not_requested"),
        ({"MUG": 2, "#1": 1}, "item_not_requested"),
        ({"LAMP": None}, "item_not_requested"),
        ({"SOFA": 1}, "unknown_item"),
        ({"MUG": 0}, "bad_quantity"),
        ({"MUG": True}, "bad_quantity"),
    ],
)
def test_items_outside_the_refund_are_refused(items, code):
    refund = create_refund(Request("A", lines=(RequestLine("MUG", 2), RequestLine("GIFT", 1))))
    with pytest.raises(Invalid) as raised:
        accept_items(refund, BALANCE, items)
    assert raised.value.code == code


NAMES = st.sampled_from(["", "a", "A", "b", "Jeans", " a"])


@given(st.lists(st.builds(Item, NAMES, NAMES, st.just(1), st.integers(1, 3)), min_size=1, max_size=5))
def test_an_items_reference_resolves_to_that_item(items):
    order = Order("A", "A", None, "CNY", 100, items=keyed(items))
    for key, reference in get_item_references(order).items():
        assert resolve_items(order, {reference: 1}, {}) == {key: 1}
