"""`users` and `tokens`."""

import getpass
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from graph.commands.terminal import Json, Terminal, terminal
from graph.domain.errors import Invalid
from graph.domain.people import Role
from graph.domain.text import Text
from graph.domain.wording import moment, timestamp

Name = Annotated[str, typer.Argument(help="The name that goes on the trail.")]
RoleOption = Annotated[Role, typer.Option(help="agent opens cases; reviewer also decides; admin also runs the shop.")]
FromStdin = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]


def add_user(name: Name, role: RoleOption, password_stdin: FromStdin = False, as_json: Json = False) -> None:
    """Add someone who can sign in to the inbox."""
    with terminal(as_json) as out:
        person = out.desk.people.add_user(name, role, _password(out, password_stdin))
        out.report(person._asdict())
        out.say(Text("Added {name} ({role}).", name=person.name, role=role))


def change_password(name: Name, password_stdin: FromStdin = False, as_json: Json = False) -> None:
    """Set a user's password, and end their sessions."""
    with terminal(as_json) as out:
        out.desk.people.set_password(name, _password(out, password_stdin))
        out.report({"name": name})
        out.say(Text("The password is changed, and their sessions are ended."))


def change_role(name: Name, role: RoleOption, as_json: Json = False) -> None:
    """Change a user's role, at once."""
    with terminal(as_json) as out:
        out.desk.people.set_role(name, role)
        out.report({"name": name, "role": role})
        out.say(Text("The role is changed."))


def remove_user(name: Name, as_json: Json = False) -> None:
    """Remove a user, with their sessions and any tokens of the same name."""
    with terminal(as_json) as out:
        out.desk.people.remove_user(name)
        out.report({"name": name})
        out.say(Text("Removed {name}.", name=name))


def list_users(as_json: Json = False) -> None:
    """List the users."""
    with terminal(as_json) as out:
        _list(out, out.desk.people.users())


def create_token(name: Name, role: RoleOption, as_json: Json = False) -> None:
    """Create an API token. It is shown only this once."""
    with terminal(as_json) as out:
        token = out.desk.people.create_token(name, role)
        out.report({"token": token, "name": name, "role": role})
        out.say(token)


def revoke_token(name: Name, as_json: Json = False) -> None:
    """Revoke the tokens of this name, at once."""
    with terminal(as_json) as out:
        count = out.desk.people.revoke_tokens(name)
        out.report({"revoked": count})
        out.say(Text("Tokens revoked: {count}.", count=count))


def list_tokens(as_json: Json = False) -> None:
    """List the tokens' names and roles."""
    with terminal(as_json) as out:
        _list(out, out.desk.people.tokens())


def _list(out: Terminal, rows: Sequence[tuple[str, Role, float]]) -> None:
    out.report([{"name": name, "role": role, "created_at": timestamp(at)} for name, role, at in rows])
    headers = [Text("Name"), Text("Role"), Text("Created")]
    out.table(headers, [(name, role, moment(at)) for name, role, at in rows])


def _password(out: Terminal, from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not out.can_ask:
        raise typer.BadParameter("There is no terminal to ask on, so give --password-stdin.")
    password = getpass.getpass(out.words(Text("Password: ")))
    if password != getpass.getpass(out.words(Text("Again: "))):
        raise Invalid("passwords_differ", "The two passwords differ.")
    return password
