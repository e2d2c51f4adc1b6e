"""What git leaves in a file when it cannot merge it."""

import re
from bisect import bisect

from skills_store.markdown.fences import fence_offsets
from skills_store.problems import Problem

_MARKER = re.compile(r"^(<{7}|={7}|>{7})(?: .*)?\r?$", re.MULTILINE)
_TEACHES = re.compile(r"(?:merge|git|rebase|resolv\w{1,3}(?: the| an?)?)[ -]conflict|conflict marker", re.IGNORECASE)


def conflict_in(text: str) -> Problem | None:
    """The error for the first conflict's markers, or None. Those in code count, unless the text is about conflicts."""
    if "<<<<<<<" not in text:
        return None
    fences, opened = fence_offsets(text[: text.rindex("<<<<<<<")]) if _TEACHES.search(text) else [], None
    for marker in _MARKER.finditer(text):
        if marker[1][0] == "<":
            opened = None if bisect(fences, marker.start()) % 2 else marker.start()
        elif opened is not None:
            message = "The file has git's conflict markers, so it holds two versions. Keep one, and remove the markers."
            return Problem("error", "conflict", text.count("\n", 0, opened) + 1, message)
    return None
