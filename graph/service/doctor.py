"""The checks of a shop's set-up. They move no money, and call a configured model once."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from graph.admin import backups
from graph.admin.policy_file import parse
from graph.domain.errors import Conflict, RefundGraphError, Unavailable
from graph.domain.text import Text, verbatim
from graph.domain.wording import moment
from graph.gateways import registry
from graph.ledger import cases, orders, outbox, refunds, syncs
from graph.service.backups import HELD
from graph.service.wiring import App


class Check(NamedTuple):
    name: str
    """The same in every language."""
    label: Text
    ok: bool
    detail: Text


def checks(app: App) -> Iterator[Check]:
    listed: list[tuple[str, Text, Callable[[App], Text]]] = [
        ("store", Text("Store"), _store),
        ("policy", Text("Policy"), _policy),
        ("terms", Text("Terms"), _terms),
        ("model", Text("Model"), _model),
        *((name, verbatim(name), partial(_gateway, name)) for name in _gateways(app)),
        ("messages", Text("Messages"), _messages),
        ("work", Text("Work"), _work),
    ]
    for name, label, check in listed:
        try:
            ok, detail = True, check(app)
        except RefundGraphError as error:
            ok, detail = False, error.text
        yield Check(name, label, ok, detail)


def _store(app: App) -> Text:
    money = Text("sandbox: pretend money") if app.is_sandbox else Text("real orders")
    where = "Postgres" if app.settings.database_url else app.settings.home
    if backups.held_since(app.books) is not None:
        raise Conflict("held", HELD)
    return Text("{where} ({money})", where=where, money=money)


def _policy(app: App) -> Text:
    with app.books.database.read() as connection:
        currencies = {order.currency for order in orders.newest(connection, None, 100)}
    if lacking := sorted(currencies - app.policy().limits.keys()):
        said = _policy_file(app)
        return Text(
            "{said}; it has no limits for {codes}, so every such refund waits", said=said, codes=", ".join(lacking)
        )
    return _policy_file(app)


def _policy_file(app: App) -> Text:
    text, in_the_file, path = app.policy.text(), app.policy.in_the_file(), app.policy.path
    if text is None:
        return Text("the defaults; nothing is set in {path}", path=path)
    if in_the_file is None:
        return Text("the last one saved; {path} is missing or empty", path=path)
    if parse(in_the_file, path) != parse(text, path):
        raise Conflict(
            "policy_not_in_force",
            "{path} is not in force, since another machine's was saved later. See `refund-graph policy history`, "
            "or run `refund-graph policy apply`",
            path=path,
        )
    return verbatim(str(path))


def _model(app: App) -> Text:
    if not (name := app.model_name):
        return Text("built-in rules; nothing leaves this machine")
    from graph.agent.llm.invocation import probe_model

    probe_model(app.chat_model(), app.settings.model_seconds)
    return Text("{name} answers and calls tools", name=name)


def _terms(app: App) -> Text:
    path, count = app.terms.path, len(app.terms())
    if not count:
        return Text("none; write them in {path} to have them quoted", path=path)
    return Text("{path}, passages: {count}", path=path, count=count)


def _work(app: App) -> Text:
    with app.books.database.read() as connection:
        stuck = len(refunds.needing_a_person(connection))
        left = sum(
            case.updated_at < app.books.now() - 300 or case.state == "failed" for case in cases.unfinished(connection)
        )
        left += sum(
            not r.needs_person for r in refunds.due(connection, app.books.now() - 300, 1000) if r.status != "succeeded"
        )
        handed_over = len(cases.handed_over(connection))
    if stuck or left:
        raise Conflict(
            "work_left",
            "{left} unfinished (run `refund-graph recover`), {stuck} in need of a person (see `refund-graph "
            "payouts list`)",
            left=left,
            stuck=stuck,
        )
    if handed_over:
        return Text(
            "conversations that need a person: {handed_over} (see `refund-graph cases list`)",
            handed_over=handed_over,
        )
    return Text("nothing is stuck")


def _messages(app: App) -> Text:
    count = app.outbox.count_destinations()
    app.outbox.check_mail()
    with app.books.database.read() as connection:
        if failing := outbox.failing(connection):
            raise Unavailable(
                "undelivered",
                "{failing} could not be delivered so far. Check REFUND_GRAPH_NOTIFY, REFUND_GRAPH_WEBHOOK_URL and "
                "REFUND_GRAPH_SMTP_URL",
                failing=failing,
            )
    if app.settings.smtp_url and not app.settings.public_url:
        return Text(
            "destinations set up: {count}; set REFUND_GRAPH_PUBLIC_URL, or mailed links open only on this computer",
            count=count,
        )
    return Text("destinations set up: {count}", count=count)


def _gateways(app: App) -> list[str]:
    """Those that are switched on, and those that refunds still need."""
    names = set(registry.configured(app.settings))
    with suppress(RefundGraphError), app.books.database.read() as connection:  # the store has a check of its own
        names |= refunds.gateways_in_use(connection)
    return [name for name, gateway in registry.GATEWAYS.items() if name in names and gateway.reaches_a_service]


def _gateway(name: str, app: App) -> Text:
    said = app.gateway(name).check()
    if not registry.declared(name).is_platform:
        return said
    with app.books.database.read() as connection:
        last = syncs.get(connection, name)
    if last.is_behind or last.problem:
        return Text("{said}; not all orders are fetched yet (`serve` or `orders sync` does that)", said=said)
    return Text("{said}; orders synced at {at}", said=said, at=moment(last.at))
