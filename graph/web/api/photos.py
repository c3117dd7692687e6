"""A case's photos."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from graph.domain.case import MAX_PHOTO_BYTES
from graph.domain.errors import Invalid
from graph.web import schemas
from graph.web.api.callers import Agent

router = APIRouter()


_FILE = {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}
_UPLOAD = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE}}}}
_FORM_BYTES = 2**16


@router.post("/api/cases/{thread}/photos", openapi_extra=_UPLOAD, max_body_size=MAX_PHOTO_BYTES + _FORM_BYTES)
async def add_photo(thread: str, request: Request, caller: Agent) -> schemas.Photo:
    """JPEG, PNG, WebP or HEIC. It is stored as a JPEG with no metadata."""
    async with request.form(max_files=1, max_fields=5) as form:  # read only now that the caller is known
        if not isinstance(file := form.get("file"), UploadFile):
            raise Invalid("no_file", "Send the photo as the multipart field `file`.")
        data = await file.read()
    return schemas.Photo(
        id=await to_thread.run_sync(lambda: caller.site.desk.photos.add(thread, data, by=caller.actor))
    )


@router.get("/api/cases/{thread}/photos")
def list_photos(thread: str, caller: Agent) -> list[schemas.Photo]:
    return [schemas.Photo(id=photo.id) for photo in caller.site.desk.photos.of_case(thread)]


@router.get("/api/photos/{photo_id}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def read_photo(photo_id: str, caller: Agent) -> Response:
    return Response(caller.site.desk.photos.jpeg(photo_id), media_type="image/jpeg")
