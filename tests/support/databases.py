"""Fresh databases. PostgreSQL's are made under the superuser URL in TEST_DATABASE_URL."""

import os
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from state.db.database import SQLITE_FILE, Database

# Read once, because some tests empty the environment.
SERVER_URL = os.environ.get("TEST_DATABASE_URL")


@cache
def _empty_sqlite():
    with tempfile.TemporaryDirectory() as folder:
        Database.open(None, Path(folder)).close()
        return Path(folder, SQLITE_FILE).read_bytes()


def open_database(url, data, **options):
    """As `Database.open`, but a new SQLite file is a copy, which is quicker than making its tables."""
    if not Database.exists(url, data):
        data.mkdir(parents=True, exist_ok=True)
        (data / SQLITE_FILE).touch(mode=0o600)
        (data / SQLITE_FILE).write_bytes(_empty_sqlite())
    return Database.open(url, data, **options)


def _administer(*statements):
    with psycopg.connect(SERVER_URL, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def need_postgres():
    if not SERVER_URL:
        pytest.skip("PostgreSQL is not tested: set TEST_DATABASE_URL to a superuser's URL")


@contextmanager
def fresh_postgres(copy_of=None):
    """The URL of a new database, which is dropped afterwards. It is empty, or a copy of the one at that URL."""
    need_postgres()
    name = f"skillbook_test_{uuid.uuid4().hex}"
    template = make_url(copy_of).database if copy_of else "template0"
    _administer(f"CREATE DATABASE {name} TEMPLATE {template} ENCODING 'UTF8'")
    try:
        yield make_url(SERVER_URL).set(database=name).render_as_string(hide_password=False)
    finally:
        _administer(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def outage(url):
    """Ends this database's connections and refuses new ones, as a restart does. Other tests' databases stay up."""
    name = make_url(url).database
    _administer(
        f"ALTER DATABASE {name} ALLOW_CONNECTIONS false",
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'",
    )
    try:
        yield
    finally:
        _administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
