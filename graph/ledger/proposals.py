"""How reviewers decided the refunds that a model proposed from forwarded messages."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from graph.domain.refund import Status
from graph.ledger.tables import events, refunds

MAX_PROPOSALS = 1_000
"""Only the latest are counted, so the cost does not grow with the store."""

_APPROVALS = [str(Status.APPROVED), str(Status.AWAITING_RETURN)]
_own_event = events.c.refund_id == refunds.c.id
# Events are used because a later receipt may lower or reject a return that its reviewer approved unchanged.
_LATEST = (
    select(
        refunds.c.model_name,
        ~refunds.c.automatic & exists().where(_own_event, events.c.kind.in_([*_APPROVALS, str(Status.REJECTED)])),
        exists().where(_own_event, events.c.kind.in_(_APPROVALS), events.c.amount_minor == refunds.c.requested_minor),
    )
    .where(refunds.c.model_name.is_not(None))
    .order_by(refunds.c.id.desc())
    .limit(MAX_PROPOSALS)
)


class ModelStats(NamedTuple):
    model_name: str
    reviewed_count: int
    unchanged_count: int


def list_model_stats(connection: Connection) -> list[ModelStats]:
    reviewed, unchanged = Counter[str](), Counter[str]()
    for model_name, is_reviewed, is_unchanged in connection.execute(_LATEST):
        reviewed[model_name] += bool(is_reviewed)
        unchanged[model_name] += bool(is_reviewed and is_unchanged)
    return [ModelStats(name, count, unchanged[name]) for name, count in reviewed.most_common()]
