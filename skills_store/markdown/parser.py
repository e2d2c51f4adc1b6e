"""markdown-it, set up for whole pages: with a site's markup, and in time and memory that grow with the text."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, cast

from markdown_it import MarkdownIt
from markdown_it import rules_block as rules
from markdown_it.parser_block import RuleFuncBlockType
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from skills_store.markdown.site_markup import Markup, closed_names, markup_at

MOST_BLOCKS = 25_000  # headings, items, pieces of code and lines of prose. An ordinary MiB has fewer
REST = "Rest of the page"
_MOST_INDENT = 40  # of a wrapper's body. It bounds the recursion
_DEFINITION = re.compile(
    r"""\[([^\[\]\n]{1,200})\]:[ \t]*+(?:\n[ \t]++)?(?:<[^<>\n]*+>|\S++)(?:[ \t]++["'(].*["')])?[ \t]*+$""", re.M
)
_UNDERLINE = re.compile(r"(?:=++|-++)[ \t]*+$", re.MULTILINE)
_INLINE_MARK = re.compile(r"[\[<*_`~&\\]")
_ONLY_HTML = re.compile(r"<(?:!--|pre|table|textarea|script|style)", re.IGNORECASE)
_CODE_END = re.compile(r"\s*\{\{?[<%]-? *(?:/ *|end)highlight")


@dataclass(frozen=True, slots=True)
class Parsed:
    tokens: list[Token]  # those that open a block or hold its text, which is not parsed
    lines: list[str]  # as plain Markdown. A line of markup is empty
    definitions: dict[str, str]  # each `[label]: address`, by its label


def parse(text: str) -> Parsed:
    """The blocks of a text whose lines end in line feeds. Past `MOST_BLOCKS`, the rest is code under a heading."""
    page = _Page(text)
    try:
        page.md.block.tokenize(page, 0, page.lineMax)
    except _TooManyBlocksError:
        page.leave_rest_unread()
    return Parsed(page.tokens, page.lines, page.definitions)


def code_lines(text: str) -> list[range]:
    """The line numbers of each block of code."""
    return [range(*each.map) for each in parse(text).tokens if each.map and each.type in ("fence", "code_block")]


class _TooManyBlocksError(Exception):
    pass


class _Page(StateBlock):
    def __init__(self, text: str) -> None:
        super().__init__(text, _parser(), {}, [])
        self.lines = text.split("\n")
        self.definitions: dict[str, str] = {}
        self._unread = Token("", "", 0)
        self._blocks = 0

    @cached_property
    def closed(self) -> set[str]:
        return closed_names(self.src)

    def push(self, ttype: str, tag: str, nesting: Literal[-1, 0, 1]) -> Token:
        """Keeps only the tokens that are read, which is under half of them."""
        if nesting < 0 or tag == "p":
            self.level += 0 if tag == "p" else nesting  # a paragraph is known by its text's token
            return self._unread
        if ttype != "inline":
            self.count()
        return super().push(ttype, tag, nesting)

    def count(self, blocks: int = 1) -> None:
        self._blocks += blocks
        if self._blocks > MOST_BLOCKS:
            raise _TooManyBlocksError

    def leave_rest_unread(self) -> None:
        """Replaces the last block at the margin, which may be unfinished, with a section that runs to the end."""
        starts = ((at, token.map[0]) for at, token in enumerate(self.tokens) if token.map and not token.level)
        at, first = max(starts, default=(0, 0))
        self.lines[first:] = self.src.split("\n")[first:]
        self.tokens[at:] = [
            Token("heading_open", "h2", 1, map=[first, first]),
            Token("inline", "", 0, level=1, content=REST),
            Token("fence", "code", 0, map=[first, len(self.lines)], content="\n".join(self.lines[first:])),
        ]

    def start_of(self, line: int) -> int:
        return self.bMarks[line] + self.tShift[line]


def _block(page: _Page, line: int, end: int, silent: bool) -> bool:
    """Tries only the rules that the line's first character allows. The library would try them all, on every line."""
    start = page.start_of(line)
    # A paragraph of several lines above `---` is seldom meant as a heading.
    is_underlined = not silent and line + 1 < end and _UNDERLINE.match(page.src, page.start_of(line + 1))
    if is_underlined or page.src.startswith(("#", "<h"), start):  # a mark in a heading takes as long as a block
        page.count(len(_INLINE_MARK.findall(page.src, start, page.eMarks[line])))
    for rule in _RULES.get(page.src[start : start + 1], ()):
        if rule(page, line, end, silent):
            return True
    page.count()  # a paragraph's line, which may become a step of its own
    return bool(is_underlined) and rules.lheading(page, line, line + 2, silent)


def _quote(page: _Page, line: int, end: int, silent: bool) -> bool:
    """A quote that ends with its last `>`. Looking further takes the library quadratic time."""
    if silent:
        return rules.blockquote(page, line, end, silent)
    stop, most = line + 1, page.lineMax
    while stop < end and page.sCount[stop] >= page.blkIndent and page.src.startswith(">", page.start_of(stop)):
        stop += 1
    page.lineMax = stop
    found = rules.blockquote(page, line, stop, silent)
    page.lineMax = most
    return found


def _html(page: _Page, line: int, end: int, silent: bool) -> bool:
    """HTML that holds no Markdown. After any other tag, a heading or a step counts even with no blank line between."""
    return _ONLY_HTML.match(page.src, page.start_of(line)) is not None and rules.html_block(page, line, end, silent)


def _definition(page: _Page, line: int, end: int, silent: bool) -> bool:
    """A link's definition. The library's rule takes quadratic time over a title that is never closed."""
    if silent or not (found := _DEFINITION.match(page.src, page.start_of(line))):
        return False
    page.definitions.setdefault(" ".join(found[1].casefold().split()), found[0].rstrip())
    page.line = min(line + 1 + found[0].count("\n"), end)
    return True


def _markup(page: _Page, line: int, end: int, silent: bool) -> bool:
    """A site's markup on lines of its own, which give way to what a reader of the site would see."""
    start = page.start_of(line)
    found = None if page.is_code_block(line) else markup_at(page.src, start, lambda name: name in page.closed)
    if not found or (margin := page.src[page.src.rfind("\n", 0, start) + 1 : start]).strip():
        return False
    if silent:
        return True
    page.line = stop = min(line + 1 + found.source.count("\n"), end)
    page.lines[line:stop] = [found.text and margin + found.text, *[""] * (stop - line - 1)]
    if found.kind == "code":
        _code(page, line, end, margin)
        return True
    _push(page, found, line)
    body = page.skipEmptyLines(stop)
    is_indented = body < end and page.blkIndent + 4 <= page.sCount[body] <= _MOST_INDENT
    if is_indented and found.depth > 0 and (found.indents or body == stop):
        _indented(page, body, end, page.sCount[body] - page.sCount[line])
    if found.ends_unmarked:
        _push(page, Markup("", depth=-1), page.line - 1)
    return True


def _push(page: _Page, markup: Markup, line: int) -> None:
    token = page.push("markup", "", 0)
    token.map, token.content, token.meta = [line, page.line], markup.text, {"markup": markup}


def _code(page: _Page, line: int, end: int, margin: str) -> None:
    last = next((at for at in range(page.line, end) if _CODE_END.match(page.lines[at])), None)
    if last is not None:
        page.lines[last] = f"{margin}```"
    page.line = end if last is None else last + 1
    token = page.push("fence", "code", 0)
    token.map, token.content = [line, page.line], "\n".join(page.lines[line : page.line])


def _indented(page: _Page, first: int, end: int, by: int) -> None:
    """Reads a wrapper's indented body as Markdown, not as code, and moves it to the wrapper's margin."""
    outer, page.blkIndent = page.blkIndent, page.sCount[first]
    page.md.block.tokenize(page, first, end)
    page.blkIndent = outer
    for at in range(first, page.line):
        text = page.lines[at].lstrip(" \t")
        page.lines[at] = page.lines[at].removesuffix(text).expandtabs(4)[max(by, 0) :] + text


_RULES: dict[str, tuple[RuleFuncBlockType, ...]] = cast(
    Any,  # ours take a `_Page`
    {
        **dict.fromkeys("`~", (rules.fence,)),
        **dict.fromkeys("*_", (rules.hr, rules.list_block)),
        **dict.fromkeys("+0123456789", (rules.list_block,)),
        **dict.fromkeys("{:!?=(ie", (_markup,)),
        "<": (_markup, _html),
        "-": (rules.hr, rules.list_block, _markup),
        "#": (rules.heading,),
        ">": (_quote,),
        "[": (_definition,),
    },
)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("zero", {"html": True}).enable("code")
    parser.block.ruler.before("paragraph", "block", cast(Any, _block), {"alt": ["paragraph"]})
    parser.block.ruler.push("ends_list", rules.hr, {"alt": ["list"]})
    parser.block.ruler.getRules("")  # its first use is not thread-safe
    return parser
