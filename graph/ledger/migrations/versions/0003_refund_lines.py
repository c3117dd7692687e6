"""A refund stores its priced lines, the model that proposed it, and whether its goods are restocked."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("refunds", sa.Column("lines", sa.Text(), nullable=False, server_default=sa.text("'[]'")))
    op.add_column("refunds", sa.Column("model_name", TEXT))
    op.add_column("refunds", sa.Column("restock", sa.Boolean(), nullable=False, server_default=sa.text("false")))
    has_model = sa.text("model_name IS NOT NULL")
    op.create_index("refunds_proposed", "refunds", ["id"], sqlite_where=has_model, postgresql_where=has_model)
    # Format 0002 derived `restock` when it sent the refund, and a received refund may still be unsent.
    op.execute(
        """UPDATE refunds SET restock = true
        WHERE returned_at IS NOT NULL AND amount_minor = requested_minor AND coalesce(reason_code, '') <> 'damaged'"""
    )
