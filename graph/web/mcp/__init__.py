"""`/mcp`: the desk as tools for other agents. Its SDK is an extra, and is imported at the first request."""

from fastapi import APIRouter, Response

from graph.domain.errors import missing_extra
from graph.web.api.callers import Agent

router = APIRouter()


@router.post("/mcp")
def serve(caller: Agent) -> Response:
    try:
        from graph.web.mcp.exchange import Exchange
    except ModuleNotFoundError:
        raise missing_extra("mcp") from None
    return Exchange(caller._replace(actor=caller.actor._replace(via="mcp")))
