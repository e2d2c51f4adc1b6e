"""Runs the `git` program on our own bare clone, which has no files checked out and runs no hooks. Every call blocks."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from app.git.address import Address
from app.imports.merge import NO_GIT
from app.model.providers import MODEL_KEYS
from app.settings.git import COMMITTER
from app.settings.tools import OUR_SECRETS
from skills_store.guard import mask
from state.background import give_way

SILENCE_S = 120  # a command may take any time, as long as it shows progress

_CHUNK = 256 * 1024
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.bigFileThreshold=1m",  # so that git streams large files too
    "core.packedGitWindowSize=1m",
    "core.packedGitLimit=16m",
    "fetch.unpackLimit=1",  # only a pack shows progress while one large file arrives
    "gc.autoDetach=false",
    "merge.conflictStyle=merge",
    "log.showRoot=true",
    "log.showSignature=false",
    "log.follow=false",
    "i18n.logOutputEncoding=UTF-8",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
)
# What points git at another repository, as when `sync` is run from a hook, or has it print what it sends.
_NOT_PASSED = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|\w*OBJECT_DIRECTOR\w+|COMMON_DIR|QUARANTINE_PATH|TRACE.*|CURL_VERBOSE)"
)
# Without a terminal, git, ssh and Git Credential Manager would each ask in a window, or in an editor.
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_LOGIN = re.compile(r"(?<=://)\S*@")
_NO_CAUSE = re.compile(
    r"hint:|To |From |Delta compression|(remote: )?(Total \d|[A-Z][a-z]+ [a-z ]+: +\d+(%|, done|\s*$))"
    r"|fatal: Could not read from remote|Please make sure you have|and the repository exists|error: failed to push"
    r"|Add correct host key|Host key for .* has changed"
    r"|@|IT IS POSSIBLE|Someone could be|It is also possible|Please contact your|It is required that|This private key"
)
_LEFT_BY_A_KILL = ("*.lock", "refs/**/*.lock", "objects/*/*tmp[-_]*", "objects/pack/*.temp", "objects/pack/*.keep")


class GitError(Exception):
    """Git has failed. The message names the cause, and holds no credential."""

    def __init__(self, message: str, printed: str = "") -> None:
        super().__init__(message)
        self.printed = printed  # all of its errors, of which the message is the gist


class SilenceError(GitError):
    """A command has shown no progress for too long."""


class Git:
    def __init__(
        self,
        folder: Path,
        url: str,
        base_dir: Path,
        secrets: Sequence[str],
        committer: str = COMMITTER,
        silence_s: float | None = None,
    ) -> None:
        self.folder = folder
        self.base_dir = base_dir
        self._secrets = secrets
        self._silence_s = silence_s or SILENCE_S
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._reader: subprocess.Popen[bytes] | None = None
        self.stopped = False
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not (OUR_SECRETS.fullmatch(name) or name in MODEL_KEYS or _NOT_PASSED.fullmatch(name))
        }
        name, _, email = committer.removesuffix(">").partition(" <")
        identity = {"NAME": name, "EMAIL": email}
        self.address = Address.parse(url)
        self.environment = inherited | {
            **{f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()},
            **_NO_PROMPTS,
            "GIT_LITERAL_PATHSPECS": "1",
            "LC_ALL": "C",
            "SKILLBOOK_REMOTE": self.address.url,
            **self.address.environment,
        }

    def run(self, *words: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None) -> bytes:
        return self.attempt(*words, stdin=stdin, stdout=stdout, codes=(0,))[1]

    def text(self, *words: str) -> str:
        return self.run(*words).decode(errors="replace").strip()

    def succeeds(self, *words: str) -> bool:
        return self.attempt(*words, codes=range(256))[0] == 0

    def is_ancestor(self, earlier: str | None, later: str | None) -> bool:
        return bool(earlier and later and self.succeeds("merge-base", "--is-ancestor", earlier, later))

    def attempt(
        self, *words: str, codes: Container[int], stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
    ) -> tuple[int, bytes]:
        """The exit code and the output. Raises `GitError` unless it ends with one of these codes."""
        # Its errors go to a file, since a helper that it leaves running would keep a pipe open.
        with tempfile.TemporaryFile() as errors:
            process = self._start(words, stdin or subprocess.DEVNULL, stdout or subprocess.PIPE, errors)
            try:
                output = self._wait(process, words[0], [errors, *filter(None, [stdout])])
            finally:
                self._end(process)
            self.check()
            if process.returncode not in codes:
                printed = self._printed(errors)
                raise GitError(_gist(printed) or f"git {words[0]} ended with {process.returncode}.", printed)
        return process.returncode, output or b""

    def open(self, blob: str) -> IO[bytes]:
        """A copy of the blob, which is in memory only if it is small."""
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

    def prepare(self, object_format: str) -> None:
        """Makes the clone, unless there is one of this kind."""
        if self.attempt("rev-parse", "--show-object-format", codes=range(256))[1].decode().strip() != object_format:
            self.discard()
            self.run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")

    def tidy(self) -> None:
        """Deletes what a killed command left. Only for the holder of the clone's lock, while no command runs."""
        for left in [path for pattern in _LEFT_BY_A_KILL for path in self.folder.glob(pattern)]:
            left.unlink(missing_ok=True)

    def discard(self) -> None:
        """Deletes the clone, which is only a cache."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def discard_if_damaged(self) -> None:
        """Deletes a damaged clone, so that the next round starts afresh."""
        with suppress(GitError):
            if not self.succeeds("fsck", "--connectivity-only", "--no-dangling"):
                self.discard()

    def check(self) -> None:
        """Lets answers go first, and raises `GitError` if the round was stopped. Call it between two steps."""
        give_way()
        if self.stopped:
            raise GitError("The round was stopped.")

    def stop(self) -> None:
        """Makes the running call and every later one raise `GitError`. Any thread may call it."""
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
        settings = [*(word for each in _SETTINGS for word in ("-c", each)), *self.address.options]
        argv = ["git", f"--git-dir={self.folder}", *settings, "--config-env=remote.origin.url=SKILLBOOK_REMOTE", *words]
        try:
            # In a session of its own, it has no terminal on which ssh could ask for anything.
            process = subprocess.Popen(
                argv,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=self.environment,
                cwd=self.base_dir,
                start_new_session=True,
            )
        except OSError as error:
            raise GitError(NO_GIT.format(error.strerror)) from None
        self._processes.add(process)
        return process

    def _wait(self, process: subprocess.Popen[bytes], command: str, outputs: list[IO[bytes]]) -> bytes:
        heard_at, last = time.monotonic(), None
        while time.monotonic() - heard_at < self._silence_s:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=self._silence_s / 10)[0]
            with suppress(FileNotFoundError):  # a pack has just got its name
                packs = [each.stat().st_size for each in self.folder.glob("objects/pack/*")]
                if (signs := [*map(_size, outputs), sum(packs)]) != last:
                    heard_at, last = time.monotonic(), signs
        raise SilenceError(f"git {command} was silent for {self._silence_s} s.")

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        with process:
            _kill(process)
        self._processes.discard(process)

    def _printed(self, errors: IO[bytes]) -> str:
        if errors.seek(max(0, _size(errors) - 20_000)):
            errors.readline()  # half a credential would not be masked
        return mask(_LOGIN.sub("", errors.read().decode(errors="replace")), self._secrets)


def clone_of(data_dir: Path, remote: str) -> Path:
    return data_dir / "git" / f"{remote}.git"


def _gist(printed: str) -> str:
    telling = (line.strip().removeprefix("fatal: ") for line in printed.splitlines() if not _NO_CAUSE.match(line))
    return " ".join(" ".join(telling).split())[:500]


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
