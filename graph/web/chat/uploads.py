"""Reads a form that may carry photos."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.types import Message

from graph.domain.case import MAX_PHOTO_BYTES, MAX_PHOTO_PIXELS, MAX_PHOTOS
from graph.domain.errors import Invalid
from graph.domain.text import Text
from graph.service.desk import RefundDesk

if TYPE_CHECKING:
    from graph.conversations.pictures import Jpeg

MAX_UPLOAD_BYTES = 3 * MAX_PHOTO_BYTES
LIMITS = Text(
    "JPEG, PNG, WebP or HEIC. Up to {count} photos in all, each at most {each} MB and {pixels} million pixels, and "
    "{together} MB at a time.",
    count=MAX_PHOTOS,
    each=MAX_PHOTO_BYTES // 2**20,
    pixels=MAX_PHOTO_PIXELS // 10**6,
    together=MAX_UPLOAD_BYTES // 2**20,
)
TOO_LARGE = Text("Those photos are too large. Send at most {limit} MB at a time.", limit=MAX_UPLOAD_BYTES // 2**20)
_FORM_BYTES, _MAX_FIELDS = 2**18, 5_000


class Upload(NamedTuple):
    form: FormData
    is_cut: bool

    def files(self) -> list[BinaryIO]:
        if self.is_cut:
            raise Invalid("photo_too_large", TOO_LARGE)
        # A file field that was left empty is sent as a file with no name.
        return [each.file for each in self.form.getlist("photos") if isinstance(each, UploadFile) and each.filename]


@asynccontextmanager
async def read(request: Request) -> AsyncIterator[Upload]:
    """Stops reading at the limit. The fields come before the files, so a refusal can still show what was chosen."""
    room = MAX_UPLOAD_BYTES + _FORM_BYTES

    async def receive() -> Message:
        nonlocal room
        message = await request.receive()
        room -= len(message.get("body", b""))
        return message if room >= 0 else {"type": "http.request", "body": b"", "more_body": False}

    async with Request(request.scope, receive).form(max_fields=_MAX_FIELDS) as form:
        yield Upload(form, room < 0)


def cleaned(desk: RefundDesk, files: Sequence[BinaryIO]) -> list[Jpeg]:
    return desk.photos.clean([file.read(MAX_PHOTO_BYTES + 1) for file in files]) if files else []
