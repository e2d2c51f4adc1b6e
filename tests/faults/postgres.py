"""A PostgreSQL of the run's own, which can be pulled out from under the bot, or from under one replica."""

import asyncio
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.faults import disk
from tests.support import proxy
from tests.support.paths import ROOT
from tests.support.ports import free_port

SCRIPT = ROOT / ".ci" / "postgres"


class NoPostgresError(Exception):
    pass


class Postgres:
    def __enter__(self):
        self.port = free_port()
        started = subprocess.run([SCRIPT, "start", str(self.port)], capture_output=True, text=True)
        if started.returncode:
            raise NoPostgresError(started.stderr.strip())
        exported = dict(shlex.split(line)[1].split("=", 1) for line in started.stdout.splitlines())
        self.url = exported["TEST_DATABASE_URL"]
        self._bin, self._folder = Path(exported["POSTGRES_BIN"]), Path(exported["POSTGRES_DIR"])
        self.log = self._folder / "log"
        return self

    def __exit__(self, *_):
        subprocess.run([SCRIPT, "stop", self._folder], check=True)

    @contextmanager
    def on_a_small_disk(self):
        self._control("stop")
        with disk.mounted(self._folder / "data") as mounted:
            self._start()
            try:
                yield mounted
            finally:
                self._control("stop", "-m", "immediate", check=False)

    async def restart(self, mode, down_s):
        """`immediate` is a crash: the server recovers from its log."""
        await asyncio.to_thread(self._control, "stop", "-m", mode)
        await asyncio.sleep(down_s)
        await asyncio.to_thread(self._start)

    async def revive(self):
        """A server that cannot write its log ends, and its supervisor would start it again. Says whether it had to."""
        while await asyncio.to_thread(self._run, "pg_isready", "-h", "127.0.0.1", "-p", str(self.port), check=False):
            if await asyncio.to_thread(self._control, "status", check=False):
                await asyncio.to_thread(self._start)
                return True
            await asyncio.sleep(0.2)
        return False

    def _start(self):
        self._control("restart", "-l", self.log)  # unlike `start`, this keeps the server's options

    def _control(self, *words, check=True):
        return self._run("pg_ctl", *words, "-D", self._folder / "data", "-w", check=check)

    def _run(self, program, *words, check):
        options = {"capture_output": True, "cwd": "/", "user": self._folder.stat().st_uid}
        return subprocess.run([self._bin / program, *words], check=check, **options).returncode


class Link:
    """One replica's way to PostgreSQL. The proxy is a process of its own, so that a busy run does not slow it."""

    def __init__(self, postgres):
        self._ports = free_port(), postgres.port
        self.url = postgres.url.replace(f":{postgres.port}/", f":{self._ports[0]}/")

    def __enter__(self):
        argv = [sys.executable, "-P", proxy.__file__, *map(str, self._ports)]
        self._process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self._process.stdout.readline(), "the proxy did not start"
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def set(self, state):
        """`hold`, `drop`, `reset` or `mend`."""
        self._process.stdin.write(f"{state}\n".encode())
