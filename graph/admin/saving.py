"""Writes one of the shop's own files, so that no reader sees half of it."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from graph.domain.errors import Unavailable


def save(path: Path, text: str) -> None:
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # a store on Postgres may have no folder yet
        with draft.open("w", encoding="utf-8", newline="") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise Unavailable(
            "cannot_write", "{output} cannot be written: {strerror}.", output=path, strerror=error.strerror
        ) from None
