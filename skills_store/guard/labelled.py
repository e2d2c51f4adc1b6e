"""Credentials with no shape of their own, known by their context: after a label or an option, or in a URL."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from skills_store.guard.labels import LABELS, PASSWORD_LABELS, Evidence, evidence_of
from skills_store.guard.objection import ADVICE, Objection
from skills_store.guard.values import describes, is_unmistakable, judge, looks_random
from skills_store.printable import non_ascii

_REST = r"(?P<rest>s?(?:[_.-]?[a-z0-9]{1,16}+){0,3}?)"  # a label may go on, as in SECRET_KEY_BASE or TOKEN_PROD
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
# Most labels have no value, or one too short to be a secret, and are done with in this one step.
_AFTER_PASSWORD, _AFTER_KEY = (re.compile(rf"(?>{_REST}(?![a-z0-9_]){_LINK})(?=\S{{{size}}})") for size in (4, 12))
_VALUE = re.compile(
    r"""\\"([^\s"\\]{1,4096}+)|"([^\s"]{1,4096}+)"|'([^\s']{1,4096}+)'|`([^\s`]{1,4096}+)`|“([^\s”]{1,4096}+)”"""
    r"""|(?:```|\*\*|["'`‘“])?((?:[^\s"'`\\’”]|\\(?![nrt"])){1,4096}+)"""
)
_LONG_KEY = re.compile(r"[\w+/=-]{16,}")
_PLAIN_THING = re.compile(r"\.[a-z]{2,4}\b|^(?:[a-z0-9]{1,6}[-_/:=])+[a-z0-9]{1,6}$|^--?[a-z]{2}|^[\[(]")
_NEXT_FIELD = re.compile(r"[&;,][A-Za-z_][a-z_]{2,30}[A-Za-z ]{0,20}=|&amp;|</|\]\(")
_OBJECT_NAME = re.compile(r"(?:[a-z]{2,}+\d?-)+[a-z0-9]{5,10}")
_PASSED_TO = re.compile(r"""["'`]? (?:to|as|in|into|with|via|on|along|through)\b""")
_SETS = re.compile(r"\b(?:(?:re)?set|chang|updat|rotat|switch|default|revert)")
_OF_A_PAGE = re.compile(r" (?:for|of|to) .*\b(?:page|pagination|idempotency|cursor)\b")
_TABLE_RULE = re.compile(r"\n[ |:]{0,8}+-[ :-]*+\|[ |:-]*+\r?(?=\n)")
_SECRET_COLUMN = re.compile(r"[*`]*+(?:\w{1,16}+ )?(?:(?P<password>pass(?:word|phrase))|secret|token|api.?key)[*`]*+")
_ROW = re.compile(r"\n *+\|?+([^\n|]*+\|[^\n]*+)")
_CELL = re.compile(r"[ \t]*+([^|]*+)\|?")


class SecretKind(NamedTuple):
    words: str  # as a message names it
    is_password: bool = False


_PASSWORD = SecretKind("a password", is_password=True)
_URL_PASSWORD = SecretKind("a password in a URL", is_password=True)
_KEY, _TOKEN = SecretKind("a key or token"), SecretKind("a token")


class PossibleSecret(NamedTuple):
    start: int
    end: int
    kind: SecretKind
    evidence: Evidence = Evidence.SECRET
    warns: bool = True  # not where any word could stand, as in a sentence


class SecretContext(NamedTuple):
    """Text that shows where a secret stands. Its pattern, in lower case, ends at the secret or has it as a group."""

    cue: str
    pattern: str  # of what follows the cue
    kind: SecretKind = _PASSWORD


_PASSWORD_WORDS = ("password", "passphrase", "creds", "auth=(")
_NON_ENGLISH_WORDS = ("密码", "密碼", "パスワード", "비밀번호", "пароль", "Пароль")
_IDS = (" id", "_id", "-id", " request", " ticket", " trace", " group", " policy", " doc", " job", " run", " build")
_NEAR = re.compile(
    r"(?![a-zA-Z_])[^\n.;|]{0,48}?(?<![A-Za-z0-9_/=$#@%+-])"
    r"(?=[A-Z0-9]{0,64}+[a-z])(?=[a-z0-9]{0,64}+[A-Z])([A-Za-z0-9]{12,64}+)(?![A-Za-z0-9_/(=-])"
)
# To many programs, -u is an address: one with a scheme, or a host with a port.
_LOGIN = r"[\"']?[\w.@/-]{0,64}+:(?!(?:\w{1,16}+:)?//|\d{2,5}/)([^\s\"']{1,256}+)"
_CONTEXTS = (
    SecretContext("://", r"[^\s:/@]{0,128}+:(?!\d{2,5}\?\w+=)([^\s/\"'`]{1,256})@[\w\[$<{]", _URL_PASSWORD),
    SecretContext("://", r"([\w-]{20,256}+):?@", SecretKind("a token in a URL")),
    SecretContext("bearer", r"(?:[ \t]{1,4}|%20)([\w.~+/=-]{12,}+)", SecretKind("a bearer token")),
    SecretContext("authorization", r"[\"'\\]{0,2}[:=,] ?[\"'\\]{0,2}[a-z-]{3,12} ([\w.~+/=-]{12,}+)", _TOKEN),
    SecretContext("sig=", r"(?<=[?&;]sig=)([\w%+/=]{30,}+)", SecretKind("a signed URL")),
    SecretContext(" -u", rf" ?{_LOGIN}"),
    SecretContext("--user", rf"[ =]{_LOGIN}"),
    SecretContext("mysql", r"[^\n|;]{0,160}? -p(?=\S)"),
    SecretContext("login ", r"[^\n|;]{0,160}?(?<= )-p "),
    SecretContext("mongo", r"(?:sh|dump|restore)? [^\n|;]{0,160}?(?<= )-p "),
    SecretContext("sshpass -p", r" ?"),
    SecretContext("redis-cli", r"[^\n|;]{0,160}? -a "),
    SecretContext("identified by ", r"(?<!(?: is|are| be|was|ere|een|.ly) identified by )"),  # SQL, not a sentence
    SecretContext("vault login ", r"(?:-\S{1,80}+ ){0,4}+((?:s\.)?[a-z0-9]{20,}+)", _TOKEN),
)


