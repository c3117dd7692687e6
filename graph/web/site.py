"""What every route works with."""

import threading
from collections.abc import Callable, Hashable
from functools import partial
from typing import Annotated, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, Lock, to_thread
from fastapi import Depends, Request

from graph.conversations.unanswered import Unanswered
from graph.domain.text import Lang
from graph.locale import language_for
from graph.queries.results import CaseResult
from graph.service.desk import RefundDesk
from graph.web.metrics import Metrics
from graph.web.throttle import Throttle

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")
AT_ONCE = 500


class Site:
    def __init__(self, desk: RefundDesk, url: str) -> None:
        desk.load_graph()
        self.desk, self.url = desk, url.rstrip("/")
        self.metrics = Metrics(desk)
        self.api_rate = Throttle(desk.settings.rate_per_minute, 60)
        self.stopping = threading.Event()
        # Models and gateways each have their own threads, so that a slow one holds up neither the other nor a page.
        self._model_threads, self._gateway_threads = CapacityLimiter(AT_ONCE), CapacityLimiter(AT_ONCE)
        self._under_way: WeakValueDictionary[Hashable, Lock] = WeakValueDictionary()

    def turn(self, request: Hashable) -> Lock:
        """A form that is sent twice waits for the first to finish, so that it can show how that ended."""
        return self._under_way.setdefault(request, Lock())

    async def converse(self, work: Callable[[], CaseResult], lang: Lang) -> CaseResult:
        """For work that may call a model. If that fails, the case comes back as failed, and is tried again later."""
        try:
            return await to_thread.run_sync(work, limiter=self._model_threads)
        except Unanswered as error:
            return await to_thread.run_sync(partial(self.desk.case, error.thread, lang=lang))

    async def settle(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """For work that may call a gateway, but no model."""
        return await to_thread.run_sync(partial(work, *args, **kwargs), limiter=self._gateway_threads)

    def lang(self, request: Request) -> Lang:
        """The visitor's choice, then their browser's, then the server's."""
        wanted = request.cookies.get("lang") or request.headers.get("accept-language", "")
        return language_for(wanted) or self.desk.settings.lang


async def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(site_of)]
