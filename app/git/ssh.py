"""Whom an SSH address signs in to, and with which keys. ssh says "Permission denied" even if it had none to offer."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from app.git.address import Address
from app.git.causes import Cause
from app.git.program import Git

_USER_AND_HOST = r"(?:(?P<user>\w[\w.+-]*)@)?(?P<host>\w[\w.-]*|\[[\da-fA-F:]+\])"
_WITH_SCHEME = re.compile(rf"(?:ssh|git\+ssh|ssh\+git)://{_USER_AND_HOST}(?::(?P<port>\d+))?/")
_AS_SCP = re.compile(rf"{_USER_AND_HOST}:(?!//|:)")
_LOCAL_S = 5


@dataclass(frozen=True, slots=True)
class SshLogin:
    user: str | None
    host: str
    port: str | None

    @classmethod
    def parse(cls, url: str) -> Self | None:
        url = Address.parse(url).url
        if not (found := _WITH_SCHEME.match(url) or _AS_SCP.match(url)):
            return None
        return cls(found["user"], found["host"].strip("[]"), found.groupdict().get("port"))

    @property
    def words(self) -> list[str]:
        return [*(["-p", self.port] if self.port else []), f"{self.user}@{self.host}" if self.user else self.host]

    @property
    def connect(self) -> str:
        return shlex.join(["ssh", "-T", *self.words])

    @property
    def forget(self) -> str:
        return shlex.join(
            ["ssh-keygen", "-R", self.host if self.port in (None, "22") else f"[{self.host}]:{self.port}"]
        )


def why_denied(git: Git) -> tuple[Cause, str]:
    """The cause of a refused sign-in, and the files that it concerns. It asks nothing of the host."""
    if login := SshLogin.parse(git.address.url):
        with suppress(OSError, KeyError, ImportError, subprocess.SubprocessError):
            return _judge_keys(git, login)
    return Cause.KEY_REFUSED, ""


def _judge_keys(git: Git, login: SshLogin) -> tuple[Cause, str]:
    import pwd  # which Windows lacks

    resolved = _run(git, ["sh", "-c", f'{_program(git)} "$@"', "ssh", "-G", *login.words]).stdout
    options = [row.partition(" ")[::2] for row in resolved.splitlines()]
    home = pwd.getpwuid(os.getuid()).pw_dir  # as ssh does, whatever HOME says
    named = [re.sub(r"^~(?=/)", lambda _: home, value) for key, value in options if key == "identityfile"]
    agent = dict(options).get("identityagent")
    has_agent = agent != "none" and bool(agent or _run(git, ["ssh-add", "-l"]).returncode == 0)
    if not named or has_agent or re.search(r"[%$]|^~", "\n".join(named), re.MULTILINE):  # which only ssh can expand
        return Cause.KEY_REFUSED, ""
    if not (files := [each for each in named if os.path.exists(git.base_dir / each)]):
        where = named[0] if len(named) == 1 else f"a key in {Path(named[0]).parent}"
        return Cause.NO_KEY, f"ssh looked for {where}."
    if usable := [each for each in files if _run(git, ["ssh-keygen", "-y", "-P", "", "-f", each]).returncode == 0]:
        return Cause.KEY_REFUSED, f"ssh offered {', '.join(usable)}."
    return Cause.UNUSABLE_KEY, f"ssh cannot open {', '.join(files)}."


def _program(git: Git) -> str:
    """The command that git runs for SSH."""
    configured = os.fsdecode(git.attempt("config", "core.sshCommand", codes=range(256))[1]).strip()
    return git.environment.get("GIT_SSH_COMMAND") or configured or shlex.quote(git.environment.get("GIT_SSH") or "ssh")


def _run(git: Git, argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        argv,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        env=git.environment,
        cwd=git.base_dir,
        timeout=_LOCAL_S,
        start_new_session=True,
    )
