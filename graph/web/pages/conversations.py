"""The conversations that need a person, and writing to a customer."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from graph.domain.errors import RefundGraphError
from graph.domain.text import Text
from graph.web.pages.cases import case_page
from graph.web.pages.inbox import drawn
from graph.web.pages.render import go_to, page, worded
from graph.web.pages.visits import Agent, Reviewer, Visit
from graph.web.problems import status_of

router = APIRouter()


@router.get("/conversations")
def show_conversations(visit: Agent, after: str = "", answered_after: str = "") -> Response:
    inbox = visit.site.desk.inbox
    return page(
        visit,
        "conversations.html",
        for_us=inbox.conversations(answered=False, after=after),
        answered=inbox.conversations(answered=True, after=answered_after),
        is_first_page=not (after or answered_after),
    )


@router.post("/cases/{thread}/reply")
def reply(thread: str, visit: Agent) -> Response:
    try:
        _send(visit, thread, close=bool(visit.field("close")))
    except RefundGraphError as error:
        return case_page(visit, thread, error, replying=True)
    return go_to(f"/cases/{thread}#reply")


@router.post("/cases/{thread}/close")
def close_case(thread: str, visit: Agent) -> Response:
    try:
        visit.site.desk.conversations.close(thread, visit.number("seen"))
    except RefundGraphError as error:
        if error.code != "not_handed_over":  # which says that it is closed already
            return case_page(visit, thread, error, replying=True)
    return go_to(f"/cases/{thread}#reply")


@router.post("/refunds/{refund_id}/question")
def ask(refund_id: str, visit: Reviewer) -> Response:
    """A reviewer asks for more. The refund goes on waiting."""
    desk, thread, refusal = visit.site.desk, visit.field("thread"), None
    try:
        desk.conversations.to_decide(thread, refund_id)
        _send(visit, thread)
    except RefundGraphError as error:
        refusal = error
    if visit.wants_json:
        said = worded(refusal) if refusal else Text("Your question is sent. Nothing was decided.")
        answer = {"detail": said.say(visit.lang), "cards": drawn(visit, desk.inbox.among([refund_id]))}
        return JSONResponse(answer, status_of(refusal) if refusal else 200)
    if refusal:
        return case_page(visit, thread, refusal)
    return go_to(f"/cases/{thread}" if visit.field("from") == "case" else f"/?done={refund_id}")


def _send(visit: Visit, thread: str, *, close: bool = False) -> None:
    message, seen = visit.lines("message"), visit.number("seen")
    visit.site.desk.conversations.reply(thread, message, by=visit.actor, close=close, seen=seen)
