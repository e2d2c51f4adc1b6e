"""A CLI as a child process that speaks JSON lines, and that leaves nothing running once it is stopped."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

_GRACE_S = 5  # to save the conversation after its last answer
_STDERR_LINES = 8


class Child:
    def __init__(self, argv: Sequence[str], where: Path, variables: Mapping[str, str]) -> None:
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `close`
        self._descendants: set[psutil.Process] = set()
        self._process = subprocess.Popen(
            argv,
            cwd=where,
            env={**os.environ, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            start_new_session=True,
        )
        assert self._process.stdin
        assert self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout

    def write(self, text: str) -> None:
        # A CLI that has died says why on stderr, which the reader reports.
        with contextlib.suppress(BrokenPipeError):
            self._stdin.write(text.encode(errors="replace"))
            self._stdin.flush()

    def send(self, message: Mapping[str, object]) -> None:
        self.write(json.dumps(message, ensure_ascii=False) + "\n")

    def end_input(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._stdin.close()

    def messages(self) -> Iterator[dict[str, Any]]:
        while line := self._stdout.readline():
            try:
                message = json.loads(line)
            except ValueError:
                continue  # a wrapper script's chatter
            if isinstance(message, dict):
                yield message

    def finish(self) -> None:
        """Let it exit by itself."""
        self._note_descendants()
        self.end_input()
        overdue = threading.Timer(_GRACE_S, self.kill)  # `wait(timeout)` polls, which would add to every turn
        overdue.start()
        try:
            self._process.wait()
        finally:
            overdue.cancel()

    def exit_report(self) -> str:
        self.finish()
        self._stderr.seek(0)
        text = re.sub(r"\x1b\[[\d;]*m", "", self._stderr.read().decode(errors="replace"))
        said = "\n".join(text.strip().splitlines()[-_STDERR_LINES:])
        return f"it ended with status {self._process.returncode} and no answer. {said}".strip()

    def kill(self) -> None:
        """Kills it and all that it started, from any thread."""
        self._note_descendants()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        for process in tuple(self._descendants):
            with contextlib.suppress(psutil.Error):
                process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self.end_input()
        self._stdout.close()
        self._stderr.close()

    def _note_descendants(self) -> None:
        # The CLIs run commands in process groups of their own, which can be traced only while their parent lives.
        if self._process.poll() is None:
            with contextlib.suppress(psutil.Error):
                self._descendants.update(psutil.Process(self._process.pid).children(recursive=True))
