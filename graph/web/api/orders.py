"""Reading orders."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from graph.web import schemas
from graph.web.api.callers import Agent

router = APIRouter()


@router.get("/api/orders/{order_id:path}", response_model=schemas.Order)
async def read_order(
    order_id: str,
    caller: Agent,
    customer: Annotated[str | None, Query(description="With it, anyone else's order is a 404.")] = None,
) -> Response:
    """Its platform or back end is asked first. Write a `#` as `%23`, or leave it out."""
    orders = caller.site.desk.orders
    return JSONResponse(
        await caller.site.settle(lambda: orders.describe(orders.balance(order_id, customer), caller.lang, customer))
    )
