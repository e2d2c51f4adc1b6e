"""The lines that a site generator turns into boxes, tabs and anchors, each as the plain Markdown that it stands for.

mdit-py-plugins knows two of these, and gives HTML. A section must stay Markdown, for Slack and for the model.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

_ATTRIBUTES = r"""(?:\s++[\w:-]++(?:=(?:"[^"]{0,300}"|'[^']{0,300}'|\{(?:[^{}<]|\{[^{}<]*+\})*+\}|[\w-]++))?)*+\s*+"""
_HTML_TAG = r"</?(?:details|div|p|a|span|br|hr|center|section|aside)\b(?![^<>\n]*\bhref)[^<>\n]*+>"
_SUMMARY = r"<summary\b[^<>\n]*+>\s*+(?P<title>[^\n]{0,300}?)\s*+</summary>"
_SHORTCODE = r"\{\{?[<%]-? *+(?P<name>[\w-]++)(?P<rest>[^{}\n]*?)-?[>%]\}\}?"
_COMPONENT = rf"<(?P<name>[A-Z]\w++)(?P<rest>{_ATTRIBUTES})/?>"
_CLOSER = r"(?:</(?=[A-Z]\w*+>)|\{\{[<%] *+/ *+|\{%-? *+end)([\w-]++) *+(?:>\}\}|-?%\}\}?|>)"
_CLOSERS = re.compile(_CLOSER)
_NAMED = re.compile(r"""\b(title|label|name|header|summary|type|color|style|value)=["']([^"'\n]+)""")
_WRAPS_MORE = re.compile(r"\s*+(?:<[A-Z]|\{\{?[<%]|:::|```|#|\d+\. )")
_NO_CALLOUT = re.compile(r"tab|detail|step", re.IGNORECASE)  # in a wrapper's name
_TAG = re.compile(r"</?[a-z][^<>]*>")


@dataclass(frozen=True, slots=True)
class Markup:
    source: str
    text: str = ""  # what a reader sees of it
    kind: Literal["prose", "callout", "code", "heading", "links"] = "prose"
    depth: int = 0  # 1 opens a wrapper, and -1 closes one
    indents: bool = False  # an indented body is not code
    ends_unmarked: bool = False  # with its indented body


IsClosed = Callable[[str], bool]


def closed_names(page: str) -> set[str]:
    """The components and shortcodes that the page closes, and which so wrap some of its text."""
    return set(_CLOSERS.findall(page))


def markup_at(page: str, start: int, is_closed: IsClosed) -> Markup | None:
    """The markup that starts here and runs to the end of a line, or None."""
    for first, pattern, make in _FORMS:
        if page[start] in first and (found := pattern.match(page, start)):
            return make(found, is_closed)
    return None


def _hidden(found: re.Match[str], _: IsClosed) -> Markup:
    return Markup(found[0])


def _elsewhere(found: re.Match[str], _: IsClosed) -> Markup:
    """A stand-in for a text that is kept elsewhere, as a link is."""
    return Markup(found[0], " ".join(found[0].split()), "links")


def _closer(found: re.Match[str], _: IsClosed) -> Markup:
    return Markup(found[0], depth=-1)


def _html(found: re.Match[str], _: IsClosed) -> Markup:
    title = _TAG.sub("", found["title"] or "").strip()
    opens = bool(title) or found[0].startswith(("<div", "<p", "<details", "<section", "<center", "<aside"))
    return Markup(found[0], _label("", title), depth=-1 if "</details" in found[0] else int(opens))


def _heading(found: re.Match[str], _: IsClosed) -> Markup:
    return Markup(found[0], f"{'#' * int(found['level'])} {found['title']}", "heading")


def _mkdocs(found: re.Match[str], _: IsClosed) -> Markup:
    text, kind = _label(found["name"] or "", found["title"] or ""), _kind(found["name"] or "tab")
    return Markup(found[0], text, kind, depth=1, indents=True, ends_unmarked=True)


def _colons(found: re.Match[str], _: IsClosed) -> Markup:
    return _wrapper(found, found["name"], found["rest"].strip(" \t[]{}:"), indents=False)


def _element(found: re.Match[str], is_closed: IsClosed) -> Markup | None:
    """A component's or a shortcode's opening tag."""
    name, is_component = found["name"], found[0].startswith("<")
    if name == "highlight":
        return Markup(found[0], "```" + "".join(found["rest"].split()[:1]).strip("\"'`"), "code")
    if not is_closed(name) or found[0].rstrip().endswith("/>"):
        is_placeholder = is_component and not found[0].rstrip().endswith("/>")  # such as `<POD>`
        return None if is_placeholder else _elsewhere(found, is_closed)
    named = dict(_NAMED.findall(found["rest"]))
    title = next((named[key] for key in ("title", "label", "name", "header", "summary", "value") if key in named), "")
    bare = "" if "=" in found["rest"] else found["rest"].replace('"', "").strip()
    kind = next((named[key] for key in ("type", "color", "style") if key in named), name)
    return _wrapper(found, kind, title or bare, indents=is_component)


def _wrapper(found: re.Match[str], name: str, title: str, *, indents: bool) -> Markup:
    is_named = _kind(name) == "callout" and (title or not _WRAPS_MORE.match(found.string, found.end()))
    return Markup(found[0], _label(name if is_named else "", title), _kind(name), depth=1, indents=indents)


def _one_line(found: re.Match[str], _: IsClosed) -> Markup:
    return Markup(found[0], f"{_label(found['name'] + ':', '')} {found['text'].strip()}", _kind(found["name"]))


def _kind(name: str) -> Literal["prose", "callout"]:
    return "prose" if _NO_CALLOUT.search(name) else "callout"


def _label(name: str, title: str) -> str:
    name = "" if title.casefold().startswith(name.casefold()) else name.replace("_", " ").capitalize()
    label = ": ".join(filter(None, [name, title.replace("**", "")]))
    return label and f"**{label}**"


# Each form's possible first characters, its pattern and its reader.
_FORMS = [
    (first, re.compile(rf"(?:{pattern})[ \t]*+$", re.MULTILINE), make)
    for first, pattern, make in [
        ("<", rf"(?=<)(?:{_HTML_TAG}[ \t]*+)*+(?:{_SUMMARY})?(?:[ \t]*+{_HTML_TAG})*+", _html),
        ("<", r"<h(?P<level>[1-6])\b[^<>\n]*+>(?P<title>(?:(?!</h).)++)</h\d>", _heading),
        ("<{", rf"{_CLOSER}(?:[ \t]*+{_CLOSER})*+", _closer),
        ("<", _COMPONENT, _element),
        ("{", _SHORTCODE, _element),
        ("<", rf"{_COMPONENT}(?P<text>.+)</(?P=name)>", _one_line),
        ("{", rf"(?>{_SHORTCODE})(?P<text>.+)\{{\{{[<%] *+/ *+(?P=name) *+[>%]\}}\}}", _one_line),
        ("<", r"""<%= *+(?P<name>\w++)[( ](["'])(?P<text>[^\s"']++ [^\n]+)\2\)? *+%>""", _one_line),
        ("<", r"<%(?![=#%])(?:(?!%>|<%)[\s\S])*+%>", _hidden),  # ERB's statements
        ("!?=", r"""(?:(?:!!!|\?\?\?\+?) ?(?P<name>[a-z][\w-]*+)(?: inline(?: end)?)?|===[+!]?(?= "))"""
         r"""(?: ++"(?P<title>.*)")?""", _mkdocs),
        ("-{", r"--8<-- .*+|\{\{ [^{}\n]*+\}\}", _elsewhere),
        (":", r":{3,}+", _closer),
        (":", r":{3,}+ *+\{?\.?(?P<name>[A-Za-z][\w-]*+)(?P<rest>.*+)", _colons),
        ("{(", r"\{(?!: *toc *\})(?::|#(?=\S))[^{}\n]*+\}|\([\w.:-]++\)=", _hidden),  # kramdown's and MyST's
        ("i", r"""import (?:(?:[\w*, ]|\{[^{}]{0,1000}+\})+ from )?["'][^"'\n]++["'];?""", _hidden),
        ("e", r"export (?:const|let|default|function) .*+(?:\n[ \t}\])].*+)*+", _hidden),
    ]
]  # fmt: skip
