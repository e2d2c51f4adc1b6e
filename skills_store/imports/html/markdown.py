"""A page's content as Markdown. turbohtml has read it as a browser does; markdownify writes it.

turbohtml's own writer falls back to HTML wherever Markdown is not exact, and Slack shows such tags as they are.
"""

import re
from textwrap import indent

from bs4 import Tag
from markdownify import MarkdownConverter
from turbohtml import Comment, Element, Text

from skills_store.imports.html.lists import HEADINGS, arrange_lists
from skills_store.imports.html.tables import table_as_markdown
from skills_store.problems import UnusableError

_BROWSER_DEPTH = 512  # below which a parser flattens the page
_DEPTH = 250  # markdownify recurses
_MOST_ELEMENTS = 200_000
# Elements that markdownify does not know, under the one that looks the same.
_ALIKE = {
    "div": "address, aside, center, details, fieldset, figure, form, header, hgroup, legend, main, summary",
    "pre": "listing, plaintext, textarea, xmp",
    "ul": "dir, menu",
    "del": "strike",
    "code": "tt",
}
# Its mark would stand before a heading's, a step's or a fence's, and undo it.
_AROUND_BLOCKS = f":is(b, code, em, i, strong):has(li, pre, table, {HEADINGS})"
_MARKDOWN = "data-markdown"


class MarkdownWriter(MarkdownConverter):
    """Converts one page. Raises `UnusableError` as soon as its text is known to pass `max_chars`."""

    def __init__(self, max_chars: int) -> None:
        # With no escapes, so that a command outside a code block can still be copied.
        super().__init__(
            heading_style="atx",
            escape_underscores=False,
            escape_asterisks=False,
            sup_symbol="^",
            wrap=True,
            wrap_width=None,
        )
        self._max_chars = max_chars
        self._size = 0

    def write(self, content: Element) -> str:
        _check_depth(content.closest("html") or content, _BROWSER_DEPTH)
        self._grow(len("".join(content.text.split())))
        for comment in [each for each in content.descendants if isinstance(each, Comment)]:
            comment.decompose()
        content.strip_tags(f"span, font, {_AROUND_BLOCKS}")
        for tag, others in _ALIKE.items():
            for element in content.select(others):
                element.tag = tag
        _check_depth(content, _DEPTH)
        if len(content.select("*")) > _MOST_ELEMENTS:
            raise UnusableError("size", f"The page has more than {_MOST_ELEMENTS:,} elements. Split it up.")
        for block in content.select("pre"):
            _flatten(block)
        arrange_lists(content)
        for table in reversed(content.select("table")):  # the inner ones first
            table.attrs[_MARKDOWN] = table_as_markdown(table, self._inside, self._grow)
            table.clear()
        return self._inside(content).replace("\N{NO-BREAK SPACE}", " ")

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{el[_MARKDOWN]}\n\n"

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """An item with its own number. markdownify counts the items before it, and ignores `value` and `reversed`."""
        marker = f"{el['value']}. " if el.has_attr("value") else "- "
        return f"\n{marker}{indent(text, ' ' * len(marker)).strip()}\n" if text.strip() else ""

    def convert_ol(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """A list between blank lines. Only one that starts with 1 may follow a line of text directly."""
        is_tight = "li" in parent_tags and text.startswith(("\n1. ", "\n- "))
        return ("\n" if is_tight else "\n\n") + text.strip() + "\n\n"

    convert_ul = convert_ol

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        fence = "`" * (1 + max(map(len, re.findall("``+", text)), default=2))
        code = re.sub(r"\A[ \n]*\n", "", text.rstrip(" \n"))
        language = re.sub(r"[^\w+#-]", "", str(el.get("data-fence", "")))
        return f"\n\n{fence}{language}\n{code}\n{fence}\n\n" if code else ""

    def _inside(self, element: Element) -> str:
        if element.select_one("*") is None:  # most cells
            return " ".join(element.text.split())
        return self.convert(f"<div>{element.inner_html}</div>").strip()

    def _grow(self, chars: int) -> None:
        self._size += chars
        check_length(self._size, self._max_chars)


def check_length(chars: int, max_chars: int) -> None:
    if chars > max_chars:
        message = f"The text has more than {max_chars:,} characters, which is the limit (skills.max_chars)."
        raise UnusableError("size", f"{message} Split it up.")


def _check_depth(element: Element, depth: int) -> None:
    if element.xpath_one("." + "/*" * (depth - 1)) is not None:
        raise UnusableError("html", f"The page's HTML is nested more than {_DEPTH} deep, so it cannot be converted.")


def _flatten(block: Element) -> None:
    """Leaves only its lines of text. markdownify would add spaces and blank lines, which end a continued command."""
    for each in block.select("div, p, li, tr"):
        if not (each.text.endswith("\n") or each.select_one("br, div, p")):
            each.append(Text("\n"))
    for each in block.select("br"):
        each.replace_with(Text("\n"))
    block.set_text(block.text)
