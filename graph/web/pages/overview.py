"""The overview of the last 30 days."""

from fastapi import APIRouter, Response

from graph.domain.refund import Status
from graph.web.pages.render import page
from graph.web.pages.visits import Reviewer

router = APIRouter()


@router.get("/overview")
def show_overview(visit: Reviewer, currency: str = "") -> Response:
    desk = visit.site.desk
    oldest = desk.inbox.queue(Status.AWAITING_APPROVAL, limit=1).refunds
    overview = desk.overview(currency)
    return page(visit, "overview.html", overview=overview, causes=desk.causes(overview.whole.currency), oldest=oldest)
