"""The commands that reach a remote's host. Each raises `TroubleError`, which says how to mend what went wrong."""

from dataclasses import dataclass

from app.git.causes import Cause, cause_of
from app.git.program import Git, GitError, SilenceError
from app.git.ssh import why_denied
from app.git.trouble import Trouble, trouble_of
from app.settings.git import GitSettings
from skills_store.phrases import listed

HEADS = "refs/heads/"
_FETCH = ("fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
_PUSH = ("push", "--progress", "--no-follow-tags", "--recurse-submodules=no")


class TroubleError(GitError):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.problem)
        self.trouble = trouble


@dataclass(repr=False)
class Origin:
    git: Git
    name: str
    settings: GitSettings
    branch: str = ""  # the one that is followed, once `heads` has found it

    def heads(self) -> dict[str, str]:
        """The tip of each of its branches."""
        theirs = tips(self._ask("ls-remote", "--heads", "origin"), HEADS)
        if not theirs:
            raise self.error(Cause.EMPTY)
        self.branch = self.settings.branch or ("main" if "main" in theirs else self._default())
        if self.branch not in theirs:
            raise self.error(Cause.NO_BRANCH, f"It has {listed(sorted(theirs), 100)}.")
        return theirs

    def fetch(self, *words: str) -> None:
        self._ask(*_FETCH, "origin", *words)

    def push(self, *words: str) -> None:
        self._ask(*_PUSH, "origin", *words)

    def error(self, cause: Cause, detail: str = "") -> TroubleError:
        return TroubleError(trouble_of(cause, self.name, self.settings, detail, self.branch))

    def trouble(self, error: GitError) -> Trouble:
        """The advice for any error, even one that the host had no part in."""
        return (error if isinstance(error, TroubleError) else self.error(Cause.OTHER, str(error))).trouble

    def _default(self) -> str:
        rows = self._ask("ls-remote", "--symref", "origin", "HEAD").splitlines()
        named = (row.removesuffix("\tHEAD") for row in rows if row.endswith("\tHEAD"))
        return next((each.removeprefix(f"ref: {HEADS}") for each in named if each.startswith("ref: ")), "main")

    def _ask(self, *words: str) -> str:
        try:
            return self.git.text(*words)
        except GitError as error:
            self.git.tidy()
            self.git.check()
            is_silent = isinstance(error, SilenceError)
            cause = Cause.STALLED if is_silent else cause_of(error.printed, pushing=words[0] == "push")
            cause, keys = why_denied(self.git) if cause is Cause.KEY_REFUSED else (cause, "")
            said = f"Git said: {error}" if error.printed else str(error)
            raise self.error(cause, f"{keys} {said}".strip()) from None


def tips(rows: str, prefix: str) -> dict[str, str]:
    return {ref.removeprefix(prefix): commit for commit, _, ref in (row.partition("\t") for row in rows.splitlines())}


def object_format(commit: str) -> str:
    return "sha256" if len(commit) == 64 else "sha1"