def labelled_values(text: str, lower: str) -> Iterator[Objection]:
    """The credentials that their context gives away. `lower` is `text` in lower-case ASCII, with the same offsets."""
    found = [
        each for find in (_in_contexts, _after_labels, _near_a_password, _in_columns) for each in find(text, lower)
    ]
    if not found:
        return
    judged = cache(judge)  # a log repeats its values; the cache ends with this call, since it holds secrets
    for start, end, (what, is_password), evidence, warns in found:
        if not (level := judged(value := text[start:end], password=is_password)):
            continue
        sure = evidence is Evidence.SECRET or (evidence is not Evidence.RANDOM_ANYWAY and is_unmistakable(value))
        if level == "error" and sure:
            yield Objection(start, end, "error", "credential", f"This looks like {what}. {ADVICE}", labelled=True)
        elif level == "error" and warns and evidence is not Evidence.UNLIKELY:
            message = f"This could be {what}. Check that it is not one."
            yield Objection(start, end, "warning", "credential", message, labelled=True)
        elif level == "warning" and warns and evidence is Evidence.SECRET:
            message = f"This looks like {what}, probably an example. Check that it is not in use."
            yield Objection(start, end, "warning", "example-credential", message, labelled=True)


def _in_contexts(text: str, lower: str) -> Iterator[PossibleSecret]:
    for cue, source, kind in [each for each in _CONTEXTS if each.cue in lower]:
        done = 0
        while (at := lower.find(cue, done)) >= 0:
            done = at + len(cue)
            if match := re.compile(source).match(lower, done):
                start, end = match.span(1) if match.lastindex else _value_at(text, match.end())
                done = max(end, match.end())
                yield PossibleSecret(start, end, kind)


def _after_labels(text: str, lower: str) -> Iterator[PossibleSecret]:
    for label in filter(lower.__contains__, LABELS):
        kind, after = (_PASSWORD, _AFTER_PASSWORD) if label in PASSWORD_LABELS else (_KEY, _AFTER_KEY)
        done = 0
        while (at := lower.find(label, done)) >= 0:
            done = at + len(label)
            if not (link := after.match(lower, done)):
                continue
            before, behind = text[max(0, at - 48) : at], text[link.end() : link.end() + 48]
            if not (evidence := evidence_of(label, before, link["rest"], behind)):
                continue
            start, end = _value_at(text, link.end())
            value = text[start:end]
            done = max(done, end - 64)  # a long value is not read again for each label inside it
            if evidence := _linked(evidence, label, link, value, end):
                in_a_sentence = link["stated"] or link["said"] not in (None, "(")
                yield PossibleSecret(start, end, kind, evidence, not in_a_sentence)


def _linked(evidence: Evidence, label: str, link: re.Match[str], value: str, end: int) -> Evidence | None:
    """What is left of a label's evidence, given the words that lead from it to the value."""
    is_bare = label in ("key", "auth") and not link["rest"]
    if is_bare and evidence is Evidence.DOUBTFUL and not _LONG_KEY.fullmatch(value):
        return None
    # Any word, file name or host can follow a label in a sentence.
    if (link["said"] or link["apart"]) and (not looks_random(value) or _PLAIN_THING.search(value)):
        return None
    # To Kubernetes, a secret is an object, and what follows the word is its name.
    if label == "secret" and _OBJECT_NAME.fullmatch(value):
        return Evidence.DOUBTFUL
    if said := link["said"]:
        is_verb = label == "pass" and evidence is not Evidence.SECRET and _PASSED_TO.match(link.string, end)
        return None if is_verb or (label == "token" and _OF_A_PAGE.match(said)) else evidence
    if evidence is Evidence.SECRET and (stated := link["stated"]):
        # A password is set to a value, but sent or copied to a place.
        sent = stated == " to " and not _SETS.search(link.string, max(0, link.start() - 60), link.start())
        return Evidence.DOUBTFUL if sent or describes(value) else evidence
    return evidence


def _near_a_password(text: str, lower: str) -> Iterator[PossibleSecret]:
    """Random words soon after a word for a password. However the sentence runs, such a word is the password."""
    foreign = filter(non_ascii(text).__contains__, _NON_ENGLISH_WORDS)
    for haystack, words in ((lower, _PASSWORD_WORDS), (text, foreign)):
        for word in words:
            done = 0
            while (at := haystack.find(word, done)) >= 0:
                done = at + len(word)
                near = _NEAR.match(text, done)
                if near and looks_random(near[1]):
                    named = lower[done : near.start(1)].rstrip(" :=\"'`").removesuffix(" is").endswith(_IDS)
                    evidence = Evidence.RANDOM_ANYWAY if named else Evidence.SECRET
                    yield PossibleSecret(*near.span(1), _PASSWORD, evidence)


def _in_columns(text: str, lower: str) -> Iterator[PossibleSecret]:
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
                    start, end = (cell.start(1) + offset for offset in _value_at(cell[1], 0))
                    yield PossibleSecret(start, end, _PASSWORD if column["password"] else _KEY, warns=False)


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
