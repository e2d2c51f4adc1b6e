"""A tree of what is shown. The page builds its DOM from it and tests read it as text, so both see the same."""

from collections.abc import Mapping
from typing import Any

Node = str | dict[str, Any]
Names = Mapping[str, str | None]  # None for a private channel that the reader is not in

_ON_ITS_OWN_LINE = {"div", "p", "pre", "li", "tr", "blockquote", "h3", "hr", "label"}


def node(tag: str, *children: Node, **attributes: Any) -> Node:
    return {"tag": tag, "children": list(children), **attributes}


def link(url: str, *children: Node) -> Node:
    if url.lower().startswith(("http://", "https://", "mailto:")):
        return node("a", *children, href=url)
    return node("span", *children)


def mention(sigil: str, target: str, names: Names) -> Node:
    name = names.get(target, target)
    shown = [node("span", kind="lock"), " private channel"] if name is None else [sigil + name]
    return node("span", *shown, kind="mention")


def preformatted(text: str) -> Node:
    lines = text.splitlines(keepends=True)
    # A list in a code block also starts its lines with "-", so a diff needs more evidence than that.
    if not any(line.startswith(("@@", "+")) for line in lines):
        return node("pre", text)
    kinds = {"+": "added", "-": "removed", "@": "hunk"}
    return node("pre", *(node("span", line, kind=kinds.get(line[0], "kept")) for line in lines), kind="diff")


def flatten(tree: list[Node]) -> str:
    parts: list[str] = []

    def end_line() -> None:
        if parts and not parts[-1].endswith("\n"):
            parts.append("\n")

    def walk(item: Node) -> None:
        if isinstance(item, str):
            parts.extend([item] if item else [])
            return
        if item["tag"] in _ON_ITS_OWN_LINE:
            end_line()
        for index, child in enumerate(item["children"]):
            if index and (item["tag"] == "tr" or item.get("kind") in ("actions", "context")):
                parts.append(" | " if item["tag"] == "tr" else " ")
            walk(child)
        if item["tag"] in _ON_ITS_OWN_LINE:
            end_line()

    for item in tree:
        walk(item)
    return "".join(parts).strip("\n")
