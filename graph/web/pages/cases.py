"""A case's page, and what keeps an open one current."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from graph.domain.errors import RefundGraphError
from graph.domain.refund import Status
from graph.queries.views import CaseView
from graph.web.pages.render import page
from graph.web.pages.visits import Agent, Visit

router = APIRouter()


@router.get("/cases/{thread}")
def show_case(thread: str, visit: Agent) -> Response:
    return case_page(visit, thread)


@router.get("/cases/{thread}/mark")
def show_mark(thread: str, visit: Agent) -> Response:
    """An open page asks for this, and for the whole case only once it differs."""
    return JSONResponse({"mark": _mark(visit.site.desk.conversations.view(thread))})


def case_page(visit: Visit, thread: str, error: RefundGraphError | None = None, *, replying: bool = False) -> Response:
    """When `replying`, the error and the draft are shown in the reply form."""
    desk = visit.site.desk
    view = desk.conversations.view(thread)
    to_settle = [refund for refund in view.refunds if refund.needs_person or refund.status == Status.AWAITING_PAYOUT]
    checked = {refund.id: refund for refund in desk.payouts.checked(to_settle)}
    return page(
        visit,
        "case.html",
        error,
        view=view,
        mark=_mark(view),
        cards=desk.inbox.cards([checked.get(refund.id, refund) for refund in view.refunds]),
        steps=desk.conversations.timeline(view).in_order(),
        photos=desk.photos.of_case(thread) if view.case.photos else [],
        replying=replying,
    )


def _mark(view: CaseView) -> str:
    case, versions = view.case, sum(refund.version + 1 for refund in view.refunds)
    parts = (case.turn, case.answered, case.replies, case.photos, case.handed_over, view.status, versions)
    return ".".join(map(str, parts))
