"""Slack's own markup: how typed text is encoded, and how encoded text is shown."""

import re
from collections.abc import Mapping
from typing import Any
from xml.sax.saxutils import escape, unescape  # only &, < and >, as in Slack

from adapters.sandbox.nodes import Names, Node, link, mention, node, preformatted

TOKEN = re.compile(r"<([@#!][^<>|\s]+|[a-zA-Z][\w+.-]*:[^<>|\s]+)(?:\|([^<>]*))?>")
_TYPED = re.compile(
    r"(?P<token><(?:[@#][A-Z][A-Z0-9]+|!(?:here|channel|everyone|subteam\^\w+)|(?:https?|mailto):[^<>|\s]+)"
    r"(?:\|[^<>]*)?>)|(?P<url>https?://[^\s<>|`]*[^\s<>|`.,;:!?)'\"])|(?<![\w/])(?P<handle>[@#][\w-]+)|[&<>]"
)
_INLINE = re.compile(
    rf"{TOKEN.pattern}|`(?P<code>[^`\n]+)`|:(?P<emoji>[a-z0-9_+]+):"
    r"|(?<![\w*_~])(?P<mark>[*_~])(?P<styled>[^\s*_~][^\n]{0,2000}?)(?<!\s)(?P=mark)(?!\w)"
)
_QUOTE = re.compile(r"((?:^(?:>|&gt;).*\n?)+)", re.MULTILINE)
_STYLES = {"*": "strong", "_": "em", "~": "s"}
EMOJI = {
    "+1": "👍",
    "book": "📖",
    "books": "📚",
    "bulb": "💡",
    "eyes": "👀",
    "fire": "🔥",
    "heavy_check_mark": "✔️",
    "hourglass": "⌛",
    "hourglass_flowing_sand": "⏳",
    "information_source": "ℹ️",
    "leftwards_arrow_with_hook": "↩️",
    "lock": "🔒",
    "mag": "🔍",
    "memo": "📝",
    "no_entry": "⛔",
    "no_entry_sign": "🚫",
    "pencil2": "✏️",
    "rotating_light": "🚨",
    "warning": "⚠️",
    "wastebasket": "🗑️",
    "wave": "👋",
    "white_check_mark": "✅",
    "x": "❌",
}


def encode(typed: str, handles: Mapping[str, str]) -> str:
    """What a Slack client sends for typed text. `handles` maps `@name` and `#name` to ids."""

    def replace(match: re.Match[str]) -> str:
        if match["token"]:
            return match[0]
        if match["url"]:
            return f"<{escape(match[0])}>"
        if match[0] in ("@here", "@channel", "@everyone"):
            return f"<!{match[0][1:]}>"
        target = handles.get(match[0].lower())
        return f"<{match[0][0]}{target}>" if target else escape(match[0])

    return _TYPED.sub(replace, typed)


def rich_text(text: str) -> list[dict[str, Any]]:
    """The block that accompanies a person's message. Styles stay as they were typed."""
    elements: list[dict[str, Any]] = []
    pieces = TOKEN.split(text)
    for index in range(0, len(pieces), 3):
        if pieces[index]:
            elements.append({"type": "text", "text": unescape(pieces[index])})
        if index + 1 < len(pieces):
            elements.append(_element(pieces[index + 1], pieces[index + 2]))
    section = {"type": "rich_text_section", "elements": elements}
    return [{"type": "rich_text", "block_id": "typed", "elements": [section]}] if elements else []


def _element(target: str, label: str | None) -> dict[str, Any]:
    if target.startswith("!subteam^"):
        return {"type": "usergroup", "usergroup_id": target.partition("^")[2]}
    kinds = {"@": ("user", "user_id"), "#": ("channel", "channel_id"), "!": ("broadcast", "range")}
    if target[0] in kinds:
        kind, key = kinds[target[0]]
        return {"type": kind, key: target[1:]}
    return {"type": "link", "url": unescape(target)} | ({"text": unescape(label)} if label else {})


def token(target: str, label: str | None, names: Names) -> Node:
    if target.startswith("!date^"):
        return unescape(label or "")
    if target[0] in "@#!":
        return mention("#" if target[0] == "#" else "@", target[1:].removeprefix("subteam^"), names)
    return link(unescape(target), unescape(label or target))


def with_emoji(text: str) -> str:
    return re.sub(r":([a-z0-9_+]+):", lambda match: EMOJI.get(match[1], match[0]), text)


def render(text: str, names: Names) -> list[Node]:
    tree: list[Node] = []
    for index, part in enumerate(re.split(r"```\n?(.+?)```\n?", text, flags=re.DOTALL)):
        if index % 2:
            tree.append(preformatted(_literal(part)))
            continue
        for position, run in enumerate(_QUOTE.split(part)):
            if position % 2:
                quoted = re.sub(r"^(?:>|&gt;) ?", "", run, flags=re.MULTILINE).rstrip("\n")
                tree.append(node("blockquote", *_inline(quoted, names)))
            else:
                tree += _inline(run, names)
    return tree


def _literal(text: str) -> str:
    return unescape(TOKEN.sub(lambda match: match[2] or match[1], text))


def _inline(text: str, names: Names) -> list[Node]:
    tree: list[Node] = []
    end = 0
    for match in _INLINE.finditer(text):
        tree.append(unescape(text[end : match.start()]))
        end = match.end()
        if match["code"]:
            tree.append(node("code", _literal(match["code"])))
        elif match["emoji"]:
            tree.append(EMOJI.get(match["emoji"], match[0]))
        elif match["mark"]:
            tree.append(node(_STYLES[match["mark"]], *_inline(match["styled"], names)))
        else:
            tree.append(token(match[1], match[2], names))
    return [*tree, unescape(text[end:])]
