"""The secrets in an environment variable, known by its name or by the look of its value."""

import os
import re
from collections.abc import Iterator

from skills_store.guard.credentials import credentials
from skills_store.guard.labels import LABELS, Evidence, evidence_of, names_an_attribute
from skills_store.guard.values import is_unmistakable, judge, looks_random

_PATH = re.compile(r"(?:~|\.\.?)/.*|/[a-z0-9_.-]+/[\w.:/-]*|[\w./-]+\.(?:json|pem|key|p12|txt|ya?ml)")
_LONG_WORD = re.compile(r"[A-Za-z0-9_+-]{16,}")
# What a cloud calls a thing, as in vpc-0f3c…, and an image's digest.
_RESOURCE = re.compile(r"(?:[a-z][a-z0-9]*+-)++[0-9a-f]{8,20}|\S*sha256:[0-9a-f]{64}")
_PASSWORD_FIELD = re.compile(r"(?:^|[\s;])(?:password|pwd)=([^\s;]+)", re.IGNORECASE)  # of a connection string
_LONGER_THAN_A_WORD = 16
_SEPARATOR = re.compile(r"[\n,]|\\n")


def secrets_in(name: str, value: str) -> Iterator[str]:
    """The secrets in a variable: its whole value, or parts of it. Hosts, ids, paths and ordinary words are none."""
    name, value = name.lower(), value.strip()
    if name in ("pwd", "oldpwd") or _PATH.fullmatch(value) or (os.sep in value and os.path.exists(value)):
        return
    if value.lower() in name:  # RABBITMQ_PASS=rabbitmq would mask that word in every runbook
        return
    yield from (value[each.start : each.end] for each in credentials(value, ()) if each.level == "error")
    yield from _PASSWORD_FIELD.findall(value)
    if name.endswith("secret_id") and looks_random(value):  # Vault's is a password, AWS's a name
        yield value
    evidence = {
        evidence_of(label, name[: at.start()], name[at.end() :], "")
        for label in LABELS
        for at in re.finditer(label, name)
    }
    is_long = name.endswith(LABELS) and len(value) >= _LONGER_THAN_A_WORD
    is_likely = Evidence.DOUBTFUL in evidence and (is_long or judge(value, password=True) == "error")
    if Evidence.SECRET in evidence or is_likely:
        yield value
        yield from filter(looks_random, map(str.strip, _SEPARATOR.split(value)))  # a list's items, or a key's lines
    elif "://" in value or not (names_an_attribute(name) or _RESOURCE.fullmatch(value)):
        words = [word for word in _LONG_WORD.findall(value) if looks_random(word) and is_unmistakable(word)]
        yield from words
        if words and re.fullmatch(r"[^\s:,]+", value):
            yield value
