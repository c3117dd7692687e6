"""Returns: finding a parcel, and paying for it or refusing it."""

from collections.abc import Callable

from fastapi import APIRouter, Response

from graph.domain.case import checked_text
from graph.domain.errors import Conflict, Invalid, RefundGraphError
from graph.domain.refund import Refund, Status
from graph.domain.refund_lines import matches_acceptance
from graph.queries.inbox import PAGE, Page
from graph.web.pages.acceptance import parse_acceptance
from graph.web.pages.cases import case_page
from graph.web.pages.render import go_to, page
from graph.web.pages.visits import Reviewer, Visit, incomplete_form

router = APIRouter()


@router.get("/returns")
def show_returns(visit: Reviewer, q: str = "", after: str = "", done: str = "") -> Response:
    desk, words = visit.site.desk, q.strip()[:300]
    found = Page(desk.returns.find(words)[:PAGE], None) if words else desk.inbox.queue(Status.AWAITING_RETURN, after)
    return page(
        visit,
        "returns.html",
        words=words,
        cards=desk.inbox.cards(found.refunds),
        after=after,
        next_after=found.next_after,
        decided=desk.inbox.among([done] if done else []),
    )


@router.post("/refunds/{refund_id}/receipt")
async def record_receipt(refund_id: str, visit: Reviewer) -> Response:
    return await visit.site.settle(_answer, visit, refund_id, _receive)


@router.post("/refunds/{refund_id}/tracking")
def record_tracking(refund_id: str, visit: Reviewer) -> Response:
    return _answer(visit, refund_id, _track)


def _answer(visit: Visit, refund_id: str, act: Callable[[Visit, str], Refund]) -> Response:
    try:
        refund = act(visit, refund_id)
    except RefundGraphError as error:
        # Its own page shows it as it now stands, even if it has left the list.
        for refund in visit.site.desk.inbox.among([refund_id]):
            return case_page(visit, refund.thread, error)
        raise
    return go_to(f"/cases/{refund.thread}" if visit.field("from") == "case" else f"/returns?done={refund.id}")


def _track(visit: Visit, refund_id: str) -> Refund:
    return visit.site.desk.returns.track(refund_id, visit.field("tracking"), by=visit.actor)


def _receive(visit: Visit, refund_id: str) -> Refund:
    returns, verdict, version = visit.site.desk.returns, visit.field("verdict"), visit.number("version")
    message, reason = checked_text(visit.lines("message")), visit.field("reason")
    if verdict not in ("receive", "lower", "items", "refuse"):
        raise incomplete_form()
    if verdict != "receive" and not message:
        raise Invalid("no_message", "Tell the customer why.")
    (amount, items), restock = parse_acceptance(visit), bool(visit.field("restock"))
    try:
        if verdict == "refuse":
            return returns.refuse(refund_id, by=visit.actor, message=message, reason=reason, version=version)
        return returns.receive(
            refund_id,
            by=visit.actor,
            amount=amount,
            items=items,
            restock=restock,
            message=message,
            reason=reason,
            version=version,
            read=visit.field("read"),
        )
    except Conflict:
        status = Status.REJECTED if verdict == "refuse" else Status.APPROVED
        earlier = visit.site.desk.inbox.ended_return(refund_id, status, visit.actor.name)
        is_repeat = earlier and matches_acceptance(earlier, visit.number("amount_minor"), amount, items)
        if earlier and is_repeat and message in ("", earlier.message) and restock == earlier.restock:
            return earlier
        raise
