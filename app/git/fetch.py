"""Finds the branch to follow, and brings it and `push_to` into the clone."""

from app.git.program import Git, GitError
from app.settings.git import GitSettings
from skills_store.phrases import listed

_HEADS, _OURS = "refs/heads/", "refs/remotes/origin/"
_OPTIONS = ("--progress", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")


def fetch(git: Git, settings: GitSettings, remote: str) -> tuple[str, str, str | None]:
    """The branch's name, its tip, and the tip of `push_to`. Raises `GitError`."""
    git.tidy()
    theirs = _tips(_from_remote(git, "ls-remote", "--heads", "origin"), _HEADS)
    if not theirs:
        raise GitError("The repository is empty. It needs a first commit, such as a README.")
    branch = settings.branch or ("main" if "main" in theirs else _default(git))
    if branch not in theirs:
        raise GitError(
            f"The repository has no branch {branch}. Set git.{remote}.branch. It has {listed(sorted(theirs), 100)}."
        )
    git.prepare(object_format(theirs[branch]))
    wanted, ours = {name: theirs[name] for name in (branch, settings.push_to) if name in theirs}, _in_clone(git)
    for name in ours.keys() - wanted.keys():
        git.run("update-ref", "-d", _OURS + name)
    if ours != wanted:
        _from_remote(git, "fetch", *_OPTIONS, "origin", *(f"+{_HEADS}{name}:{_OURS}{name}" for name in wanted))
        ours = _in_clone(git)
    return branch, ours[branch], ours.get(settings.push_to or "")


def object_format(commit: str) -> str:
    return "sha256" if len(commit) == 64 else "sha1"


def _default(git: Git) -> str:
    rows = _from_remote(git, "ls-remote", "--symref", "origin", "HEAD").splitlines()
    named = (row.removesuffix("\tHEAD") for row in rows if row.endswith("\tHEAD"))
    return next((each.removeprefix(f"ref: {_HEADS}") for each in named if each.startswith("ref: ")), "main")


def _from_remote(git: Git, *words: str) -> str:
    try:
        return git.text(*words)
    except GitError as error:
        git.tidy()
        git.check()
        raise GitError(f"The repository cannot be fetched: {error}") from None


def _in_clone(git: Git) -> dict[str, str]:
    return _tips(git.text("for-each-ref", "--format=%(objectname)%09%(refname)", _OURS), _OURS)


def _tips(rows: str, prefix: str) -> dict[str, str]:
    return {ref.removeprefix(prefix): commit for commit, _, ref in (row.partition("\t") for row in rows.splitlines())}
