"""What a release stored, as `tests/release/make.py` kept it, put back in place."""

import gzip
import json
import tarfile
import time
from pathlib import Path

import psycopg
from sqlalchemy import create_engine, make_url, text

RELEASES = sorted(path.parent for path in Path(__file__).parents[1].glob("release/*/laptop.tar.gz"))
# Whatever expires or is pruned. Revisions and the audit trail keep their dates.
_TIMES = {
    "inbox": ("stored_at", "finished_at"),
    "posts": ("at", "recheck_at"),
    "proposals": ("at", "expires_at"),
    "calls": ("at", "expires_at"),
    "tokens": ("at", "expires_at"),
    "turns": ("at",),
    "reads": ("at",),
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
        """As the release left it, so it is for the bot to migrate."""
        unpack(self.folder / "data.tar.gz", bot.data)
        if bot.database_url:
            with psycopg.connect(bot.database_url) as connection:
                connection.execute(gzip.decompress((self.folder / "database.sql.gz").read_bytes()))
                connection.execute("UPDATE public.procrastinate_workers SET last_heartbeat = now() - interval '1 hour'")

    def make_recent(self, bot):
        """Moves the dates on, as if the release had stopped a minute ago."""
        url = make_url(bot.database_url).set(drivername="postgresql+psycopg") if bot.database_url else None
        engine = create_engine(url or f"sqlite:///{bot.data / 'skillbook.db'}")
        with engine.begin() as connection:
            for table, columns in _TIMES.items():
                moved = ", ".join(f"{column} = {column} + :gap" for column in columns)
                connection.execute(text(f"UPDATE {table} SET {moved}"), {"gap": time.time() - 60 - self.story["at"]})
        engine.dispose()
