"""A backup is one SQLite file, whichever database it came from."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, select

from graph.admin import demo
from graph.books import Books
from graph.domain import transitions
from graph.domain.errors import Conflict, Invalid, Unavailable
from graph.domain.order import MANUAL
from graph.domain.refund import FROM_A_BACKUP, MAYBE_PAID_SINCE, OPEN, Actor, Refund, Status
from graph.gateways.sandbox import Sandbox
from graph.ledger import accounts, copying, flags, orders, policies, refunds, schema, tables
from graph.ledger.database import Database
from graph.ledger.locks import FileLocks, hold

_ON_THEIR_WAY = (Status.APPROVED, Status.SENDING, Status.UNKNOWN)


def backup(books: Books, sandbox: Sandbox | None, path: Path, policy: str | None, terms: str | None) -> None:
    """The file appears only once it is whole. Refunds keep working meanwhile."""
    if path.exists():
        raise Conflict("file_exists", "{path} already exists. Choose a new name.", path=path)
    with _scratch(path.absolute().parent) as (scratch, locks):
        with closing(Database.sqlite(scratch)) as copy:
            schema.migrate(copy, locks, lambda connection: None)
            with copy.write() as target, books.database.snapshot() as source:
                copying.copy_ledger(source, target)
                flags.put(target, "backup_at", str(books.now()))
                flags.put(target, "backup_policy", policy)
                flags.put(target, "backup_terms", terms)
            if sandbox:
                Sandbox.on(copy, locks).take_record_of(sandbox)
        os.rename(scratch, path)


def restore(books: Books, sandbox: Sandbox, path: Path, actor: Actor, policy: Path, terms: Path) -> None:
    """All or nothing. Automatic refunds are held afterwards, since the backup cannot know what was paid after it."""
    with _scratch(policy.parent) as (scratch, locks), hold(books.locks, "import"):
        shutil.copyfile(path, scratch)
        with closing(Database.sqlite(scratch)) as copy:
            _check_backup(copy, path)
            schema.migrate(copy, locks, lambda connection: None)
            with books.database.write() as target, copy.snapshot() as source:
                _check_empty(target)
                copying.clear_ledger(target)
                copying.copy_ledger(source, target)
                _take_precautions(books, target, actor)
                # Without its policy, a strict shop would come back on the defaults.
                if saved := flags.get(target, "backup_policy"):
                    policies.add(target, books.now(), *actor, saved)
                target.execute(tables.policy_files.delete())
                for name, file in (("backup_policy", policy), ("backup_terms", terms)):
                    if (saved := flags.get(target, name)) and not file.exists():
                        file.write_text(saved, encoding="utf-8")
            sandbox.take_record_of(Sandbox.on(copy, locks))
    books.database.after_a_bulk_load()


def held_since(books: Books) -> float | None:
    """The time of the backup, while automatic refunds are held because of it."""
    with books.database.read() as connection:
        since = flags.get(connection, flags.HELD)
    return None if since is None else float(since)


def release(books: Books, actor: Actor) -> None:
    """A person's word that what was paid since the backup has been recorded. Paused refunds may then be sent."""
    with books.database.write() as connection:
        flags.put(connection, flags.HELD, None)
        flags.put(connection, f"released:{books.now()}", f"{actor.name} ({actor.via})")
        for refund in unchecked(connection):
            books.apply(connection, transitions.clear(refund, actor, books.now()))


def unchecked(connection: Connection) -> list[Refund]:
    """Those that were on their way in the backup. No gateway can tell whether staff have paid them since."""
    found = refunds.in_statuses(connection, _ON_THEIR_WAY)
    return [r for r in found if r.restored and not r.cleared_by and r.gateway != MANUAL and r.status != Status.SENDING]


def _take_precautions(books: Books, connection: Connection, actor: Actor) -> None:
    flags.put(connection, flags.HELD, flags.get(connection, "backup_at") or "0")
    accounts.delete_credentials(connection, kind="session")
    found = refunds.in_statuses(connection, (*OPEN, *_ON_THEIR_WAY, Status.PENDING, Status.AWAITING_PAYOUT))
    for refund in found + [r for r in refunds.needing_a_person(connection) if r.status == Status.FAILED]:
        problem = MAYBE_PAID_SINCE if refund.gateway == MANUAL or refund.status in OPEN else refund.problem
        restored = books.apply(connection, transitions.restore(refund, actor, problem))
        if refund.status in _ON_THEIR_WAY and refund.gateway != MANUAL:
            books.apply(connection, transitions.pause(restored, FROM_A_BACKUP, books.now()))


def _check_backup(copy: Database, path: Path) -> None:
    try:
        with copy.read() as connection:
            whole = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok" and schema.revision(connection)
    except Unavailable:
        whole = False
    if not whole:
        raise Invalid("bad_backup", "{path} is damaged, or is not a refund-graph backup.", path=path)


def _check_empty(connection: Connection) -> None:
    used = any(connection.execute(select(table).limit(1)).first() for table in (tables.cases, tables.users))
    if used or orders.any_except(connection, [demo.SMALL, demo.LARGE]):
        raise Conflict(
            "store_not_empty", "This store already holds data. Restore into a new REFUND_GRAPH_HOME or a new database."
        )


@contextmanager
def _scratch(folder: Path) -> Iterator[tuple[Path, FileLocks]]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".refund-graph-") as name:
            yield Path(name) / "copy.db", FileLocks(Path(name))
    except OSError as error:
        where = error.filename or folder
        raise Unavailable(
            "file_failed", "{where} cannot be used: {strerror}.", where=where, strerror=error.strerror
        ) from None
