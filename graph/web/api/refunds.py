"""Listing and deciding refunds, receiving their goods, and recording payouts."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from graph.domain.errors import Invalid
from graph.domain.refund import Status
from graph.queries.results import CaseResult
from graph.queries.views import refund_json
from graph.web import schemas
from graph.web.api.callers import Agent, Limit, Reviewer, paged

After = Annotated[str, Query(pattern=r"^\w{0,64}$", description="The last id of the page before.")]

router = APIRouter()


@router.get("/api/approvals", response_model=list[schemas.Refund])
def list_approvals(request: Request, caller: Reviewer, limit: Limit = 50, after: After = "") -> Response:
    """What waits, oldest first."""
    return list_refunds(request, caller, Status.AWAITING_APPROVAL, limit, after)


@router.get("/api/refunds", response_model=list[schemas.Refund])
def list_refunds(
    request: Request, caller: Agent, status: Status | None = None, limit: Limit = 50, after: After = ""
) -> Response:
    """Oldest first. Before paying one by hand, see that it is not `not_owed`."""
    desk = caller.site.desk
    found, next_after = desk.inbox.queue(status, after, limit)
    return paged(request, [refund_json(refund, caller.lang) for refund in desk.payouts.checked(found)], next_after)


@router.post("/api/refunds/{refund_id}/payout", response_model=schemas.Refund)
async def record_payout(refund_id: str, body: schemas.Payout, caller: Reviewer) -> Response:
    """Records that a person paid a refund, or that it was not paid and will not be. It moves no money."""
    site, how = caller.site, {"already_paid": body.already_paid, "off_platform": body.off_platform}
    if body.reference is not None:
        refund = await site.settle(site.desk.payouts.record_paid, refund_id, body.reference, by=caller.actor, **how)
    else:
        refund = await site.settle(site.desk.payouts.record_unpaid, refund_id, body.reason or "", by=caller.actor)
    return JSONResponse(refund_json(refund, caller.lang))


@router.post("/api/refunds/{refund_id}/decision", response_model=schemas.Case)
async def decide(refund_id: str, body: schemas.NewDecision, caller: Reviewer) -> Response:
    """The first decision wins, and any other gets a 409."""
    site, amount = caller.site, None if body.amount is None else str(body.amount)
    case = await site.settle(
        site.desk.decide,
        refund_id,
        approve=body.approve,
        by=caller.actor,
        amount=amount,
        items=body.items,
        reason=body.reason,
        message=body.message,
        read=body.read,
        version=body.version,
        lang=caller.lang,
    )
    return JSONResponse(case.as_json())


@router.post("/api/refunds/{refund_id}/tracking", response_model=schemas.Case)
def track(refund_id: str, body: schemas.Tracking, caller: Agent) -> Response:
    desk = caller.site.desk
    refund = desk.returns.track(refund_id, body.number, by=caller.actor)
    return JSONResponse(desk.case(refund.thread, lang=caller.lang).as_json())


@router.post("/api/refunds/{refund_id}/receipt", response_model=schemas.Case)
async def receive(refund_id: str, caller: Reviewer, body: schemas.Receipt | None = None) -> Response:
    """The goods have come back, so the refund is paid. A second receipt gets a 409."""
    desk, receipt = caller.site.desk, body or schemas.Receipt.model_validate({})
    words = {"message": receipt.message, "reason": receipt.reason}
    if not receipt.accept and (receipt.amount is not None or receipt.items or receipt.restock):
        raise Invalid("needless_amount", "A refused parcel takes no amount, items or restock.")

    def record() -> CaseResult:
        if receipt.accept:
            amount = None if receipt.amount is None else str(receipt.amount)
            refund = desk.returns.receive(
                refund_id,
                by=caller.actor,
                amount=amount,
                items=receipt.items,
                restock=receipt.restock,
                version=receipt.version,
                read=receipt.read,
                **words,
            )
        else:
            refund = desk.returns.refuse(refund_id, by=caller.actor, version=receipt.version, **words)
        return desk.case(refund.thread, lang=caller.lang)

    return JSONResponse((await caller.site.settle(record)).as_json())
