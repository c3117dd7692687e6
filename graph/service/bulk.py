"""`desk.bulk`: one reviewer's decision on several refunds, each as they were shown it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from graph import logs
from graph.domain.case import checked_text
from graph.domain.errors import Conflict, Forbidden, Invalid, RefundGraphError, Unavailable
from graph.domain.people import name_key
from graph.domain.refund import Refund, Status
from graph.domain.refund_lines import matches_acceptance
from graph.queries.inbox import Inbox
from graph.service.actors import Who, actor_for
from graph.service.cases import Cases
from graph.service.wiring import App

MAX_REFUNDS = 100
AT_ONCE = 4


class Shown(NamedTuple):
    """A refund as its reviewer saw it."""

    id: str
    version: int
    amount_minor: int
    read: str = ""
    """The mark of the later messages that they have read."""


class Bulk:
    def __init__(self, app: App) -> None:
        self._cases, self._inbox = Cases(app), Inbox(app.books)

    def decide(
        self, shown: Sequence[Shown], *, approve: bool, by: Who = None, reason: str = ""
    ) -> dict[str, RefundGraphError | None]:
        """For each refund's id, what went wrong with its decision, if anything. One's trouble stops no other."""
        once = {each.id: each for each in shown}
        if not 0 < len(once) <= MAX_REFUNDS:
            raise Invalid("bad_selection", "Select from 1 to {limit} refunds.", limit=MAX_REFUNDS)
        with ThreadPoolExecutor(AT_ONCE) as pool:
            attempt = partial(self._attempt, approve=approve, by=by, reason=reason)
            return dict(zip(once, pool.map(attempt, once.values()), strict=True))

    def decide_one(
        self,
        shown: Shown,
        *,
        approve: bool,
        by: Who = None,
        amount: str | None = None,
        items: Mapping[str, int] | None = None,
        reason: str = "",
        message: str = "",
    ) -> None:
        """As `desk.decide`, except that a reviewer who repeats their own decision is not told that they are late."""
        try:
            self._cases.decide(
                shown.id,
                approve=approve,
                by=by,
                amount=amount,
                items=items,
                reason=reason,
                message=message,
                read=shown.read,
                version=shown.version,
            )
        except Conflict, Forbidden:
            told = [r for r in self._inbox.among([shown.id]) if checked_text(message) in ("", r.message)]
            if not any(_repeats(refund, shown, approve, actor_for(by).name, amount, items) for refund in told):
                raise

    def _attempt(self, shown: Shown, *, approve: bool, by: Who, reason: str) -> RefundGraphError | None:
        try:
            self.decide_one(shown, approve=approve, by=by, reason=reason)
        except RefundGraphError as error:
            return error
        except Exception as error:
            logs.log.error("decision_crashed", exc_info=error, extra={"fields": {"refund": shown.id}})
            return Unavailable("internal_error", "Something went wrong. The server's log has the place.")
        return None


def _repeats(
    refund: Refund, shown: Shown, approve: bool, name: str, amount: str | None, items: Mapping[str, int] | None
) -> bool:
    """Whether the refund stands as this very decision would have left it."""
    decided = name_key(name) == name_key(refund.decided_by or "")
    if not approve:
        return decided and refund.status == Status.REJECTED
    if refund.status in (Status.REJECTED, Status.WITHDRAWN, Status.EXPIRED):
        return False
    if not (decided or name_key(name) == name_key(refund.first_approver or "")):
        return False
    return matches_acceptance(refund, shown.amount_minor, amount, items)
