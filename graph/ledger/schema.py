"""Brings a store to this release's format. Alembic is loaded only when there is something to do."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from graph.domain.errors import Conflict
from graph.ledger.database import Database
from graph.ledger.locks import Locks, hold

REVISIONS = ("0001", "0002", "0003")


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def refuse_newer(found: str | None) -> None:
    if found is not None and found not in REVISIONS:
        raise Conflict(
            "newer_store",
            "This data was written by a newer release (format {found}). Upgrade refund-graph to open it.",
            found=found,
        )


def migrate(database: Database, locks: Locks, fill_new_store: Callable[[Connection], None]) -> None:
    with database.read() as connection:
        found = revision(connection)
    refuse_newer(found)
    if found == REVISIONS[-1]:
        return
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    with hold(locks, "set-up"):
        database.prepare()
        with database.write() as connection:
            is_new = revision(connection) is None
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            if is_new:
                fill_new_store(connection)
