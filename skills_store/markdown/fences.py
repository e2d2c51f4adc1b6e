"""Markdown's structure, and where its code is. A full parse can take seconds on 10,000 hostile characters.

Slack's fences can open in mid-line, and a model's reply and a verdict each have their own rule for an unclosed one.
"""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_CHAT_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)


def tokenize(text: str) -> "list[Token]":
    return _parser("commonmark", "table").parse(text)


def inline_tokens(text: str) -> "list[Token]":
    return _parser("commonmark", "strikethrough").parseInline(text)[0].children or []


@cache
def _parser(preset: str, rule: str) -> "MarkdownIt":
    """A parser with these rules. It is cached, since each one leaves 200 KiB that only a collection frees."""
    from markdown_it import MarkdownIt  # most commands and turns never need it

    parser = MarkdownIt(preset).enable(rule)
    parser.parse("text")  # its first use is not thread-safe
    return parser


def close_fence(text: str) -> str:
    """The text with its last code block closed. One that is left open, or was cut, would swallow what follows."""
    lines = [line for line in text.split("\n") if line.lstrip(" ").startswith(("```", "~~~"))]
    if not lines:
        return text
    # The parser gets only the lines that can be fences, and then a word: in code if a block is still open.
    last = _parser("zero", "fence").parse("".join(line.strip().replace("\r", " ") + "\n" for line in lines) + "end")[-1]
    return f"{text}\n{lines[last.map[0]].partition(last.markup)[0]}{last.markup}" if last.map else text


def fence_offsets(text: str, max_indent: int = 2**20) -> list[int]:
    """Where each line with a fence starts, so code lies after an odd number. For texts too long to parse."""
    return [found.start() for found in re.finditer(rf"\n[ \t]{{0,{max_indent}}}+(?:```|~~~)", "\n" + text)]


def outside_code(message: str) -> str:
    """The message with a space for each piece of code. In chat, unlike in Markdown, ``` also works in mid-line."""
    return _CHAT_CODE.sub(" ", message)
