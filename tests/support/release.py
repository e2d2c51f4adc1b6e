"""What a release stored, as `tests/release/make.py` kept it, put back in place."""

import gzip
import json
import tarfile
import time
from pathlib import Path

import psycopg
from sqlalchemy import text
from typer.testing import CliRunner

from adapters.cli.main import cli
from adapters.sandbox import ONCALL
from tests.support.review import records

RELEASES = sorted(path.parent for path in Path(__file__).parents[1].glob("release/*/laptop.tar.gz"))
# Whatever expires or is pruned. Revisions and the audit trail keep their dates.
_TIMES = {
    "inbox": ("stored_at", "finished_at"),
    "posts": ("at", "recheck_at"),
    "approvals": ("at", "expires_at"),
    "tokens": ("at", "expires_at"),
    "turns": ("at", "flagged_at"),
    "reads": ("at",),
    "drafts": ("at",),
    "quotes": ("at",),
    "alerts": ("at",),
}


def unpack(file, into):
    with tarfile.open(file) as tar:
        tar.extractall(into, filter="data")


class Kept:
    """One installation of one release."""

    def __init__(self, folder):
        self.folder = folder
        self.story = json.loads((folder / "story.json").read_text())
        self.backup = folder / "backup.tar.gz"

    def put_back(self, bot):
        """As the release left it."""
        unpack(self.folder / "data.tar.gz", bot.data)
        if bot.database_url:
            with psycopg.connect(bot.database_url) as connection:
                connection.execute(gzip.decompress((self.folder / "database.sql.gz").read_bytes()))
                connection.execute("UPDATE public.procrastinate_workers SET last_heartbeat = now() - interval '1 hour'")

    def make_recent(self, bot):
        """Migrates, and only then moves the dates on, as if the release had stopped a minute ago."""
        with records(bot) as connection:
            for table, columns in _TIMES.items():
                moved = ", ".join(f"{column} = {column} + :gap" for column in columns)
                connection.execute(text(f"UPDATE {table} SET {moved}"), {"gap": time.time() - 60 - self.story["at"]})


def posts(bot, kept, thread):
    root = bot.slack.room(ONCALL).messages[kept.story["threads"][thread]]
    return [message for message in bot.slack.thread(root) if message.user == bot.slack.bot]


def having(button, messages):
    (message,) = [message for message in messages if button in message.buttons]
    return message


def run(bot, *words, code=0):
    """In this process, which is quicker."""
    done = CliRunner().invoke(cli, ["--config", str(bot.config), *map(str, words)], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.stdout


def printed(bot, *words, code=0):
    return [json.loads(line) for line in run(bot, *words, "--json", code=code).splitlines()]
