"""Opening cases, and talking in them."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.sse import EventSourceResponse

from graph.conversations.new_case import NewCase
from graph.domain.wording import timestamp
from graph.queries.case_list import CaseStatus
from graph.web import schemas, streams
from graph.web.api.callers import STREAM, Agent, Limit, paged

router = APIRouter()


@router.post("/api/cases", response_model=schemas.Case, responses=STREAM)
async def open_case(body: NewCase, caller: Agent, idempotency_key: Annotated[str | None, Header()] = None) -> Response:
    """Returns the case once it ends or pauses. With `Accept: text/event-stream`, streams its progress first."""
    desk, ask = caller.site.desk, body.ask()
    return await caller.converse(
        lambda listener: desk.submit(ask, key=idempotency_key, by=caller.actor, lang=caller.lang, listener=listener)
    )


@router.get("/api/cases", response_model=list[schemas.Case])
def list_cases(
    request: Request,
    caller: Agent,
    status: CaseStatus | None = None,
    limit: Limit = 50,
    after: Annotated[str, Query(max_length=255, description="From the `Link` header.")] = "",
) -> Response:
    """Oldest first. A page may be short and still have a next."""
    found, next_after = caller.site.desk.conversations.page(status, after, limit)
    return paged(request, [view.as_json(caller.lang) for view in found], next_after)


@router.get("/api/cases/{thread}", response_model=schemas.Case)
def read_case(thread: str, caller: Agent) -> Response:
    return JSONResponse(caller.site.desk.case(thread, lang=caller.lang).as_json())


@router.get("/api/cases/{thread}/events", response_class=Response, responses=STREAM)
def follow_case(thread: str, caller: Agent) -> Response:
    """Sends the case at each change, until it is done or five minutes have passed."""
    caller.site.desk.case(thread)  # an unknown thread is a 404, not an empty stream
    return EventSourceResponse(streams.as_it_changes(caller.site, thread, caller.lang))


@router.post("/api/cases/{thread}/messages", response_model=schemas.Case, responses=STREAM)
async def add_message(thread: str, body: schemas.NewMessage, caller: Agent) -> Response:
    desk = caller.site.desk
    return await caller.converse(
        lambda listener: desk.say(thread, body.message, by=caller.actor, lang=caller.lang, listener=listener)
    )


@router.get("/api/cases/{thread}/messages", response_model=list[schemas.Message])
def list_messages(thread: str, request: Request, caller: Agent, limit: Limit = 100, after: str = "") -> Response:
    """Oldest first. `after` is the id of the last message that you have."""
    found, next_after = caller.site.desk.conversations.messages(thread, after, limit)
    rows = [{"id": each.id, "author": each.author, "text": each.text, "at": timestamp(each.at)} for each in found]
    return paged(request, rows, next_after)


@router.post("/api/cases/{thread}/replies", response_model=schemas.Case)
def reply(thread: str, body: schemas.NewReply, caller: Agent) -> Response:
    """A person answers the customer. The agent is silent until the case is closed."""
    view = caller.site.desk.conversations.reply(thread, body.message, by=caller.actor, close=body.close)
    return JSONResponse(view.as_json(caller.lang))


@router.post("/api/cases/{thread}/confirmation", response_model=schemas.Case)
async def confirm(thread: str, body: schemas.Confirmation, caller: Agent) -> Response:
    """The customer's yes or no to the amount."""
    site = caller.site
    case = await site.settle(
        site.desk.confirm, thread, body.confirm, refund_id=body.refund_id, by=caller.actor, lang=caller.lang
    )
    return JSONResponse(case.as_json())
