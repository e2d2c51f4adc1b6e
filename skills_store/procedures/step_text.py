"""One step's Markdown, once it stands alone: without its number, and in a line."""

import re

from skills_store.markdown.blocks import Block, indent_of, read_blocks
from skills_store.markdown.cuts import opening
from skills_store.markdown.inline import plain
from skills_store.markdown.reading import read
from skills_store.printable import flattened

_TITLE_CHARS = 100
_ITEM = re.compile(r"(?P<marker>[ \t]*+\d++[.)](?:\t| {1,4}(?! )| |$))(?:\[[ xX]\] )?", re.MULTILINE)
# As in `Step 2: Drain`, `**Step 2:** Drain` and `**2. Drain**`.
_LABEL = re.compile(r"(?P<open>[*_]{0,2})(?:step )?\d++[.:)]?(?P<shut>[*_]{0,2})(?:[.:]| [-–—](?= ))? *+", re.I)
_MARKS = re.compile(r"^(?:[ \t]*+(?:>|(?:[-*+]|#++|\d++[.)]) ))++", re.MULTILINE)
_SENTENCES = re.compile(r".{20,}[^.]{2}[.!?](?= [^a-z])")  # and not up to `e.g.`
_NEXT_ITEM = re.compile(r"\n[ \t]*+(?:[-*+>]|\d++[.)]) ")


def unnumbered(step: str) -> str:
    """The step without its number, and without the indentation that came with that."""
    if item := _ITEM.match(step):
        width = len(item["marker"].expandtabs(4))
        inside, after = _split(" " * width + step[item.end() :], indent_of(step))
        text = "\n".join([*_dedented(inside, width), *(line for block in after for line in block.lines)])
    elif label := _LABEL.match(step):
        text = ("" if label["shut"] else label["open"]) + step[label.end() :]
    else:
        text = step
    return text.strip("\n") or step.replace(".", "\\.")


def last_warning(step: str) -> str:
    """The callout that follows a list's item at the margin, if nothing else comes after it."""
    item = _ITEM.match(step)
    after = _split(step, indent_of(step))[1] if item and "\n" in step else []
    text = "\n".join(line for block in after for line in block.lines)
    parts = read(text).opening.parts[-1:] if text else ()
    return "".join(part.text for part in parts if part.kind == "callout" and "```" not in part.text)


def title_of(step: str) -> str:
    """The step's first words, or the first line of its code, as plain text."""
    title = next(filter(None, map(_first_words, read_blocks(step))), "…")
    if len(title) <= _TITLE_CHARS:
        return title.rstrip(":：") or title
    sentences = _SENTENCES.match(title, 0, _TITLE_CHARS + 2)
    return sentences[0] if sentences else opening(title, _TITLE_CHARS - 1).rstrip() + "…"


def _first_words(block: Block) -> str:
    if block.kind == "code":
        return next(filter(None, map(flattened, block.body)), "")
    return flattened(plain(_MARKS.sub("", _NEXT_ITEM.split("\n".join(block.lines), 1)[0])))


def _split(item: str, margin: int) -> tuple[list[Block], list[Block]]:
    """The blocks of a list's item, and those that follow it at the margin."""
    first, *blocks = read_blocks(f"- x\n{item}")  # so that what is indented is read as part of a list
    cut = next((at for at, line in enumerate(first.body) if at > 1 and line.startswith(("- ", "* ", ">"))), None)
    blocks[:0] = [Block("prose", lines) for lines in (first.body[1:cut], first.body[cut:] if cut else []) if lines]
    starts = (at for at, each in enumerate(blocks) if at and each.lines[0][: margin + 1].strip())
    end = next(starts, len(blocks))
    return blocks[:end], blocks[end:]


def _dedented(blocks: list[Block], width: int) -> list[str]:
    """An item's lines at the margin. Its author may have indented them by more or less than its number's width."""
    first, *rest = [(line, each) for each in blocks for line in each.lines]
    indents = [_columns(line) for line, each in rest if line.strip() and (each.kind != "code" or each.head == [line])]
    by = min(filter(None, indents), default=width)
    by = by if by < width + 4 else width  # the rest makes it code
    lines = [first[0].lstrip()]
    for line, each in rest:
        is_first = each is first[1] and each.kind == "code"
        lines.append(_without(line, width if is_first else min(by, _columns(each.head[0])) if each.head else by))
    return lines


def _columns(line: str) -> int:
    return len(line[: indent_of(line)].expandtabs(4))


def _without(line: str, columns: int) -> str:
    """The line without so many columns of its indent. A tab further in may be part of a command."""
    end = next((at for at in range(indent_of(line)) if _columns(line[:at]) >= columns), indent_of(line))
    return " " * (_columns(line[:end]) - columns) + line[end:]
