import os
import stat
import subprocess

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, make_url, text

from state.db import schema
from state.db.database import SQLITE_FILE, Database
from state.db.tables import metadata
from state.errors import DatabaseError
from tests.support import forks

OPEN_ON_CUE = """
import sys, pathlib, alembic.command
from state.db.database import Database
print(flush=True)
sys.stdin.read()
Database.open(sys.argv[1] or None, pathlib.Path(sys.argv[2])).close()
"""


def test_the_migrations_build_the_tables_that_the_code_expects(database):
    options = {"include_name": lambda name, *_: "procrastinate" not in (name or ""), "compare_server_default": True}
    with database.transaction(writes=False) as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        assert schema.version(connection) == schema.KNOWN[-1]


def test_a_new_sqlite_database_is_what_the_migrations_make_of_an_old_one():
    def described(*versions):
        with create_engine("sqlite://").begin() as connection:
            for version in versions:
                schema.migrate(connection, version)
            assert compare_metadata(MigrationContext.configure(connection), metadata) == []
            made = connection.execute(text("SELECT name, type, sql FROM sqlite_master WHERE sql NOT NULL")).all()
            columns = 'SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_info(:name) ORDER BY name'
            return {
                name: (connection.execute(text(columns), {"name": name}).all(), "AUTOINCREMENT" in sql)
                if kind == "table"
                else sql
                for name, kind, sql in made
            }

    assert described(schema.KNOWN[-1]) == described(schema.KNOWN[0], schema.KNOWN[-1])


def test_replicas_that_start_together_all_come_up(database_url, tmp_path):
    command = forks.command("-c", OPEN_ON_CUE, database_url or "", tmp_path)
    cue, give_cue = os.pipe()
    replicas = [subprocess.Popen(command, stdin=cue, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(3)]
    for replica in replicas:
        replica.stdout.readline()
    os.close(give_cue)
    os.close(cue)
    assert [(replica.communicate()[1], replica.returncode) for replica in replicas] == [(b"", 0)] * 3


def test_a_database_from_a_newer_release_is_refused_and_left_alone(database, database_url, tmp_path):
    with database.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(DatabaseError, match=r"schema 9999, from a newer Skillbook.*Upgrade"):
        Database.open(database_url, tmp_path / "data")
    with database.transaction(writes=False) as connection:
        assert schema.version(connection) == "9999"


def test_a_file_that_is_no_database_is_named_as_the_cause(tmp_path):
    (tmp_path / SQLITE_FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(DatabaseError, match="cannot be read"):
        Database.open(None, tmp_path)


def test_only_its_owner_can_read_a_new_sqlite_file(tmp_path):
    Database.open(None, tmp_path).close()
    assert stat.S_IMODE((tmp_path / SQLITE_FILE).stat().st_mode) == 0o600


def test_a_failed_connection_names_the_cause_and_not_the_password(postgres_url, tmp_path):
    url = make_url(postgres_url)
    url = url.set(database="no_such_database", password=url.password or os.urandom(8).hex())
    with pytest.raises(DatabaseError, match="no_such_database") as failure:
        Database.open(url.render_as_string(hide_password=False), tmp_path)
    assert f":{url.password}@" not in str(failure.value)
