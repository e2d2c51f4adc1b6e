"""The blanks in a run's steps, such as `$NAMESPACE` or `<pod>`, and the values that may fill them. Calls block."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal
from urllib.parse import quote

from skills_store.guard import scan
from skills_store.guard.labels import LABELS, Evidence, evidence_of
from skills_store.markdown.inline import as_markdown, is_html
from skills_store.printable import is_legible

MOST_CHARS = 200  # of a value
_KEY_CHARS = 60
_LOOK_BACK = 120  # characters

_WORD = r"(?:\\?_|[A-Za-z0-9]){1,100}+"
_PLACEHOLDER = re.compile(
    r"\{\{-? *+(?:\$labels|\.(?:Common|Group)?Labels)\.(?P<label>\w{1,100}) *+-?\}\}"
    r"|\{\{[^{}\n]{0,300}\}\}"  # a command's own template, whose variables are none of ours
    rf"|(?<![\\$])\$(?P<brace>\{{)?(?=[A-Za-z])(?P<variable>{_WORD})(?(brace)\}})"
    rf"|(?<![A-Za-z0-9<#\\])(?:\\?<|&lt;)(?=[A-Za-z])(?P<angled>{_WORD}(?:[ .-]{_WORD}){{0,7}}+)(?:\\?>|&gt;)",
    re.ASCII,
)
_ASSIGNED = re.compile(
    r"(?<![^\s;&|(`])(?P<set>\w++)=[\"']?"
    r"|\b(?:for|foreach|select) \(?\$?(?P<looped>\w++) in\b|\bfor ?\(\(? ?(?P<counted>\w++) ?="
    r"|\bread(?: -p ([\"'])[^\n]{0,200}?\4| -\w++)*+(?P<read>(?: \w++){1,9}) *+(?:[;<`]|$)"
    r"|(?:\bas|\bmy) \$(?P<bound>\w++)|--arg(?:json)? (?P<given>\w++)|\$(?P<scripted>\w++) :?= ",
    re.MULTILINE | re.ASCII,
)
# What a shell, awk or PowerShell sets by itself.
_OWN_VARIABLE = re.compile(
    r"HOME|PATH|(?:OLD)?PWD|USER|LOGNAME|SHELL|TERM|EDITOR|VISUAL|PAGER|LANG|TMPDIR|HOSTNAME|RANDOM|SECONDS|E?UID|PPID"
    r"|IFS|PS\d|REPLY|LINENO|OPT(?:ARG|IND)|PIPESTATUS|OSTYPE|DISPLAY|KUBECONFIG|(?:BASH|XDG|LC|SSH_AUTH)(?:_\w+)?"
    r"|N[FR]|(?i:true|false|null)|LASTEXITCODE|labels|[A-Za-z]|X+[KM]?"
)
# What kubectl and Go print for no value, a cut in a sample, and the keys of a keyboard.
_NO_BLANK = re.compile(r"(?i)none|nil|null|unset|unknown|pending|invalid|snip|enter|esc|tab|cr|(?:ctrl|shift|alt)-.+")
_SCRIPT = re.compile(r"\b(?:[gm]?awk|[jy]q|perl|php)\b[^'\n]*+'[^'\n]*+\Z|\{ ?[\"']?\Z")  # or a query of MongoDB's
# A block of code in a language that is not typed at a prompt, and has variables of its own.
_PROGRAM = re.compile(r"\s*+(?:```|~~~)[`~ ]*+(?!(?:ba|z)?sh|shell|console|te?xt|plain|\w*ql\b)\w", re.IGNORECASE)
_OPTION = re.compile(
    r"(?:(?<![\w-])--([\w-]++)[ =]|(?<![\w-])([\w-]++)[\"']?(?:=|: )|\b(Bearer|Authorization)(?:: \w++)? )[\"']?\Z"
)
_AS_A_PASSWORD = re.compile(r"://[^\s/:@]*+:\0@|\bcurl .*(?:-u|--user)[ =][\"']?[^\s:]++:\0")  # at the NUL
_CLOSING_TAG = re.compile(r"</([\w.-]++)>")
_CREDENTIAL = re.compile(
    r"(?:^|_)(?:pat|jwt|bearer|t?otp|pin|dsn|cookie|authorization|auth_header|secret_id|webhook(?:_url)?|api_keys"
    r"|(?:mfa|2fa|recovery)_code|connection_string)$"
)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_NOT_PROSE = re.compile(
    r"(?P<code>(?<![`\\])(`++)(?:(?!\n\n).){1,2000}?(?<!`)\2(?!`))"
    r"|(?:(?<=\]\()|(?<=\]: )|\bhttps?://)(?:\{\{[^{}\n]{0,200}\}\}|<[^<>\n]{1,200}>|[^\s)`])++",
    re.DOTALL,
)
_STILL_MARKUP = re.compile(r"[&|]|^[#>+=-]|:(?=//)|!$|(?<=\d)[.)](?= )")
_ONE_WORD = re.compile(r"(?![-+@]|.*\.\.)[\w.:/@+-]{1,200}", re.ASCII)
# As in `<my-pod-name>`, `<value of pod label>`, and Datadog's `kube_namespace`.
_AROUND_A_NAME = re.compile(r"(?:my_|your_|the_|kube_|kubernetes_|k8s_|exported_)?(\w+?)(?:_?name)?")
_NAMED_LABEL = re.compile(r"([a-z0-9]+)_label(?:_|$)")
_SHORT = {"ns": "namespace", "env": "environment", "svc": "service"}

_Place = Literal["prose", "code", "address"]


@dataclass(frozen=True, slots=True)
class Placeholder:
    key: str  # the same for `$NAMESPACE`, `<namespace>` and `{{ $labels.namespace }}`
    written: str  # as it first stands in the steps


def placeholders_in(texts: Sequence[str]) -> list[Placeholder]:
    """The values that the steps need, in order, each once. A secret is never one, nor what the steps work out."""
    assigned = {name for text in texts for name in _assigned(text)}
    closed = {name for text in texts for name in _CLOSING_TAG.findall(text)}
    blanks = [found for text in texts for place, piece in _places(text) for found in _blanks(piece, place, closed)]
    # `filled` goes by key, so `<pod>` must wait too where a step works out `$POD`.
    taken = {_key(found) for found in blanks if found["variable"] in assigned}
    first: dict[str, str] = {}
    for found in blanks:
        first.setdefault(_key(found), found[0].replace("\\", "").replace("&lt;", "<").replace("&gt;", ">"))
    return [Placeholder(key, written) for key, written in first.items() if key not in taken]


def filled(text: str, values: Mapping[str, str], *, is_markdown: bool = True) -> str:
    """The text with these values, by key, in place of their placeholders. A value never becomes markup."""
    pieces, closed = [], set(_CLOSING_TAG.findall(text))
    as_it_is: list[tuple[_Place, str]] = [("code", text)]
    for place, piece in _places(text) if is_markdown and values else as_it_is:
        done = 0
        for found in _blanks(piece, place, closed):
            if value := values.get(_key(found)):
                pieces += [piece[done : found.start()], _as_text(value, place, is_first=not found.start())]
                done = found.end()
        pieces.append(piece[done:])
    return "".join(pieces)


def values_from(labels: Mapping[str, str], placeholders: Sequence[Placeholder]) -> dict[str, str]:
    """The values, by key, that an alert's labels give. Each is one word, which no shell or option parser acts on."""
    values = {}
    for each in placeholders:
        wanted = named[1] if (named := _NAMED_LABEL.search(each.key)) else each.key
        same = {value for name, value in labels.items() if _as_key(name) == wanted}
        alike = {value for name, value in labels.items() if _thing(_as_key(name)) == _thing(wanted)}
        # `$JOB` may be Prometheus' `job` or Kubernetes' `job_name`, so the two must agree.
        is_exact = each.written.startswith("{{") or named or (same and wanted.endswith("_name"))
        fitting = same if is_exact else alike
        if len(fitting) == 1 and _ONE_WORD.fullmatch(value := fitting.pop()):
            values[each.key] = value
    return values


