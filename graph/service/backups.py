"""`desk.backups`: saving the store, restoring it, and the hold on automatic refunds that follows."""

from pathlib import Path

from graph.admin import backups
from graph.domain.text import Text
from graph.service.actors import Who, actor_for
from graph.service.wiring import App

HELD = Text(
    "Nothing is sent without a person until `refund-graph reconcile` is clean, or you run `refund-graph release`. "
    "First record anything in `refund-graph payouts list` that was paid by hand since the backup."
)


class Backups:
    def __init__(self, app: App) -> None:
        self._app = app

    def save(self, file: str | Path) -> None:
        """Copies the store, its policy and its terms into one new file, while it is in use."""
        app = self._app
        policy = app.policy.last_good()
        backups.backup(app.books, app.sandbox if app.is_sandbox else None, Path(file), policy, app.terms.text())

    def restore(self, file: str | Path, *, by: Who = None) -> None:
        """Into an empty store. Automatic refunds are then held, until a clean reconciliation or `release`."""
        app = self._app
        backups.restore(app.books, app.sandbox, Path(file), actor_for(by), app.policy.path, app.terms.path)

    @property
    def is_held(self) -> bool:
        return backups.held_since(self._app.books) is not None

    def release(self, *, by: Who = None) -> None:
        backups.release(self._app.books, actor_for(by))
