"""A program that reads reStructuredText, and prints its fields and its HTML as JSON. It opens no file or address.

Each line of its input is JSON too: the seconds of CPU that a page may take, and its text. Sphinx itself would run the
site's `conf.py`, so its markup is read here, and whatever is unknown keeps its text.
"""

import json
import re
import resource
import signal
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from docutils import core, nodes, utils
from docutils.parsers.rst import Directive, directives, roles
from docutils.writers import html5_polyglot

_MEMORY = 2**30
_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "embed_stylesheet": False,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "strip_comments": True,
    "report_level": 5,
    "halt_level": 5,
    "line_length_limit": 2**20,
}
# The directives that docutils is left to run.
_STANDARD = """admonition attention caution danger error hint important note tip warning compound container epigraph
    highlights line-block pull-quote rubric sidebar topic figure image csv-table list-table table replace unicode"""
_UNSEEN = """contents currentmodule default-domain default-role highlight index raw role sectnum tabularcolumns
    target-notes title"""
_CODE = "code code-block code-tab parsed-literal prompt sourcecode"
_WRAPPERS = "class glossary hlist rst-class tabs tab-set"  # around text, with nothing of their own to say
_PROSE = """attribute centered class data describe dropdown envvar exception function group-tab method only option
    tab tab-item"""
_CALLOUTS = {
    "seealso": "See also",
    "todo": "To do",
    "deprecated": "Deprecated since",
    "versionadded": "Added in",
    "versionchanged": "Changed in",
    "versionremoved": "Removed in",
}
_STYLES: dict[str, type[nodes.TextElement]] = {
    **dict.fromkeys(("abbr", "dfn", "emphasis", "sub", "subscript"), nodes.inline),
    **dict.fromkeys(("guilabel", "menuselection", "strong"), nodes.strong),
    **dict.fromkeys(("sup", "superscript"), nodes.superscript),
}
_REFERENCES = ("any", "doc", "download", "numref", "ref", "term")
_KEY = re.compile(r"\w[\w-]*")  # that a header can have
_TITLED = re.compile(r"(.+?) <([^<>]+)>")
_MARKUP = re.compile(r"``|`_|:`|\*\*\w|::$|^\s*(?:\.\. |[-*] |[#\d]\. )|[^\W\d]\.$", re.MULTILINE)


class _AnyOption(defaultdict[str, Callable[[str], Any]]):
    def __bool__(self) -> bool:
        return True


class _AnyDirective(Directive):
    """Every directive that docutils is not left to run."""

    optional_arguments = 1
    final_argument_whitespace = has_content = True
    option_spec = _AnyOption(lambda: directives.unchanged)

    def run(self) -> list[nodes.Node]:
        name, argument = self.name.lower(), "".join(self.arguments)
        if name in _UNSEEN.split() or (name == "include" and argument.startswith("<")):
            return []
        if name == "meta":
            return [nodes.meta(name=key, content=value) for key, value in self.options.items()]
        caption = self._title(self.options.get("caption", ""))
        if name in ("include", "literalinclude"):
            return [*caption, _not_included(argument)]
        if name == "toctree":
            entries = filter(None, map(str.strip, [*argument.splitlines(), *self.content]))
            items = (nodes.list_item("", nodes.paragraph("", "", _reference("doc", each))) for each in entries)
            return [*caption, nodes.bullet_list("", *items)]
        if name in _CODE.split():
            # With no blank line above it, the code is in the argument too.
            language = "" if name == "parsed-literal" else self.block_text.partition("\n")[0].partition("::")[2].strip()
            code = "\n".join([argument.removeprefix(language), *self.content])
            return [*caption, nodes.literal_block("", code, language=language.partition(" ")[0])]
        if name in _CALLOUTS:
            lead = nodes.paragraph("", "", *self.state.inline_text(argument, self.lineno)[0])
            return [nodes.admonition("", nodes.title("", _CALLOUTS[name]), lead, self._text())]
        if name in _WRAPPERS.split() and not (name == "class" and "(" in argument):
            return [self._text()]
        # Read as prose, a command would lose its lines and its backslashes.
        is_prose = ":" in name or name in _PROSE.split() or _MARKUP.search("\n".join(self.content))
        content = self._text() if is_prose else nodes.literal_block("", "\n".join(self.content))
        options = [nodes.paragraph("", f"{key}: {value}") for key, value in self.options.items() if value]
        return [*self._title(argument), *options, content]

    def _title(self, text: str) -> list[nodes.Node]:
        return [nodes.rubric("", "", *self.state.inline_text(text, self.lineno)[0])] if text else []

    def _text(self) -> nodes.Element:
        self.state.nested_parse(self.content, self.content_offset, held := nodes.container())
        return held


def _directive(name: str, language: Any, document: Any, standard: Any = directives.directive) -> Any:
    if name.lower() not in _STANDARD.split():
        return _AnyDirective, []
    found, _ = standard(name, language, document)

    class Lenient(found):  # type: ignore[misc,valid-type]
        option_spec = found.option_spec and _AnyOption(lambda: directives.flag, found.option_spec)

        def run(self) -> Any:
            place = self.options.get("file") or self.options.get("url")
            return [nodes.rubric("", "".join(self.arguments)), _not_included(place)] if place else super().run()

    return Lenient, []


def _not_included(place: str) -> nodes.Node:
    return nodes.paragraph("", "Not included: ", nodes.literal("", place))


def _any_role(name: str, _source: str, text: str, *_: Any) -> tuple[list[nodes.Node], list[nodes.Node]]:
    kind, words = name.lower().rpartition(":")[2], " ".join(utils.unescape(text).split())
    return [_reference(kind, words) if kind in _REFERENCES else _STYLES.get(kind, nodes.literal)("", words)], []


