"""A reviewer's decision, on one refund or on a selection."""

import re

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from graph.domain.errors import Invalid, RefundGraphError
from graph.domain.refund import Refund, Status
from graph.domain.text import Text, joined, one_line
from graph.domain.wording import STATUS_LABELS, ledger_line, summary
from graph.service.bulk import Shown
from graph.web.pages.acceptance import parse_acceptance
from graph.web.pages.cases import case_page
from graph.web.pages.inbox import drawn
from graph.web.pages.render import go_to, worded
from graph.web.pages.visits import Reviewer, Visit, incomplete_form
from graph.web.problems import status_of

_SHOWN = re.compile(r"(\w{1,60})\.([0-9]{1,9})\.([0-9]{1,18})\.(\w{0,60})")

router = APIRouter()


@router.post("/refunds/{refund_id}/decision")
async def decide(refund_id: str, visit: Reviewer) -> Response:
    return await visit.site.settle(_decide, visit, refund_id)


@router.post("/inbox/decisions")
async def decide_all(visit: Reviewer) -> Response:
    """`refunds` lists each as `id.version.amount.mark`, with commas between. Leaving the page does not stop it."""
    return await visit.site.settle(_decide_all, visit)


def _decide(visit: Visit, refund_id: str) -> Response:
    desk, refusal = visit.site.desk, None
    try:
        approve, reason = _verdict(visit, "approve", "lower", "items", "reject")
        shown = _shown(".".join([refund_id, *map(visit.field, ("version", "amount_minor", "read"))]))
        amount, items = parse_acceptance(visit)
        desk.bulk.decide_one(
            shown,
            approve=approve,
            by=visit.actor,
            amount=amount,
            items=items,
            reason=reason,
            message=visit.lines("message"),
        )
    except RefundGraphError as error:
        if not desk.inbox.among([refund_id]):
            raise
        refusal = error
    (refund,) = desk.inbox.among([refund_id])
    if visit.wants_json:
        said = worded(refusal) if refusal else _outcome(refund)
        trouble = bool(refund.problem) and refund.status not in (Status.AWAITING_APPROVAL, Status.REJECTED)
        answer = {"detail": said.say(visit.lang), "trouble": trouble, "cards": drawn(visit, [refund])}
        return JSONResponse(answer, status_of(refusal) if refusal else 200)
    if refusal:
        return case_page(visit, refund.thread, refusal)
    return go_to(f"/cases/{refund.thread}" if visit.field("from") == "case" else f"/?done={refund.id}")


def _decide_all(visit: Visit) -> Response:
    desk, lang = visit.site.desk, visit.lang
    approve, reason = _verdict(visit, "approve", "reject")
    shown = [_shown(entry) for entry in visit.field("refunds").split(",") if entry]
    refusals = desk.bulk.decide(shown, approve=approve, by=visit.actor, reason=reason)
    found = {refund.id: refund for refund in desk.inbox.among(refusals)}
    left = []
    for refund_id, refusal in refusals.items():
        refund = found.get(refund_id)
        if refusal or (approve and refund and refund.status not in (Status.SUCCEEDED, Status.AWAITING_RETURN)):
            why = worded(refusal).say(lang) if refusal else ""
            left.append({"id": refund_id, "line": _left(refund, refusal).say(lang) if refund else why, "refusal": why})
    asked_back = sum(r.status == Status.AWAITING_RETURN and not refusals[r.id] for r in found.values())
    said = Text("Paid: {done} of {count}.") if approve else Text("Rejected: {done} of {count}.")
    said = said.fill(done=len(refusals) - len(left) - asked_back, count=len(refusals))
    if asked_back:
        said = joined([said, Text("Goods asked back, with nothing paid yet: {count}.", count=asked_back)])
    cards = drawn(visit, list(found.values()))
    return JSONResponse({"detail": said.say(lang), "left": left, "cards": cards})


def _verdict(visit: Visit, *allowed: str) -> tuple[bool, str]:
    verdict, reason = visit.field("verdict"), visit.field("reason").strip()
    if verdict not in allowed:
        raise Invalid("no_decision", "Choose to approve, lower or reject.")
    if verdict == "reject" and not reason:
        raise Invalid("no_reason", "Say why you are rejecting it.")
    return verdict != "reject", reason


def _shown(entry: str) -> Shown:
    if not (match := _SHOWN.fullmatch(entry)):
        raise incomplete_form()
    return Shown(match[1], int(match[2]), int(match[3]), match[4])


def _outcome(refund: Refund) -> Text:
    if refund.status == Status.AWAITING_APPROVAL:
        return Text("Your approval is recorded; it needs a second → {what}", what=summary(refund))
    line = ledger_line(refund, paid_now=True)
    return joined([line, refund.problem]) if refund.problem and refund.status != Status.REJECTED else line


def _left(refund: Refund, refusal: RefundGraphError | None) -> Text:
    """Why a refund of a selection was not decided, or was approved and is not paid."""
    what = f"{one_line(refund.order_ref)} {refund.amount}"
    if refusal:
        return Text("{what}: {why}", what=what, why=worded(refusal))
    if refund.status == Status.AWAITING_APPROVAL:
        return Text("{what}: your approval is recorded; it needs a second.", what=what)
    state = Text("{what}: {label:lower}.", what=what, label=STATUS_LABELS[refund.status])
    return joined([state, refund.problem]) if refund.problem else state
