"""From a section's blocks to its parts: which blocks belong together, and what number each step has."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from skills_store.markdown.link_lists import is_label
from skills_store.markdown.outline import Kind, Part
from skills_store.markdown.page_blocks import PageBlock

_NUMBER = re.compile(r"( *)(\d+)")
# A line such as `**Warning**`, which heads what follows.
_TITLE = re.compile(r"(\*\*|__)[^*_\n]*[^*_\n.!?。]\1|[^\w\n]*[A-Z]+[^\w\n]*")


@dataclass(slots=True)
class _Group:
    kind: Kind
    head: PageBlock
    tail: PageBlock
    step: int | None = None

    def take(self, block: PageBlock) -> None:
        is_lone_line = self.kind == "prose" and self.step is None and self.head is self.tail
        if block.kind == "links" and is_lone_line and is_label(self.head.text):
            self.kind = "links"
        self.tail = block


def parts_of(blocks: Iterable[PageBlock], text_of: Callable[[int, int], str]) -> tuple[Part, ...]:
    """The parts, which hold each block once. `text_of` gives the text from one line to before another."""
    groups: list[_Group] = []
    step: _Group | None = None  # the last one
    for block in blocks:
        if block.kind == "heading" or block.kind == "markup":
            continue
        is_substep = step and step.head.kind == "prose" and block.kind == "item"  # a list under `Step 2:`
        if (number := block.step) is not None and not is_substep:
            if step and _follows(block, step, groups[-1]):
                step.tail = groups[-1].tail  # all that lies between two steps is the first one's
                while groups[-1] is not step:
                    groups.pop()
                number = number if block.kind == "prose" else (step.step or 0) + 1
            groups.append(step := _Group(block.kind, block, block, number))
        elif groups and _belongs(block, groups[-1]):
            groups[-1].take(block)
        else:
            groups.append(_Group(block.kind, block, block))
    return tuple(Part(it.kind, _numbered(text_of(it.head.first, it.tail.last), it.step), it.step) for it in groups)


def _follows(block: PageBlock, step: _Group, last: _Group) -> bool:
    """Whether the block is the next step of the same procedure."""
    before = step.head
    if block.list_at is not None and block.list_at == before.list_at:
        return True  # Markdown counts on by itself, whatever is written
    if block.step is None or block.kind != before.kind:
        return False
    is_only_parted = block.step == before.step and last is step and block.box == before.box
    return is_only_parted or block.step - 1 in (before.step, step.step)


def _belongs(block: PageBlock, group: _Group) -> bool:
    """Whether the block goes on with the part before it."""
    before, in_step = group.tail, group.step is not None
    if block.box != group.head.box:  # a tab or a note lies in the step above it, and is otherwise a part of its own
        return in_step and block.box is not None and group.head.box is None
    if (block.box is not None and not in_step) or (in_step and _is_like_a_heading(group.head)):
        return True
    if in_step and (block.is_quote or block.text.startswith(("![", "<img"))):
        return True
    if block.kind == "code":
        return group.kind != "links"
    if block.list_at is not None and block.list_at == before.list_at:
        is_introduced = group.head.list_at != block.list_at and group.kind != "links"
        return (is_introduced and (in_step or group.kind != "prose")) or block.kind == before.kind == "links"
    if block.kind == "item" and group.kind != "callout":
        return in_step
    if block.kind == "links" and (group.kind == "links" or (in_step and before is group.head)):
        return True
    return _runs_on(block, before) or _introduces(before, is_first=before is group.head)


def _is_like_a_heading(step: PageBlock) -> bool:
    """Whether it is written `Step 2:` or `**2. Drain**`, so that no indent says where it ends."""
    return step.list_at is None and not step.text[:1].isdigit()


def _runs_on(block: PageBlock, before: PageBlock) -> bool:
    """Whether it is a quote's line that lacks its `>`, or the rest of a table that a comment has parted."""
    if before.is_quote:
        return block.kind == "prose" and block.first == before.last
    return block.kind == "prose" and before.text.startswith("|") and block.text.startswith("|")


def _introduces(block: PageBlock, *, is_first: bool) -> bool:
    if is_first and block.kind == "callout" and len(block.texts) == 1 and _TITLE.fullmatch(block.text):
        return True
    return bool(block.texts) and not block.has_code and block.texts[-1].rstrip("*_ ").endswith((":", "："))


def _numbered(text: str, step: int | None) -> str:
    """The step with the number that a reader sees."""
    if step is None or not (found := _NUMBER.match(text)) or found[2] == str(step):
        return text
    wider = "\n" + " " * (1 + max(len(str(step)) - len(found[2]), 0))
    return found[1] + str(step) + text[found.end() :].replace("\n ", wider)
