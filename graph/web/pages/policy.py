"""The policy: its stop switch, its form with a preview, and its history."""

from fastapi import APIRouter, Response

from graph.domain.errors import Invalid, RefundGraphError
from graph.domain.order import NOT_REFUNDABLE, STATUS_NAMES
from graph.queries.simulation import PREVIEWED, side_by_side
from graph.web.pages import policy_form
from graph.web.pages.render import go_to, page
from graph.web.pages.visits import Admin, Visit, incomplete_form

VERSIONS_SHOWN = 20

router = APIRouter()


@router.get("/policy")
def show_policy(visit: Admin, saved: str = "") -> Response:
    return _page(visit, saved=bool(saved))


@router.post("/policy")
def change_policy(visit: Admin) -> Response:
    policy, action = visit.site.desk.policy, visit.field("do")
    try:
        if action in ("stop", "start"):  # whatever else has changed since
            policy.change({"automatic": action == "start"}, by=visit.actor)
            return go_to("/policy")
        settings = policy_form.settings_in(visit.form, policy.read(next(iter(policy.history(1)), None)))
        if action == "preview":
            drafted, actual, simulated = policy.preview(settings)
            return _page(visit, drafted=drafted, preview=side_by_side(actual, simulated))
        if action != "save":
            raise incomplete_form()
        policy.change(settings, by=visit.actor, seen=visit.number("version"))
    except RefundGraphError as error:
        return _page(visit, policy_form.explained(error))
    return go_to("/policy?saved=1")


def _page(visit: Visit, error: RefundGraphError | None = None, **values: object) -> Response:
    policy, broken = visit.site.desk.policy, None
    try:
        policy.in_force()
    except Invalid as fault:
        broken = fault.text
    versions = policy.history(VERSIONS_SHOWN + 1)
    read = [policy.read(version) for version in (*versions, None)]
    history = [
        (version, list(policy_form.changes(read[place + 1], read[place], visit.lang)))
        for place, version in enumerate(versions[:VERSIONS_SHOWN])
    ]
    # After a refusal or a preview, what was typed stays. After someone else's change, theirs is shown.
    is_kept = "version" in visit.form and not (error and error.code == "policy_changed")
    form = visit.form if is_kept else policy_form.form_for(read[0])
    return page(
        visit,
        "policy.html",
        error,
        **{"saved": False, "drafted": None, "preview": None, **values},
        policy=read[0],
        version=visit.field("version") if is_kept else versions[0].number if versions else 0,
        form=form,
        rows=policy_form.rows_in(form) + (not is_kept or bool(form.get(f"currency-{policy_form.rows_in(form) - 1}"))),
        history=history,
        broken=broken,
        words=policy_form,
        statuses={status: label for status, label in STATUS_NAMES.items() if status not in NOT_REFUNDABLE},
        previewed=PREVIEWED,
        model_name=visit.site.desk.settings.model,
        model_stats=policy.list_model_stats(),
    )
