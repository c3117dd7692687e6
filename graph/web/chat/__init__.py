"""The customer's pages."""

from fastapi import APIRouter

from graph.web.chat import help, routes
from graph.web.chat.routes import explain

__all__ = ["explain", "router"]

router = APIRouter()
for _part in (help, routes):
    router.include_router(_part.router)
