"""The ledger's tables. Their columns mirror the domain's records, field for field."""

import json
from collections.abc import Callable
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
    text,
)
from sqlalchemy import Text as Unbounded

from graph.domain.case import Question
from graph.domain.lines import keyed
from graph.domain.order import Item
from graph.domain.refund import RefundLine, Status
from graph.domain.request import Request
from graph.domain.rules import RULES
from graph.domain.text import Text, restored

# Byte order on both databases, which prefix searches and paging rely on.
String = Unbounded().with_variant(Unbounded(collation="C"), "postgresql")
metadata = MetaData()
_SENTENCES = {rule.code: rule.sentence for rule in RULES}


def _stored(words: Text) -> object:
    """A rule's reason is its code and parameters alone, so its sentence can be reworded."""
    return {"code": words.code, **words.stored_params()} if words.code in _SENTENCES else words.stored()


def _restored(data: object) -> Text:
    return restored(data, _SENTENCES)


def _item(given: list[Any]) -> Item:
    item = Item(*given)
    return item if item.next_minor == () else item._replace(next_minor=tuple(item.next_minor))


pack = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_stored).encode


class Packed(TypeDecorator[Any]):
    """A value kept as JSON text, and rebuilt by `unpack`."""

    impl = Unbounded
    cache_ok = True

    def __init__(self, unpack: Callable[[Any], object] = lambda value: value) -> None:
        super().__init__()
        self.unpack = unpack

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else pack(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self.unpack(json.loads(value))


class StatusName(TypeDecorator[Status]):
    impl = Unbounded
    cache_ok = True

    def process_bind_param(self, value: Status | None, dialect: Dialect) -> str | None:
        return value and str(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Status:
        return Status(value)


Serial = BigInteger().with_variant(Integer, "sqlite")
Words = Packed(_restored)
Sentences = Packed(lambda texts: tuple(map(_restored, texts)))


def required(name: str, kind: Any = String, *more: Any) -> Column[Any]:
    return Column(name, kind, *more, nullable=False)


def partial_index(name: str, *columns: str, where: str) -> Index:
    """Partial on Postgres too, as the migration says. Saying so here would import that dialect into every command."""
    return Index(name, *columns, sqlite_where=text(where))


flags = Table("flags", metadata, Column("name", String, primary_key=True), required("value"))

imports = Table(
    "imports",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    required("complete", Boolean),
)

# An import writes a new version of each order. None is visible until the import is marked complete.
orders = Table(
    "orders",
    metadata,
    Column("key", String, primary_key=True),
    required("order_id"),
    Column("customer", String),
    required("currency"),
    required("total_minor", BigInteger),
    required("shipping_minor", BigInteger),
    required("refunded_minor", BigInteger),
    required("status"),
    Column("ordered_at", Double),
    Column("delivered_at", Double),
    Column("payment_reference", String),
    Column("note", String),
    required("items", Packed(lambda items: keyed([_item(item) for item in items]))),
    required("gateway"),
    required("as_of", Double),
    required("refunded_before_minor", BigInteger),
    Column("refunded_before_at", Double),
    Column("refunded_at", Double),
    required("fees_minor", BigInteger),
    required("unplaced_minor", BigInteger),
    required("unsure_minor", BigInteger),
    Column("lowest_total_minor", BigInteger),
    required("settled_minor", BigInteger),
    required("lacks_refunded", Boolean),
    required("high_risk", Boolean),
    Column("source_id", String),
    required("is_test", Boolean),
    Column("buyer", String),
    Column("import_id", BigInteger, primary_key=True, autoincrement=False),
    CheckConstraint("total_minor >= 0 AND shipping_minor >= 0 AND refunded_minor >= 0", name="order_amounts"),
    partial_index("orders_by_date", "ordered_at", "key", where="ordered_at IS NOT NULL"),
    partial_index("orders_by_customer", "customer", where="customer IS NOT NULL"),
)

shops = Table("shops", metadata, Column("name", String, primary_key=True))

syncs = Table(
    "syncs",
    metadata,
    Column("source", String, primary_key=True),
    required("cursor"),
    required("is_behind", Boolean),
    required("at", Double),
    Column("problem", Words),
)

erased = Table("erased", metadata, Column("alias", String, primary_key=True))

corrections = Table(
    "corrections",
    metadata,
    Column("order_key", String, primary_key=True),
    Column("at", Double, primary_key=True),
    required("actor"),
    required("via"),
    required("refunded_minor", BigInteger),
)

outside_refunds = Table(
    "outside_refunds",
    metadata,
    Column("gateway", String, primary_key=True),
    Column("id", String, primary_key=True),
    required("counted_as"),
    required("amount_minor", BigInteger),
    Index("outside_refunds_by_order", "counted_as"),
)


def _versions(name: str) -> Table:
    number = Column("number", Integer, primary_key=True, autoincrement=False)
    return Table(name, metadata, number, required("at", Double), required("actor"), required("via"), required("text"))


policies, terms = _versions("policies"), _versions("terms")

policy_files = Table("policy_files", metadata, Column("source", String, primary_key=True), required("text"))

# `key` is that of the case which the link opens.
chat_links = Table(
    "chat_links", metadata, Column("key", String, primary_key=True), required("made_by"), required("at", Double)
)

# How often a customer's links have been revoked. A link carries the count that it was made at.
revocations = Table("revocations", metadata, Column("customer", String, primary_key=True), required("count", Integer))

# Rate limits that every process shares. `key` is a digest of who is counted.
attempts = Table(
    "attempts",
    metadata,
    Column("key", String, primary_key=True),
    required("count", Integer),
    required("ends_at", Double),
    Index("attempts_by_end", "ends_at"),
)

cases = Table(
    "cases",
    metadata,
    Column("thread", String, primary_key=True),
    Column("customer", String),
    required("confirms", Boolean),
    required("lang"),
    required("named", Packed()),
    required("focus", Packed()),
    required("turn", Integer),
    required("state"),
    required("created_at", Double),
    required("updated_at", Double),
    Column("key", String, unique=True),
    Column("fingerprint", String),
    Column("error", Words),
    required("failures", Integer),
    required("answered", Integer),
    required("takeovers", Integer),
    Column("handed_over", Integer),
    required("with_staff"),
    Column("queued_at", Double),
    required("stalls", Integer),
    required("replies", Integer),
    required("photos", Integer),
    Column("metadata", Packed()),
    Index("cases_by_age", "created_at"),
    partial_index("cases_handed_over", "updated_at", where="handed_over IS NOT NULL"),
    partial_index("cases_unfinished", "updated_at", where="state <> 'idle'"),
    partial_index("cases_by_customer", "customer", "created_at", where="customer IS NOT NULL"),
)

turns = Table(
    "turns",
    metadata,
    Column("thread", String, ForeignKey("cases.thread"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    required("at", Double),
    required("actor"),
    required("via"),
    required("message"),
    Column("request", Packed(Request.from_json)),
    required("rules_only", Boolean),
    required("answer"),
    required("notices", Sentences),
    Column("reply", String),
    required("named", Packed()),
    required("seen", Integer),
    required("about", Packed()),
    Column("question", Packed(Question.from_json)),
    Column("origin", Packed()),
    Column("reason_code", String),
    required("for_staff", Boolean),
)

replies = Table(
    "replies",
    metadata,
    Column("thread", String, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    required("turn", Integer),
    required("at", Double),
    required("actor"),
    required("via"),
    required("text"),
    Column("customer", String),
    Column("refund_id", String),
    Index("replies_by_customer", "customer", "at"),
)

photos = Table(
    "photos",
    metadata,
    Column("id", String, primary_key=True),
    required("thread"),
    required("at", Double),
    required("actor"),
    required("digest"),
    required("jpeg", LargeBinary),
    Index("photos_by_thread", "thread"),
)

refunds = Table(
    "refunds",
    metadata,
    Column("id", String, primary_key=True),
    required("thread", String, ForeignKey("cases.thread")),
    required("turn", Integer),
    required("order_key"),
    required("order_id"),
    Column("customer", String),
    required("currency"),
    required("amount_minor", BigInteger),
    required("requested_minor", BigInteger),
    required("items", Packed()),
    required("status", StatusName),
    required("doubts", Sentences),
    required("reasons", Sentences),
    required("words"),
    required("requested_by"),
    required("created_at", Double),
    required("gateway"),
    Column("payment_reference", String),
    required("order_total_minor", BigInteger),
    required("order_status"),
    Column("order_dated_at", Double),
    required("skus", Packed()),
    required("reported_minor", BigInteger),
    required("elsewhere_minor", BigInteger),
    required("earlier_minor", BigInteger),
    required("automatic", Boolean),
    Column("first_approver", String),
    Column("decided_by", String),
    Column("decided_at", Double),
    Column("decision_note", String),
    required("sends", Integer),
    required("checks", Integer),
    Column("sent_at", Double),
    Column("resend_after", Double),
    Column("due_at", Double),
    Column("reference", String),
    Column("problem", Words),
    required("needs_person", Boolean),
    required("restored", Boolean),
    required("version", Integer),
    required("goods"),
    required("guessed", Boolean),
    required("discarded", Boolean),
    required("later", Packed(lambda turns: tuple(map(tuple, turns)))),
    required("has_news", Boolean),
    required("off_platform", Boolean),
    Column("cleared_by", String),
    Column("bounced_at", Double),
    Column("reason_code", String),
    required("photos", Integer),
    required("message"),
    required("sends_back", Boolean),
    Column("return_address", String),
    Column("return_by", Double),
    Column("tracking", String),
    Column("returned_at", Double),
    Column("source_id", String),
    Column("instruction", String),
    required("unrecorded", Boolean),
    required("lines", Packed(lambda lines: tuple(map(RefundLine._make, lines)))),
    Column("model_name", String),
    required("restock", Boolean),
    CheckConstraint("amount_minor > 0 AND amount_minor <= requested_minor", name="refund_amount"),
    CheckConstraint(
        "status IN ('awaiting_customer', 'awaiting_approval') OR (decided_by IS NOT NULL AND decided_at IS NOT NULL)",
        name="refund_decided",
    ),
    Index("refunds_by_thread", "thread", "discarded", "id"),
    Index("refunds_by_order", "order_key", "discarded"),
    Index("refunds_by_status", "status", "id"),
    partial_index("refunds_by_customer", "customer", "discarded", "id", where="customer IS NOT NULL"),
    partial_index("refunds_due", "due_at", where="due_at IS NOT NULL"),
    partial_index("refunds_by_tracking", "tracking", where="tracking IS NOT NULL"),
    partial_index("refunds_proposed", "id", where="model_name IS NOT NULL"),
    partial_index("refunds_stuck", "id", where="needs_person"),
)

events = Table(
    "events",
    metadata,
    Column("id", Serial, primary_key=True),
    required("refund_id", String, ForeignKey("refunds.id")),
    required("at", Double),
    required("actor"),
    required("via"),
    required("kind"),
    required("amount_minor", BigInteger),
    Column("note", Words),
    Index("events_by_refund", "refund_id"),
)

# Running totals by the UTC day of the decision, so that budgets and charts cost the same in a store of any size.
days = Table(
    "days",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("currency", String, primary_key=True),
    required("automatic_count", Integer),
    required("automatic_minor", BigInteger),
    required("reviewed_count", Integer),
    required("reviewed_minor", BigInteger),
    required("waited_seconds", BigInteger),
)

users = Table(
    "users",
    metadata,
    Column("key", String, primary_key=True),
    required("name"),
    required("role"),
    required("password_hash"),
    required("created_at", Double),
)

# API tokens, sessions and the set-up link. Only a hash of each secret is kept.
credentials = Table(
    "credentials",
    metadata,
    Column("hash", String, primary_key=True),
    required("kind"),
    required("key"),
    required("name"),
    required("role"),
    required("created_at", Double),
    Column("expires_at", Double),
    Column("made_by", String),
)

# Written in the same transaction as the change that it tells of, and deleted once delivered.
outbox = Table(
    "outbox",
    metadata,
    Column("id", String, primary_key=True),
    required("channel"),
    required("topic"),
    required("refund_id"),
    Column("body", String),
    required("due_at", Double),
    required("tries", Integer),
    required("reached", Packed()),
    Index("outbox_due", "channel", "due_at"),
)
