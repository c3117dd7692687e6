"""A case as callers get it. The fields are those of the HTTP API's JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from graph.domain.case import Metadata


@dataclass(frozen=True)
class RefundResult:
    id: str
    thread: str
    order_id: str
    shop: str
    amount: Decimal
    currency: str
    status: str
    reasons: list[str]
    """Why it waited. For staff, not for the customer."""
    review_codes: list[str]
    items: dict[str, int]
    lines: list[dict[str, Any]]
    gateway: str
    created_at: str
    first_approver: str | None
    decided_by: str | None
    decided_at: str | None
    decision_note: str | None
    reference: str | None
    problem: str | None
    needs_person: bool
    not_owed: bool
    paused: bool
    version: int
    reason_code: str | None
    message: str | None
    photos: int
    return_address: str | None
    return_by: str | None
    tracking: str | None
    returned_at: str | None
    restock: bool

    @classmethod
    def of(cls, refund: Mapping[str, Any]) -> RefundResult:
        return cls(**{**refund, "amount": Decimal(refund["amount"])})


@dataclass(frozen=True)
class CaseResult:
    thread: str
    status: str
    reply: str
    """The only part that is meant for the customer."""
    refunds: list[RefundResult]
    error: str | None
    metadata: Metadata = field(default_factory=dict)
    paid: frozenset[str] = field(default=frozenset(), compare=False)
    """The ids of the refunds that this very call paid."""

    @classmethod
    def of(cls, case: Mapping[str, Any]) -> CaseResult:
        refunds = [RefundResult.of(refund) for refund in case["refunds"]]
        metadata, paid = case.get("metadata") or {}, frozenset(case.get("paid") or ())
        return cls(case["thread"], case["status"], case["reply"], refunds, case["error"], metadata, paid)

    def as_json(self) -> dict[str, Any]:
        refunds = [{**vars(refund), "amount": f"{refund.amount:f}"} for refund in self.refunds]
        return {
            "thread": self.thread,
            "status": self.status,
            "reply": self.reply,
            "refunds": refunds,
            "error": self.error,
            "metadata": self.metadata,
        }
