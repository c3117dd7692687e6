"""Photos are rows, so that every machine has them and a backup holds them."""

from sqlalchemy import Connection, select

from graph.domain.case import Photo
from graph.ledger.tables import photos

_ABOUT = select(*(photos.c[field] for field in Photo._fields))


def add(connection: Connection, photo: Photo, jpeg: bytes) -> None:
    connection.execute(photos.insert(), {**photo._asdict(), "jpeg": jpeg})


def of_thread(connection: Connection, thread: str) -> list[Photo]:
    return [Photo._make(row) for row in connection.execute(_ABOUT.where(photos.c.thread == thread).order_by("at"))]


def get(connection: Connection, photo_id: str) -> tuple[str, bytes] | None:
    """Its thread and its picture."""
    row = connection.execute(select(photos.c.thread, photos.c.jpeg).where(photos.c.id == photo_id)).first()
    return (row.thread, row.jpeg) if row else None
