"""`desk.policy`: the rules in force, and what others would have done."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graph.admin.policy_file import edited, parse, read_policy
from graph.domain.policy import Policy
from graph.ledger import policies, proposals
from graph.queries import simulation
from graph.service.actors import Who, actor_for
from graph.service.wiring import App


class ShopPolicy:
    def __init__(self, app: App) -> None:
        self._app, self.path = app, app.policy.path

    def in_force(self) -> Policy:
        return self._app.policy()

    @property
    def is_default(self) -> bool:
        """Whether the shop has written no policy."""
        return self._app.policy.text() is None

    def history(self, limit: int = 100) -> list[policies.Version]:
        """Newest first. The first is in force."""
        self._app.policy.last_good()
        with self._app.books.database.read() as connection:
            return policies.history(connection, limit)

    def apply(self, *, by: Who = None) -> None:
        """Puts this machine's file in force, even if another machine's has changed since."""
        self._app.policy.apply(actor_for(by))

    def read(self, version: policies.Version | None) -> Policy:
        """None stands for the defaults."""
        return parse(version.text if version else "", self.path)

    def change(self, settings: Mapping[str, Any], *, by: Who = None, seen: int | None = None) -> None:
        """Saves these settings, named as in the file, and keeps the rest. Refused unless version `seen` is in force."""
        self._app.policy.change(settings, actor_for(by), seen)

    def preview(self, settings: Mapping[str, Any]) -> tuple[Policy, simulation.Split, simulation.Split]:
        """The policy that `change` would make, and as `simulate`, for the latest requests."""
        policy = parse(edited(self._app.policy.last_good() or "", settings), self.path)
        return policy, *simulation.simulate(self._app.books, policy, simulation.PREVIEWED)

    def list_model_stats(self) -> list[proposals.ModelStats]:
        """Return how often reviewers approved each model's latest proposals unchanged."""
        with self._app.books.database.read() as connection:
            return proposals.list_model_stats(connection)

    def terms(self) -> str:
        return self._app.terms.text() or ""

    def save_terms(self, text: str, *, by: Who = None, seen: str | None = None) -> None:
        """Refused if they are no longer those whose `mark_of` was `seen`."""
        self._app.terms.save(text, actor_for(by), seen)

    def terms_history(self, limit: int = 20) -> list[policies.Version]:
        """Those saved by `save_terms`, newest first."""
        with self._app.books.database.read() as connection:
            return policies.terms_history(connection, limit)

    def simulate(self, file: str | Path) -> tuple[simulation.Split, simulation.Split]:
        """What happened to past requests, and what would have under the policy in this file. It changes nothing."""
        return simulation.simulate(self._app.books, read_policy(Path(file)))
