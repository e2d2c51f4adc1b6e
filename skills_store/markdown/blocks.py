"""A message's lines as paragraphs, code and tables, for cutting and escaping. Unlike `reading.py`, it drops none."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from skills_store.lines import LINE_END

_FENCE = re.compile(r"(?P<lead>[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]) ++)?)(?P<mark>`{3,}+(?=[^`]*$)|~{3,})")
_LIST_ITEM = re.compile(r"[ \t]*+(?:[-*+]|\d{1,9}[.)])\s")
_HEADING = re.compile(r" {0,3}(?:#{1,6}\s|(?:-{3,}+|\*{3,}+|_{3,}+)\s*$)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]++$")


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["prose", "heading", "code", "table"]
    body: list[str]
    head: list[str] = field(default_factory=list)  # an opening fence, or a table's header
    foot: list[str] = field(default_factory=list)  # a closing fence
    left_open: bool = False  # so its foot is not in the text

    @property
    def lines(self) -> list[str]:
        return self.head + self.body + self.foot

    def map(self, change: Callable[[str], str]) -> Self:
        head, body, foot = ([change(line) for line in lines] for lines in (self.head, self.body, self.foot))
        return replace(self, head=head, body=body, foot=foot)

    def unindented(self, line: str) -> str:
        """One of its lines, as it stands once the block is parted from its list item."""
        return line[min(indent_of(self.head[0]), indent_of(line)) :] if self.head else line


def read_blocks(markdown: str) -> Iterator[Block]:
    """The text's blocks, which hold each of its lines once. A fence that is left open is closed."""
    lines = LINE_END.split(markdown)
    start, in_list = 0, False
    while start < len(lines):
        line, end = lines[start], start + 1
        if not line.strip():
            yield Block("prose", [line])
        elif line.startswith(("    ", "\t")) and not in_list and not _FENCE.match(line):
            yield Block("code", [line])
        elif fence := _FENCE.match(line):
            block, end = _fenced(lines, start, fence["lead"], fence["mark"])
            yield block
        elif _HEADING.match(line):
            in_list = in_list and line.startswith(" ")
            yield Block("heading", [line])
        else:
            body = start + 2 if _starts_table(lines, start) else start
            end = max(body, end)
            while end < len(lines) and not _interrupts(lines, end):
                end += 1
            in_list = (in_list and indent_of(line) > 0) or any(_LIST_ITEM.match(each) for each in lines[start:end])
            yield Block("table" if body > start else "prose", lines[body:end], lines[start:body])
        start = end


def _fenced(lines: list[str], start: int, lead: str, mark: str) -> tuple[Block, int]:
    quoted = ">" in lead
    closer = [re.sub(r"[^\t>]", " ", lead) + mark]
    for end in range(start + 1, len(lines)):
        line = lines[end]
        if quoted and not line.lstrip().startswith(">"):
            return Block("code", lines[start + 1 : end], [lines[start]], closer, left_open=True), end
        bare = line.lstrip(" \t>" if quoted else " \t")
        if bare.startswith(mark) and not bare.rstrip().strip(mark[0]) and len(line) - len(bare) <= len(lead) + 3:
            return Block("code", lines[start + 1 : end], [lines[start]], [line]), end + 1
    return Block("code", lines[start + 1 :], [lines[start]], closer, left_open=True), len(lines)


def _starts_table(lines: list[str], at: int) -> bool:
    return "|" in lines[at] and at + 1 < len(lines) and _TABLE_RULE.match(lines[at + 1]) is not None


def _interrupts(lines: list[str], at: int) -> bool:
    line = lines[at]
    return bool(not line.strip() or _FENCE.match(line) or _HEADING.match(line) or _starts_table(lines, at))


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
