"""Exact amounts: parsing, items' shares, and the balance."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.domain.balance import balance_of
from graph.domain.errors import Invalid
from graph.domain.money import Money, parse_amount
from graph.domain.order import Item, Order
from graph.domain.quote import Quote, quote
from graph.domain.refund import Refund, Status
from graph.domain.request import Request, to_lines

HEADER = "order_id,currency,total,shipping,refunded,status,sku,item,quantity,unit_price\n"
GENEROUS = "".join(f'[limits.{code}]\nautomatic_below = "9000"\n' for code in ("USD", "JPY", "KWD", "CNY"))


def held(order, priced):
    blank = Refund._make([None] * len(Refund._fields))
    amounts = {"amount_minor": priced.amount_minor, "requested_minor": priced.amount_minor}
    return blank._replace(status=Status.SUCCEEDED, currency=order.currency, items=priced.items, **amounts)


@st.composite
def orders(draw):
    lines = draw(
        st.lists(st.tuples(st.sampled_from("abcd"), st.integers(1, 5), st.integers(1, 10**6)), min_size=1, max_size=5)
    )
    shipping = draw(st.integers(0, 5000))
    total = shipping + draw(st.integers(10**8, 10**9))
    items = tuple(Item(sku, sku, quantity, price) for sku, quantity, price in lines)
    return Order("A", "A", None, draw(st.sampled_from(["JPY", "USD", "KWD"])), total, shipping, items=items)


@given(orders(), st.randoms())
def test_shares_add_up_to_the_charge_in_any_order(order, random):
    units, refunds = [item.sku for item in order.items for _ in range(item.quantity)], []
    random.shuffle(units)
    while units:
        taken = [units.pop() for _ in range(random.randint(1, len(units)))]
        priced = quote(
            balance_of(order, refunds), Request("A", lines=to_lines({sku: taken.count(sku) for sku in taken}))
        )
        assert isinstance(priced, Quote) and priced.amount_minor > 0 and not priced.is_free_amount
        refunds.append(held(order, priced))
        if units:
            assert sum(refund.amount_minor for refund in refunds) <= order.total_minor - order.shipping_minor
    assert sum(refund.amount_minor for refund in refunds) == order.total_minor


@given(orders(), st.integers(0, 2 * 10**9), st.lists(st.integers(1, 10**9), max_size=6))
def test_the_balance_is_never_negative_or_overdrawn(order, elsewhere, amounts):
    order, refunds = order._replace(refunded_minor=elsewhere), []
    for minor in amounts:
        try:
            priced = quote(balance_of(order, refunds), Request("A", order.money(minor).plain))
        except Invalid:
            continue
        refunds += [held(order, priced)._replace(status=Status.PENDING)] if isinstance(priced, Quote) else []
    left = balance_of(order, refunds).refundable_minor
    assert left >= 0 and left + sum(r.amount_minor for r in refunds) == max(0, order.total_minor - elsewhere)


@given(st.integers(1, 10**14), st.sampled_from(["JPY", "CNY", "USD", "KWD", "IQD"]))
def test_an_amount_survives_being_written_and_read(minor, currency):
    money = Money(minor, currency)
    assert parse_amount(money.plain, currency) == parse_amount(str(money), currency) == minor


@pytest.fixture
def shop(store):
    store.policy(GENEROUS)
    return store


def test_ten_units_return_exactly_what_was_charged(shop):
    shop.load(HEADER + "A1,USD,179.25,,,delivered,TEE,Shirt,10,19.99\n")
    for _ in range(11):
        shop.json("run", "A1", "--item", "tee")
    amounts = [Decimal(amount) for _, amount in shop.paid()]
    assert sum(amounts) == Decimal("179.25") and set(amounts) == {Decimal("17.92"), Decimal("17.93")}


def test_a_discount_is_shared_and_shipping_goes_with_the_last_item(shop):
    shop.load(HEADER + "A1,CNY,100,10,,delivered,MUG,Mug,1,40\nA1,,,,,,LAMP,Lamp,1,80\n")
    shop.json("run", "A1", "--item", "MUG")
    assert "0 of 'Mug' left" in shop.fails("run", "A1", "--item", "MUG")
    shop.json("run", "A1", "--item", "Lamp")
    assert [amount for _, amount in shop.paid()] == ["30.00", "70.00"]


def test_currencies_keep_their_own_decimals(shop):
    shop.load(HEADER + "Y1,JPY,500,,,delivered,,,,\nK1,KWD,0.255,,,delivered,,,,\n")
    assert "too precise" in shop.fails("run", "Y1", "--amount", "0.5")
    assert "not in JPY" in shop.fails("run", "Y1", "--amount", "5 USD")
    assert "JP¥500 " in shop.cli("run", "Y1").out
    shop.json("run", "K1")
    assert shop.paid() == [("Y1", "500"), ("K1", "0.255")]


def test_a_waiting_refund_counts_against_the_balance(store):
    store.json("run", "ORD-8842", "--amount", "250")
    assert store.json("orders", "show", "ORD-8842")["refundable"] == "49.00"
    assert "¥49.00 left" in store.fails("run", "ORD-8842", "--amount", "50")


def test_an_item_that_an_earlier_refund_may_cover_waits(shop):
    shop.load(HEADER + "A1,CNY,100,,40,delivered,MUG,Mug,1,40\nA1,,,,,,LAMP,Lamp,1,60\n")
    assert "may already cover" in shop.json("run", "A1", "--item", "MUG")["refunds"][0]["reasons"][0]


def test_the_last_item_does_not_pay_back_what_a_reviewer_took_off(store):
    store.load(HEADER + "A1,CNY,600,,,delivered,MUG,Mug,2,300\n")
    store.json("resume", store.json("run", "A1", "--item", "MUG")["thread"], "--approve", "--amount", "100")
    assert store.json("run", "A1", "--item", "MUG")["refunds"][0]["amount"] == "300.00"
