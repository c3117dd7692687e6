"""A customer's photos, for staff who are signed in."""

from fastapi import APIRouter, Response

from graph.web.pages.visits import Agent

router = APIRouter()


@router.get("/photos/{photo_id}")
def show_photo(photo_id: str, visit: Agent) -> Response:
    return Response(visit.site.desk.photos.jpeg(photo_id), media_type="image/jpeg")
