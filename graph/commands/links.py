"""`links`: customers' links to their chat page."""

from typing import Annotated

import typer

from graph.commands.terminal import Json, terminal
from graph.domain.text import Text
from graph.domain.wording import timestamp

Customer = Annotated[str, typer.Argument(help="As their orders name them, such as an e-mail address.")]


def create(customer: Customer, as_json: Json = False) -> None:
    """Make a link that lets whoever holds it talk as this customer."""
    with terminal(as_json) as out:
        link = out.desk.links.create(customer, by=out.actor)
        out.report({"url": link.url, "expires_at": timestamp(link.expires_at)})
        out.say(link.url)


def revoke(customer: Customer, as_json: Json = False) -> None:
    """End every link that this customer has, at once."""
    with terminal(as_json) as out:
        out.desk.links.revoke(customer)
        out.report({"customer": customer})
        out.say(Text("Their links no longer work."))
