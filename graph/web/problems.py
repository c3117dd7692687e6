"""Errors as problem+json."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from graph import logs
from graph.domain.errors import Conflict, Forbidden, Invalid, NotFound, RefundGraphError, TooMany, Unavailable
from graph.domain.text import Lang, Text, one_line
from graph.queries.unread import UnreadMessages

MEDIA_TYPE = "application/problem+json"


class NotSignedIn(RefundGraphError):
    def __init__(self) -> None:
        super().__init__("not_signed_in", Text("Send a valid token as `Authorization: Bearer <token>`."))


_STATUSES = {NotSignedIn: 401, Forbidden: 403, NotFound: 404, Conflict: 409, Invalid: 422, TooMany: 429}


def fit_to_tell(error: Exception) -> Exception:
    """What went wrong with the store is for the log, not for passers-by."""
    if isinstance(error, Unavailable) and error.code == "storage_failed":
        logs.log.error("storage_failed", exc_info=error.__cause__)
        return Unavailable(error.code, "The store is unavailable. Try again shortly.")
    return error


def status_of(error: RefundGraphError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **more: object
) -> JSONResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail}
    return JSONResponse(body | more, status, headers, MEDIA_TYPE)


def problem_for(error: Exception, lang: Lang) -> JSONResponse:
    if isinstance(error, RefundGraphError):
        headers = {"WWW-Authenticate": "Bearer"} if isinstance(error, NotSignedIn) else {}
        if isinstance(error, TooMany):
            headers["Retry-After"] = str(error.seconds)
        more = (
            {"messages": error.unread.messages, "read": error.unread.mark} if isinstance(error, UnreadMessages) else {}
        )
        return problem(status_of(error), error.code, error.text.say(lang), headers, **more)
    if isinstance(error, RequestValidationError):
        causes = "; ".join(f"{'.'.join(map(str, cause['loc']))}: {cause['msg']}" for cause in error.errors()[:5])
        return problem(422, "bad_request", one_line(causes, 1000))
    if isinstance(error, HTTPException):
        return problem(error.status_code, HTTPStatus(error.status_code).name.lower(), str(error.detail), error.headers)
    return problem(500, "internal_error", "Something went wrong. The server's log has the place.")
