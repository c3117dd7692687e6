"""What a customer is told when something fails. Most errors are worded for staff, and name people and settings."""

from fastapi import Response
from starlette.exceptions import HTTPException

from graph.domain.errors import Conflict, RefundGraphError
from graph.domain.text import Text
from graph.web.problems import problem_for

_FIT_TO_SHOW = (
    *("bad_link", "empty_message", "message_too_long", "too_many_requests", "too_many_unanswered"),
    *("bad_pick", "item_already_returned", "unknown_order", "bad_tracking", "bad_help_form"),
    *("no_photo", "not_a_photo", "photo_too_large", "too_many_photos", "unknown_photo"),
)
_MOVED_ON = Text("That request has changed or was already dealt with. The conversation shows where it stands.")
_NO_PAGE = Text("This link is not complete. Ask the shop for a new one.")
SORRY = Text("Sorry, something went wrong. Please try again shortly.")


def apology(error: Exception) -> Text:
    if isinstance(error, HTTPException) and error.status_code == 404:
        return _NO_PAGE
    if not isinstance(error, RefundGraphError) or error.code == "busy":
        return SORRY
    if error.code in _FIT_TO_SHOW:
        return error.text
    return _MOVED_ON if isinstance(error, Conflict) or error.code == "unknown_refund" else SORRY


def as_failure(page: Response, error: Exception) -> Response:
    """Takes the status that the API would give, and none of its words."""
    problem = problem_for(error, "en")
    page.status_code = problem.status_code
    page.headers.update({name: problem.headers[name] for name in ("retry-after", "allow") if name in problem.headers})
    return page
