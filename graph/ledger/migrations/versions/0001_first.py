"""The first format. A released migration is never edited."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
RELEASED = "('rejected', 'withdrawn', 'expired', 'failed')"
WAITING = "('awaiting_customer', 'awaiting_approval')"
REAL_MONEY = "NOT EXISTS (SELECT 1 FROM flags WHERE name = 'money' AND value = 'sandbox')"

# The database refuses these changes whatever the code above it does: name, moment, condition.
GUARDS = [
    (
        "refunds_exceed_the_payment",
        "INSERT ON refunds",
        f"""NEW.status NOT IN {RELEASED} AND NEW.order_total_minor < NEW.amount_minor + NEW.elsewhere_minor + (
            SELECT coalesce(sum(amount_minor), 0) FROM refunds
            WHERE order_key = NEW.order_key AND status NOT IN {RELEASED})""",
    ),
    (
        "a_refund_cannot_grow_or_move",
        "UPDATE ON refunds",
        """NEW.amount_minor > OLD.amount_minor OR NEW.id <> OLD.id OR NEW.order_key <> OLD.order_key
            OR NEW.currency <> OLD.currency""",
    ),
    (
        "a_decision_is_final",
        "UPDATE ON refunds",
        f"""OLD.status NOT IN {WAITING} AND (NEW.status IN {WAITING} OR NEW.amount_minor <> OLD.amount_minor
            OR NEW.decided_by <> OLD.decided_by OR NEW.decided_at <> OLD.decided_at
            OR (OLD.status IN {RELEASED} AND NEW.status <> OLD.status))""",
    ),
    (
        "a_refund_is_paid_once",
        "UPDATE ON refunds",
        """OLD.status IN ('succeeded', 'pending', 'awaiting_payout')
            AND NEW.status NOT IN (OLD.status, 'succeeded', 'failed')""",
    ),
    ("events_never_change", "UPDATE ON events", "1 = 1"),
    ("events_are_kept", "DELETE ON events", REAL_MONEY),
]


def upgrade() -> None:
    _create_tables()
    for name, moment, condition in GUARDS:
        if op.get_bind().dialect.name == "sqlite":
            op.execute(
                f"CREATE TRIGGER {name} BEFORE {moment} WHEN {condition} BEGIN SELECT RAISE(ABORT, '{name}'); END"
            )
            continue
        # The writers' lock, so that the guard holds even for a transaction that did not take it.
        op.execute(
            f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                PERFORM pg_advisory_xact_lock(1, 0);
                IF {condition} THEN RAISE EXCEPTION '{name}' USING ERRCODE = 'check_violation'; END IF;
                RETURN {"OLD" if moment.startswith("DELETE") else "NEW"};
            END $$"""
        )
        op.execute(f"CREATE TRIGGER {name} BEFORE {moment} FOR EACH ROW EXECUTE FUNCTION {name}()")


