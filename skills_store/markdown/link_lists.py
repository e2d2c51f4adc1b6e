"""Finds the blocks that only point elsewhere: lists of links, and tables of contents."""

import re
from itertools import groupby

from skills_store.markdown.page_blocks import PageBlock

_LABEL_WORDS = 3  # before a link, or above a list of them
_REMARK_WORDS = 8  # after a link
_BARE = "-"  # in place of an address that is not written in its link, or is all of it
_LINK = re.compile(
    r"(?<!!)\[(?:[^\[\]]|\[[^\[\]]*+\])*+\](?:\(<?(?P<inline>(?:[^()\n]|\([^()\n]*+\))*+)\)|\[[^\[\]]*+\])"
    r"""|(?<!!)\[\[(?P<wiki>[^\[\]]++)\]\]|<a\s[^<>]*?href=["']?(?P<html>[^<>]*+)>[^<]*+</a>|<?https?://[^\s<>]++>?"""
)
_HINT = re.compile(r"\][(\[\]]|https?://|<a\s")
_WORD = re.compile(r"[^\W\d_]+(?:[-'./]\w+)*")
_NO_WORDS = re.compile(r"</?(?:b|i|p|br|em|li|ul|small|strong)\b[^<>]*>|:\w+:|\{:[^{}]*\}")
_FIELD = re.compile(r"(?:\*\*|__)[^*_\n]{1,30}(?::(?:\*\*|__)|(?:\*\*|__):) *+\S++(?: \S++)?")  # `**Label**: value`
_MACRO = re.compile(
    r"\[+[\\_*!]*toc[\\_*]*(?:[ (][^\[\]]*)?\]+|.{0,100}\n\s*\{: *toc *\}|\{\{[<%] *toc\b.*|<TOCInline\b.*", re.I
)
# What generators call it. Its shape cannot tell this line from a short warning, which must stay.
_TITLE = re.compile(r"[\W_]*(?:(?:table of )?contents|toc)[\W_]*", re.IGNORECASE)
_CREDIT = re.compile(r"https?://[^\s)'\"]{0,100}(?:doctoc|markdown-toc|md-toc)")


def mark_links(blocks: list[PageBlock], lines: list[str]) -> None:
    """Makes `links` of each list of links, and `markup` of each table of contents, with its title and its credit."""
    headings, start = 0, 0
    for _, same_list in groupby(blocks, lambda block: id(block) if block.list_at is None else -block.list_at):
        group = list(same_list)
        stop = start + len(group)
        before, after = blocks[start - 1] if start else None, blocks[stop] if stop < len(blocks) else None
        headings += group[0].kind == "heading"
        if len(group) == 1 and not group[0].has_code and _MACRO.fullmatch(group[0].text):
            _drop_contents(group, before, after, is_early=headings == 2)
        elif group[0].list_at is None and _TITLE.fullmatch(group[0].text) and _heads_nothing(group[0], after):
            group[0].kind = "markup"  # its table lay between a generator's comments
        elif group[0].kind in ("prose", "callout", "item") and any(_HINT.search(t) for b in group for t in b.texts):
            targets = [_targets(block) for block in group]
            is_apart = not lines[group[0].first - 1].strip()
            if (group[0].step or 0) <= 1 and _is_contents(targets, before, headings, is_apart):
                _drop_contents(group, before, after, is_early=headings == 2)
            else:
                _mark(group, targets, after)
        start = stop


def is_label(text: str) -> bool:
    return len(text) < 100 and "`" not in text and len(_WORD.findall(text)) <= _LABEL_WORDS


def _is_contents(targets: list[list[str]], before: PageBlock | None, headings: int, is_apart: bool) -> bool:
    every = [target for each in targets for target in each]
    if not all(targets) or not all(target.startswith("#") for target in every):
        return False
    if before and _TITLE.fullmatch(before.text):
        return True
    has_colon, is_step = (before.text.endswith(":"), before.step is not None) if before else (False, False)
    is_introduced = is_step or has_colon if headings > 1 else is_step and (has_colon or not is_apart)
    return not is_introduced and len(every) >= (2 if headings <= 2 else 4)


def _drop_contents(group: list[PageBlock], before: PageBlock | None, after: PageBlock | None, is_early: bool) -> None:
    lines = [each for each in (before, after) if each and each.kind != "heading" and each.last == each.first + 1]
    dropped = [each for each in lines if _CREDIT.search(each.text)]
    if before and before.kind == "heading" and is_early and _heads_nothing(before, after):  # the first after the title
        dropped.append(before)
    dropped += [before] if before and len(before.texts) == 1 and _TITLE.fullmatch(before.text) else []
    for block in (*group, *dropped):
        block.kind, block.step = "markup", None


def _heads_nothing(block: PageBlock, after: PageBlock | None) -> bool:
    return not after or (after.kind == "heading" and (block.kind != "heading" or after.level <= block.level))


def _mark(group: list[PageBlock], targets: list[list[str]], after: PageBlock | None) -> None:
    if group[0].step is not None:  # one link among steps, or one with a command under it, is a step
        is_whole = len(group) > 1 and group[0].step <= 1 and not (after and after.kind == "code")
        links = group if is_whole and all(targets) else []
    elif group[0].kind == "callout":  # a link's own words may be the warning
        links = group if set(targets[0]) == {_BARE} else []
    else:
        links = [block for block, each in zip(group, targets, strict=True) if each or _is_field(block)]
        links = links if 2 * len(links) > len(group) and any(targets) else []
    for block in links:
        block.kind, block.step = "links", None


def _is_field(block: PageBlock) -> bool:
    return (
        block.kind == "item" and len(block.texts) == 1 and "`" not in block.text and bool(_FIELD.fullmatch(block.text))
    )


def _targets(block: PageBlock) -> list[str]:
    """The addresses in a block that holds only links and their labels. Any other block has none."""
    targets: list[str] = []
    for at, text in enumerate(block.texts if not block.has_code else ()):
        if found := _only_links(text, is_bare=block.step is not None, is_item=block.kind == "item"):
            targets += found
        elif block.step is not None or at + 1 == len(block.texts) or not is_label(text):
            return []
    return targets


def _only_links(text: str, *, is_bare: bool, is_item: bool) -> list[str]:
    targets = []

    def noted(found: re.Match[str]) -> str:
        targets.append(found["inline"] or found["wiki"] or found["html"] or _BARE)
        return "\0"

    for line in _NO_WORDS.sub("", _LINK.sub(noted, text)).replace("\0\n", "\0 " if is_item else "\0\n").split("\n"):
        label, _, rest = line.partition("\0")
        words, remark = len(_WORD.findall(label)), len(_WORD.findall(rest))
        is_labelled = words < _LABEL_WORDS + label.startswith("**") and label.rstrip("*_ ").endswith(":")
        is_remarked = is_item and remark <= _REMARK_WORDS and rest.lstrip("*_ ").startswith((*"-–—:(",))
        if "`" in line or (words and (is_bare or not is_labelled)) or (remark and (is_bare or not is_remarked)):
            return []
    return targets
