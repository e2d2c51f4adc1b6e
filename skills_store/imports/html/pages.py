"""A page of an HTML export as Markdown, with its title and without the wiki's frame."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, urlsplit

from skills_store.format.header import new_header

if TYPE_CHECKING:
    from turbohtml import Document, Element

_CONTENT = ("#main-content", ".page-body", "main", "article", "body", "html")  # Confluence's, Notion's, anyone's
_NOISE = "nav, footer, img.emoticon, body > p.title, .page-metadata, .toc-macro, .table_of_contents"
_UNSEEN = "head, title, script, style, template, noscript, noembed, noframes, iframe, svg"
_HIDDEN = '[hidden], [style*="display:none" i], [style*="display: none" i]'
_ONE_CLICK_AWAY = '[role="tabpanel"], [hidden="until-found"]'
_STRUCK_CLASS = re.compile(r"\.([\w-]{1,40}) ?\{[^{}]{0,1000}?line-through")
_REDIRECT = "https://www.google.com/url?"


def html_as_markdown(text: str, max_chars: int) -> str:
    """The page as Markdown. Raises `UnusableError`. Only what the page shows counts towards `max_chars`."""
    from turbohtml import parse

    from skills_store.imports.html.markdown import MarkdownWriter

    page = parse(text)
    heading = page.select_one("#title-text") or page.select_one(".page-title, body > p.title")
    title = _words(heading or page.select_one("title:not(svg *)"))
    if heading and heading.attr("id") == "title-text":  # Confluence puts its space in front
        title = title.partition(" : ")[2] or title
    meta = page.select_one('meta[name="description" i][content]')
    description = " ".join(str(meta.attr("content")).split()) if meta else _words(page.select_one(".page-description"))
    _keep_meaning(page)
    content = next(found[0] for found in map(page.select, _CONTENT) if len(found) == 1)
    content.remove(f"{_NOISE}, {_UNSEEN}, :is({_HIDDEN}):not({_ONE_CLICK_AWAY})")
    has_title = _words(content.select_one("h1")) == title
    body = MarkdownWriter(max_chars).write(content)
    if body and title and not has_title:
        body = f"# {title}\n\n{body}"
    return (new_header({"description": description}) + "\n" if description else "") + body + "\n"


def _keep_meaning(page: "Document") -> None:
    """Rewrites what would read otherwise in Markdown."""
    from turbohtml import Text

    struck = set(_STRUCK_CLASS.findall("".join(each.text for each in page.select("style"))))
    for span in page.select("span[class], span[style]"):
        if struck.intersection((span.attr("class") or "").split()) or "line-through" in (span.attr("style") or ""):
            span.tag = "del"
    for icon in page.select("table img.emoticon"):  # a tick or a cross is the cell's value
        icon.replace_with(Text(icon.attr("alt") or ""))
    for box in page.select('table input[type="checkbox" i]'):
        box.replace_with(Text("[x] " if "checked" in box.attrs else "[ ] "))
    for name in ("src", "href", "poster"):
        for embedded in page.select(f'[{name}^="data:" i]:not([{name}*=";left-out,"])'):
            del embedded.attrs[name]
    for link in page.select(f'a[href^="{_REDIRECT}"]'):  # as Google Docs wraps every link
        with suppress(KeyError):
            link.attrs["href"] = parse_qs(urlsplit(link.attr("href") or "").query)["q"][0]


def is_contents_page(text: str) -> bool:
    """Whether it is the index of a Confluence space, which only lists its pages."""
    return "Available Pages:" in text and "Space Details:" in text


def _words(element: "Element | None") -> str:
    return " ".join(element.text.split()) if element else ""
