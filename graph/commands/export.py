"""`export`: refunds and their trail, for a spreadsheet."""

import io
import os
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from graph.commands.terminal import Json, terminal
from graph.domain.errors import Invalid
from graph.domain.text import Text


def export_refunds(
    start: Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day.")] = None,
    end: Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day, included.")] = None,
    by: Annotated[Literal["requested", "paid"], typer.Option(help="Which date must fall on those days.")] = "requested",
    zone: Annotated[str, typer.Option(help="The days' time zone, such as Asia/Shanghai.")] = "UTC",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: standard output.")] = None,
    as_json: Json = False,
) -> None:
    """Write refunds and their audit trail as CSV for a spreadsheet."""
    if start and end and start > end:
        raise typer.BadParameter("--from is after --to.")
    with terminal(as_json) as out:
        from graph.admin.export import write_csv

        found = out.desk.finance.export(start, end, by=by, zone=zone)
        if output is None and as_json:
            out.report(list(found))
        elif output is None:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(newline="")
            write_csv(sys.stdout, found)
        else:
            try:
                with open(
                    output, "w", encoding="utf-8", newline="", opener=lambda path, flags: os.open(path, flags, 0o600)
                ) as file:
                    count = write_csv(file, found)
            except OSError as error:
                raise Invalid(
                    "cannot_write", "{output} cannot be written: {strerror}.", output=output, strerror=error.strerror
                ) from None
            out.say(Text("Refunds written to {output}: {count:,}.", output=output, count=count))
            out.report({"refunds": count, "file": str(output)})
