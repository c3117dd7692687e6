"""The HTTP API."""

from fastapi import APIRouter

from graph.web import problems, schemas
from graph.web.api import cases, links, monitoring, orders, photos, refunds

_PROBLEM = {"content": {problems.MEDIA_TYPE: {"schema": schemas.Problem.model_json_schema()}}}
router = APIRouter(responses=dict.fromkeys((400, 401, 403, 404, 409, 413, 422, 429, 503), _PROBLEM))
for _part in (cases, photos, orders, refunds, links, monitoring):
    router.include_router(_part.router)
