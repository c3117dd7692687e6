"""Copies a whole store from one database to another, of either kind."""

from sqlalchemy import Connection, func, select, text

from graph.ledger import bulk, flags, tables

BATCH, PHOTOS_AT_ONCE = 5_000, 20


def copy_ledger(source: Connection, target: Connection) -> None:
    flags.put(target, flags.COPYING, "")
    for table in tables.metadata.sorted_tables:
        columns, key = table.c.keys(), table.primary_key.columns.keys()
        # As text, so that packed values are copied as they are and not parsed on the way.
        query = text(f"SELECT {bulk.quoted(columns)} FROM {table.name} ORDER BY {bulk.quoted(key)}")
        size = PHOTOS_AT_ONCE if table is tables.photos else BATCH
        for batch in source.execute(query.execution_options(yield_per=size)).partitions(size):
            bulk.insert_rows(target, table.name, columns, [tuple(row) for row in batch])
    flags.put(target, flags.COPYING, None)
    if target.dialect.name == "postgresql":
        last = target.scalar(select(func.max(tables.events.c.id)))
        target.execute(text("SELECT setval(pg_get_serial_sequence('events', 'id'), :last)"), {"last": last or 1})


def clear_ledger(connection: Connection) -> None:
    for table in reversed(tables.metadata.sorted_tables):
        connection.execute(table.delete())
