"""A page of an HTML export as Markdown, with its title and without the wiki's frame."""

import re
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, urlsplit

from skills_store.header import new_header
from skills_store.problems import UnusableError

if TYPE_CHECKING:
    from bs4 import Tag

_CONTENT = ("#main-content", ".page-body", "main", "article", "body")  # Confluence's, Notion's, anyone's
_NOISE = (
    "head, title, script, style, nav, footer, noscript, svg, img.emoticon, "
    "body > p.title, .page-metadata, .toc-macro, .table_of_contents"
)
_CONDITION = re.compile(r"<!\[(?:if [^\]]{0,80}|endif)\]>")  # Word's
_STRUCK_CLASS = re.compile(r"\.([\w-]{1,40}) ?\{[^{}]{0,1000}?line-through")
_REDIRECT = "https://www.google.com/url?"


def html_as_markdown(text: str) -> str:
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    try:
        return _converted(BeautifulSoup(_CONDITION.sub("", text), "html.parser"))
    except (ParserRejectedMarkup, RecursionError, ValueError):
        raise UnusableError(
            "html", "The page's HTML is broken, or nested too deeply, so it cannot be converted."
        ) from None


def _converted(page: "Tag") -> str:
    from markdownify import MarkdownConverter

    heading = page.select_one("#title-text") or page.select_one(".page-title, body > p.title")
    title = _words(heading or page.find("title"))
    if heading and heading.get("id") == "title-text":  # Confluence puts its space in front
        title = title.partition(" : ")[2] or title
    meta = page.select_one('meta[name="description" i][content]')
    description = " ".join(str(meta["content"]).split()) if meta else _words(page.select_one(".page-description"))
    _keep_meaning(page)
    content = next((found[0] for found in map(page.select, _CONTENT) if len(found) == 1), page)
    for noise in content.select(_NOISE):
        noise.extract()
    # With no escapes, so that a command outside a code block can still be copied.
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False, table_infer_header=True
    )
    body = converter.convert_soup(content).replace("\N{NO-BREAK SPACE}", " ").strip()
    if body and title and _words(content.select_one("h1")) != title:
        body = f"# {title}\n\n{body}"
    return (new_header({"description": description}) + "\n" if description else "") + body + "\n"


def _keep_meaning(page: "Tag") -> None:
    """Rewrites what would read otherwise in Markdown."""
    struck = set(_STRUCK_CLASS.findall("".join(str(each.string) for each in page.select("style"))))
    for span in page.select("span"):
        if struck.intersection(span.get_attribute_list("class")) or "line-through" in str(span.get("style")):
            span.name = "del"
    for table in page.select("table:has(pre)"):  # a Markdown table would join a command's lines
        for each in (table, *table.select("thead, tbody, tr, th, td")):
            each.name = "div"
    for link in page.select(f'a[href^="{_REDIRECT}"]'):  # as Google Docs wraps every link
        link["href"] = parse_qs(urlsplit(str(link["href"])).query).get("q", [str(link["href"])])[0]


def is_contents_page(text: str) -> bool:
    """The index of a Confluence space, which only lists its pages."""
    return "Available Pages:" in text and "Space Details:" in text


def _words(element: "Tag | None") -> str:
    return " ".join(element.get_text().split()) if element else ""
