"""Why a customer wants money back."""

from typing import Literal, get_args

from graph.domain.errors import Invalid
from graph.domain.text import Text, one_line

ReasonCode = Literal["damaged", "wrong_item", "not_received", "not_wanted", "other"]
REASON_CODES: tuple[str, ...] = get_args(ReasonCode)
REASON_LABELS = {
    "damaged": Text("Damaged or faulty"),
    "wrong_item": Text("Wrong item, or not as described"),
    "not_received": Text("Not received"),
    "not_wanted": Text("No longer wanted, or does not fit"),
    "other": Text("Another reason"),
}
EXCHANGE = "exchange"
REASON_CHOICES = {**REASON_LABELS, EXCHANGE: Text("Exchange or store credit")}
"""What a customer can choose. `EXCHANGE` is no reason for a refund, and goes to staff."""
SHOWN_BY_A_PHOTO = ("damaged", "wrong_item")


def checked_reason(code: str | None) -> str | None:
    if code is not None and code not in REASON_CODES:
        shown, known = one_line(code, 40), ", ".join(REASON_CODES)
        raise Invalid("unknown_reason", "There is no reason '{shown}'. Choose from: {known}.", shown=shown, known=known)
    return code
