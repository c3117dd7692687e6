"""The list of orders, and an order's page with its customer's link."""

from fastapi import APIRouter, Response

from graph.domain import rules
from graph.domain.balance import Balance
from graph.domain.errors import Conflict, Invalid, RefundGraphError
from graph.orders.lookup import order_facts
from graph.web.pages.render import go_to, order_path, page
from graph.web.pages.visits import Agent, Visit, incomplete_form

router = APIRouter()


@router.get("/orders")
def list_orders(visit: Agent, after: str = "") -> Response:
    found, next_after = visit.site.desk.search.orders(after)
    return page(visit, "orders.html", found=found, next_after=next_after)


@router.get("/orders/{order_id:path}")
async def show_order(order_id: str, visit: Agent) -> Response:
    return await visit.site.settle(lambda: _page(visit, visit.site.desk.orders.balance(order_id)))


@router.post("/orders/{order_id:path}")
async def act_on_order(order_id: str, visit: Agent) -> Response:
    return await visit.site.settle(_act, visit, order_id)


def _act(visit: Visit, order_id: str) -> Response:
    held = visit.site.desk.orders.balance(order_id)
    try:
        return _correct(visit, held) if visit.field("do") == "correct" else _change_links(visit, held)
    except (Conflict, Invalid) as error:
        return _page(visit, held, error)


def _correct(visit: Visit, held: Balance) -> Response:
    visit.require("admin")
    if visit.number("shown") != held.elsewhere_minor:
        raise Conflict("figure_changed", "The figure has changed since this page was shown. Look again.")
    visit.site.desk.orders.correct(held.order.full_ref, visit.field("refunded"), by=visit.actor)
    return go_to(order_path(held.order.full_ref))


def _change_links(visit: Visit, held: Balance) -> Response:
    links = visit.site.desk.links
    if not (customer := held.order.customer) or customer != visit.field("customer"):
        raise Conflict("owner_changed", "The order now belongs to another customer.")
    match visit.field("do"):
        case "link":
            return _page(visit, held, link=links.create(customer, by=visit.actor, url=visit.site.url))
        case "revoke":
            links.revoke(customer)
            return _page(visit, held, revoked=True)
    raise incomplete_form()


def _page(visit: Visit, held: Balance, error: RefundGraphError | None = None, **done: object) -> Response:
    facts = {"held": held, "doubt": rules.doubt_about(held), "lines": order_facts(held)["items"]}
    facts["corrections"] = visit.site.desk.orders.corrections(held.order)
    return page(visit, "order.html", error, **{"link": None, "revoked": False, **facts, **done})