def why_refused(value: str, secrets: Sequence[str]) -> str | None:
    """Why the value may not be filled in, as a sentence, or None if it may."""
    if len(value) > MOST_CHARS or "\n" in value:
        return f"A value is one line of up to {MOST_CHARS} characters."
    if "`" in value or "~~~" in value:
        return "A value cannot hold a backtick or a code fence."
    if not is_legible(value):
        return "This has a character that cannot be seen. Type it again."
    return next((problem.message for problem in scan(value, secrets)), None)


def _places(markdown: str) -> Iterator[tuple[_Place, str]]:
    """All the text, as prose, code and the addresses of links."""
    from skills_store.markdown.parser import code_lines  # it loads markdown-it

    starts, done = [0, *accumulate(len(line) + 1 for line in markdown.split("\n"))], 0
    blocks = [(starts[each.start], starts[each.stop]) for each in code_lines(markdown)]
    for start, stop in [*blocks, (len(markdown), len(markdown))]:
        for found in _NOT_PROSE.finditer(markdown, done, start):
            yield "prose", markdown[done : found.start()]
            yield "code" if found["code"] else "address", found[0]
            done = found.end()
        yield "prose", markdown[done:start]
        yield "code", markdown[start:stop]
        done = stop


def _blanks(piece: str, place: _Place, closed: set[str]) -> Iterator[re.Match[str]]:
    is_a_program = _PROGRAM.match(piece)
    for found in _PLACEHOLDER.finditer(piece):
        before = piece[max(0, found.start() - _LOOK_BACK) : found.start()].rpartition("\n")[2]
        if name := found["variable"]:
            is_its_own = not name.isupper() and (is_a_program or (not found["brace"] and _SCRIPT.search(before)))
            is_blank = not (is_its_own or _OWN_VARIABLE.fullmatch(name))
        elif name := found["angled"]:
            is_tag = name.split()[0] in closed or (place == "prose" and is_html(found[0], ""))
            is_blank = not (is_tag or _NO_BLANK.fullmatch(name))
        else:
            is_blank = bool(found["label"])
        option = _OPTION.search(before)  # as in `--password <value>`
        names = [_name(found), "".join(option.groups("")) if option else ""]
        is_blank = is_blank and not _AS_A_PASSWORD.search(f"{before}\0{piece[found.end() : found.end() + 1]}")
        if is_blank and not any(_is_secret(_as_key(each)) for each in names):
            yield found


