"""Where a text holds credentials: by their own shape, or by what stands before them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from urllib.parse import quote

from skills_store.guard.labelled import labelled_values
from skills_store.guard.objection import ADVICE, Objection
from skills_store.guard.tokens import marked_tokens
from skills_store.guard.values import looks_random

SHORTEST_SECRET = 8  # a shorter configured value, such as the key "none" of a local model, is an ordinary word

_OWN = "This is one of Skillbook's own secrets, from its settings or environment. Remove it."
_KEY_MAY_FOLLOW = "This starts a private key. Check that none follows."
_KEY_HEAD = re.compile(r"BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?[- ]{0,6}|Private-Lines: \d{1,3}")
# Between the lines of a key: line ends, real or escaped, and the quoting of code, YAML, Markdown and Slack.
_GAP = r"""(?:[\s>#"'`,]|\\{1,2}[nr]|&gt;|(?<=\s)\+(?=\s)){0,200}+"""
_KEY_BODY = re.compile(
    rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,100}}+){{0,4}}+"
    rf"{_GAP}(?P<key>[A-Za-z0-9+/]{{12,}}+=*+(?:{_GAP}[A-Za-z0-9+/]{{16,}}+=*+)*+"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]{{1,16}}+){{1,2}}+(?={_GAP}---))?)"
)
_KEY_TAIL = re.compile(rf"{_GAP}-{{4,5}} ?END [A-Z0-9 ]{{1,44}}+-{{4,5}}")


def credentials(text: str, secrets: Iterable[str]) -> list[Objection]:
    """The credentials in the text, in order. Where objections overlap, one error covers their whole stretch."""
    ascii_text = text.encode("ascii", "replace")  # keeps every offset, which str.lower() does not
    found = chain(
        _own_secrets(text, secrets),
        _private_keys(text),
        marked_tokens(text, ascii_text),
        labelled_values(text, ascii_text.lower().decode()),
    )
    apart: list[Objection] = []
    for objection in sorted(found, key=lambda objection: objection.start):
        if not apart or objection.start >= apart[-1].end:
            apart.append(objection)
        elif objection.level == "error":
            last = apart[-1]
            both = last._replace(end=max(last.end, objection.end), labelled=last.labelled and objection.labelled)
            apart[-1] = both if last.level == "error" else objection
    return apart


def _own_secrets(text: str, secrets: Iterable[str]) -> Iterator[Objection]:
    for spelling in _spellings(tuple(secrets)):
        end = 0
        while (start := text.find(spelling, end)) >= 0:
            end = start + len(spelling)
            yield Objection(start, end, "error", "own-secret", _OWN)


@lru_cache(maxsize=4)
def _spellings(secrets: tuple[str, ...]) -> tuple[str, ...]:
    """Each secret as it is, and as a URL would hold it."""
    kept = [secret for secret in map(str.strip, secrets) if len(secret) >= SHORTEST_SECRET]
    return tuple(dict.fromkeys([*kept, *(quote(secret, safe="", errors="replace") for secret in kept)]))


def _private_keys(text: str) -> Iterator[Objection]:
    if "PRIVATE KEY" not in text and "Private-Lines" not in text:
        return
    for head in _KEY_HEAD.finditer(text):
        body = _KEY_BODY.match(text, head.end())
        if body and (body["key"].startswith("MI") or len(body["key"]) >= 40 or looks_random(body["key"])):
            tail = _KEY_TAIL.match(text, body.end()) or body
            start = head.start() - 5 * text.endswith("-----", 0, head.start())
            yield Objection(start, tail.end(), "error", "private-key", f"This is a private key. {ADVICE}")
        else:
            yield Objection(*head.span(), "warning", "private-key", _KEY_MAY_FOLLOW)
