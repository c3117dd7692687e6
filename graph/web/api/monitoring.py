"""For a load balancer and for Prometheus."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from graph.web.api.callers import Admin
from graph.web.site import TheSite

router = APIRouter()


@router.get("/healthz")
def health(site: TheSite) -> dict[str, str]:
    site.desk.ping()
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
def metrics(caller: Admin) -> Response:
    return Response(caller.site.metrics.render(), media_type=CONTENT_TYPE_LATEST)
