"""The database's rows as JSON lines, which mean the same in SQLite and in PostgreSQL."""

import json
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from sqlalchemy import Connection, LargeBinary, Table, delete, func, insert, select, text

from state.db.tables import inbox, metadata, outputs, revisions, run_events, scopes

TABLES: Mapping[str, Table] = metadata.tables
_BATCH = 100
# Buttons in Slack carry these ids, so none is given out twice, even if its row is gone.
_NUMBERED = (inbox, revisions)


def dump(connection: Connection, table: Table) -> Iterator[bytes]:
    """A table's rows, a line each. A pending revision is left out, like its file: its work makes it again."""
    if table is outputs:  # a backup lasts longer than they may, or than the output of a run's step
        return
    rows = select(table).order_by(*table.primary_key).execution_options(yield_per=_BATCH)
    for row in connection.execute(rows.where(revisions.c.number.is_not(None)) if table is revisions else rows):
        kept = row._asdict() | ({"text": ""} if table is run_events and row.kind == "output" else {})
        yield json.dumps(kept, default=lambda raw: b64encode(raw).decode()).encode() + b"\n"


def load(connection: Connection, table: Table, lines: Iterable[bytes]) -> None:
    """Inserts the rows. Raises `ValueError` for a line that is not a row of this table."""
    rows = (_row(table, line) for line in lines)
    while batch := list(islice(rows, _BATCH)):
        connection.execute(insert(table), batch)


def last_ids(connection: Connection) -> dict[str, int]:
    if connection.dialect.name == "postgresql":
        last = text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))")
    else:
        last = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
    return {table.name: connection.scalar(last, {"name": table.name}) or 0 for table in _NUMBERED}


def claim_if_empty(connection: Connection) -> bool:
    """Keeps other writers out until the transaction ends, and says whether there is room for a restore."""
    if connection.dialect.name == "postgresql":
        connection.execute(text(f"LOCK TABLE {', '.join(TABLES)} IN EXCLUSIVE MODE"))
    if any(connection.execute(select(table).limit(1)).first() for table in TABLES.values() if table is not scopes):
        return False
    connection.execute(delete(scopes))  # a command that only looked may have left a lock's row
    return True


def resume(connection: Connection, last: Mapping[str, int]) -> None:
    """Sets the next ids after a load. Those in buttons jump to the clock, past any given out since the backup."""
    for table in TABLES.values():
        if (column := table.autoincrement_column) is None:
            continue
        past = max(last.get(table.name, 0), time.time_ns() // 1_000_000) if table in _NUMBERED else 0
        values = {"name": table.name, "id": max(connection.scalar(select(func.max(column))) or 0, past)}
        if connection.dialect.name == "postgresql":
            connection.execute(
                text("SELECT setval(pg_get_serial_sequence(:name, 'id'), greatest(:id, 1), :id > 0)"), values
            )
        elif table in _NUMBERED:
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :id)"), values)


def _row(table: Table, line: bytes) -> dict[str, object]:
    row = json.loads(line)
    if not isinstance(row, dict) or row.keys() != set(table.c.keys()):
        raise ValueError(f"not a row of {table.name}")
    for column in table.c:
        if isinstance(column.type, LargeBinary) and row[column.name] is not None:
            row[column.name] = b64decode(row[column.name], validate=True)
    return row
