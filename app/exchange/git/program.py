"""Runs the `git` program on our own bare clone, which has no files checked out and runs no hooks. Every call blocks."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from app.settings.clouds import MODEL_KEYS
from app.settings.tools import OUR_SECRETS
from skills_store.guard import mask

TIMEOUT_S = 600
COMMITTER = "skillbook@localhost"

_CHUNK = 256 * 1024
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.bigFileThreshold=1m",  # so that git streams large files too
    "core.packedGitWindowSize=1m",
    "core.packedGitLimit=16m",
    "gc.autoDetach=false",
    "merge.conflictStyle=merge",
    "log.showRoot=true",
    "log.showSignature=false",
    "log.follow=false",
    "i18n.logOutputEncoding=UTF-8",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
)
# What points git at another repository, as it does when `sync` is run from a hook.
_OF_A_REPOSITORY = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|\w*OBJECT_DIRECTOR\w+|COMMON_DIR|QUARANTINE_PATH|TRACE.*)"
)
_LOGIN = re.compile(r"(?<=://)\S*@")


class GitError(Exception):
    """The message names the cause, and holds no credential."""


class Git:
    def __init__(self, folder: Path, url: str, base_dir: Path, secrets: Sequence[str]) -> None:
        self.folder = folder
        self._base_dir = base_dir
        self._secrets = secrets
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._reader: subprocess.Popen[bytes] | None = None
        self.stopped = False
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not (OUR_SECRETS.fullmatch(name) or name in MODEL_KEYS or _OF_A_REPOSITORY.fullmatch(name))
        }
        identity = {"NAME": "Skillbook", "EMAIL": COMMITTER}
        self._environment = inherited | {
            **{f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()},
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "LC_ALL": "C",
            "SKILLBOOK_REMOTE": url,  # not an argument, which every user of the machine can see
        }

    def run(self, *words: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None) -> bytes:
        return self.attempt(*words, stdin=stdin, stdout=stdout, codes=(0,))[1]

    def text(self, *words: str) -> str:
        return self.run(*words).decode(errors="replace").strip()

    def succeeds(self, *words: str) -> bool:
        return self.attempt(*words, codes=range(256))[0] == 0

    def attempt(
        self, *words: str, codes: Container[int], stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
    ) -> tuple[int, bytes]:
        """Raises `GitError` unless it ends with one of these codes."""
        # Its errors go to a file, since a helper that it leaves running would keep a pipe open.
        with tempfile.TemporaryFile() as errors:
            process = self._start(words, stdin or subprocess.DEVNULL, stdout or subprocess.PIPE, errors)
            try:
                output = process.communicate(timeout=TIMEOUT_S)[0]
            except subprocess.TimeoutExpired:
                raise GitError(f"git {words[0]} did not end within {TIMEOUT_S} s.") from None
            finally:
                self._end(process)
            self.check()
            if process.returncode not in codes:
                errors.seek(0)
                raise GitError(self._cause(errors.read(20_000)) or f"git {words[0]} ended with {process.returncode}.")
        return process.returncode, output or b""

    def open(self, blob: str) -> IO[bytes]:
        """A copy, which is in memory only if it is small."""
        self.check()
        if self._reader is None:
            self._reader = self._start(("cat-file", "--batch"), subprocess.PIPE, subprocess.PIPE, subprocess.DEVNULL)
        ask, answer = self._reader.stdin, self._reader.stdout
        assert ask and answer
        with suppress(BrokenPipeError):
            os.write(ask.fileno(), f"{blob}\n".encode())
        if len(head := answer.readline().split()) != 3:
            raise GitError(f"The clone lacks the object {blob}.")
        copy, left = tempfile.SpooledTemporaryFile(_CHUNK), int(head[2])  # noqa: SIM115
        while left:
            if not (chunk := answer.read(min(left, _CHUNK))):
                raise GitError(f"The object {blob} cannot be read from the clone.")
            left -= copy.write(chunk)
        answer.readline()
        copy.seek(0)
        return copy

    def read(self, blob: str) -> bytes:
        with self.open(blob) as file:
            return file.read()

    def prepare(self) -> None:
        """For the holder of the clone's lock: any of git's own locks is then left from a kill."""
        if not (self.folder / "HEAD").exists() or not self.succeeds("rev-parse", "--git-dir"):
            self.discard()
            self.run("init", "--quiet", "--bare", "--template=")
        for lock in (*self.folder.glob("*.lock"), *self.folder.glob("refs/**/*.lock")):
            lock.unlink(missing_ok=True)

    def discard(self) -> None:
        """The clone is only a cache."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def check(self) -> None:
        if self.stopped:
            raise GitError("The round was stopped.")

    def stop(self) -> None:
        """From any thread. The call that is running, and every later one, raises `GitError`."""
        self.stopped = True
        for process in list(self._processes):
            _kill(process)

    def close(self) -> None:
        if reader := self._reader:
            self._reader = None
            self._end(reader)

    def _start(
        self, words: Sequence[str], stdin: IO[bytes] | int, stdout: IO[bytes] | int, stderr: IO[bytes] | int
    ) -> subprocess.Popen[bytes]:
        self.check()
        settings = [word for each in _SETTINGS for word in ("-c", each)]
        argv = ["git", f"--git-dir={self.folder}", *settings, "--config-env=remote.origin.url=SKILLBOOK_REMOTE", *words]
        try:
            # In a session of its own, it has no terminal on which ssh could ask for anything.
            process = subprocess.Popen(
                argv,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=self._environment,
                cwd=self._base_dir,
                start_new_session=True,
            )
        except OSError as error:
            raise GitError(f"The program git cannot be run ({error.strerror}). Install git 2.38 or later.") from None
        self._processes.add(process)
        return process

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        with process:
            _kill(process)
        self._processes.discard(process)

    def _cause(self, errors: bytes) -> str:
        lines = mask(_LOGIN.sub("", errors.decode(errors="replace")), self._secrets).splitlines()
        telling = (line.strip().removeprefix("fatal: ") for line in lines if not line.startswith(("hint:", "To ")))
        return " ".join(" ".join(telling).split())[:500]


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
