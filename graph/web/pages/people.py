"""Who may come in: users, invitations and tokens."""

from fastapi import APIRouter, Response

from graph.domain.errors import Conflict, Invalid, NotFound, RefundGraphError
from graph.domain.people import checked_role, name_key
from graph.domain.text import Text
from graph.web.pages.render import go_to, page
from graph.web.pages.visits import Admin, Visit, incomplete_form

router = APIRouter()


@router.get("/people")
def show_people(visit: Admin) -> Response:
    return _page(visit)


@router.post("/people")
def change_people(visit: Admin) -> Response:
    try:
        told, secret = _change(visit, visit.field("do"), visit.field("name"))
    except (Conflict, Invalid, NotFound) as error:
        return _page(visit, error)
    is_about_me = name_key(visit.field("name")) == name_key(visit.actor.name)
    if is_about_me and (
        visit.field("do") == "remove" or (visit.field("do") == "role" and visit.field("role") != "admin")
    ):
        return go_to("/")
    return _page(visit, None, told, secret)


def _change(visit: Visit, action: str, name: str) -> tuple[Text, str | None]:
    """What to tell, and a link or token that is shown only this once."""
    people, join = visit.site.desk.people, f"{visit.site.url}/join/"
    match action:
        case "invite":
            link = join + people.invite(name, checked_role(visit.field("role")), by=visit.actor.name)
            return Text("Send this link to {name}. It works once, within a week.", name=name), link
        case "reset":
            link = join + people.begin_reset(name, by=visit.actor.name)
            return Text(
                "Send this link to {name} to choose a new password. It works once, within a day.", name=name
            ), link
        case "token":
            if any(name_key(each.name) == name_key(name) for each in people.tokens()):  # as when the page is reloaded
                raise Conflict(
                    "token_exists",
                    "There is already a token named {name}. Revoke it, or choose another name.",
                    name=name,
                )
            token = people.create_token(name, checked_role(visit.field("role")))
            return Text("Copy the token for {name} now. It is not shown again.", name=name), token
        case "role":
            people.set_role(name, checked_role(visit.field("role")))
            return Text("The role is changed."), None
        case "remove":
            people.remove_user(name)
            return Text("Removed {name}.", name=name), None
        case "uninvite":
            people.withdraw_invitation(name)
            return Text("The invitation no longer works."), None
        case "revoke":
            return Text("Tokens revoked: {count}.", count=people.revoke_tokens(name)), None
    raise incomplete_form()


def _page(
    visit: Visit, error: RefundGraphError | None = None, told: Text | None = None, secret: str | None = None
) -> Response:
    people = visit.site.desk.people
    lists = {"users": people.users(), "invited": people.invited(), "tokens": people.tokens()}
    return page(visit, "people.html", error, told=told, secret=secret, **lists)
