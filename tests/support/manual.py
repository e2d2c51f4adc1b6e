"""The manual's pages and their blocks of code."""

import shlex
from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.support.paths import ROOT

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# These would install, need an engine or take minutes, so tests/test_docs.py checks them without running them.
NOT_RUN = ("make ", "docker ", "python -m benchmarks.")
SETTINGS = ("toml", "dotenv")


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def is_not_run(self):
        return self.language == "sh" and all(line.startswith(NOT_RUN) for line in self.text.splitlines())

    @property
    def commands(self):
        return [shlex.split(line, comments=True) for line in self.text.splitlines()]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


BLOCKS = [
    Block(str(page.relative_to(ROOT)), token.map[0] + 1, token.info, token.content)
    for page in MANUAL
    for token in tokens(page)
    if token.type in ("fence", "code_block")
]
# All the rest, whatever their language. tests/e2e/test_manual.py fails until it has used each.
EXAMPLES = [block for block in BLOCKS if block.language not in SETTINGS and not block.is_not_run]
