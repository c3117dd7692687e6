"""Many rows at once, as plain tuples and by each database's quickest way."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from graph.ledger.database import storage_failure


def quoted(columns: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in columns)


def insert_rows(connection: Connection, table: str, columns: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(
            f"INSERT INTO {table} ({quoted(columns)}) VALUES ({', '.join('?' * len(columns))})", list(rows)
        )
        return
    cursor: Any = connection.connection.cursor()
    try:
        with cursor, cursor.copy(f"COPY {table} ({quoted(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except connection.dialect.loaded_dbapi.Error as error:
        raise storage_failure(error) from error
