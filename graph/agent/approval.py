"""The interrupt's value, in LangChain's approval format, and the decisions that resume it."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, StrictInt, ValidationError, model_validator

from graph.agent import steps
from graph.agent.callers import Caller
from graph.agent.tools import CONFIRM, LARGE
from graph.books import Books
from graph.domain.errors import Invalid, RefundGraphError
from graph.domain.money import Money
from graph.domain.order import order_key
from graph.domain.refund import WAITING, Refund, Status, group_by_request
from graph.domain.text import Lang, joined, one_line, yes_or_no
from graph.domain.wording import describe_lines, ledger_line
from graph.refunds import decisions
from graph.refunds.decisions import Decision

_ALLOWED_DECISIONS = {CONFIRM: ["approve", "reject"], LARGE: ["approve", "edit", "reject"]}
_ACTION_ARGUMENTS = ("amount", "order_id", "currency", "refund_id")
_DECISION_PROPERTIES = {
    "type": {"enum": ["approve", "edit", "reject"]},
    "message": {"type": "string"},
    "edited_action": {"type": "object"},
}
RESPONSE_SCHEMA = {
    "type": "object",
    "properties": {"decisions": {"type": "array", "items": {"type": "object", "properties": _DECISION_PROPERTIES}}},
}
"""The schema of a `ResumeValue`, for Studio's form. Every pause stores it, so it is abridged."""


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class EditedArguments(_StrictModel):
    amount: str | None = None
    items: dict[str, StrictInt | None] | None = None
    order_id: str | None = None
    currency: str | None = None
    refund_id: str | None = None


class EditedAction(_StrictModel):
    name: str = LARGE
    args: EditedArguments


class DecisionInput(_StrictModel):
    type: Literal["approve", "edit", "reject"]
    edited_action: EditedAction | None = None
    message: str | None = None
    """For staff, as in LangChain's format."""
    customer_message: str | None = None
    refund_id: str | None = None
    read: str | None = None
    version: StrictInt | None = None
    """Defaults to the version that the interrupt showed."""


class ResumeValue(_StrictModel):
    decisions: list[DecisionInput]

    @model_validator(mode="before")
    @classmethod
    def _parse_boolean(cls, value: Any) -> Any:
        """`"n"` and `{"approved": false}` are truthy, so nothing is left to truthiness."""
        if isinstance(value, dict) and list(value) in (["approved"], ["approve"]):
            (value,) = value.values()
        if isinstance(value, str):
            keywords = {"true": True, "approve": True, "false": False, "reject": False}
            value = keywords.get(value.lower(), yes_or_no(value))
        return {"decisions": [{"type": "approve" if value else "reject"}]} if isinstance(value, bool) else value


def describe_waiting(refunds: Sequence[Refund], lang: Lang) -> list[dict[str, str]]:
    """Return the state's `waiting`: an entry for each refund in review, and one for each unconfirmed request."""
    entries = []
    for group in group_by_request(refund for refund in refunds if refund.status in WAITING):
        offers = [refund for refund in group if refund.status == Status.AWAITING_CUSTOMER]
        entries += [_describe_entry([refund], lang) for refund in group if refund not in offers]
        entries += [_describe_entry(offers, lang)] if offers else []
    return entries


def build_request(waiting: Sequence[dict[str, str]]) -> dict[str, Any]:
    """Return the interrupt's value. A customer's confirmation has its own action name, and allows no edit."""
    names = [CONFIRM if entry["status"] == Status.AWAITING_CUSTOMER else LARGE for entry in waiting]
    return {
        "action_requests": [
            {"name": name, "args": {key: entry[key] for key in _ACTION_ARGUMENTS}, "description": entry["description"]}
            for name, entry in zip(names, waiting, strict=True)
        ],
        "review_configs": [{"action_name": name, "allowed_decisions": _ALLOWED_DECISIONS[name]} for name in names],
    }


