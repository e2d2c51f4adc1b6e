"""A PostgreSQL of the run's own, which can be pulled out from under the bot."""

import asyncio
import shlex
import subprocess
from pathlib import Path

from tests.support.ports import free_port

SCRIPT = Path(__file__).parents[2] / ".ci" / "postgres"


class NoPostgresError(Exception):
    pass


class Postgres:
    def __enter__(self):
        started = subprocess.run([SCRIPT, "start", str(free_port())], capture_output=True, text=True)
        if started.returncode:
            raise NoPostgresError(started.stderr.strip())
        exported = dict(shlex.split(line)[1].split("=", 1) for line in started.stdout.splitlines())
        self.url = exported["TEST_DATABASE_URL"]
        self._bin, self._folder = Path(exported["POSTGRES_BIN"]), Path(exported["POSTGRES_DIR"])
        return self

    def __exit__(self, *_):
        subprocess.run([SCRIPT, "stop", self._folder], check=True)

    async def restart(self, mode, down_s):
        """`immediate` is a crash: the server recovers from its log."""
        await asyncio.to_thread(self._control, "stop", "-m", mode)
        await asyncio.sleep(down_s)
        # Unlike `start`, this keeps the server's options.
        await asyncio.to_thread(self._control, "restart", "-l", self._folder / "log")

    def _control(self, *words):
        argv = [self._bin / "pg_ctl", *words, "-D", self._folder / "data", "-w"]
        subprocess.run(argv, check=True, capture_output=True, cwd="/", user=self._folder.stat().st_uid)
