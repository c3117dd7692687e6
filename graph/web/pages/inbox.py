"""The inbox, and what keeps an open one current."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from graph.domain.refund import Refund, Status
from graph.queries.inbox import Page
from graph.web.pages.render import capped, duration, fragment, go_to, page
from graph.web.pages.visits import Agent, Reviewer, Visit

MAX_WATCHED = 200

router = APIRouter()


@router.get("/")
def show_inbox(visit: Agent, after: str = "", whose: str = "", done: str = "") -> Response:
    if not (visit.person and visit.person.may("reviewer")):
        return go_to("/search")
    desk = visit.site.desk
    queue, below = _queue(visit, after, whose)
    cards, decided = desk.inbox.cards(queue.refunds), desk.inbox.among([done] if done else [])
    return page(visit, "inbox.html", cards=cards, whose=whose, decided=decided, **below)


@router.get("/inbox/changes")
def changes(
    visit: Reviewer, after: str = "", whose: str = "", shown: Annotated[str, Query(max_length=10_000)] = ""
) -> Response:
    """What an open inbox lacks. `shown` lists its unfinished cards as `id.version.mark`, with commas between."""
    desk, now = visit.site.desk, visit.site.desk.now()
    versions = dict(entry.partition(".")[::2] for entry in shown.split(",")[:MAX_WATCHED] if entry)
    (queue, below), counts = _queue(visit, after, whose), desk.inbox.counts()
    current = {refund.id: refund for refund in (*queue.refunds, *desk.inbox.among(versions))}
    marks = desk.inbox.marks(list(current.values()))
    changed = [r for r in current.values() if versions.get(r.id) != f"{r.version}.{marks.get(r.id, '')}"]
    return JSONResponse(
        {
            "cards": drawn(visit, changed),
            "ages": {refund.id: duration(now - refund.created_at, visit.lang) for refund in current.values()},
            "below": fragment(visit, "below.html", counts=counts, **below),
            "above": fragment(visit, "above.html", counts=counts, **below),
            "next_after": queue.next_after,
            "counts": {name: capped(count) for name, count in counts._asdict().items()},
        }
    )


def drawn(visit: Visit, refunds: Sequence[Refund]) -> list[str]:
    return [fragment(visit, "card.html", card=card, place="inbox") for card in visit.site.desk.inbox.cards(refunds)]


def _queue(visit: Visit, after: str, whose: str) -> tuple[Page, dict[str, Any]]:
    """The page of cards, and what is shown around it."""
    inbox = visit.site.desk.inbox
    if whose == "all":
        queue, for_others = inbox.queue(Status.AWAITING_APPROVAL, after), list[Refund]()
    else:
        queue, for_others = inbox.to_approve(visit.actor.name, after)
    for_us, answered = inbox.conversations(answered=False), inbox.conversations(answered=True)
    below = {"for_others": for_others, "for_us": for_us, "answered": answered}
    return queue, {"after": after, "next_after": queue.next_after, **below}