def to_resume_value(decision: Decision) -> dict[str, Any]:
    decisions.check_amount(decision)
    fields = {
        "type": "approve" if decision.approve else "reject",
        "refund_id": decision.refund_id,
        "message": decision.reason,
        "customer_message": decision.message,
        "read": decision.read,
        "version": decision.version,
    }
    if decision.amount is None and decision.items is None:
        return {"decisions": [fields]}
    arguments = {"amount": decision.amount, "items": None if decision.items is None else dict(decision.items)}
    return {"decisions": [{**fields, "type": "edit", "edited_action": {"args": arguments}}]}


def record_decisions(
    ledger: Books, thread: str, resume_value: object, waiting: Sequence[dict[str, str]], caller: Caller
) -> tuple[list[Refund], RefundGraphError | None]:
    """Record the decisions in `resume_value` up to the first that is refused. Return their refunds, and its error.

    The error is returned because raising after `interrupt()` would replay the same value at every later resume.
    """
    try:
        parsed = list(_parse_decisions(resume_value, waiting))
    except Invalid as error:
        return [], error
    policy, decided, failure = ledger.policy(), list[Refund](), None
    decisions.refresh_orders(ledger, [decision.refund_id for decision in parsed if decision.approve])
    with ledger.database.write() as connection:
        try:
            for decision in parsed:
                refund = decisions.get_refund(connection, decision.refund_id, thread)
                decided += decisions.decide(ledger, connection, policy, refund, decision, caller.actor)
        except RefundGraphError as error:  # commits all the same, since the refund may have been brought up to date
            failure = error
    for refund in decided:
        caller.listener.step(steps.describe_decision(refund, caller.actor))
    return decided, failure


def _describe_entry(refunds: Sequence[Refund], lang: Lang) -> dict[str, str]:
    first = refunds[0]
    description = [text.say(lang) for refund in refunds for text in (ledger_line(refund), *describe_lines(refund))]
    description.append(f"“{one_line(first.words, 500)}”")
    description.append(joined([*first.reasons, *filter(None, [first.problem])]).say(lang))
    return {
        "refund_id": first.id,
        "order_id": first.order_id,
        "amount": Money(sum(refund.amount_minor for refund in refunds), first.currency).plain,
        "currency": first.currency,
        "status": str(first.status),
        "version": str(first.version),
        "description": "\n".join(description).strip(),
    }


def _parse_decisions(resume_value: object, waiting: Sequence[dict[str, str]]) -> Iterator[Decision]:
    """A decision applies to the refund that it names, or else to the entry at its own index in `waiting`."""
    try:
        inputs = ResumeValue.model_validate(resume_value).decisions
    except ValidationError:
        raise Invalid("bad_decision", 'Answer with true, false or {{"decisions": [{{"type": "approve"}}]}}.') from None
    for index, value in enumerate(inputs):
        named = [entry for entry in waiting if entry["refund_id"] == value.refund_id]
        entry = next(iter(named if value.refund_id else waiting[index:]), None)
        edit = value.edited_action.args if value.edited_action else None
        if entry is None or (value.type == "edit") != (edit is not None) or (edit and not _is_valid_edit(edit, entry)):
            raise Invalid(
                "bad_decision",
                "Give one decision for each waiting refund. An edit needs edited_action, and may change only the "
                "amount and the items.",
            )
        # A thread that format 0001 paused does not say which version it showed.
        shown_version = int(entry["version"]) if "version" in entry else None
        yield Decision(
            refund_id=entry["refund_id"],
            approve=value.type != "reject",
            amount=edit.amount if edit else None,
            reason=value.message,
            by_customer=entry["status"] == Status.AWAITING_CUSTOMER,
            read=value.read,
            version=value.version if "version" in value.model_fields_set else shown_version,
            message=value.customer_message,
            items=edit.items if edit else None,
        )


def _is_valid_edit(edit: EditedArguments, entry: dict[str, str]) -> bool:
    fixed = edit.model_dump(exclude={"amount", "items"}, exclude_none=True)
    has_change = edit.amount is not None or edit.items is not None
    return has_change and all(order_key(value) == order_key(entry[key]) for key, value in fixed.items())
