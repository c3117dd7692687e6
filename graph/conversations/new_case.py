"""What opens a case from outside: the fields of `POST /api/cases`, of `RefundDesk.open` and of the graph's input."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from graph.domain.case import MAX_MESSAGE_LENGTH, Ask
from graph.domain.errors import Invalid
from graph.domain.reasons import ReasonCode
from graph.domain.request import RequestLine
from graph.domain.text import one_line, printable

Id = Annotated[str, Field(min_length=1, max_length=255)]
Words = Annotated[str, Field(max_length=MAX_MESSAGE_LENGTH)]
Amount = Annotated[
    Id | StrictInt | StrictFloat, Field(description="In major units, best as a string.", examples=["49.90"])
]
MAX_LINES = 5_000
Quantity = Annotated[StrictInt, Field(ge=1, le=10**6)]
Quantities = Annotated[dict[Id, Quantity], Field(min_length=1, max_length=MAX_LINES)]
_Label = (
    Annotated[str, Field(max_length=500)]
    | StrictBool
    | Annotated[StrictInt, Field(gt=-(2**63), lt=2**63)]
    | FiniteFloat
    | None
)
Labels = Annotated[dict[Annotated[str, Field(min_length=1, max_length=40)], _Label], Field(max_length=20)]


class NewLine(BaseModel):
    model_config = ConfigDict(extra="forbid")

    item: Id = Field(description="A SKU, a name or a position, such as #2.")
    quantity: Quantity = 1
    reason_code: ReasonCode | None = Field(None, description="Default: the request's.")


class NewCase(BaseModel):
    # A misspelt `amount` or `customer` must not be ignored.
    model_config = ConfigDict(extra="forbid")

    order_id: Id | None = Field(None, examples=["ORD-8842"])
    message: Words | None = None
    customer: Id | None = Field(None, description="Makes it this customer's conversation, in which they confirm.")
    amount: Amount | None = None
    items: Quantities | None = Field(None, description="Quantity by SKU, name or place, such as #2.")
    lines: list[NewLine] | None = Field(
        None, min_length=1, max_length=MAX_LINES, description="In place of `items`, with a reason for each item."
    )
    reason_code: ReasonCode | None = None
    metadata: Labels | None = Field(None, description="Yours, such as a ticket's id. It comes back with the case.")

    @field_validator("message")
    @classmethod
    def _says_something(cls, message: str | None) -> str | None:
        if message is not None and not printable(message).strip():
            raise ValueError("it is blank; leave it out to refund the whole order")
        return message

    @field_validator("lines")
    @classmethod
    def _exclude_items(cls, lines: list[NewLine] | None, info: ValidationInfo) -> list[NewLine] | None:
        if lines and info.data.get("items"):
            raise ValueError("give either `lines` or `items`, not both")
        return lines

    def ask(self) -> Ask:
        amount = None if self.amount is None else str(self.amount)
        ask = Ask(self.order_id, self.message, amount, self.items, self.customer)
        lines = [RequestLine(line.item, line.quantity, line.reason_code) for line in self.lines or ()]
        return ask._replace(reason_code=self.reason_code, metadata=self.metadata, lines=lines or None)


def checked_ask(fields: Mapping[str, Any]) -> Ask:
    try:
        return NewCase.model_validate(fields).ask()
    except ValidationError as error:
        causes = one_line("; ".join(f"{cause['loc'][0]}: {cause['msg']}" for cause in error.errors()[:5]), 500)
        known = ", ".join([*NewCase.model_fields, "messages"])
        raise Invalid(
            "bad_request", "The input was refused ({causes}). Its fields are {known}.", causes=causes, known=known
        ) from None
