"""`policy`: the rules in force, their history, and what others would have done."""

from difflib import unified_diff
from itertools import islice, zip_longest
from pathlib import Path
from typing import Annotated

import typer

from graph.commands.terminal import Json, terminal
from graph.domain.text import Text, verbatim
from graph.domain.wording import moment, timestamp


def show(as_json: Json = False) -> None:
    """Print the rules in force, as TOML that can be saved as policy.toml."""
    with terminal(as_json) as out:
        from graph.admin import policy_file

        policy, path = out.desk.policy.in_force(), out.desk.policy.path
        out.report(policy_file.as_json(policy))
        defaults = Text("# The defaults. To change them, write {path}", path=path)
        out.say(defaults if out.desk.policy.is_default else f"# {path}", dim=True)
        out.say(policy_file.as_toml(policy))


def history(as_json: Json = False) -> None:
    """List the policies that have been in force, newest first, with who saved each and what it changed."""
    with terminal(as_json) as out:
        out.desk.policy.in_force()  # a broken file is an error here, as everywhere in the terminal
        versions = out.desk.policy.history()
        out.report([{**version._asdict(), "at": timestamp(version.at)} for version in versions])
        if not versions:
            out.say(Text("The defaults have always been in force."))
        for version, before in zip_longest(versions, versions[1:]):
            out.say(f"{version.number}  {moment(version.at)}  {version.actor} ({version.via})", bold=True)
            changes = unified_diff(before.text.splitlines() if before else [], version.text.splitlines(), n=0)
            for line in islice(changes, 2, None):
                if line[0] in "+-" and line[1:].strip():
                    out.say(f"  {line}")


def apply(as_json: Json = False) -> None:
    """Put this machine's policy.toml in force, even if another machine's was saved later."""
    with terminal(as_json) as out:
        out.desk.policy.apply(by=out.actor)
    show(as_json)


def simulate(file: Annotated[Path, typer.Argument(help="Another policy.toml.")], as_json: Json = False) -> None:
    """Show what another policy would have done to past requests. It changes nothing."""
    with terminal(as_json) as out:
        from graph.queries.simulation import side_by_side

        actual, simulated = out.desk.policy.simulate(file)
        out.report({"actual": actual.as_json(), "simulated": simulated.as_json()})
        out.table([verbatim(""), Text("What happened"), verbatim(file.name)], side_by_side(actual, simulated))
