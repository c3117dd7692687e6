"""The `refund-graph` command."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from graph.commands import (
    backup,
    batch,
    cases,
    chat,
    demo,
    doctor,
    eval,
    export,
    links,
    orders,
    payouts,
    people,
    policy,
    prune,
    reconcile,
    recover,
    refunds,
    returns,
    run,
    serve,
    show,
    worker,
)
from graph.domain.errors import RefundGraphError
from graph.domain.text import printable
from graph.settings import Settings

app = typer.Typer(
    help="A refund agent that a shop can trust with real money. Try: refund-graph run ORD-8842",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"refund-graph {version('refund-graph')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Only declares them."""


def _group(name: str, about: str, commands: dict[str, Callable[..., None]]) -> None:
    group = typer.Typer(help=about, no_args_is_help=True)
    for command_name, command in commands.items():
        group.command(command_name)(command)
    app.add_typer(group, name=name)


for _command in (
    run.run,
    run.resume,
    chat.chat,
    refunds.pending,
    show.show,
    cases.reply,
    batch.batch,
    reconcile.reconcile,
    serve.serve,
    worker.worker,
    backup.backup,
    backup.restore,
    backup.release,
    prune.prune,
    recover.recover,
    doctor.doctor,
):
    app.command()(_command)
app.command("export")(export.export_refunds)
app.command("eval")(eval.evaluate)
_group("refunds", "All refunds.", {"list": refunds.list_refunds})
_group(
    "returns",
    "Refunds that wait for their goods.",
    {"list": returns.list_returns, "received": returns.received, "refused": returns.refused, "track": returns.track},
)
_group("cases", "Conversations that need a person.", {"list": cases.list_cases, "close": cases.close})
_group(
    "orders",
    "The shop's orders.",
    {"import": orders.import_orders, "sync": orders.sync, "show": orders.show, "correct": orders.correct},
)
_group(
    "policy",
    "Which refunds are automatic.",
    {"show": policy.show, "history": policy.history, "apply": policy.apply, "simulate": policy.simulate},
)
_group(
    "payouts",
    "Refunds that a person pays or settles.",
    {"list": payouts.list_payouts, "done": payouts.done, "failed": payouts.failed, "send": payouts.send},
)
_group(
    "users",
    "Who can sign in.",
    {
        "add": people.add_user,
        "list": people.list_users,
        "password": people.change_password,
        "role": people.change_role,
        "remove": people.remove_user,
    },
)
_group(
    "tokens",
    "Who can call the API.",
    {"create": people.create_token, "list": people.list_tokens, "revoke": people.revoke_token},
)
_group("links", "Customers' links to their chat page.", {"create": links.create, "revoke": links.revoke})
_group("demo", "The sandbox, which pays pretend money.", {"payments": demo.payments, "reset": demo.reset})


def _tune_the_process() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a legacy code page has no ¥ or →
            stream.reconfigure(encoding="utf-8", errors="replace")
    # LangGraph makes a million objects that live to the end. At the default threshold, they are scanned over and over.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
    # httpx, which LangGraph imports, loads its own command line if it can: click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def main() -> None:
    _tune_the_process()
    settings = Settings({})
    try:
        settings = Settings.load()
        app(prog_name="refund-graph")
    except RefundGraphError as error:
        typer.secho(printable(error.text.say(settings.lang)), fg="red", err=True)
        sys.exit(1)


if __name__ == "__main__":
    main()
