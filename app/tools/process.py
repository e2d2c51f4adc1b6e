"""A tool's process: no shell, none of our environment, and a process group that ends with it."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any, cast

INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR")
GRACE_S = 1.0  # between SIGTERM and SIGKILL

_BYTES_A_SECOND = 16_000_000  # a pipe is read no faster, so that a flood waits instead of taking the event loop

Listener = Callable[[bytes], None]


class Process(asyncio.SubprocessProtocol):
    """A running program. asyncio's own class cannot tell that one has exited while a child of it holds the pipe."""

    transport: asyncio.SubprocessTransport

    def __init__(self, listeners: dict[int, Listener | None]) -> None:
        self._listeners = listeners
        self._loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[Any] = self._loop.create_future()  # with its exit code
        self.silent: asyncio.Future[Any] = self._loop.create_future()  # its standard output has closed

    def write(self, data: bytes) -> None:
        cast(asyncio.WriteTransport, self.transport.get_pipe_transport(0)).write(data)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if listener := self._listeners[fd]:
            listener(data)
        pipe = cast(asyncio.ReadTransport, self.transport.get_pipe_transport(fd))
        pipe.pause_reading()
        self._loop.call_later(max(len(data) / _BYTES_A_SECOND, 0.001), pipe.resume_reading)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.silent.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(self.transport.get_returncode() or 0)

    def signal_group(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.transport.get_pid(), number)


@asynccontextmanager
async def running(
    argv: Sequence[str], *, variables: Sequence[str], where: Path, stdout: Listener, stderr: Listener | None = None
) -> AsyncIterator[Process]:
    """Runs a program for the block. With `stderr` it can be written to; without, its two outputs are one."""
    start = asyncio.get_running_loop().subprocess_exec(
        lambda: Process({1: stdout, 2: stderr}),
        *argv,
        stdin=PIPE if stderr else DEVNULL,
        stderr=PIPE if stderr else STDOUT,
        env={name: os.environ[name] for name in (*INHERITED, *variables) if name in os.environ},
        cwd=where,
        start_new_session=True,
    )
    started = asyncio.create_task(start)
    try:
        # Cancelled while it starts, asyncio would kill the program and leave its children running.
        yield (await asyncio.shield(started))[1]
    finally:
        if not started.done():
            await asyncio.wait([started])
        if not started.exception():
            await _end(started.result()[1])


async def _end(process: Process) -> None:
    try:
        process.signal_group(signal.SIGTERM)
        await asyncio.wait([process.exited, process.silent], timeout=GRACE_S)
    finally:
        process.signal_group(signal.SIGKILL)
        try:
            await asyncio.wait([process.exited], timeout=GRACE_S)
        finally:
            with suppress(PermissionError):  # it runs as another user, through sudo
                process.transport.close()


def ending(code: int) -> str:
    return f"exit {code}" if code >= 0 else f"killed by signal {-code}"


def why_not_started(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "its program was not found"
    return f"its program could not be started ({error.strerror})"
