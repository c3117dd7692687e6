"""Turns a phone's photo into a plain JPEG that holds its pixels and nothing else."""

import io
import struct
import threading
from typing import NewType

from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from graph.domain.case import MAX_PHOTO_BYTES, MAX_PHOTO_PIXELS
from graph.domain.errors import Invalid

Jpeg = NewType("Jpeg", bytes)
LONGEST_SIDE = 2048
SHORTEST_DRAFT = 1400
"""A JPEG is decoded at a half or less of its size, which is far quicker, if both sides stay this long."""
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF")
_decoding = threading.Semaphore(2)
"""The largest photo takes a quarter of a gigabyte to decode."""

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def cleaned(data: bytes) -> Jpeg:
    if len(data) > MAX_PHOTO_BYTES:
        raise Invalid("photo_too_large", "A photo may have at most {limit} MB.", limit=MAX_PHOTO_BYTES // 2**20)
    try:
        with _decoding, Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            picture.draft(None, (SHORTEST_DRAFT, SHORTEST_DRAFT))
            picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except Image.DecompressionBombError:
        limit = MAX_PHOTO_PIXELS // 10**6
        raise Invalid("photo_too_large", "A photo may have at most {limit} million pixels.", limit=limit) from None
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        RuntimeError,
        TypeError,
        struct.error,
    ):  # each decoder has its own
        raise Invalid("not_a_photo", "That file is not a JPEG, PNG, WebP or HEIC photo, or it is damaged.") from None
    plain, saved = Image.new("RGB", upright.size, "white"), io.BytesIO()
    plain.paste(upright, mask=upright)
    plain.save(saved, "JPEG", quality=85)
    return Jpeg(saved.getvalue())
