"""Payouts made by hand, and refunds that got stuck or are paused."""

from collections.abc import Callable, Sequence
from functools import partial

from fastapi import APIRouter, Response

from graph.domain.errors import Conflict, Invalid, RefundGraphError
from graph.domain.refund import Refund, Status
from graph.domain.text import Text
from graph.queries.inbox import PAGE
from graph.web.pages.cases import case_page
from graph.web.pages.render import go_to, page, worded
from graph.web.pages.visits import Reviewer, Visit

router = APIRouter()


@router.get("/payouts")
def show_payouts(visit: Reviewer, after: str = "", stuck_after: str = "", done: str = "") -> Response:
    return _page(visit, after, stuck_after, done.split(",")[:PAGE])


@router.post("/payouts/paid")
async def record_several(visit: Reviewer) -> Response:
    return await visit.site.settle(_record_several, visit)


def _record_several(visit: Visit) -> Response:
    """Each is recorded or refused by itself. One that has come to need a look is left for that."""
    desk, reference = visit.site.desk, visit.field("reference")
    chosen = desk.inbox.among(list(dict.fromkeys(map(str, visit.form.getlist("refund"))))[:PAGE])
    if not chosen:
        return _page(visit, error=Invalid("bad_selection", "Tick the refunds that you have paid."))
    done, refused = [], []
    for refund in desk.payouts.checked(chosen):
        if refund.status == Status.AWAITING_PAYOUT and refund.not_owed and refund.problem:
            refused.append((refund, refund.problem))
            continue
        try:
            desk.payouts.record_paid(
                refund.id, reference, by=visit.actor, off_platform=bool(visit.field("off_platform"))
            )
        except RefundGraphError as error:
            if not desk.inbox.recorded(refund.id, Status.SUCCEEDED, reference, visit.actor.name):
                refused.append((refund, worded(error)))
                continue
        done.append(refund.id)
    return _page(visit, done=done, refused=refused) if refused else go_to(f"/payouts?done={','.join(done)}")


def _page(
    visit: Visit,
    after: str = "",
    stuck_after: str = "",
    done: Sequence[str] = (),
    refused: Sequence[tuple[Refund, Text]] = (),
    error: RefundGraphError | None = None,
) -> Response:
    desk = visit.site.desk
    stuck, by_hand = desk.inbox.stuck(stuck_after), desk.inbox.queue(Status.AWAITING_PAYOUT, after)
    shown = desk.payouts.checked([*stuck.refunds, *by_hand.refunds])
    pages = {"next_stuck": stuck.next_after, "next_by_hand": by_hand.next_after}
    results = {"decided": desk.inbox.among(list(filter(None, done))), "refused": refused}
    return page(visit, "payouts.html", error, refunds=shown, total=desk.payouts.total(shown), **pages, **results)


@router.post("/refunds/{refund_id}/paid")
async def record_paid(refund_id: str, visit: Reviewer) -> Response:
    desk, reference = visit.site.desk, visit.field("reference")
    ticked = {name: bool(visit.field(name)) for name in ("already_paid", "off_platform")}
    act = partial(desk.payouts.record_paid, refund_id, reference, by=visit.actor, **ticked)
    earlier = partial(desk.inbox.recorded, refund_id, Status.SUCCEEDED, reference, visit.actor.name)
    return await visit.site.settle(_settle, visit, refund_id, act, earlier)


@router.post("/refunds/{refund_id}/unpaid")
async def record_unpaid(refund_id: str, visit: Reviewer) -> Response:
    desk, reason = visit.site.desk, visit.field("reason")
    act = partial(desk.payouts.record_unpaid, refund_id, reason, by=visit.actor)
    earlier = partial(desk.inbox.recorded, refund_id, Status.FAILED, reason, visit.actor.name)
    return await visit.site.settle(_settle, visit, refund_id, act, earlier)


@router.post("/refunds/{refund_id}/send")
async def send(refund_id: str, visit: Reviewer) -> Response:
    desk = visit.site.desk
    act = partial(desk.payouts.send, refund_id, by=visit.actor)
    earlier = partial(desk.inbox.cleared, refund_id, visit.actor.name)
    return await visit.site.settle(_settle, visit, refund_id, act, earlier)


def _settle(visit: Visit, refund_id: str, act: Callable[[], Refund], earlier: Callable[[], Refund | None]) -> Response:
    """`earlier` finds what came of it, if this person has done the same before."""
    try:
        refund = act()
    except RefundGraphError as error:
        if isinstance(error, Conflict) and (done := earlier()):
            return _back(visit, done)
        # Its own page shows it as it now stands, even if it has left the list.
        for refund in visit.site.desk.inbox.among([refund_id]):
            return case_page(visit, refund.thread, error)
        raise
    return _back(visit, refund)


def _back(visit: Visit, refund: Refund) -> Response:
    return go_to(f"/cases/{refund.thread}" if visit.field("from") == "case" else f"/payouts?done={refund.id}")
