"""Logs for long-running processes: one JSON object a line, with no secret and no message text."""

import json
import logging
import traceback

from graph.domain.wording import timestamp

log = logging.getLogger("graph")


def event(name: str, level: int = logging.INFO, **fields: object) -> None:
    log.log(level, name, extra={"fields": fields})


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # A library's arguments and an exception's text can hold URLs, keys or customers' words, so both are left out.
        line = {"at": timestamp(record.created), "level": record.levelname.lower(), "logger": record.name}
        line["event"] = (
            str(record.msg).strip()
            if record.name.startswith(("graph", "uvicorn"))
            else f"{record.module}:{record.lineno}"
        )
        more = getattr(record, "fields", {})
        if record.exc_info and (error := record.exc_info[1]):
            frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)[-8:]]
            more = {**more, "error": getattr(error, "code", None) or type(error).__name__, "frames": frames}
        return json.dumps({**line, **more}, default=str)


def start() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    log.setLevel(logging.INFO)
