"""The staff pages."""

from fastapi import APIRouter

from graph.web.pages import (
    cases,
    conversations,
    decisions,
    export,
    import_orders,
    inbox,
    language,
    login,
    new,
    orders,
    overview,
    payouts,
    people,
    photos,
    policy,
    returns,
    search,
    terms,
)
from graph.web.pages.errors import explain

__all__ = ["explain", "router"]

router = APIRouter()
_PARTS = (
    login,
    language,
    inbox,
    decisions,
    conversations,
    cases,
    photos,
    returns,
    search,
    orders,
    overview,
    new,
    payouts,
    import_orders,
    export,
    people,
    policy,
    terms,
)
for _part in _PARTS:
    router.include_router(_part.router)
