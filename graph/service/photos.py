"""`desk.photos`: what a customer shows of the goods."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING

from graph.books import Books
from graph.domain import transitions
from graph.domain.case import MAX_PHOTOS, Photo
from graph.domain.errors import Invalid, NotFound
from graph.domain.refund import OPEN
from graph.domain.text import printable
from graph.ledger import cases, photos, refunds
from graph.queries import views
from graph.service.actors import Who, actor_for

if TYPE_CHECKING:
    from graph.conversations.pictures import Jpeg


class Photos:
    def __init__(self, books: Books) -> None:
        self._books = books

    def add(self, thread: str, data: bytes, *, by: Who = None) -> str:
        """Returns its id, which is the same for a photo that the case already has."""
        self.of_case(thread)
        return self.attach(thread, self.clean([data]), by=by)[0]

    def clean(self, files: Sequence[bytes]) -> list[Jpeg]:
        """Refuses all if one is not a photo, so call it before recording anything that they go with."""
        from graph.conversations.pictures import cleaned

        _check_count(len(files))
        return [cleaned(data) for data in files]

    def attach(self, thread: str, jpegs: Sequence[Jpeg], *, by: Who = None) -> list[str]:
        books, actor, ids = self._books, actor_for(by), []
        with books.database.write() as connection:
            case = views.get_case(connection, thread)
            known = {photo.digest: photo.id for photo in photos.of_thread(connection, case.thread)}
            for jpeg in jpegs:
                if (digest := hashlib.sha256(jpeg).hexdigest()) not in known:
                    known[digest] = f"ph_{secrets.token_hex(16)}"
                    _check_count(len(known))
                    photos.add(connection, Photo(known[digest], case.thread, books.now(), actor.name, digest), jpeg)
                ids.append(known[digest])
            if len(known) != case.photos:
                cases.update(connection, case, photos=len(known), updated_at=books.now())
                for refund in refunds.of_thread(connection, case.thread):
                    if refund.status in OPEN:
                        books.apply(connection, transitions.add_photos(refund, actor, len(known)))
        return ids

    def of_case(self, thread: str) -> list[Photo]:
        with self._books.database.read() as connection:
            return photos.of_thread(connection, views.get_case(connection, thread).thread)

    def jpeg(self, photo_id: str, *, customer: str | None = None) -> bytes:
        """With a `customer`, one from anyone else's case looks like one that does not exist."""
        with self._books.database.read() as connection:
            found = photos.get(connection, printable(photo_id))
            if found and customer in (None, views.get_case(connection, found[0]).customer):
                return found[1]
        raise NotFound("unknown_photo", "There is no such photo.")


def _check_count(count: int) -> None:
    if count > MAX_PHOTOS:
        raise Invalid("too_many_photos", "A conversation may have at most {limit} photos.", limit=MAX_PHOTOS)
