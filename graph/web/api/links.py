"""Customers' links to their chat page."""

from typing import Annotated

from fastapi import APIRouter, Query

from graph.domain.wording import timestamp
from graph.web import schemas
from graph.web.api.callers import Agent

router = APIRouter()


@router.post("/api/chat-links")
def create_chat_link(body: schemas.NewChatLink, caller: Agent) -> schemas.ChatLink:
    """A link that lets whoever holds it talk as this customer. Its maker cannot approve what comes through it."""
    link = caller.site.desk.links.create(body.customer, by=caller.actor, url=caller.site.url)
    return schemas.ChatLink(url=link.url, expires_at=timestamp(link.expires_at) or "")


@router.delete("/api/chat-links", status_code=204)
def revoke_chat_links(customer: Annotated[str, Query(min_length=1, max_length=255)], caller: Agent) -> None:
    """Ends every link that this customer has, at once."""
    caller.site.desk.links.revoke(customer)
