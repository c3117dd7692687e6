"""`desk.finance`: checking the ledger against the outside, and exporting it."""

import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from graph.admin import export
from graph.domain.errors import Invalid
from graph.domain.order import SANDBOX
from graph.domain.policy import DAY
from graph.domain.text import Lang, one_line
from graph.gateways import registry
from graph.orders.files.bills import read_bill
from graph.refunds import reconciliation
from graph.service.actors import Who, actor_for
from graph.service.wiring import App


class Finance:
    def __init__(self, app: App) -> None:
        self._app = app

    def reconcile(self, days: int = 90, *, by: Who = None) -> reconciliation.Report:
        """Compares the ledger with each gateway. It never sends money."""
        app = self._app
        names = [SANDBOX] if app.is_sandbox else registry.configured(app.settings)
        return reconciliation.with_gateways(app.books, names, max(0, time.time() - days * DAY), actor_for(by))

    def reconcile_bill(self, bill: str | Path) -> reconciliation.Report:
        """Compares the ledger with an Alipay or WeChat Pay merchant bill."""
        return reconciliation.with_bill(self._app.books, read_bill(Path(bill)))

    def export(
        self,
        first: date | None = None,
        last: date | None = None,
        *,
        by: Literal["requested", "paid"] = "requested",
        zone: str = "UTC",
        lang: Lang | None = None,
    ) -> Iterator[dict[str, Any]]:
        """A row for each refund that was requested, or paid, on these days of that time zone, both included."""
        try:
            there = UTC if zone == "UTC" else ZoneInfo(zone)
        except ValueError, KeyError, OSError:
            raise Invalid(
                "bad_zone", "'{zone}' is not a time zone such as Asia/Shanghai.", zone=one_line(zone, 60)
            ) from None
        start = datetime.combine(first, datetime.min.time(), there).timestamp() if first else 0
        # Where the next period starts, even if clocks go back at midnight.
        after = last + timedelta(days=1) if last and last.year < date.max.year else None
        end = datetime.combine(after, datetime.min.time(), there).timestamp() if after else None
        rows = export.as_paid if by == "paid" else export.as_requested
        return rows(self._app.books, start, end, lang or self._app.settings.lang)
