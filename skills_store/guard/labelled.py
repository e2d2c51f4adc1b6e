"""Credentials with no shape of their own, known by their place: after a label or a flag, or in a URL."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skills_store.guard.finding import ADVICE, Finding
from skills_store.guard.values import judge, looks_random

# A label may go on (SECRET_KEY_BASE, TOKEN_PROD), but not into a word that makes it the name of something else.
_REST = r"(?P<rest>s?(?:[_.-]?[a-z0-9]{1,16}+){0,3}?)"
_NOT_THE_SECRET = re.compile(
    r"(?:ids?|names?|arn|ur[il]|path|file|dir|ref|type|class|version|hash|digest|sha\d*|prefix|endpoint|address|length"
    r"|policy|fingerprint|pattern|regex|format|algorithm|alg|at|date|expiry|expires|method|field|header|env|var|mode)$"
)
_NOT_A_SECRET_KEY = re.compile(
    r"(?:public|pub|publishable|cache|partition|sort|primary|foreign|idempotency|dedup|incident|group|object|s3|site"
    r"|project|issue|host|gpg|kms|next|page|continuation|pagination|sync|csrf|cancel|cursor|recv|by|com|sur)[ _.-]?$"
    r"|checksum/$"
)
_SECRET_KEY = re.compile(
    r"(?:api|app|application|access|secret|private|auth|account|master|signing|encryption|licen[sc]e|routing|service"
    r"|integration|subscription|client|admin|shared|preshared|role|write|ingest|unseal|session|storage|[?&])[ _.-]?$"
)
_CLOSE = r"""(?:\\?["'`*\]?]){0,3}+"""  # a curly quote has become a question mark
_ASSIGN = r"[ \t]{0,40}+(?::=|=>|[:=|]|%3d)[*_]{0,2}(?=[^=])[ \t]{0,40}+"
_TYPED = r": ?(?:str|string) ?= ?"
_APART = (  # name and value as two fields, an XML element, or a label that ends its line
    r"""[ \t]{0,4}+,?\s{1,40}+"?value"?: ?|, ?"value": ?| value=|>"""
    r"|:[ \t]{0,4}+\r?\n(?:```\w{0,10}+\r?\n)?[ \t]{0,40}+"
)
_IS = r" (?:is|was|to|ist|est|es)(?: now| still| set to)?:? "
_SAID = rf" (?:for|of|to|on|in|we|i|you|that)(?: [^\s:=]{{1,40}}+){{1,6}}?(?:{_IS}|: | = )| as |[ \t]{{1,8}}+(?:- )?"
_LINK = (
    rf"{_CLOSE}(?:{_TYPED}|(?P<apart>{_APART})|{_ASSIGN}|(?P<stated>(?!\sto\s(?:the|an?|our)\s){_IS})"
    rf"|(?P<said>{_SAID}|(?:\(|, ?)(?=[\"'])))"
)
_AFTER_LABEL = re.compile(_REST + r"(?![a-z0-9_])" + _LINK)
_VALUE = re.compile(
    r"""\\"([^\s"\\]{1,4096}+)|"([^\s"]{1,4096}+)"|'([^\s']{1,4096}+)'|`([^\s`]{1,4096}+)`|“([^\s”]{1,4096}+)”"""
    r"""|(?:```|\*\*|["'`‘“])?((?:[^\s"'`\\’”]|\\(?![nrt"])){1,4096}+)"""
)
_LONG_KEY = re.compile(r"[\w+/=-]{16,}")
_PLAIN_THING = re.compile(r"\.[a-z]{2,4}\b|^(?:[a-z0-9]{1,6}[-_/:=])+[a-z0-9]{1,6}$|^--?[a-z]{2}|^[\[(]")
_NEXT_FIELD = re.compile(r"[&;,][A-Za-z_][a-z_]{2,30}[A-Za-z ]{0,20}=|&amp;|</|\]\(")
_TABLE_RULE = re.compile(r"\n[ |:]{0,8}+-[ :-]*+\|[ |:-]*+\r?(?=\n)")
_SECRET_COLUMN = re.compile(r"[*`]*+(?:\w{1,16}+ )?(?:(?P<password>pass(?:word|phrase))|secret|token|api.?key)[*`]*+")
_ROW = re.compile(r"\n *+\|?+([^\n|]*+\|[^\n]*+)")
_CELL = re.compile(r"[ \t]*+([^|]*+)\|?")


@dataclass(frozen=True, slots=True)
class Place:
    """Lower-case text that ends where the secret starts or, if it has a group, holds it."""

    pattern: re.Pattern[str]
    what: str
    password: bool = False


_PASSWORD_LABELS = ("pass", "pwd", "pw", "contrase", "kennwort", "senha")
_LABELS = (*_PASSWORD_LABELS, "secret", "token", "key", "cred", "auth", "psk")
_SPOKEN = ("password", "passphrase", "creds", "auth=(")
_SPOKEN_ABROAD = ("密码", "密碼", "パスワード", "비밀번호", "пароль", "Пароль")
_NEAR = re.compile(
    r"(?![a-zA-Z_])[^\n.;|]{0,48}?(?<![A-Za-z0-9_/=$#@%+-])"
    r"(?=[A-Z0-9]{0,64}+[a-z])(?=[a-z0-9]{0,64}+[A-Z])([A-Za-z0-9]{12,64}+)(?![A-Za-z0-9_/(=-])"
)
# Each pattern starts with plain text, which the regular expression engine finds many times faster than a choice.
_PLACES = (
    Place(re.compile(r"://[^\s:/@]{0,128}+:([^\s/\"'`]{1,256})@[\w\[$<{]"), "a password in a URL", password=True),
    Place(re.compile(r"://([\w-]{20,256}+):?@"), "a token in a URL"),
    Place(re.compile(r"bearer(?:[ \t]{1,4}|%20)([\w.~+/=-]{12,}+)"), "a bearer token"),
    Place(re.compile(r"authorization[\"'\\]{0,2}[:=,] ?[\"'\\]{0,2}[a-z-]{3,12} ([\w.~+/=-]{12,}+)"), "a token"),
    Place(re.compile(r"sig=(?<=[?&;]sig=)([\w%+/=]{30,}+)"), "a signed URL"),
    Place(re.compile(r" -u ?[\"']?[\w.@/-]{0,64}+:([^\s\"']{1,256}+)"), "a password", password=True),
    Place(re.compile(r"--user[ =][\"']?[\w.@/-]{0,64}+:([^\s\"']{1,256}+)"), "a password", password=True),
    Place(re.compile(r"mysql[^\n|;]{0,160}? -p(?=\S)"), "a password", password=True),
    Place(re.compile(r"login [^\n|;]{0,160}?(?<= )-p "), "a password", password=True),
    Place(re.compile(r"mongo(?:sh|dump|restore)? [^\n|;]{0,160}?(?<= )-p "), "a password", password=True),
    Place(re.compile(r"sshpass -p ?"), "a password", password=True),
    Place(re.compile(r"redis-cli[^\n|;]{0,160}? -a "), "a password", password=True),
    Place(re.compile(r"identified by "), "a password", password=True),
    Place(re.compile(r"vault login (?:-\S{1,80}+ ){0,4}+((?:s\.)?[a-z0-9]{20,}+)"), "a token"),
)


def labelled_values(text: str, lower: str) -> Iterator[Finding]:
    """`lower` is `text` in lower-case ASCII, with the same offsets."""
    for place in _PLACES:
        done = 0
        while match := place.pattern.search(lower, done):
            start, end = match.span(1) if match.lastindex else _value_at(text, match.end())
            done = max(end, match.end())
            yield from _judged(text, start, end, place.what, password=place.password)
    for label in _LABELS:
        done = 0
        while (at := lower.find(label, done)) >= 0:
            done = at + len(label)
            link = _AFTER_LABEL.match(lower, done)
            if link and _names_a_secret(label, lower[max(0, at - 16) : at], link["rest"]):
                start, end = _value_at(text, link.end())
                yield from _after_label(text, start, end, label, link)
                # A long value is not read again for each label inside it.
                done = max(done, end - 64)
    yield from _near_a_password(text, lower)
    yield from _in_columns(text, lower)


def _in_columns(text: str, lower: str) -> Iterator[Finding]:
    """The cells of a Markdown table below a heading such as Password."""
    done = 0
    while rule := _TABLE_RULE.search(lower, done):
        headings = lower[lower.rfind("\n", 0, rule.start()) + 1 : rule.start()].strip().strip("|").split("|")
        columns = {at: found for at, each in enumerate(headings) if (found := _SECRET_COLUMN.fullmatch(each.strip()))}
        done = rule.end()
        while columns and (row := _ROW.match(text, done)):
            done = row.end()
            for at, cell in enumerate(_CELL.finditer(text, *row.span(1))):
                if (column := columns.get(at)) and len(cell[1].split()) == 1:
                    password = bool(column["password"])
                    what = "a password" if password else "a key or token"
                    start, end = (cell.start(1) + offset for offset in _value_at(cell[1], 0))
                    judged = _judged(text, start, end, what, password=password)
                    yield from (finding for finding in judged if finding.level == "error")


def _near_a_password(text: str, lower: str) -> Iterator[Finding]:
    """However the sentence runs, a word that only a generator would make is the password that it speaks of."""
    for haystack, words in ((lower, _SPOKEN), (text, () if text.isascii() else _SPOKEN_ABROAD)):
        for word in words:
            done = 0
            while (at := haystack.find(word, done)) >= 0:
                done = at + len(word)
                near = _NEAR.match(text, done)
                if near and looks_random(near[1]):
                    yield from _judged(text, *near.span(1), "a password", password=True)


def _names_a_secret(label: str, before: str, rest: str) -> bool:
    if _NOT_THE_SECRET.search(rest) or _NOT_A_SECRET_KEY.search(before):
        return False
    match label:
        case "key":
            return not rest[:1].isalpha() and bool(_SECRET_KEY.search(before) or not before[-1:].isalpha())
        case "pass":
            return rest.startswith(("word", "wd", "phrase", "wort", "code")) or rest in ("", "e")
        case "pw" | "auth":
            return not rest and not before[-1:].isalpha()
    return not rest.startswith(("iz", "is", "it"))  # tokenizer, credit


def _after_label(text: str, start: int, end: int, label: str, link: re.Match[str]) -> Iterator[Finding]:
    password, value = label in _PASSWORD_LABELS, text[start:end]
    if len(value) < 4:
        return
    # Most things called a key are not secret, so there the value must speak for itself.
    before = link.string[max(0, link.start() - 19) : link.start() - len(label)]
    if label in ("key", "auth") and not _SECRET_KEY.search(before) and not _LONG_KEY.fullmatch(value):
        return
    # Any word, file name or host can follow a label in a sentence.
    if (link["said"] or link["apart"]) and (_PLAIN_THING.search(value) or not looks_random(value)):
        return
    for finding in _judged(text, start, end, "a password" if password else "a key or token", password=password):
        if finding.level == "error" or not (link["said"] or link["stated"]):
            yield finding


def _value_at(text: str, at: int) -> tuple[int, int]:
    match = _VALUE.match(text, at)
    if not match or not match.lastindex:
        return at, at
    start, end = match.span(match.lastindex)
    if match.lastindex == _VALUE.groups:  # not quoted, so the sentence or the query goes on after it
        field = _NEXT_FIELD.search(text, start, end)
        value = text[start : field.start() if field else end]
        end = start + len(value.rstrip(".,;:)*" if value[:1] in "<[{" else ".,;:)*>]}"))
    return start, end


def _judged(text: str, start: int, end: int, what: str, *, password: bool) -> Iterator[Finding]:
    match judge(text[start:end], password=password):
        case "error":
            yield Finding(start, end, "error", "credential", f"This looks like {what}. {ADVICE}")
        case "warning":
            message = f"This looks like {what}, probably an example. Check that it is not in use."
            yield Finding(start, end, "warning", "example-credential", message)
