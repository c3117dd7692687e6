"""The shop's terms, which replies quote."""

from fastapi import APIRouter, Response

from graph.conversations.terms_file import mark_of
from graph.domain.errors import Invalid, RefundGraphError
from graph.web.pages.render import go_to, page
from graph.web.pages.visits import Admin, Visit, incomplete_form

router = APIRouter()


@router.get("/terms")
def show_terms(visit: Admin, saved: str = "") -> Response:
    return _page(visit, None, saved=bool(saved))


@router.post("/terms")
def save_terms(visit: Admin) -> Response:
    try:
        if "terms" not in visit.form:
            raise incomplete_form()
        visit.site.desk.policy.save_terms(visit.lines("terms"), by=visit.actor, seen=visit.field("mark"))
    except RefundGraphError as error:
        return _page(visit, error, saved=False)
    return go_to("/terms?saved=1")


def _page(visit: Visit, error: RefundGraphError | None, *, saved: bool) -> Response:
    policy = visit.site.desk.policy
    try:
        text = policy.terms()
    except Invalid as fault:
        text, error = "", error or fault
    typed = visit.lines("terms") if "terms" in visit.form else text
    return page(
        visit, "terms.html", error, saved=saved, typed=typed, mark=mark_of(text), history=policy.terms_history()
    )
