"""What git holds in place of a file that is stored elsewhere, by Git LFS or git-annex."""

import re

from skills_store.format.sameness import normalized
from skills_store.problems import UnusableError

_MOST_BYTES = 1024  # of a pointer, by LFS's specification
_POINTER = re.compile(
    rb"(?:version https://\S+/spec/v1\n(?:ext-.+\n)*oid \w+:[0-9a-f]+\nsize \d+|/annex/objects/\S+)\s*",
)


def check_not_pointer(raw: bytes) -> None:
    if len(raw) <= _MOST_BYTES and _POINTER.fullmatch(normalized(raw)):
        kind = "git-annex" if b"/annex/" in raw else "Git LFS"
        raise UnusableError("pointer", f"This is a {kind} pointer, not the file. Put the file itself in its place.")
