"""`RefundDesk`: the one way in, for the terminal, HTTP, the pages, jobs, `eval` and your own Python."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Self

from graph.domain.errors import Invalid, RefundGraphError
from graph.domain.refund import Status
from graph.domain.text import Lang, one_line
from graph.ledger import flags
from graph.queries.backlog import Backlog, backlog
from graph.queries.results import RefundResult
from graph.queries.views import refund_json
from graph.service.cases import Cases
from graph.service.parts import Parts
from graph.service.wiring import App
from graph.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from graph.queries.causes import Causes
    from graph.queries.overview import Overview
    from graph.service.batch import Batches
    from graph.service.doctor import Check
    from graph.service.upkeep import Recovered


class RefundDesk(Cases, Parts):
    """`Cases` opens and decides cases, and `Parts` lists the rest: `desk.orders`, `desk.people` and so on."""

    def __init__(self, settings: Settings | None = None, *, model: BaseChatModel | None = None) -> None:
        """Uses the CLI's settings unless given others. `model` is any LangChain chat model that calls tools."""
        self.settings = settings or Settings.load()
        super().__init__(App(self.settings, model))
        self._app.announcer.on_message = self.outbox.deliver_soon

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
            return
        with suppress(RefundGraphError):  # a failed delivery must not hide the error that ended the block
            self.close()

    def close(self) -> None:
        """Delivers the notifications and webhooks that are left, and closes the store."""
        with closing(self._app):
            self.outbox.close()

    @property
    def is_sandbox(self) -> bool:
        """Whether this store pays pretend money."""
        return self._app.is_sandbox

    def now(self) -> float:
        """The ledger's clock."""
        return self._app.books.now()

    def pending(self, *, after: str = "", limit: int | None = None, lang: Lang | None = None) -> list[RefundResult]:
        """The refunds that wait for approval, oldest first."""
        return self.refunds(Status.AWAITING_APPROVAL, after=after, limit=limit, lang=lang)

    def refunds(
        self, status: str | None = None, *, after: str = "", limit: int | None = None, lang: Lang | None = None
    ) -> list[RefundResult]:
        """Oldest first. For the next page, pass the last id seen as `after`."""
        if limit is not None and limit < 1:
            raise Invalid("bad_limit", "A limit is 1 or more.")
        found = self.inbox.queue(None if status is None else _status(status), after, limit).refunds
        return [RefundResult.of(refund_json(refund, lang or self.settings.lang)) for refund in found]

    @property
    def batches(self) -> Batches:
        from graph.service.batch import Batches

        return Batches(self)

    def recover(self, on_wait: Callable[[float], None] = lambda seconds: None) -> Recovered:
        """Finishes whatever a crash or an outage left. It is safe at any time.

        `on_wait` hears how many seconds it will wait for a gateway that may still be working on a request.
        """
        from graph.service import upkeep

        with self.outbox.paused():  # it ends by delivering
            return upkeep.recover(self._app, on_wait)

    def overview(self, currency: str = "") -> Overview:
        """The last 30 days in one currency."""
        from graph.queries.overview import overview

        return overview(self._app.books, currency)

    def causes(self, currency: str) -> Causes:
        """The reasons and products of the last 30 days' paid refunds."""
        from graph.queries.causes import causes

        return causes(self._app.books, currency)

    def backlog(self) -> Backlog:
        return backlog(self._app.books)

    def checks(self) -> Iterator[Check]:
        """Checks the set-up, one part at a time. It moves no money, and calls a configured model once."""
        from graph.service import doctor

        return doctor.checks(self._app)

    def ping(self) -> None:
        """Raises `Unavailable` unless the store answers."""
        with self._app.books.database.read() as connection:
            flags.is_sandbox(connection)

    def load_graph(self) -> None:
        """Opens the store and its checkpoints now, and not during the first case."""
        self._app.runner  # noqa: B018

    def load_model(self) -> None:
        """Loads a configured model's libraries now, and not during the first case. It sends nothing."""
        if self.settings.model:
            self._app.chat_model()

    def watch_usage(self, on_usage: Callable[[int, int], None]) -> None:
        """From now on, this function alone hears the input and output tokens of each answer from the model."""
        if model_caller := self._app.nodes.model_caller:
            model_caller.on_usage = on_usage


def _status(name: str) -> Status:
    try:
        return Status(name)
    except ValueError:
        shown, known = one_line(name, 40), ", ".join(Status)
        raise Invalid(
            "unknown_status", "There is no status '{shown}'. Choose from: {known}.", shown=shown, known=known
        ) from None
