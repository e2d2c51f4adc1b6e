"""Statements that every turn runs. On SQLite, SQLAlchemy's work around one costs several times the statement itself."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias, cast

from sqlalchemy import Connection, Dialect, Insert, Select, Table, Update, exc
from sqlalchemy.dialects import postgresql, sqlite

Statement: TypeAlias = Select[*tuple[Any, ...]] | Insert | Update
Conversions = list[tuple[int, Callable[[Any], Any]]]  # each with the position of its value


class _Compiled(NamedTuple):
    sql: str
    order: Sequence[str]  # of its parameters
    constants: dict[str, Any]
    writers: Conversions  # for the parameters and the columns whose type is ours, or one that SQLite lacks
    readers: Conversions


class Prepared:
    """A statement that is compiled once and given to SQLite's driver. Its values are single texts, numbers or bytes.

    On PostgreSQL it runs as any other, since the pool must see a connection fail.
    """

    def __init__(self, statement: Statement, on_sqlite: Statement | None = None) -> None:
        self._statement = statement
        self._on_sqlite = statement if on_sqlite is None else on_sqlite
        self._compiled: dict[tuple[str, ...], _Compiled] = {}  # by the names of the values, which shape an insert

    @classmethod
    def upsert(cls, table: Table, build: Callable[[postgresql.Insert | sqlite.Insert], Statement]) -> Self:
        return cls(build(postgresql.insert(table)), build(sqlite.insert(table)))

    def rows(self, connection: Connection, values: Mapping[str, Any] = {}) -> Sequence[Sequence[Any]]:
        if connection.dialect.name == "postgresql":
            result = connection.execute(self._statement, values)
            return result.all() if result.returns_rows else []
        if (compiled := self._compiled.get(names := tuple(values))) is None:
            compiled = self._compiled[names] = self._compile(connection.dialect, values)
        sql, order, constants, writers, readers = compiled
        driver, given = cast(sqlite3.Connection, connection.connection.driver_connection), {**constants, **values}
        parameters = [given[name] for name in order]
        for at, write in writers:
            parameters[at] = write(parameters[at])
        try:
            rows = driver.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise exc.DBAPIError.instance(sql, None, error, sqlite3.Error, hide_parameters=True) from error
        for at, read in readers:
            rows = [(*row[:at], read(row[at]), *row[at + 1 :]) for row in rows]
        return rows

    def first(self, connection: Connection, values: Mapping[str, Any] = {}) -> Sequence[Any] | None:
        return next(iter(self.rows(connection, values)), None)

    def scalar(self, connection: Connection, values: Mapping[str, Any] = {}) -> Any:
        return (self.first(connection, values) or [None])[0]

    def _compile(self, dialect: Dialect, values: Mapping[str, Any]) -> _Compiled:
        compiler = self._on_sqlite.compile(dialect=dialect, column_keys=list(values))
        state = compiler.construct_expanded_state(dict(values))
        constants = {name: value for name, value in state.parameters.items() if name not in values}
        order = state.positiontup or ()
        types = {name: bound.type.dialect_impl(dialect) for name, bound in compiler.binds.items()}
        writers = [types[name].bind_processor(dialect) if name in types else None for name in order]
        columns = self._on_sqlite.exported_columns
        readers = [each.type.dialect_impl(dialect).result_processor(dialect, None) for each in columns]
        return _Compiled(state.statement, order, constants, _placed(writers), _placed(readers))


def _placed(conversions: Sequence[Callable[[Any], Any] | None]) -> Conversions:
    return [(at, each) for at, each in enumerate(conversions) if each]
