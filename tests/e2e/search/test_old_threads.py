"""A thread whose posts an earlier release had pruned by the time of the upgrade."""

from contextlib import closing
from runpy import run_path

from alembic.migration import MigrationContext
from alembic.operations import Operations

from state.db import schema, tables
from state.db.database import Database
from tests.e2e.search.test_answers import DISK, reply
from tests.support.talk import ask


def prune_and_upgrade(connection):
    connection.execute(tables.posts.delete())
    with Operations.context(MigrationContext.configure(connection)):
        run_path(str(schema.MIGRATIONS / "versions/0010_approval_kinds.py"))["_note_skills_of_pruned_posts"]()


async def test_a_follow_up_stays_with_the_last_answers_skill(stocked, database_url):
    await stocked.start({"model": None})
    first = await ask(stocked, DISK)
    assert "journalctl" in (await reply(stocked, first, "what was step 2?")).text

    with closing(Database.open(database_url, stocked.folder / "data")) as database:
        await database.write(prune_and_upgrade)

    text = (await reply(stocked, first, "and step 3?")).text
    assert "docker image prune" in text
    assert "Read: disk-full (" in text
