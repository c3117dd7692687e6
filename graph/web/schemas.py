"""The API's bodies."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, model_validator

from graph.conversations.new_case import Amount, Id, Quantities, Words
from graph.domain.case import Metadata
from graph.domain.refund import Status
from graph.queries.case_list import CaseStatus


class _Body(BaseModel):
    # A misspelt `amount` or `customer` must not be ignored.
    model_config = ConfigDict(extra="forbid")


class NewMessage(_Body):
    message: Words


class Confirmation(_Body):
    confirm: StrictBool
    refund_id: Id | None = Field(None, description="Default: all that wait for the customer.")


class NewDecision(_Body):
    approve: StrictBool
    reason: Words | None = Field(None, description="For staff.")
    message: Words | None = Field(None, description="The customer reads it.")
    amount: Amount | None = None
    items: Quantities | None = Field(None, description="Accept only these items, and refuse the rest.")
    read: Id | None = Field(None, description="From an `unread_message` error: you have read those messages.")
    version: StrictInt | None = Field(None, description="The refund's, as it was shown. Any other is a 409.")


class Receipt(_Body):
    accept: StrictBool = Field(True, description="False if what came back earns no refund.")
    amount: Amount | None = None
    items: Quantities | None = Field(None, description="Accept only these items, and refuse the rest.")
    restock: StrictBool | None = Field(None, description="Default: true, unless damaged or paid less for.")
    reason: Words | None = Field(None, description="For staff.")
    message: Words | None = Field(None, description="The customer reads it.")
    version: StrictInt | None = None
    read: Id | None = None


class Payout(_Body):
    reference: Words | None = Field(None, description="It was paid, and this is the payment's number.")
    reason: Words | None = Field(None, description="It was not paid and will not be, for this reason.")
    paid: StrictBool | None = Field(None, description="If given, it must agree.")
    already_paid: StrictBool = Field(False, description="It is no longer owed, but the money has left.")
    off_platform: StrictBool = Field(False, description="The shop's platform is not to show it.")

    @model_validator(mode="after")
    def _says_which(self) -> Self:
        was_paid = self.reference is not None
        agrees = self.paid in (None, was_paid) and (was_paid or not (self.already_paid or self.off_platform))
        if was_paid == (self.reason is not None) or not agrees:
            raise ValueError("give either `reference`, if it was paid, or `reason`, if it was not")
        return self


class Tracking(_Body):
    number: Id


class NewReply(_Body):
    message: Words
    close: StrictBool = Field(False, description="Gives the conversation back to the agent.")


class Message(BaseModel):
    id: str
    author: Literal["customer", "agent", "staff"]
    text: str
    at: str


class Photo(BaseModel):
    id: str


class NewChatLink(_Body):
    customer: Id


class ChatLink(BaseModel):
    url: str
    expires_at: str


class RefundLine(BaseModel):
    item: str = Field(description="Names it in the `items` of a decision or a receipt.")
    name: str
    quantity: int
    accepted: int = Field(description="Less than `quantity` if staff refused some units.")
    amount: str | None = Field(description="The price of `quantity` units, without shipping.")
    reason_code: str | None


class Refund(BaseModel):
    id: str
    thread: str
    order_id: str
    shop: str
    amount: str
    currency: str
    status: Status
    reasons: list[str] = Field(description="Why it waited. For staff, not for the customer.")
    review_codes: list[str] = Field(description="The codes of `reasons`.")
    items: dict[str, int]
    lines: list[RefundLine] = Field(description="Empty for a bare amount.")
    gateway: str
    created_at: str
    first_approver: str | None
    decided_by: str | None
    decided_at: str | None
    decision_note: str | None
    reference: str | None
    problem: str | None
    needs_person: bool
    not_owed: bool = Field(description="Staff must not pay it by hand as it stands. `problem` says why.")
    paused: bool = Field(description="It is not sent until a person says so.")
    version: int
    reason_code: str | None
    message: str | None
    photos: int
    return_address: str | None
    return_by: str | None
    tracking: str | None
    returned_at: str | None
    restock: bool


class Case(BaseModel):
    thread: str
    status: CaseStatus
    reply: str = Field(description="Safe to show to the customer.")
    refunds: list[Refund]
    error: str | None
    metadata: Metadata


class OrderLine(BaseModel):
    sku: str
    name: str
    quantity: int
    unit_price: str | None
    returned: int = Field(description="Units that are refunded or requested.")


class OrderFacts(BaseModel):
    order_id: str
    shop: str
    customer: str | None
    currency: str
    total: str
    refunded: str
    refundable: str
    status: str
    items: list[OrderLine]
    refunds: list[Refund]


class Correction(BaseModel):
    at: str
    by: str
    refunded: str


class Order(OrderFacts):
    gateway: str
    note: str | None
    as_of: str | None
    doubt: str | None = Field(description="Why a person must check its next refund.")
    corrections: list[Correction]


class Problem(BaseModel):
    type: str
    title: str
    status: int
    code: str
    detail: str
