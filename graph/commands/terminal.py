"""Everything the commands print goes through here, so that no control character reaches the terminal."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graph.domain.errors import RefundGraphError
from graph.domain.refund import Actor
from graph.domain.text import Lang, Text, printable
from graph.domain.wording import MODEL_SAID
from graph.settings import shell_user

if TYPE_CHECKING:
    from graph.domain.listener import Listener
    from graph.service.desk import RefundDesk

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value, and never prompt.")]
Thread = Annotated[str, typer.Argument(help="The thread's id, or a unique prefix of it.")]
AGENT = Text("Agent: ")


class Terminal:
    def __init__(self, desk: RefundDesk, as_json: bool) -> None:
        self.desk, self.as_json = desk, as_json
        self.lang: Lang = desk.settings.lang
        self._mid_line = False

    @property
    def actor(self) -> Actor:
        return Actor(shell_user(), "cli")

    @property
    def can_ask(self) -> bool:
        return not self.as_json and sys.stdin.isatty() and sys.stdout.isatty()

    @property
    def listener(self) -> Listener:
        from graph.domain.listener import Listener

        return Listener(
            lambda step: self.say(f"  · {self.words(step)}", dim=True), lambda text: self.stream(MODEL_SAID, text)
        )

    def words(self, text: Text | str) -> str:
        return printable(text if isinstance(text, str) else text.say(self.lang))

    def say(
        self,
        text: Text | str = "",
        *,
        color: str | None = None,
        bold: bool = False,
        dim: bool = False,
        end: bool = True,
    ) -> None:
        self._end_line()
        if not self.as_json:
            typer.secho(self.words(text), fg=color, bold=bold or None, dim=dim or None, nl=end)

    def stream(self, prefix: Text, text: str) -> None:
        """Adds to the line that is being spoken. It stays one line, so that it cannot pass for a `[system]` line."""
        if not self.as_json:
            typer.secho(
                ("" if self._mid_line else self.words(prefix)) + self.words(text).replace("\n", " "),
                dim=True,
                nl=False,
            )
            self._mid_line = True

    def _end_line(self) -> None:
        if self._mid_line:
            typer.echo()
            self._mid_line = False

    def warn(self, text: Text) -> None:
        self._end_line()
        typer.secho(self.words(text), fg="red", err=True)

    def system(self, line: Text) -> None:
        self.say(Text("[system] {line}", line=line), bold=True)

    def agent_says(self, words: str) -> None:
        """Each line carries the prefix, so that no one's text can pass for a `[system]` line."""
        for line in filter(str.strip, words.splitlines()):
            self.say(self.words(AGENT) + line.strip(), color="cyan")

    def report(self, value: object) -> None:
        if self.as_json:
            text = json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None)
            typer.echo(printable(text))

    def table(self, headers: Sequence[Text], rows: Iterable[Sequence[Text | str]]) -> None:
        """Never cuts or wraps a cell, since ids get copied."""
        if self.as_json:
            return
        from rich.cells import cell_len

        lines = [[" ".join(self.words(cell).split()) for cell in row] for row in (headers, *rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        padded = ["  ".join(c + " " * (w - cell_len(c)) for c, w in zip(line, widths, strict=True)) for line in lines]
        self.say(padded[0].rstrip(), bold=True)
        self.say("\n".join(line.rstrip() for line in padded[1:]))

    def ask(self, prompt: Text) -> str | None:
        """None on Ctrl-C or at the end of input."""
        try:
            return input(self.words(prompt) if self.can_ask else "")
        except KeyboardInterrupt, EOFError:
            self.say(end=self.can_ask)
            return None

    @contextmanager
    def progress(self, label: Text, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes the count done so far. The bar goes to stderr, and only on a terminal."""
        if self.as_json or not sys.stderr.isatty():
            yield lambda done: None
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        columns = ("{task.description}", BarColumn(), "{task.completed:,}", TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(self.words(label), total=total)
            yield lambda done: bar.update(task, completed=done)

    def command(self, arguments: str) -> str:
        """A command line that reaches this same store from any folder."""
        script = Path(sys.executable).with_name("refund-graph")
        found = shutil.which("refund-graph")
        program = (
            shlex.quote(str(script))
            if script.exists() and (not found or not script.samefile(found))
            else "refund-graph"
        )
        settings = self.desk.settings
        moved = settings.home_is_set and os.name == "posix"
        return f"{f'REFUND_GRAPH_HOME={shlex.quote(str(settings.home))} ' if moved else ''}{program} {arguments}"


@contextmanager
def terminal(as_json: bool = False) -> Iterator[Terminal]:
    from graph.service.desk import RefundDesk

    with RefundDesk() as desk:
        yield (out := Terminal(desk, as_json))
        try:
            desk.outbox.close()  # after the output, so that a slow chat service holds up nothing but the exit
        except RefundGraphError as error:
            out.warn(error.text)