def _assigned(text: str) -> Iterator[str]:
    """The variables that the text gives a value. `POD=<pod>` only passes one on."""
    for found in _ASSIGNED.finditer(text):
        to = _PLACEHOLDER.match(text, found.end())
        if not (to and _key(to) == _as_key(found["set"] or "")):
            yield from " ".join(found.groupdict("").values()).split()


def _as_text(value: str, place: _Place, *, is_first: bool) -> str:
    if place == "address":
        return quote(value, safe=":/?=&#%" if is_first else ":/")
    return value if place == "code" else _STILL_MARKUP.sub(r"\\\g<0>", as_markdown(value))


def _name(found: re.Match[str]) -> str:
    return found["label"] or found["variable"] or found["angled"] or ""


def _key(found: re.Match[str]) -> str:
    return _as_key(_name(found))[:_KEY_CHARS]


def _as_key(name: str) -> str:
    return re.sub("[^a-z0-9]+", "_", _HUMP.sub("_", name).lower())


def _thing(key: str) -> str:
    """What a key or a label names, however it is spelled."""
    found = _AROUND_A_NAME.fullmatch(key)
    bare = found[1] if found else key
    return _SHORT.get(bare, bare).replace("_", "")


def _is_secret(key: str) -> bool:
    said = {evidence_of(it, key[: at.start()], key[at.end() :], "") for it in LABELS for at in re.finditer(it, key)}
    return bool(said - {None, Evidence.UNLIKELY} or _CREDENTIAL.search(key))