def _reference(kind: str, text: str) -> nodes.Element:
    titled = _TITLED.fullmatch(text)
    label, target = titled.groups() if titled else (text, text)
    if kind == "doc" and target != "self" and "*" not in target:
        is_whole = "://" in target or target.endswith((".rst", ".md"))
        return nodes.reference("", label, refuri=target if is_whole else f"{target}.rst")
    return nodes.inline("", label, label=target.lower(), is_titled=bool(titled))


def _take_fields(document: nodes.document) -> dict[str, str]:
    """The fields above the title, which are about the page, and its `meta` directive's."""
    fields = {each["name"]: each["content"] for each in document.findall(nodes.meta)}
    first = next((each for each in document.children if not isinstance(each, nodes.PreBibliographic)), None)
    if isinstance(first, nodes.field_list):
        for field in list(first.children):
            key, value = (each.astext() for each in field.children)
            if _KEY.fullmatch(key):
                fields[key] = value
                first.remove(field)
    return {key: value for key, value in fields.items() if value and _KEY.fullmatch(key)}


def _drop_errors(document: nodes.document) -> None:
    """Leaves what could not be read as it was written, with no word of the error."""
    for message in list(document.findall(nodes.system_message)):
        kept = [each for each in message.children if isinstance(each, nodes.literal_block) and message["level"] > 2]
        message.parent.replace(message, kept)
    for each in list(document.findall(nodes.problematic)):
        each.parent.replace(each, nodes.Text(each.astext()))


def _mark_anchors(document: nodes.document) -> None:
    """Gives each heading its labels as `{#label}`, and makes a link of each `ref` to one of them."""
    labels = {name: document.ids[id] for name, id in document.nameids.items() if id and document.nametypes[name]}
    for each in list(document.findall(nodes.inline)):
        if isinstance(section := labels.get(each.get("label")), nodes.section):
            words = each.astext() if each["is_titled"] else section[0].astext()
            each.parent.replace(each, nodes.reference("", words, refid=document.nameids[each["label"]]))
    anchors: dict[Any, list[str]] = {section: list(section["ids"][::-1]) for section in document.findall(nodes.section)}
    for name, node in labels.items():
        if isinstance(node, nodes.section | nodes.footnote | nodes.citation) or node.get("refuri"):
            continue
        while node.parent and node not in anchors:
            node = node.parent
        anchors.get(node, []).append(document.nameids[name])
    for section, ids in anchors.items():
        slug = re.sub(r"[^\w\- ]", "", section[0].astext().lower()).replace(" ", "-")  # which it has anyway
        section[0].append(nodes.Text("".join(f" {{#{each}}}" for each in dict.fromkeys(ids) if each != slug)))


class _Translator(html5_polyglot.HTMLTranslator):
    """Writes with tags what docutils leaves to its style sheet, since only tags reach the Markdown."""

    def dispatch_visit(self, node: Any) -> Any:
        if isinstance(node, nodes.literal_block):
            language = self.attval(node.get("language", ""))
            self.body.append(f'<pre data-fence="{language}">{self.encode(node.astext())}</pre>')
            raise nodes.SkipNode
        if isinstance(node, nodes.footnote_reference | nodes.citation_reference | nodes.label):
            self.body.append(self.encode(f"[{node.astext()}]"))  # in a link, it would read as a wiki's `[[1]]`
            raise nodes.SkipNode
        if tags := _tags(node):
            return self.body.append("".join(f"<{each}>" for each in tags))
        return super().dispatch_visit(node)

    def dispatch_departure(self, node: Any) -> Any:
        if tags := _tags(node):
            colon = ":" * (isinstance(node, nodes.title | nodes.field_name) and node.astext()[-1:].isalnum())
            return self.body.append(colon + "".join(f"</{each}>" for each in reversed(tags)))
        return super().dispatch_departure(node)


def _tags(node: nodes.Node) -> tuple[str, ...]:
    if isinstance(node, nodes.title) and not isinstance(node.parent, nodes.section | nodes.table):
        return "p", "b"
    if isinstance(node, nodes.rubric | nodes.term | nodes.field_name | nodes.option_group):
        return "p", "b"
    if isinstance(node, nodes.literal | nodes.title_reference):
        return ("code",)
    if isinstance(node, nodes.Admonition):
        return ("blockquote",)
    # A quote is mostly a list that was indented by mistake.
    is_plain = isinstance(node, nodes.block_quote | nodes.definition | nodes.field_body | nodes.description)
    return ("div",) if is_plain else ()


def _converted(text: str) -> tuple[dict[str, str], str]:
    document = core.publish_doctree(text, settings_overrides=_SETTINGS)
    fields = _take_fields(document)
    _drop_errors(document)
    _mark_anchors(document)
    writer = html5_polyglot.Writer()
    writer.translator_class = _Translator
    core.publish_from_doctree(document, writer=writer, settings_overrides=_SETTINGS)
    return fields, writer.parts["body"]


def main() -> None:
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    # docutils has no hook for unknown markup, so Sphinx replaces these two as well.
    directives.directive = _directive  # type: ignore[assignment]
    roles.role = lambda *_: (_any_role, [])  # type: ignore[assignment]
    for seconds, text in map(json.loads, sys.stdin.buffer):
        signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal ends the process
        # The `unicode` directive can name half of a character.
        sys.stdout.buffer.write(json.dumps(_converted(text), ensure_ascii=False).encode(errors="replace") + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
