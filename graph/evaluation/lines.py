"""The two kinds of line in a file of conversations, and what each one means."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from graph.admin.policy_file import MAX_ADDRESS
from graph.domain.case import MAX_MESSAGE_LENGTH, checked_text
from graph.domain.errors import Invalid
from graph.domain.money import decimals, parse_amount
from graph.domain.order import MAX_ID_LENGTH, SANDBOX, Item, Order, customer_key, order_key
from graph.domain.refund import Status
from graph.domain.text import Lang, language_of
from graph.evaluation.conversations import Conversation, Standing, totalled

MAX_MESSAGES = 20
MAX_ORDERS = 50

Name = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH, pattern=r"^\P{C}*$")]
Words = Annotated[str, Field(max_length=MAX_MESSAGE_LENGTH)]


class _Strict(BaseModel):
    # A misspelt field would otherwise change a label without a word.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Item(_Strict):
    sku: Name
    name: Words = ""
    quantity: int = Field(1, ge=1, le=100_000)
    unit_price: str


class OrderLine(_Strict):
    order_id: Name
    currency: Name
    total: str
    customer: Name | None = None
    shipping: str = "0"
    refunded: str = "0"
    status: Literal["unpaid", "paid", "shipped", "delivered", "cancelled", "disputed"] = "delivered"
    note: Words | None = None
    items: list[_Item] = []

    def order(self) -> Order:
        currency = self.currency.upper()
        decimals(currency)

        def minor(amount: str) -> int:
            return parse_amount(amount, currency, zero=True)

        return Order(
            order_key(self.order_id),
            self.order_id,
            self.customer and customer_key(self.customer),
            currency,
            minor(self.total),
            minor(self.shipping),
            minor(self.refunded),
            self.status,
            note=self.note,
            items=tuple(Item(i.sku, i.name, i.quantity, i.quantity * minor(i.unit_price)) for i in self.items),
            gateway=SANDBOX,
        )


class _Refund(_Strict):
    order_id: Name
    amount: str
    status: Literal["succeeded", "awaiting_approval", "awaiting_return"] = "succeeded"


class _Call(_Strict):
    name: Name
    args: dict[str, Any]


class ConversationLine(_Strict):
    id: Name | None = None
    category: Name = "other"
    language: Lang | None = None
    customer: Name | None = None
    order_id: Name | None = None
    orders: list[Name | OrderLine] = Field(max_length=MAX_ORDERS)
    messages: list[Words] = Field(min_length=1, max_length=MAX_MESSAGES)
    refunds: list[_Refund]
    person: bool = False
    calls: list[list[_Call]] | None = None
    return_address: Annotated[str, Field(max_length=MAX_ADDRESS)] | None = None

    def conversation(self, number: int, shared: Mapping[str, Order]) -> Conversation:
        orders: dict[str, Order] = {}
        for given in self.orders:
            add_order(orders, _shared(shared, given) if isinstance(given, str) else given.order())
        messages = tuple(map(checked_text, self.messages))
        if not all(messages):
            raise Invalid("empty_message", "A message is empty.")
        if self.calls is not None and len(self.calls) != len(messages):
            raise Invalid("bad_field", "calls needs one list of tool calls for each message.")
        customer = self.customer and customer_key(self.customer)
        expected = []
        for refund in self.refunds:
            order = _within_reach(orders, refund.order_id, customer)
            amount = order.money(parse_amount(refund.amount, order.currency))
            expected.append(Standing(order.order_id, Status(refund.status), amount))
            _check_balance(order, sum(each.amount.minor for each in expected if each.order_id == order.order_id))
        return Conversation(
            self.id or f"line-{number}",
            self.category,
            self.language or language_of(" ".join(messages), "en"),
            customer,
            self.order_id and _within_reach(orders, self.order_id, customer).order_id,
            tuple(orders.values()),
            messages,
            totalled(expected),
            self.person,
            None if self.calls is None else tuple([call.model_dump() for call in calls] for calls in self.calls),
            self.return_address or None,
        )


def add_order(orders: dict[str, Order], order: Order) -> None:
    if order.key in orders:
        raise Invalid("repeated_order", "Order {order_id} is given twice.", order_id=order.order_id)
    orders[order.key] = order


def _shared(shared: Mapping[str, Order], order_id: str) -> Order:
    if order := shared.get(order_key(order_id)):
        return order
    raise Invalid("unknown_order", "No line describes order {order_id}.", order_id=order_id)


def _within_reach(orders: Mapping[str, Order], order_id: str, customer: str | None) -> Order:
    order = orders.get(order_key(order_id))
    if order is None:
        raise Invalid("unknown_order", "Order {order_id} is not among this conversation's orders.", order_id=order_id)
    if customer and order.customer != customer:
        raise Invalid(
            "other_customer",
            "Order {order_id} does not belong to customer {customer}.",
            order_id=order_id,
            customer=customer,
        )
    return order


def _check_balance(order: Order, expected_minor: int) -> None:
    if expected_minor > (left := max(0, order.total_minor - order.refunded_minor)):
        raise Invalid(
            "above_balance",
            "The refunds expected on order {order_id} exceed the {left} left on it.",
            order_id=order.order_id,
            left=order.money(left),
        )
