"""A header as Codex and pi read it: with a YAML parser, and so with none of our own leniency."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from loadouts.discovery.files import read_head
from skills_store.format.header import LOADER

_FAST_CHARS = 4_000  # a longer header could nest deeply enough to overflow the C stack
_NULL = re.compile(r"|~|null|Null|NULL")
_NOT_TEXT = re.compile(r"true|True|TRUE|false|False|FALSE|0x[\da-fA-F]+|[-+]?(?:\.\d+|\d+\.?\d*)(?:[eE][-+]?\d+)?")


class RejectedError(Exception):
    """The CLI passes over the file. The message says why."""


def source_in(path: Path, shape: re.Pattern[str]) -> str:
    if (text := read_head(path)).startswith("\ufeff"):
        raise RejectedError("it starts with a byte-order mark; save it as UTF-8 without one")
    if not (header := shape.match(text)):
        raise RejectedError("it does not start with a header between two --- lines")
    return header[1]


def parsed(source: str) -> yaml.Node | None:
    try:
        node: yaml.Node | None = yaml.compose(source, LOADER if len(source) < _FAST_CHARS else yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise RejectedError("its header is not valid YAML; put the values in quotes") from None
    return node


def fields_of(node: yaml.Node | None, *, once: tuple[str, ...] | None = None) -> dict[str, yaml.Node]:
    """A mapping's values, without the null ones. `once` names the keys that may not repeat; by default, none may."""
    fields: dict[str, yaml.Node] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(key, yaml.ScalarNode):
            if key.value in fields and (once is None or key.value in once):
                raise RejectedError(f"its header has `{key.value}` twice")
            fields[key.value] = value
    return {key: value for key, value in fields.items() if not _is_plain(value, _NULL)}


def mappings_in(node: yaml.Node | None) -> Iterator[yaml.MappingNode]:
    seen, queue = set(), [node]
    while queue:
        if isinstance(each := queue.pop(), yaml.CollectionNode) and each not in seen:  # an alias can make a loop
            seen.add(each)
            if isinstance(each, yaml.MappingNode):
                yield each
            queue += [value for _, value in each.value] if isinstance(each, yaml.MappingNode) else each.value


def text_of(fields: dict[str, yaml.Node], key: str, *, numbers: bool) -> str:
    """A field's text. `numbers` says whether the CLI takes a bare number, true or false for text."""
    node = fields.get(key)
    if node is None:
        return ""
    if not isinstance(node, yaml.ScalarNode) or (not numbers and _is_plain(node, _NOT_TEXT)):
        raise RejectedError(f"YAML does not read its `{key}` as text; put it in quotes")
    return str(node.value).strip()


def description_of(fields: dict[str, yaml.Node], *, numbers: bool) -> str:
    if description := text_of(fields, "description", numbers=numbers):
        return description
    raise RejectedError("its header has no description")


def _is_plain(node: yaml.Node, pattern: re.Pattern[str]) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and bool(pattern.fullmatch(node.value))
