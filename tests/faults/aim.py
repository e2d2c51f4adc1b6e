"""Lands a blow on the replica that is at a chosen moment of its work."""

import asyncio
import os
import shlex
import time
from contextlib import suppress

AIM_S = 20  # how long a blow waits for its moment
WRITE_S = 5
REPLICA = "FAULTS_REPLICA"  # a variable that names the replica to the programs that it starts


class Aim:
    def __init__(self, folder):
        self._path = folder / "moments"
        self._aimed = None

    def __enter__(self):
        os.mkfifo(self._path)
        self._pipe = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)
        asyncio.get_running_loop().add_reader(self._pipe, self._hear)
        self.awaited = {}  # by moment: what gives the file and the line that the replica is about to write
        return self

    def __exit__(self, *_):
        asyncio.get_running_loop().remove_reader(self._pipe)
        os.close(self._pipe)
        self._path.unlink()

    def announcement(self, moment):
        """A line of shell, for a program that a replica starts at this moment."""
        return f'echo "${REPLICA} {moment}" 1<>{shlex.quote(str(self._path))}'

    @property
    def moment(self):
        return self._aimed and self._aimed[0]

    async def strike(self, blow, moment, among):
        """Gives the name of the replica that was hit, or none if the moment did not come. `among` gives names."""
        hit = asyncio.get_running_loop().create_future()
        self._aimed = moment, blow, among, hit
        with suppress(TimeoutError):
            async with asyncio.timeout(AIM_S):
                await asyncio.shield(hit)
        self._aimed = None
        return await hit.result() if hit.done() else None

    def notice(self, moment, name, written=None):
        """Says whether the blow falls: now, or once the `written` file has its line."""
        if moment != self.moment or name not in self._aimed[2]():
            return False
        _, blow, _, hit = self._aimed
        if written is None:
            blow(name)
            hit.set_result(asyncio.sleep(0, name))
        elif _has(*written):
            return False
        else:
            hit.set_result(asyncio.ensure_future(asyncio.to_thread(_once_written, blow, name, *written)))
        self._aimed = None
        return True

    def _hear(self):
        for line in os.read(self._pipe, 65_536).decode().splitlines():
            name, _, moment = line.partition(" ")
            self.notice(moment, name, self.awaited[moment]() if moment in self.awaited else None)


def _has(path, line):
    return path.exists() and line in path.read_text()


def _once_written(blow, name, path, line):
    """Between a change and its record there are only milliseconds."""
    deadline = time.monotonic() + WRITE_S
    while not _has(path, line):
        if time.monotonic() > deadline:
            return None
        time.sleep(0.0002)
    blow(name)
    return name


def program(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["#!/bin/sh", *lines, ""]))
    path.chmod(0o755)
    return str(path)
