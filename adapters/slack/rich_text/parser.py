"""The parser for what is drawn: GitHub's Markdown, in which a bare address is a link."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from skills_store.lines import LINE_END

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_SCHEME = re.compile(r"\bhttps?$")
_REST = re.compile(r"://[^\s<>`\"]+")
_SPAN = re.compile(r"`[^`]+`")
_PIPE = re.compile(r"(?<!\\)\|")
_ROW = re.compile(r"([ \t>]*+\|?)(.*?)((?<!\\)\|?)")


def parsed(markdown: str, references: dict[str, Any]) -> "list[Token]":
    """The text's tokens. GitHub drops a row's surplus cells, and so half of a command with a pipe; here they stay."""
    tokens, lines, columns = parser().parse(markdown, references), LINE_END.split(markdown), 0
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        if token.type == "tr_open" and columns and token.map:
            lines[token.map[0]] = _within(lines[token.map[0]], columns)
    return tokens if lines == LINE_END.split(markdown) else parser().parse("\n".join(lines), references)


def _within(row: str, columns: int) -> str:
    """The row with no more than so many cells."""
    found = _ROW.fullmatch(row.rstrip())
    if not found or len(_PIPE.findall(found[2])) < columns:
        return row
    cells = _PIPE.split(_SPAN.sub(lambda span: _PIPE.sub(r"\\|", span[0]), found[2]))
    return found[1] + "|".join([*cells[: columns - 1], "\\|".join(cells[columns - 1 :])]) + found[3]


@cache
def parser(*, html_blocks: bool = True) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # most commands and turns never need it

    made = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable([] if html_blocks else ["html_block"])
    made.inline.ruler.before("newline", "address", _address)
    made.parse("text")  # its first use is not thread-safe
    return made


def _address(state: "StateInline", silent: bool) -> bool:
    """Takes a bare address whole, before a `*` in a dashboard's query can be read as emphasis."""
    rest = None if silent or state.linkLevel > 0 else _REST.match(state.src, state.pos, state.posMax)
    if not rest or not (scheme := _SCHEME.search(state.pending[-6:])):
        return False
    end, spare = len(rest[0]), {shut: rest[0].count(shut) - rest[0].count(opens) for opens, shut in ("()", "[]")}
    while (last := rest[0][end - 1]) in ".,:;!?*_~'" or spare.get(last, 0) > 0:
        spare[last] = spare.get(last, 0) - 1
        end -= 1
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("address", "", 0).content = scheme[0] + rest[0][:end]
    state.pos += end
    return True
