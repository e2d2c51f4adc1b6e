"""The one reading of a page: from its Markdown to its sections, anchors and steps. It takes linear time."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from skills_store.lines import LINE_END
from skills_store.markdown.grouping import parts_of
from skills_store.markdown.headings import HEADING_CHARS, Heading, headings_of, is_titled
from skills_store.markdown.link_lists import mark_links
from skills_store.markdown.outline import Outline, Section
from skills_store.markdown.page_blocks import PageBlock, blocks_of


def read(body: str, title: str = "") -> Outline:
    """The page's outline. `title` is that of its header, if it has one."""
    # These load markdown-it, which most commands never need.
    from skills_store.markdown.comments import without_comments
    from skills_store.markdown.parser import parse

    text, title = body.replace("\r\n", "\n").replace("\r", "\n"), " ".join(title.split())[:HEADING_CHARS]
    page = parse(without_comments(text, title))
    blocks = blocks_of(page)
    page.tokens.clear()  # they take more memory than all the rest
    mark_links(blocks, page.lines)
    headings, anchors = headings_of(blocks)
    if is_titled(headings, blocks, title):
        top = headings.pop(0)
        title, anchors = top.name, top.anchors + anchors
        blocks[top.at].kind = "markup"
    for block in blocks:
        if block.kind == "markup" and block.texts:  # the title, or a table of contents
            page.lines[block.first : block.last] = [""] * (block.last - block.first)
    sections = _sections(body, blocks, headings, anchors, partial(_text, page.lines, text.split("\n")))
    return Outline(title, tuple(sections), page.definitions)


def _sections(
    body: str, blocks: list[PageBlock], headings: list[Heading], anchors: list[str], text_of: Callable[[int, int], str]
) -> Iterator[Section]:
    """The opening, which has these anchors, and then each heading's section."""
    line_starts = [0, *(found.end() for found in LINE_END.finditer(body))]
    places = [*(each.at for each in headings), len(blocks)]
    offsets = [*(line_starts[blocks[each.at].first] for each in headings), len(body)]
    yield Section(0, 0, (), _distinct(anchors), parts_of(blocks[: places[0]], text_of), 0, offsets[0])
    above: list[Heading] = []
    for number, each in enumerate(headings, 1):
        above = [*(heading for heading in above if heading.level < each.level), each]
        path, parts = tuple(heading.name for heading in above), parts_of(blocks[each.at : places[number]], text_of)
        start, stop = offsets[number - 1], offsets[number]
        yield Section(number, each.level, path, _distinct(each.anchors), parts, start, stop, each.step, each.written)


def _text(lines: list[str], written: list[str], first: int, last: int) -> str:
    """These lines, but for those that held only a comment or markup. Where one goes, no gap is doubled."""
    if lines[first:last] == written[first:last]:
        return "\n".join(lines[first:last]).rstrip()
    kept: list[str] = []
    is_gone = False
    for line, was in zip(lines[first:last], written[first:last], strict=True):
        if line.strip():
            kept.append(line)
            is_gone = False
        elif was.strip():
            is_gone = True
        elif not (is_gone and kept[-1:] == [""]):
            kept.append("")
    return "\n".join(kept).strip("\n").rstrip()


def _distinct(anchors: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, anchors)))
