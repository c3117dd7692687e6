"""`serve`: the API, the pages and the background work."""

from typing import Annotated

import typer

from graph.commands.output.header import header_or_warning
from graph.commands.terminal import terminal
from graph.domain.text import Text


def serve(
    host: Annotated[str, typer.Option(help="Put HTTPS in front of anything but loopback.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Processes that answer requests. One uses one core.")] = 1,
) -> None:
    """Start the HTTP API, the inbox and the background work."""
    with terminal() as out:
        from graph.admin import demo
        from graph.web import server
        from graph.web.workers import beside

        listening = server.listen(host, port)
        url = out.desk.settings.public_url or server.address(listening)
        header_or_warning(out)
        out.desk.outbox.serve_from(url)
        if secret := out.desk.people.begin_set_up():
            link = f"{url}/setup/{secret}"
            out.say(
                Text("Create the admin (this link works once): {link}", link=link),
                bold=True,
            )
        if out.desk.is_sandbox:
            link = out.desk.links.for_the_demo(demo.CUSTOMER, url)
            out.say(Text("Try it as the demo's customer: {link}", link=link), bold=True)
        if out.desk.settings.smtp_url:
            out.say(Text("Customers start at {link}", link=url + "/help"))
        out.say(Text("Serving on {listening}", listening=server.address(listening)))
        with beside(workers - 1, listening, url):
            server.run(out.desk, listening, url)
