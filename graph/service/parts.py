"""The parts of `RefundDesk`. Each is imported when first used, so that a command loads only what it needs."""

from functools import cached_property
from typing import TYPE_CHECKING

from graph.notify.outbox import Outbox
from graph.service.wiring import App

if TYPE_CHECKING:
    from graph.admin.people import People
    from graph.admin.pruning import Pruning
    from graph.queries.inbox import Inbox
    from graph.queries.search import Search
    from graph.service.background import Background
    from graph.service.backups import Backups
    from graph.service.bulk import Bulk
    from graph.service.conversations import Conversations
    from graph.service.demo import Demo
    from graph.service.finance import Finance
    from graph.service.links import CustomerLinks
    from graph.service.orders import Orders
    from graph.service.payouts import Payouts
    from graph.service.photos import Photos
    from graph.service.policy import ShopPolicy
    from graph.service.returns import Returns


class Parts:
    _app: App

    @property
    def outbox(self) -> Outbox:
        return self._app.outbox

    @cached_property
    def orders(self) -> Orders:
        from graph.service.orders import Orders

        return Orders(self._app)

    @cached_property
    def inbox(self) -> Inbox:
        from graph.queries.inbox import Inbox

        return Inbox(self._app.books)

    @cached_property
    def bulk(self) -> Bulk:
        from graph.service.bulk import Bulk

        return Bulk(self._app)

    @cached_property
    def search(self) -> Search:
        from graph.queries.search import Search

        return Search(self._app.books)

    @cached_property
    def conversations(self) -> Conversations:
        from graph.service.conversations import Conversations

        return Conversations(self._app.books)

    @cached_property
    def links(self) -> CustomerLinks:
        from graph.service.links import CustomerLinks

        return CustomerLinks(self._app)

    @cached_property
    def payouts(self) -> Payouts:
        from graph.service.payouts import Payouts

        return Payouts(self._app.books)

    @cached_property
    def returns(self) -> Returns:
        from graph.service.returns import Returns

        return Returns(self._app.books)

    @cached_property
    def photos(self) -> Photos:
        from graph.service.photos import Photos

        return Photos(self._app.books)

    @cached_property
    def policy(self) -> ShopPolicy:
        from graph.service.policy import ShopPolicy

        return ShopPolicy(self._app)

    @cached_property
    def people(self) -> People:
        from graph.admin.people import People

        return People(self._app.books)

    @cached_property
    def finance(self) -> Finance:
        from graph.service.finance import Finance

        return Finance(self._app)

    @cached_property
    def backups(self) -> Backups:
        from graph.service.backups import Backups

        return Backups(self._app)

    @cached_property
    def pruning(self) -> Pruning:
        from graph.admin.pruning import Pruning

        return Pruning(self._app.books, lambda threads: self._app.runner.erase_checkpoints(threads))

    @cached_property
    def demo(self) -> Demo:
        from graph.service.demo import Demo

        return Demo(self._app)

    @cached_property
    def background(self) -> Background:
        from graph.service.background import Background

        return Background(self._app)
