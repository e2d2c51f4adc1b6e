"""What a file's name says of its format, and what follows from that."""

from pathlib import PurePath

# A site generator takes endings off from the right, so `x.html.md.erb` is served as `x.html`.
MARKDOWN = tuple(
    f"{served}{own}{code}" for served in (".html", "") for own in (".md", ".markdown") for code in (".erb", "")
)
MDX, RST, TEXT = ".mdx", ".rst", ".txt"
HTML = (".html", ".htm")
UPLOADS = (*MARKDOWN, MDX, RST, TEXT)
ENDINGS = (*UPLOADS, *HTML)
# Documents that may well be runbooks, unlike a site's pictures and scripts.
UNREADABLE = (
    *(".adoc", ".asciidoc", ".creole", ".dita", ".mediawiki", ".org", ".pod", ".rdoc", ".tex", ".textile", ".wiki"),
    *(".html.erb", ".html.haml", ".html.slim", ".ipynb", ".mdoc", ".mhtml", ".qmd", ".rmd"),
    *(".doc", ".docx", ".epub", ".gdoc", ".odt", ".one", ".pages", ".pdf", ".rtf"),
    *(".odp", ".ods", ".ppt", ".pptx", ".xls", ".xlsx"),
)


def ending_of(path: PurePath) -> str:
    """The end of a file's name that gives its format, as it is written: `.md`, or `.html.md.erb`."""
    name = path.name.lower()
    known = (len(each) for each in (*ENDINGS, *UNREADABLE) if name.endswith(each) and name != each)
    return path.name[-size:] if (size := max(known, default=0)) else path.suffix


def format_of(path: PurePath) -> str:
    return ending_of(path).lower()


def stem_of(path: PurePath) -> str:
    return path.name.removesuffix(ending_of(path))


def is_converted(path: str) -> bool:
    """Whether the file is converted to Markdown, so that a change to its skill cannot be written back."""
    return path.lower().endswith((*HTML, RST))