def _create_tables() -> None:
    op.create_table(
        "cases",
        sa.Column("thread", TEXT, nullable=False),
        sa.Column("customer", TEXT),
        sa.Column("confirms", sa.Boolean(), nullable=False),
        sa.Column("lang", TEXT, nullable=False),
        sa.Column("named", sa.Text(), nullable=False),
        sa.Column("focus", sa.Text(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("key", TEXT),
        sa.Column("fingerprint", TEXT),
        sa.Column("error", sa.Text()),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("thread"),
        sa.UniqueConstraint("key"),
    )
    op.create_index(
        "cases_by_customer",
        "cases",
        ["customer", "created_at"],
        sqlite_where=sa.text("customer IS NOT NULL"),
        postgresql_where=sa.text("customer IS NOT NULL"),
    )
    op.create_index(
        "cases_unfinished",
        "cases",
        ["updated_at"],
        sqlite_where=sa.text("state <> 'idle'"),
        postgresql_where=sa.text("state <> 'idle'"),
    )
    op.create_table(
        "credentials",
        sa.Column("hash", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("role", TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double()),
        sa.PrimaryKeyConstraint("hash"),
    )
    op.create_table(
        "days",
        sa.Column("day", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("currency", TEXT, nullable=False),
        sa.Column("automatic_count", sa.Integer(), nullable=False),
        sa.Column("automatic_minor", sa.BigInteger(), nullable=False),
        sa.Column("reviewed_count", sa.Integer(), nullable=False),
        sa.Column("reviewed_minor", sa.BigInteger(), nullable=False),
        sa.Column("waited_seconds", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("day", "currency"),
    )
    op.create_table(
        "flags",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("value", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "imports",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "orders",
        sa.Column("key", TEXT, nullable=False),
        sa.Column("order_id", TEXT, nullable=False),
        sa.Column("customer", TEXT),
        sa.Column("currency", TEXT, nullable=False),
        sa.Column("total_minor", sa.BigInteger(), nullable=False),
        sa.Column("shipping_minor", sa.BigInteger(), nullable=False),
        sa.Column("refunded_minor", sa.BigInteger(), nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("ordered_at", sa.Double()),
        sa.Column("delivered_at", sa.Double()),
        sa.Column("payment_reference", TEXT),
        sa.Column("note", TEXT),
        sa.Column("items", sa.Text(), nullable=False),
        sa.Column("gateway", TEXT, nullable=False),
        sa.Column("as_of", sa.Double(), nullable=False),
        sa.Column("refunded_before_minor", sa.BigInteger(), nullable=False),
        sa.Column("import_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.CheckConstraint("total_minor >= 0 AND shipping_minor >= 0 AND refunded_minor >= 0", name="order_amounts"),
        sa.PrimaryKeyConstraint("key", "import_id"),
    )
    op.create_index(
        "orders_by_customer",
        "orders",
        ["customer"],
        sqlite_where=sa.text("customer IS NOT NULL"),
        postgresql_where=sa.text("customer IS NOT NULL"),
    )
    op.create_table(
        "outbox",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("channel", TEXT, nullable=False),
        sa.Column("topic", TEXT, nullable=False),
        sa.Column("refund_id", TEXT, nullable=False),
        sa.Column("body", TEXT),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("reached", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("outbox_due", "outbox", ["channel", "due_at"])
    op.create_table(
        "users",
        sa.Column("key", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("role", TEXT, nullable=False),
        sa.Column("password_hash", TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "refunds",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("thread", TEXT, nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("order_key", TEXT, nullable=False),
        sa.Column("order_id", TEXT, nullable=False),
        sa.Column("customer", TEXT),
        sa.Column("currency", TEXT, nullable=False),
        sa.Column("amount_minor", sa.BigInteger(), nullable=False),
        sa.Column("requested_minor", sa.BigInteger(), nullable=False),
        sa.Column("items", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("doubts", sa.Text(), nullable=False),
        sa.Column("reasons", sa.Text(), nullable=False),
        sa.Column("words", TEXT, nullable=False),
        sa.Column("requested_by", TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("gateway", TEXT, nullable=False),
        sa.Column("payment_reference", TEXT),
        sa.Column("order_total_minor", sa.BigInteger(), nullable=False),
        sa.Column("order_status", TEXT, nullable=False),
        sa.Column("order_dated_at", sa.Double()),
        sa.Column("skus", sa.Text(), nullable=False),
        sa.Column("reported_minor", sa.BigInteger(), nullable=False),
        sa.Column("elsewhere_minor", sa.BigInteger(), nullable=False),
        sa.Column("earlier_minor", sa.BigInteger(), nullable=False),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("first_approver", TEXT),
        sa.Column("decided_by", TEXT),
        sa.Column("decided_at", sa.Double()),
        sa.Column("decision_note", TEXT),
        sa.Column("sends", sa.Integer(), nullable=False),
        sa.Column("checks", sa.Integer(), nullable=False),
        sa.Column("sent_at", sa.Double()),
        sa.Column("resend_after", sa.Double()),
        sa.Column("due_at", sa.Double()),
        sa.Column("reference", TEXT),
        sa.Column("problem", sa.Text()),
        sa.Column("needs_person", sa.Boolean(), nullable=False),
        sa.Column("restored", sa.Boolean(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.CheckConstraint(
            "status IN ('awaiting_customer', 'awaiting_approval') OR (decided_by IS NOT NULL AND "
            "decided_at IS NOT NULL)",
            name="refund_decided",
        ),
        sa.CheckConstraint("amount_minor > 0 AND amount_minor <= requested_minor", name="refund_amount"),
        sa.ForeignKeyConstraint(
            ["thread"],
            ["cases.thread"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "refunds_by_customer",
        "refunds",
        ["customer", "id"],
        sqlite_where=sa.text("customer IS NOT NULL"),
        postgresql_where=sa.text("customer IS NOT NULL"),
    )
    op.create_index("refunds_by_order", "refunds", ["order_key"])
    op.create_index("refunds_by_status", "refunds", ["status", "id"])
    op.create_index("refunds_by_thread", "refunds", ["thread"])
    op.create_index(
        "refunds_due",
        "refunds",
        ["due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "refunds_stuck",
        "refunds",
        ["id"],
        sqlite_where=sa.text("needs_person"),
        postgresql_where=sa.text("needs_person"),
    )
    op.create_table(
        "turns",
        sa.Column("thread", TEXT, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", TEXT, nullable=False),
        sa.Column("via", TEXT, nullable=False),
        sa.Column("message", TEXT, nullable=False),
        sa.Column("request", sa.Text()),
        sa.Column("rules_only", sa.Boolean(), nullable=False),
        sa.Column("answer", TEXT, nullable=False),
        sa.Column("notices", sa.Text(), nullable=False),
        sa.Column("reply", TEXT),
        sa.ForeignKeyConstraint(
            ["thread"],
            ["cases.thread"],
        ),
        sa.PrimaryKeyConstraint("thread", "number"),
    )
    op.create_table(
        "events",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("refund_id", TEXT, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", TEXT, nullable=False),
        sa.Column("via", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("amount_minor", sa.BigInteger(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.ForeignKeyConstraint(
            ["refund_id"],
            ["refunds.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("events_by_refund", "events", ["refund_id"])
