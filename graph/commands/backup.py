"""`backup`, `restore`, and the `release` that follows a restore."""

import time
from pathlib import Path
from typing import Annotated

import typer

from graph.commands.terminal import Json, terminal
from graph.domain.text import Text

RELEASED = Text("Automatic refunds are no longer held.")


def backup(
    file: Annotated[Path | None, typer.Argument(help="Default: refund-graph-DATE-TIME.backup, here.")] = None,
    as_json: Json = False,
) -> None:
    """Copy the store into one file, while it is in use."""
    with terminal(as_json) as out:
        file = file or Path(time.strftime("refund-graph-%Y%m%d-%H%M%S.backup"))
        out.desk.backups.save(file)
        out.report({"file": str(file), "bytes": file.stat().st_size})
        out.say(Text("Saved {file}. It holds customers' data, so keep it private.", file=file))


def restore(file: Annotated[Path, typer.Argument(help="A file made by `backup`.")], as_json: Json = False) -> None:
    """Load a backup into an empty store, on SQLite or Postgres."""
    with terminal(as_json) as out:
        from graph.service.backups import HELD

        out.desk.backups.restore(file, by=out.actor)
        out.report({"file": str(file), "automatic_refunds_held": True})
        out.say(Text("Restored {file}.", file=file))
        out.say(HELD, color="yellow")


def release(as_json: Json = False) -> None:
    """After a restore: say that all paid since the backup is recorded, so that refunds go out again."""
    with terminal(as_json) as out:
        out.desk.backups.release(by=out.actor)
        out.report({"automatic_refunds_held": False})
        out.say(RELEASED)
