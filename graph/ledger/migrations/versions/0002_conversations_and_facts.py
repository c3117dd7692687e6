"""Messages queue up and replies remember what they asked. The store keeps shops, policies and what it was told."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
WAITING = "('awaiting_customer', 'awaiting_approval')"
RELEASED = "('rejected', 'withdrawn', 'expired', 'failed')"

# Table, column, type, and the value for rows that exist. With none, the column may be null.
COLUMNS: list[tuple[str, str, sa.types.TypeEngine, str | None]] = [  # type: ignore[type-arg]
    ("cases", "answered", sa.Integer(), "0"),
    ("cases", "takeovers", sa.Integer(), "0"),
    ("cases", "handed_over", sa.Integer(), None),
    ("turns", "named", sa.Text(), "'[]'"),
    ("turns", "seen", sa.Integer(), "0"),
    ("turns", "about", sa.Text(), "'[]'"),
    ("turns", "question", sa.Text(), None),
    ("turns", "origin", TEXT, None),
    ("orders", "refunded_before_at", sa.Double(), None),
    ("orders", "refunded_at", sa.Double(), None),
    ("orders", "fees_minor", sa.BigInteger(), "0"),
    ("orders", "unplaced_minor", sa.BigInteger(), "0"),
    ("orders", "unsure_minor", sa.BigInteger(), "0"),
    ("orders", "lowest_total_minor", sa.BigInteger(), None),
    ("orders", "settled_minor", sa.BigInteger(), "0"),
    ("orders", "lacks_refunded", sa.Boolean(), "false"),
    ("refunds", "goods", TEXT, "''"),
    ("refunds", "guessed", sa.Boolean(), "false"),
    ("refunds", "discarded", sa.Boolean(), "false"),
    ("refunds", "later", sa.Text(), "'[]'"),
    ("refunds", "has_news", sa.Boolean(), "false"),
    ("refunds", "off_platform", sa.Boolean(), "false"),
    ("refunds", "cleared_by", TEXT, None),
    ("refunds", "bounced_at", sa.Double(), None),
    ("refunds", "reason_code", TEXT, None),
    ("refunds", "photos", sa.Integer(), "0"),
    ("refunds", "message", TEXT, "''"),
    ("refunds", "sends_back", sa.Boolean(), "false"),
    ("refunds", "return_address", TEXT, None),
    ("refunds", "return_by", sa.Double(), None),
    ("refunds", "tracking", TEXT, None),
    ("refunds", "returned_at", sa.Double(), None),
    ("orders", "high_risk", sa.Boolean(), "false"),
    ("cases", "with_staff", TEXT, "''"),
    ("cases", "queued_at", sa.Double(), None),
    ("cases", "stalls", sa.Integer(), "0"),
    ("cases", "replies", sa.Integer(), "0"),
    ("cases", "photos", sa.Integer(), "0"),
    ("turns", "reason_code", TEXT, None),
    ("turns", "for_staff", sa.Boolean(), "false"),
    ("replies", "customer", TEXT, None),
    ("replies", "refund_id", TEXT, None),
    ("orders", "source_id", TEXT, None),
    ("credentials", "made_by", TEXT, None),
    ("orders", "buyer", TEXT, None),
    ("orders", "is_test", sa.Boolean(), "false"),
    ("refunds", "source_id", TEXT, None),
    ("refunds", "instruction", TEXT, None),
    ("refunds", "unrecorded", sa.Boolean(), "false"),
    ("cases", "metadata", sa.Text(), None),
    ("syncs", "problem", sa.Text(), None),
]
# Table, the columns of its key, and the others. None may be null.
TABLES: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
    ("shops", {"name": TEXT}, {}),
    ("syncs", {"source": TEXT}, {"cursor": TEXT, "is_behind": sa.Boolean(), "at": sa.Double()}),
    ("revocations", {"customer": TEXT}, {"count": sa.Integer()}),
    ("attempts", {"key": TEXT}, {"count": sa.Integer(), "ends_at": sa.Double()}),
    ("erased", {"alias": TEXT}, {}),
    (
        "corrections",
        {"order_key": TEXT, "at": sa.Double()},
        {"actor": TEXT, "via": TEXT, "refunded_minor": sa.BigInteger()},
    ),
    ("outside_refunds", {"gateway": TEXT, "id": TEXT}, {"counted_as": TEXT, "amount_minor": sa.BigInteger()}),
    ("policies", {"number": sa.Integer()}, {"at": sa.Double(), "actor": TEXT, "via": TEXT, "text": TEXT}),
    ("terms", {"number": sa.Integer()}, {"at": sa.Double(), "actor": TEXT, "via": TEXT, "text": TEXT}),
    ("policy_files", {"source": TEXT}, {"text": TEXT}),
    ("chat_links", {"key": TEXT}, {"made_by": TEXT, "at": sa.Double()}),
    (
        "replies",
        {"thread": TEXT, "number": sa.Integer()},
        {"turn": sa.Integer(), "at": sa.Double(), "actor": TEXT, "via": TEXT, "text": TEXT},
    ),
    (
        "photos",
        {"id": TEXT},
        {"thread": TEXT, "at": sa.Double(), "actor": TEXT, "digest": TEXT, "jpeg": sa.LargeBinary()},
    ),
]
# Name, moment and condition of each guard that differs from format 0001.
GUARDS = [
    # A copy of the store holds whatever happened, even a request that its order has since become too small for.
    (
        "refunds_exceed_the_payment",
        "INSERT ON refunds",
        f"""NEW.status NOT IN {RELEASED} AND NEW.order_total_minor < NEW.amount_minor + NEW.elsewhere_minor + (
            SELECT coalesce(sum(amount_minor), 0) FROM refunds
            WHERE order_key = NEW.order_key AND status NOT IN {RELEASED})
            AND NOT EXISTS (SELECT 1 FROM flags WHERE name = 'copying')""",
    ),
    # Staff may lower a refund when its goods come back.
    (
        "a_decision_is_final",
        "UPDATE ON refunds",
        f"""OLD.status NOT IN {WAITING} AND (NEW.status IN {WAITING}
            OR (NEW.status = 'awaiting_return' AND OLD.status <> 'awaiting_return')
            OR (NEW.amount_minor <> OLD.amount_minor AND OLD.status <> 'awaiting_return')
            OR NEW.decided_by <> OLD.decided_by OR NEW.decided_at <> OLD.decided_at
            OR (OLD.status IN {RELEASED} AND NEW.status <> OLD.status))""",
    ),
]
# The sentences of doubts that rules now go by, and their codes.
DOUBTS = {
    "The model asked for a person to decide.": "escalated",
    "The amount is neither the whole balance nor the price of named items.": "free_amount",
}


def upgrade() -> None:
    for table, key, others in TABLES:
        columns = [sa.Column(name, kind, nullable=False, autoincrement=False) for name, kind in (key | others).items()]
        op.create_table(table, *columns, sa.PrimaryKeyConstraint(*key))
    for table, name, kind, value in COLUMNS:
        default = None if value is None else sa.text(value)
        op.add_column(table, sa.Column(name, kind, nullable=value is None, server_default=default))
    # A message that a later one displaced during an outage has no reply, and now gets one.
    op.execute(
        """UPDATE cases SET answered = CASE WHEN state = 'idle' THEN turn ELSE (
            SELECT coalesce(max(number), 0) FROM turns
            WHERE turns.thread = cases.thread AND number < cases.turn AND (reply IS NOT NULL OR message = '')) END"""
    )
    op.execute(
        """UPDATE turns SET named = (SELECT focus FROM cases WHERE cases.thread = turns.thread)
        WHERE (thread, number) IN (SELECT thread, turn FROM cases WHERE state <> 'idle')"""
    )
    for name in ("refunds_by_thread", "refunds_by_order", "refunds_by_customer"):
        op.drop_index(name, "refunds")
    op.create_index("refunds_by_thread", "refunds", ["thread", "discarded", "id"])
    op.create_index("refunds_by_order", "refunds", ["order_key", "discarded"])
    _partial_index("refunds_by_customer", "refunds", ["customer", "discarded", "id"], "customer IS NOT NULL")
    _partial_index("cases_handed_over", "cases", ["updated_at"], "handed_over IS NOT NULL")
    op.create_index("outside_refunds_by_order", "outside_refunds", ["counted_as"])
    op.create_index("cases_by_age", "cases", ["created_at"])
    op.create_index("replies_by_customer", "replies", ["customer", "at"])
    op.create_index("attempts_by_end", "attempts", ["ends_at"])
    _partial_index("orders_by_date", "orders", ["ordered_at", "key"], "ordered_at IS NOT NULL")
    op.create_index("photos_by_thread", "photos", ["thread"])
    _partial_index("refunds_by_tracking", "refunds", ["tracking"], "tracking IS NOT NULL")
    for guard in GUARDS:
        _replace_the_guard(*guard)
    _empty_the_flags(op.get_bind())
    _mend_refunds(op.get_bind())


def _replace_the_guard(name: str, moment: str, condition: str) -> None:
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"DROP TRIGGER {name}")
        op.execute(f"CREATE TRIGGER {name} BEFORE {moment} WHEN {condition} BEGIN SELECT RAISE(ABORT, '{name}'); END")
        return
    op.execute(
        f"""CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM pg_advisory_xact_lock(1, 0);
            IF {condition} THEN RAISE EXCEPTION '{name}' USING ERRCODE = 'check_violation'; END IF;
            RETURN NEW;
        END $$"""
    )


def _empty_the_flags(connection: sa.Connection) -> None:
    """A refund from a bill was marked as counted even when it was not, so only those with ids of ours stay marked."""
    moved = "FROM flags WHERE name = 'policy' OR name LIKE 'counted:%'"
    for name, value in connection.execute(sa.text(f"SELECT name, value {moved}")).all():
        if name == "policy":
            saved_ns, text = json.loads(value)
            insert = sa.text("INSERT INTO policies VALUES (1, :at, 'system', 'file', :text)")
            connection.execute(insert, {"at": saved_ns / 1e9, "text": text})
        elif (parts := name.split(":", 2))[2].startswith("rf_"):
            insert = sa.text("INSERT INTO outside_refunds VALUES (:gateway, :id, '', 0)")
            connection.execute(insert, {"gateway": parts[1], "id": parts[2]})
    connection.execute(sa.text(f"DELETE {moved}"))


def _mend_refunds(connection: sa.Connection) -> None:
    op.execute(
        """UPDATE refunds SET bounced_at = (SELECT max(at) FROM events WHERE refund_id = refunds.id AND kind = 'failed')
        WHERE status = 'failed' AND id IN (SELECT refund_id FROM events WHERE kind IN ('pending', 'succeeded'))"""
    )
    op.execute(
        """UPDATE refunds SET restored = true WHERE status IN ('sending', 'unknown')
        AND decided_at <= (SELECT CAST(value AS double precision) FROM flags WHERE name = 'held_since')"""
    )
    for refund_id, doubts in connection.execute(sa.text("SELECT id, doubts FROM refunds WHERE doubts <> '[]'")).all():
        coded = [{"code": DOUBTS[pair[0]]} if pair[0] in DOUBTS else pair for pair in json.loads(doubts)]
        update = sa.text("UPDATE refunds SET doubts = :doubts WHERE id = :id")
        connection.execute(update, {"id": refund_id, "doubts": json.dumps(coded, ensure_ascii=False)})
    # A failed refund that was then paid by hand counted as a second decision, with a wait below zero.
    reissued = "SELECT currency, automatic, created_at, decided_at FROM refunds WHERE decided_at < created_at"
    for currency, automatic, created_at, decided_at in connection.execute(sa.text(reissued)).all():
        count, waited = ("automatic_count", 0) if automatic else ("reviewed_count", int(decided_at - created_at))
        update = sa.text(
            f"UPDATE days SET {count} = {count} - 1, waited_seconds = waited_seconds - :waited "
            "WHERE day = :day AND currency = :currency"
        )
        connection.execute(update, {"waited": waited, "day": int(decided_at // 86_400), "currency": currency})


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
