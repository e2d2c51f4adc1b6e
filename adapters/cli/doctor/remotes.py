"""Each git remote, tried for real from a throw-away clone. Nothing is sent to it."""

import asyncio
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from adapters.cli.doctor.diagnosis import Diagnosis, error, ok, warning
from app.git import last_push
from app.git.causes import Cause
from app.git.origin import HEADS, Origin, TroubleError, object_format
from app.git.program import Git, GitError, clone_of
from app.git.trouble import Trouble
from app.settings import Settings

SILENCE_S = 10
LONGEST_S = 45  # for a host that keeps sending

_OLDEST_GIT = (2, 38)


async def check_remotes(settings: Settings, secrets: Sequence[str]) -> list[Diagnosis]:
    checked = await asyncio.gather(*(_check(settings, name, secrets) for name in settings.git))
    return list(dict.fromkeys(finding for findings in checked for finding in findings))


async def _check(settings: Settings, name: str, secrets: Sequence[str]) -> list[Diagnosis]:
    own = settings.git[name]
    with tempfile.TemporaryDirectory() as folder:
        git = Git(
            Path(folder, "clone.git"), own.url.get_secret_value(), settings.base_dir, secrets, silence_s=SILENCE_S
        )
        checking = asyncio.create_task(asyncio.to_thread(_findings, Origin(git, name, own), settings.data_dir))
        try:
            await asyncio.wait([checking], timeout=LONGEST_S)
        finally:
            git.stop()
        return await checking


def _findings(origin: Origin, data_dir: Path) -> list[Diagnosis]:
    found: list[Diagnosis] = []
    try:
        for finding in _steps(origin, data_dir):
            found.append(finding)
    except GitError as failure:
        if not origin.git.stopped:
            return [*found, _told(origin, origin.trouble(failure))]
        message = f"{origin.name}: The host is slow, and the checks did not end in {LONGEST_S} s."
        found.append(warning("git", message, "Run `skillbook sync --dry-run`, which waits for it."))
    return found


def _steps(origin: Origin, data_dir: Path) -> Iterator[Diagnosis]:
    git, own = origin.git, origin.settings
    if unfit := _unfit(git):
        yield error("git", unfit, "Install git 2.38 or later.")
        return
    git.prepare(object_format(tip := origin.heads()[origin.branch]))
    if own.path and not _has_folder(origin, tip):
        lacking = _told(origin, origin.error(Cause.NO_FOLDER).trouble)
        made = f"{lacking.fix} Otherwise the first skill that is pushed makes that folder."
        yield replace(lacking, level="warning", fix=made) if own.push_to else lacking
    else:
        yield ok("git", f"{origin.name}: Can read {f'{own.path} on ' if own.path else ''}{origin.branch}.")
    if not own.push_to:
        return
    # The host is asked for leave to write. This clone has no branch to send, so that is all that could happen.
    origin.push("--dry-run", f"{HEADS}*:{HEADS}*")
    if cause := last_push.failure(clone_of(data_dir, origin.name), own):
        trouble = origin.error(cause).trouble
        message = f"{origin.name}: Changes from Slack wait, since the last push failed. {trouble.problem}"
        yield warning("git", message, f"{trouble.operators_fix} Then run `skillbook sync`.")
    else:
        yield ok("git", f"{origin.name}: May push. Only a real push shows whether {own.push_to} is protected.")


def _unfit(git: Git) -> str | None:
    """What is wrong with the program itself."""
    try:
        version = tuple(map(int, re.findall(r"\d+", git.text("version"))[:2]))
    except GitError:
        git.check()
        return "The program git cannot be run."
    return f"Git {'.'.join(map(str, version))} is too old." if version < _OLDEST_GIT else None


def _has_folder(origin: Origin, tip: str) -> bool:
    branch = HEADS + origin.branch
    try:
        origin.fetch("--depth=1", "--filter=blob:none", f"{branch}:refs/probe")
    except TroubleError as failure:
        if failure.trouble.cause is not Cause.OTHER:
            raise
        origin.git.discard()  # a plain web server can only send everything
        origin.git.prepare(object_format(tip))
        origin.fetch(f"{branch}:refs/probe")
    return bool(origin.git.run("ls-tree", "--name-only", "refs/probe", "--", origin.settings.path))


def _told(origin: Origin, trouble: Trouble) -> Diagnosis:
    return error("git", f"{origin.name}: {trouble.problem}\n{trouble.detail}".strip(), trouble.operators_fix)
