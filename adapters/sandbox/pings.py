"""Whom a post would notify. Where Slack's behaviour is unconfirmed, it counts as a ping."""

import re
from collections.abc import Iterator
from typing import Any

from adapters.sandbox import markdown

_TOKEN = re.compile(r"<(?:@([UW]\w+)|!subteam\^(\w+)|!(here|channel|everyone))(?:\|[^<>]*)?>")
_BARE = re.compile(r"(?<![\w/])@(here|channel|everyone)\b")


def pinged(post: dict[str, Any]) -> frozenset[str]:
    """User ids, group ids, and `here`, `channel` or `everyone`."""
    found = set(_in_text(post.get("text") or "", bare=post.get("link_names") in (True, "1", "true")))
    return frozenset(found.union(_in_blocks(post.get("blocks")), _in_blocks(post.get("attachments"))))


def _in_text(text: str, *, bare: bool) -> Iterator[str]:
    yield from ("".join(groups) for groups in _TOKEN.findall(text))
    if bare:
        yield from _BARE.findall(text)


def _in_blocks(item: Any) -> Iterator[str]:
    if isinstance(item, list):
        for child in item:
            yield from _in_blocks(child)
    if not isinstance(item, dict):
        return
    match item.get("type"):
        case "mrkdwn":
            yield from _in_text(item["text"], bare=not item.get("verbatim"))
        case "markdown":
            yield from _in_text(item["text"], bare=False)
            if _BARE.search(item["text"]):
                yield from _BARE.findall(markdown.prose(item["text"]))
        case "user" | "usergroup" | "broadcast":
            yield item.get("user_id") or item.get("usergroup_id") or item["range"]
        case kind:
            for child in item.values():
                # An attachment has no type, and its strings are mrkdwn.
                yield from _in_text(child, bare=False) if kind is None and isinstance(child, str) else _in_blocks(child)
