"""`app.imports.merge`, for a caller that has a `Git`."""

from app.git.program import Git, GitError
from app.imports import merge as three_way
from skills_store.problems import UnusableError


def merge(git: Git, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    try:
        return three_way.merge(base, ours, theirs)
    except UnusableError as error:
        raise GitError(str(error)) from None
